//! Where containerd comes from: the system's package, or the releases that `kubernetes.runtime` pins.

use crate::blueprint::pins::go_arch;
use crate::blueprint::{Builder, Shortcut};
use crate::bundle::{AbsPath, Fetch, Mode, UnitName, Unpack, full_search_path};
use crate::diagnostic::Span;
use crate::distribution::programs::{archive_folder, release_pins};
use crate::manifest::{ProgramVersion, Runtime};
use crate::resolve::kubernetes::Kubernetes;
use crate::syntax::unit::UnitFile;

crate::diagnostic::codes! {
    RUNTIME_MISSING = Warning "runtime-missing",
        "RHEL's own repositories have no containerd, and kubeadm waits without end for a container runtime.";
    RUNTIME_TOO_OLD = Warning "runtime-too-old",
        "This containerd does not support the version of Kubernetes, or does not read format 3 of its settings: 1.7 \
         refuses such a file, and 1.6 skips its tables.";
}

const DOWNLOAD_IT: &str = "set `kubernetes.runtime: {containerd: {version: 2.3.4}, runc: {version: 1.5.1}}`, and run \
    `swc-gen lock`";

/// containerd's usual build needs this minor version of glibc 2.
const LEAST_GLIBC: u32 = 35;

/// `format_3` is where the raw settings ask for that format.
pub(super) fn package(b: &mut Builder<'_>, kubernetes: &Kubernetes, unit: &UnitName, format_3: Option<Span>) {
    let settings = &b.node.settings;
    let system = b.node.system();
    let is_supplied = settings.packages.keys().any(|name| name.starts_with("containerd"))
        || settings.provided.units.iter().any(|provided| provided.value == *unit)
        || settings.units.get(unit).is_some_and(|written| written.content.is_some());
    let Some(packages) = system.packages.filter(|_| !is_supplied) else { return };
    let Some(package) = packages.containerd else {
        let help = format!("{DOWNLOAD_IT}; or, if the image has it, list `containerd.service` under `provided.units`");
        let span = settings.os.map_or(kubernetes.span, |os| os.span);
        b.report.add(RUNTIME_MISSING, span, "nothing installs containerd on this system", help);
        return;
    };
    b.package(package, None, kubernetes.install.span);
    if let Some(newest) = system.newest_containerd {
        check_age(b, kubernetes, newest, format_3, &format!("{} has at most", system.title));
    }
}

pub(super) fn download(
    b: &mut Builder<'_>,
    kubernetes: &Kubernetes,
    unit: &UnitName,
    written: &Runtime,
    format_3: Option<Span>,
) {
    let node = b.node;
    let Runtime { containerd, runc } = written;
    let origin = containerd.version.span;
    let folder = archive_folder(node, "containerd");
    let version = *containerd.version;
    check_age(b, kubernetes, version, format_3, "`kubernetes.runtime` has");

    let build = if node.system().oldest.glibc < LEAST_GLIBC { "containerd-static" } else { "containerd" };
    let pins = release_pins(b, containerd.url.as_ref(), containerd.sha256.as_ref(), origin, |arch| {
        let base = "https://github.com/containerd/containerd/releases/download";
        format!("{base}/v{version}/{build}-{version}-linux-{}.tar.gz", go_arch(arch))
    });
    b.fetch(Fetch { unpack: Some(Unpack::default()), ..Fetch::new(folder.clone(), pins, Mode::PROGRAM) }, origin);
    let path = AbsPath::known(format!("{}/ctr", node.system().bin_dir));
    b.shortcuts.push(Shortcut { path, target: AbsPath::known(format!("{folder}/bin/ctr")), origin });

    if let Some(runc) = runc {
        let version = *runc.version;
        let pins = release_pins(b, runc.url.as_ref(), runc.sha256.as_ref(), runc.version.span, |arch| {
            format!("https://github.com/opencontainers/runc/releases/download/v{version}/runc.{}", go_arch(arch))
        });
        b.fetch(Fetch::new(AbsPath::known(format!("{folder}/bin/runc")), pins, Mode::PROGRAM), runc.version.span);
    } else if node.system().packages.is_some() {
        b.package("runc", None, origin);
    }

    let settings = [
        ("Type", "notify"),
        ("Environment", &format!("PATH={folder}/bin:{}", full_search_path())),
        ("ExecStart", &format!("{folder}/bin/containerd")),
        // Containers outlive a restart.
        ("KillMode", "process"),
        ("Delegate", "yes"),
        ("LimitNPROC", "infinity"),
        ("LimitCORE", "infinity"),
        ("TasksMax", "infinity"),
        ("OOMScoreAdjust", "-999"),
        ("Restart", "always"),
        ("RestartSec", "5"),
    ];
    let file = UnitFile::new("The containerd container runtime").unit("After", "network.target");
    b.unit(unit, settings.into_iter().fold(file, |file, (key, value)| file.service(key, value)).installed(), origin);
}

/// `holder` says whose version `have` is.
fn check_age(b: &mut Builder<'_>, kubernetes: &Kubernetes, have: ProgramVersion, format_3: Option<Span>, holder: &str) {
    let version = &kubernetes.version;
    // From containerd's own table of the releases that it supports.
    let for_kubernetes = match version.minor {
        ..=34 => None,
        35 => Some(ProgramVersion([1, 7, 28])),
        _ => Some(ProgramVersion([2, 2, 0])),
    };
    let needs = [
        for_kubernetes.map(|least| (least, version.span, format!("Kubernetes 1.{}", version.minor))),
        format_3.map(|span| (ProgramVersion([2, 0, 0]), span, "format 3".to_owned())),
    ];
    for (least, span, subject) in needs.into_iter().flatten().filter(|(least, ..)| have < *least) {
        let message = format!("{subject} needs containerd {least} or later, and {holder} {have}");
        b.report.add(RUNTIME_TOO_OLD, span, message, DOWNLOAD_IT);
    }
}
