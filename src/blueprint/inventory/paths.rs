//! What a node will have at a path, and where a path leads.

use crate::blueprint::{Compiled, Content, StepsByPath};
use crate::bundle::{
    AbsPath, Action, Directory, Mode, Owner, Part, Step, Written, file_name, folders_above, is_within, normal_path,
    path_below,
};
use crate::diagnostic::{Span, Spanned};
use crate::profile::layout;
use crate::profile::stock::{self, is_stock_program};
use crate::resolve::Node;

/// As many links as the kernel follows.
pub const MOST_LINKS: usize = 40;

/// What the manifest puts at a path.
pub enum AtPath<'a> {
    /// `content` is known for a file that the bundle holds.
    File {
        mode: Mode,
        owner: &'a Owner,
        content: Option<&'a Content>,
        origin: Span,
    },
    Directory(Span),
    /// Something is there, or may be.
    Assumed,
}

impl Content {
    /// The first bytes, unless the file starts with a hole.
    pub fn start(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            Self::Holed(template) => match template.parts().first()? {
                Part::Literal(bytes) => Some(bytes),
                Part::Hole(..) => None,
            },
        }
    }

    /// Whether it is text with no `#!` line, which the kernel cannot run.
    pub fn lacks_interpreter(&self) -> bool {
        self.start().is_some_and(|start| !start.starts_with(b"#!") && !start.iter().take(512).any(|&byte| byte == 0))
    }
}

impl Node<'_> {
    /// `path`, with the system's and the manifest's links among its folders followed.
    pub fn real_path(&self, path: &str) -> String {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            let follow = |link: &str, target: &str| {
                let rest = path_below(&path, link)?;
                let start = if target.starts_with('/') { String::new() } else { format!("{link}/..") };
                Some(normal_path(&format!("{start}/{target}/{rest}")))
            };
            let behind_own = self.link_above(&path).and_then(|(link, target)| follow(link, target));
            match behind_own.or_else(|| self.system().links().find_map(|(link, target)| follow(link, target))) {
                Some(further) => path = further,
                None => break,
            }
        }
        path
    }

    /// The outermost of the manifest's links among the folders of `path`, and its target.
    pub fn link_above<'p>(&self, path: &'p str) -> Option<(&'p str, &str)> {
        let links = Some(&self.settings.links).filter(|links| !links.is_empty())?;
        folders_above(path).find_map(|folder| Some((folder, &***links.get(&folder.parse::<AbsPath>().ok()?)?)))
    }

    /// Whether a reboot removes what is at `path`.
    pub fn is_volatile(&self, path: &str) -> bool {
        layout::is_volatile(&self.real_path(path))
    }

    /// Whether `path` lies on a data disk, under whatever name.
    pub fn is_on_disk(&self, path: &str) -> bool {
        let is_within_one = |path: &str| self.settings.mounts.keys().any(|point| is_within(path, point));
        !self.settings.mounts.is_empty() && (is_within_one(path) || is_within_one(&self.real_path(path)))
    }

    /// Whether the manifest writes this very path, or says that the image has it.
    pub fn supplies(&self, path: &str) -> bool {
        let is_listed = |section| self.tree.get_in([section, path]).is_some_and(|entry| !entry.is_null());
        self.settings.provided.programs.iter().any(|program| ***program == *path)
            || ["files", "downloads", "links"].into_iter().any(is_listed)
    }
}

