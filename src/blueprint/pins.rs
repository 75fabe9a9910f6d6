//! Downloads, each pinned by a hash from the manifest or the lock file.

use super::{Builder, Phase, TaskId, step};
use crate::bundle::{AbsPath, Action, Arch, Fetch, Mode, Owner, Pin, Sha256, Step};
use crate::diagnostic::{Span, Spanned};
use crate::manifest::{ByArch, OneOr, Url};

crate::diagnostic::codes! {
    PIN_MISSING = Fatal "pin-missing", "A download has no hash in the manifest or the lock file. Nothing is fetched unpinned.";
    PIN_ADVISED = Warning "pin-advised",
        "The node needs a program that its image may lack. The bundle brings it once `swc-gen lock` has pinned it.";
    PIN_OTHER_ARCH = Fatal "pin-other-arch", "A download has no URL or no hash for the node's architecture.";
    PIN_SAME_HASH = Warning "pin-same-hash",
        "Different URLs for two architectures share one hash, or one URL has two, so one download is bound to fail.";
}

impl Fetch {
    /// A file of root's.
    pub fn new(path: AbsPath, pins: Vec<Pin>, mode: Mode) -> Self {
        Self { path, pins, mode, owner: Owner::default(), unpack: None }
    }

    /// The step, which an image build runs too.
    pub fn into_step(self) -> Step {
        Step { image: true, ..step(format!("download {}", self.path), Action::Fetch(self)) }
    }
}

impl Builder<'_> {
    /// Downloads a file in the task `main`.
    pub fn fetch(&mut self, fetch: Fetch, origin: Span) {
        let is_under_mount = self.node.settings.mount_of(&fetch.path).is_some();
        // An image has neither the node's disks nor its users.
        let step = Step { image: !is_under_mount && fetch.owner == Owner::default(), ..fetch.into_step() };
        self.step(TaskId::MAIN, Phase::Downloads, step, origin);
    }

    /// The pin of a file that is the same for every machine.
    pub fn pin(&mut self, url: Spanned<&str>, sha256: Option<Sha256>) -> Option<Pin> {
        self.pin_one_of(url.span, url, sha256)
    }

    /// `urls` is the value that `url` is, or is a part of.
    fn pin_one_of(&mut self, urls: Span, url: Spanned<&str>, sha256: Option<Sha256>) -> Option<Pin> {
        if sha256.is_none() {
            self.out.locked_urls.insert(url.value.to_owned());
        }
        let Some(sha256) = sha256.or_else(|| self.node.cluster.lock.hashes.get(url.value).copied()) else {
            let help = "give its `sha256`, or run `swc-gen lock` to fetch and record it";
            self.report.add(PIN_MISSING, url.span, format!("{url} is not pinned by a hash"), help).missing_from(urls);
            return None;
        };
        Some(Pin { arch: None, url: url.value.to_owned(), sha256 })
    }

    /// The pins for the node's architecture or, when that is left open, for each one that is given.
    pub fn pins(&mut self, url: &ByArch<Url>, sha256: Option<&ByArch<Sha256>>) -> Vec<Pin> {
        let wanted = self.node.settings.arch;
        let urls = url.span;
        let is_universal = url.is_one() && sha256.is_none_or(ByArch::is_one);
        let mut pins = Vec::new();
        let mut is_covered = false;
        for arch in Arch::ALL.into_iter().filter(|arch| wanted.is_none_or(|wanted| wanted.value == *arch)) {
            let (Some(url), hash) = (url.for_arch(arch), sha256.map(|sha256| sha256.for_arch(arch))) else { continue };
            if hash.is_some_and(|hash| hash.is_none()) {
                continue;
            }
            is_covered = true;
            let pin = self.pin_one_of(urls, Spanned::new(url.value, url.span), hash.flatten().map(|hash| *hash.value));
            pins.extend(pin.map(|pin| Pin { arch: (!is_universal).then_some(arch), ..pin }));
            if is_universal {
                return pins;
            }
        }
        if !is_covered {
            let lacks_url = wanted.is_none_or(|arch| url.for_arch(arch.value).is_none());
            let span = sha256.filter(|_| !lacks_url).map_or(url.span, |sha256| sha256.span);
            let arch = wanted.map_or("any one architecture".to_owned(), |arch| format!("{arch}, which this node is"));
            let message = format!("the download has no URL and hash for {arch}");
            let help = "add the missing entry";
            self.report
                .add(PIN_OTHER_ARCH, span, message, help)
                .missing_from(urls)
                .missing_from(sha256.map_or(urls, |sha256| sha256.span))
                .also(wanted.map_or(span, |arch| arch.span), "set here");
        }
        self.compare_pins(url, sha256);
        pins
    }

    /// As `pins`, for a download that an image may make needless. `None` until the lock file has it.
    pub fn pins_if_locked(&mut self, url: &ByArch<Url>) -> Option<Vec<Pin>> {
        let wanted = Arch::ALL.into_iter().filter(|arch| self.node.settings.arch.is_none_or(|own| *own == *arch));
        let urls: Vec<String> = wanted.filter_map(|arch| Some(url.for_arch(arch)?.to_string())).collect();
        let is_locked = urls.iter().all(|url| self.node.cluster.lock.hashes.contains_key(url));
        self.out.locked_urls.extend(urls);
        is_locked.then(|| self.pins(url, None))
    }

    fn compare_pins(&mut self, url: &ByArch<Url>, sha256: Option<&ByArch<Sha256>>) {
        let pair = |arch| url.for_arch(arch).zip(sha256?.for_arch(arch));
        let [Some((first_url, first)), Some((second_url, second))] = Arch::ALL.map(pair) else { return };
        let message = match (first_url == second_url, first == second) {
            (false, true) => "two different downloads have one hash",
            (true, false) => "one URL has two different hashes",
            _ => return,
        };
        let help = "give each architecture its own URL and hash";
        self.report.add(PIN_SAME_HASH, second.span, message, help).also(first.span, "the other");
    }
}

/// The URL that a project gives its release for each of these architectures.
pub fn release_urls(wanted: impl IntoIterator<Item = Arch>, span: Span, url: impl Fn(Arch) -> String) -> ByArch<Url> {
    let urls = wanted.into_iter().filter_map(|arch| Some((arch, Spanned::new(url(arch).parse().ok()?, span))));
    Spanned::new(OneOr::Many(urls.collect()), span)
}

/// An architecture as the releases of Go programs name it.
pub fn go_arch(arch: Arch) -> &'static str {
    match arch {
        Arch::X86_64 => "amd64",
        Arch::Aarch64 => "arm64",
    }
}
