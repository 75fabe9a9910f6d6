//! Which units start which, and which wait for which, with the dependencies that systemd adds itself.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use super::unit::{Found, Mention, STARTED_BY, Unit, kind, stem};
use crate::bundle::escape_path;
use crate::diagnostic::Span;

pub type Id = usize;

/// Why an edge exists.
#[derive(Clone, Copy)]
pub enum Cause<'a> {
    /// A setting names the other unit.
    Written(Mention<'a>),
    /// A target follows what it wants; this setting makes it want the unit.
    Wanted(Mention<'a>),
    /// `DefaultDependencies=no` would remove it.
    Default,
    /// It follows from what the unit is, as a timer precedes its service.
    Implied,
}

#[derive(Clone, Copy)]
pub struct Edge<'a> {
    pub from: Id,
    pub to: Id,
    /// The unit whose text brings the edge.
    pub owner: Id,
    pub cause: Cause<'a>,
}

#[derive(Clone, Default)]
pub struct Vertex<'a> {
    pub name: Cow<'a, str>,
    /// Where the manifest declares it.
    pub span: Option<Span>,
    /// The unit's text is known, and does not turn default dependencies off.
    pub has_defaults: bool,
    pub masked: bool,
}

#[derive(Clone, Default)]
pub struct Graph<'a> {
    /// Names of the stock graph that this one was copied from, which are not hashed again for each node.
    inherited: Option<&'a HashMap<Cow<'a, str>, Id>>,
    ids: HashMap<Cow<'a, str>, Id>,
    pub vertices: Vec<Vertex<'a>>,
    /// `from` waits for `to`.
    pub waits: Vec<Edge<'a>>,
    /// Starting `from` starts `to`.
    pub starts: Vec<Edge<'a>>,
}

const NETWORK_FILE_SYSTEMS: &[&str] =
    &["nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs", "fuse.sshfs", "sshfs", "lustre"];

impl<'a> Graph<'a> {
    pub fn over(stock: &'a Graph<'a>) -> Self {
        let vertices = stock.vertices.iter().map(|vertex| Vertex { name: Cow::Borrowed(&vertex.name), ..*vertex });
        Self {
            inherited: Some(&stock.ids),
            ids: HashMap::new(),
            vertices: vertices.collect(),
            waits: stock.waits.clone(),
            starts: stock.starts.clone(),
        }
    }

    pub fn find(&self, name: &str) -> Option<Id> {
        self.inherited.and_then(|ids| ids.get(name)).or_else(|| self.ids.get(name)).copied()
    }

    pub fn id(&mut self, name: impl Into<Cow<'a, str>>) -> Id {
        let name = name.into();
        self.find(&name).unwrap_or_else(|| {
            self.ids.insert(name.clone(), self.vertices.len());
            self.vertices.push(Vertex { name, ..Vertex::default() });
            self.vertices.len() - 1
        })
    }

    pub fn alias(&mut self, alias: impl Into<Cow<'a, str>>, name: &'a str) {
        let id = self.id(name);
        self.ids.entry(alias.into()).or_insert(id);
    }

    /// On RHEL, no stage of cloud-init precedes `sysinit.target`, and its network stage is an ordinary service.
    pub fn start_cloud_init_late(&mut self) {
        let [sysinit, local, network] =
            ["sysinit.target", "cloud-init-local.service", "cloud-init-network.service"].map(|name| self.id(name));
        self.waits.retain(|edge| edge.from != sysinit || ![local, network].contains(&edge.to));
        self.follows(network, "basic.target", Cause::Default);
    }

    /// Takes out what the image's unit brought, as far as the manifest replaces it.
    pub fn replace_stock(&mut self, unit: &Unit) {
        let Some(&id) = self.inherited.and_then(|ids| ids.get(unit.name)) else { return };
        let without_defaults = unit.flag("DefaultDependencies") == Some(false);
        let stays = |edge: &Edge| {
            edge.owner != id || !(unit.is_whole || without_defaults && matches!(edge.cause, Cause::Default))
        };
        self.waits.retain(stays);
        self.starts.retain(stays);
    }