impl Compiled<'_> {
    /// The files and downloads that the manifest names.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let written = self.blueprint.steps().filter_map(|step| step.value.action.writes());
        let fetched = written.filter(|(_, it)| matches!(it, Written::Download | Written::Archive));
        self.blueprint.files.keys().chain(fetched.map(|(path, _)| path)).map(|path| &**path)
    }

    pub fn entry(&self, path: &str) -> Option<AtPath<'_>> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            let found = self.spellings(&path).iter().find_map(|path| self.entry_or_link(path).transpose())?;
            match found {
                Ok(entry) => return Some(entry),
                Err(target) => path = target,
            }
        }
        None
    }

    /// `path`, and its other names through the system's links.
    fn spellings(&self, path: &str) -> Vec<String> {
        let both_ways = self.node.system().links().flat_map(|(link, target)| [(link, target), (target, link)]);
        let others = both_ways.filter_map(|(from, to)| Some(format!("{to}/{}", path_below(path, from)?)));
        [path.to_owned()].into_iter().chain(others).collect()
    }

    /// The error is where a link leads.
    fn entry_or_link(&self, path: &str) -> Result<Option<AtPath<'_>>, String> {
        if let Some(file) = self.blueprint.files.get(path) {
            let content = Some(&file.content);
            return Ok(Some(AtPath::File { mode: file.mode(), owner: &file.owner, content, origin: file.origin }));
        }
        let mut is_unpacked = false;
        for step in self.writers_of(path) {
            let (action, origin) = (&step.value.action, step.span);
            let Some((own, written)) = action.writes() else { continue };
            let rest = &path[own.len()..];
            match (written, action) {
                (Written::Archive, _) => is_unpacked = true,
                (Written::Link, Action::Link(link))
                    if link.target.starts_with('/') && !is_stock_program(&link.target) =>
                {
                    return Err(format!("{}{rest}", link.target));
                }
                (Written::Link, _) => return Ok(Some(AtPath::Assumed)),
                _ if !rest.is_empty() => {}
                (Written::Download, Action::Fetch(fetch)) => {
                    return Ok(Some(AtPath::File { mode: fetch.mode, owner: &fetch.owner, content: None, origin }));
                }
                (Written::Directory, _) => return Ok(Some(AtPath::Directory(origin))),
                (Written::Download | Written::Rendered | Written::Lines, _) => return Ok(Some(AtPath::Assumed)),
            }
        }
        Ok((is_unpacked || self.node.supplies(path)).then_some(AtPath::Assumed))
    }

    /// The steps that write `path` or a folder above it, in the plan's order.
    fn writers_of(&self, path: &str) -> impl Iterator<Item = &Spanned<Step>> {
        let writers = self.writers.get_or_init(|| self.steps_by(|action| action.path().map(ToString::to_string)));
        self.steps_at(writers, folders_above(path).chain([path]))
    }

    /// The steps that make a directory above a real path, in the plan's order.
    pub fn directories_above(&self, real: &str) -> impl Iterator<Item = (&Directory, Span)> {
        fn directory(action: &Action) -> Option<&Directory> {
            if let Action::Directory(directory) = action { Some(directory) } else { None }
        }
        let real_path = |action: &Action| Some(self.node.real_path(&directory(action)?.path));
        let steps = self.steps_at(self.directories.get_or_init(|| self.steps_by(real_path)), folders_above(real));
        steps.filter_map(|step| Some((directory(&step.value.action)?, step.span)))
    }

    fn steps_by(&self, path_of: impl Fn(&Action) -> Option<String>) -> StepsByPath {
        let mut steps = StepsByPath::new();
        for (&id, task) in &self.blueprint.tasks {
            for (place, step) in task.steps.iter().enumerate() {
                let Some(path) = path_of(&step.action) else { continue };
                steps.entry(path).or_default().push((id, place));
            }
        }
        steps
    }

    fn steps_at<'p>(
        &self,
        steps: &StepsByPath,
        paths: impl Iterator<Item = &'p str>,
    ) -> impl Iterator<Item = &Spanned<Step>> {
        let mut found: Vec<_> = paths.filter_map(|path| steps.get(path)).flatten().copied().collect();
        found.sort_unstable();
        found.into_iter().map(|(id, place)| &self.blueprint.tasks[&id].steps[place])
    }

    /// Whether `path` may be the executor, or one of the distribution's programs, however those reach the node.
    fn is_own_program(&self, path: &str) -> bool {
        let name = file_name(path);
        let kubernetes = self.node.cluster.kubernetes.as_ref();
        name == "swc-boot"
            || kubernetes
                .is_some_and(|it| it.profile().programs.contains(&name) || stock::KUBERNETES_TOOLS.contains(&name))
    }

    /// Whether the image, a package or the distribution may bring a program. Any plain name may be on the search path.
    pub fn may_have_program(&self, program: &str) -> bool {
        !program.starts_with('/') || is_stock_program(program) || self.is_own_program(program)
    }

    /// Whether something that the compiler cannot look into may make `path`.
    pub fn may_get_path(&self, path: &str) -> bool {
        let is_from_a_package =
            || !path.starts_with("/usr/local/") && path.split('/').skip(2).any(|part| self.package_may_bring(part));
        self.is_own_program(path)
        // The compiler's own tasks write here.
        || path_below(path, &self.node.cluster.node_folder()).is_some()
        || self.node.real_path(path).starts_with("/run/")
        || self.node.is_on_disk(path)
        || is_from_a_package()
        || self.is_scripted(path)
    }
}