    pub fn add(&mut self, unit: &Unit<'a>) -> Id {
        let id = self.id(unit.name);
        let vertex = &mut self.vertices[id];
        let is_stock = self.inherited.is_some_and(|ids| ids.contains_key(unit.name));
        // A service of the image that is not in the stock graph most likely has the default dependencies.
        let adds_defaults =
            unit.is_whole || !is_stock && unit.kind() == "service" && !unit.name.starts_with("systemd-");
        vertex.has_defaults = unit.flag("DefaultDependencies").unwrap_or(adds_defaults || vertex.has_defaults);
        vertex.masked = unit.masked;
        if vertex.has_defaults && adds_defaults {
            self.add_defaults(unit, id);
        }
        self.add_implied(unit, id);
        let enabled = unit.is_enabled;
        for mention in unit.settings.iter().flat_map(|found| found.mentions()) {
            let (waits, reversed) = match mention.key {
                "After" => (true, false),
                "Before" => (true, true),
                "Wants" | "Requires" | "BindsTo" | "BindTo" | "Upholds" | "Requisite" => (false, false),
                key if enabled && STARTED_BY.contains(&key) => (false, true),
                _ => continue,
            };
            let Some(other) = unit.resolve(mention).map(|name| self.id(name)).filter(|&other| other != id) else {
                continue;
            };
            let (from, to) = if reversed { (other, id) } else { (id, other) };
            let edge = Edge { from, to, owner: id, cause: Cause::Written(mention) };
            if waits { &mut self.waits } else { &mut self.starts }.push(edge);
        }
        id
    }

    fn follows(&mut self, id: Id, other: impl Into<Cow<'a, str>>, cause: Cause<'a>) {
        let to = self.id(other);
        self.waits.push(Edge { from: id, to, owner: id, cause });
    }

    fn needs(&mut self, id: Id, other: impl Into<Cow<'a, str>>, cause: Cause<'a>) {
        let edge = Edge { from: id, to: self.id(other), owner: id, cause };
        self.waits.push(edge);
        self.starts.push(edge);
    }

    fn precedes(&mut self, id: Id, other: impl Into<Cow<'a, str>>, cause: Cause<'a>) {
        let from = self.id(other);
        self.waits.push(Edge { from, to: id, owner: id, cause });
    }

    fn add_defaults(&mut self, unit: &Unit<'a>, id: Id) {
        let option = |name| unit.last("Options").is_some_and(|found| found.value.split(',').any(|each| each == name));
        let (after, before): (&[&'static str], _) = match unit.kind() {
            "service" => (&["basic.target"], None),
            "socket" => (&[], Some("sockets.target")),
            "path" => (&[], Some("paths.target")),
            "timer" if unit.has("OnCalendar") => (&["time-set.target", "time-sync.target"], Some("timers.target")),
            "timer" => (&[], Some("timers.target")),
            "mount" if option("_netdev") || unit.is("Type", NETWORK_FILE_SYSTEMS).is_some() => {
                self.needs(id, "network-online.target", Cause::Default);
                (&["remote-fs-pre.target", "network.target"], Some("remote-fs.target"))
            }
            "mount" | "automount" => (&["local-fs-pre.target"], Some("local-fs.target")),
            "swap" => (&[], Some("swap.target")),
            _ => return,
        };
        if matches!(unit.kind(), "service" | "socket" | "path" | "timer") {
            self.needs(id, "sysinit.target", Cause::Default);
        }
        for &other in after {
            self.follows(id, other, Cause::Default);
        }
        if let Some(other) = before.filter(|_| !option("nofail")) {
            self.precedes(id, other, Cause::Default);
        }
    }

    fn add_implied(&mut self, unit: &Unit<'a>, id: Id) {
        if let Some((started, _)) = unit.triggers().filter(|(started, _)| started != unit.name) {
            self.precedes(id, started, Cause::Implied);
        }
        if unit.is("Type", &["dbus"]).is_some() {
            self.needs(id, "dbus.socket", Cause::Implied);
        }
        for socket in unit.mentions(&["Sockets"]) {
            if let Some(name) = unit.resolve(socket) {
                self.needs(id, name, Cause::Written(socket));
            }
        }
    }

    /// Makes `unit` wait for those of `mounts` that hold a path it uses.
    pub fn add_mounts(&mut self, unit: &Unit<'a>, mounts: &[&'a str]) {
        let id = self.id(unit.name);
        let uses = |found: &&Found| matches!(found.key, "RequiresMountsFor" | "WantsMountsFor" | "WorkingDirectory");
        let paths =
            unit.settings.iter().filter(uses).flat_map(|found| found.mentions()).filter(|path| !path.item.optional);
        let paths = paths.map(|path| (escape_path(&path.item.text), Cause::Written(path)));
        let own = (unit.kind() == "mount").then(|| (stem(unit.name).to_owned(), Cause::Implied));
        for (path, cause) in paths.chain(own) {
            let holds = |mount: &str| {
                path.strip_prefix(stem(mount)).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
            };
            for &mount in mounts.iter().filter(|&&mount| mount != unit.name && holds(mount)) {
                self.needs(id, mount, cause);
            }
        }
    }

    /// A target follows what it wants, unless one of the two has no default dependencies or says the opposite.
    pub fn order_targets(&mut self) {
        let waiting = Adjacency::new(self.vertices.len(), &self.waits);
        let mut added = Vec::new();
        for edge in &self.starts {
            let target = &self.vertices[edge.from];
            let wanted = &self.vertices[edge.to];
            if target.has_defaults
                && wanted.has_defaults
                && kind(&target.name) == "target"
                && !waiting.of(edge.to).any(|at| self.waits[at].to == edge.from)
            {
                let cause =
                    if let Cause::Written(mention) = edge.cause { Cause::Wanted(mention) } else { Cause::Default };
                added.push(Edge { cause, ..*edge });
            }
        }
        self.waits.append(&mut added);
    }

    /// For each vertex, whether it can be reached from `roots` along `edges`. Masked units are not entered.
    pub fn reach(&self, edges: &[Edge], roots: impl IntoIterator<Item = Id>) -> Vec<bool> {
        let adjacency = Adjacency::new(self.vertices.len(), edges);
        let mut reached = vec![false; self.vertices.len()];
        let mut open: Vec<Id> = roots.into_iter().collect();
        while let Some(id) = open.pop() {
            if !reached[id] && !self.vertices[id].masked {
                reached[id] = true;
                open.extend(adjacency.of(id).map(|at| edges[at].to));
            }
        }
        reached
    }

    /// A shortest cycle through some unit, among the chosen vertices, as places in `waits`.
    pub fn cycle(&self, among: &[bool]) -> Option<Vec<usize>> {
        let adjacency = Adjacency::new(self.vertices.len(), &self.waits);
        let next = |id: Id| adjacency.of(id).filter(|&at| among[self.waits[at].to]);
        let start = self.vertex_on_a_cycle(among, &next)?;
        let mut came_by: Vec<Option<usize>> = vec![None; self.vertices.len()];
        let mut open = VecDeque::from([start]);
        while came_by[start].is_none() {
            for at in next(open.pop_front()?) {
                let to = self.waits[at].to;
                if came_by[to].is_none() {
                    came_by[to] = Some(at);
                    open.push_back(to);
                }
            }
        }
        let before = |&at: &usize| came_by[self.waits[at].from].filter(|_| self.waits[at].from != start);
        let mut cycle: Vec<usize> = std::iter::successors(came_by[start], before).collect();
        cycle.reverse();
        Some(cycle)
    }

    /// A depth-first search with its own stack, since a chain of units may be long.
    fn vertex_on_a_cycle<I: Iterator<Item = usize>>(&self, among: &[bool], next: &impl Fn(Id) -> I) -> Option<Id> {
        let (mut seen, mut on_path) = (vec![false; among.len()], vec![false; among.len()]);
        let mut path = Vec::new();
        for root in (0..among.len()).rev().filter(|&id| among[id]) {
            let mut entered = Some(root);
            while entered.is_some() || !path.is_empty() {
                if let Some(id) = entered.take().filter(|&id| !seen[id]) {
                    (seen[id], on_path[id]) = (true, true);
                    path.push((id, next(id)));
                }
                let Some((id, edges)) = path.last_mut() else { break };
                match edges.next().map(|at| self.waits[at].to) {
                    Some(to) if on_path[to] => return Some(to),
                    Some(to) => entered = Some(to),
                    None => {
                        on_path[*id] = false;
                        path.pop();
                    }
                }
            }
        }
        None
    }
}

/// The edges that leave each vertex, as linked lists in two arrays.
struct Adjacency {
    first: Vec<Option<usize>>,
    next: Vec<Option<usize>>,
}

impl Adjacency {
    fn new(vertices: usize, edges: &[Edge]) -> Self {
        let mut first = vec![None; vertices];
        let next = edges.iter().enumerate().map(|(at, edge)| first[edge.from].replace(at)).collect();
        Self { first, next }
    }

    fn of(&self, id: Id) -> impl Iterator<Item = usize> {
        std::iter::successors(self.first[id], |&at| self.next[at])
    }
}
