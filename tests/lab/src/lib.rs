//! The test harness: real systemd nodes on a private network, and the servers that they talk to.
//!
//! # Saying what a test needs
//!
//! Whatever needs root or an outside program gives an `Option`. It installs what is missing, once, under a lock, if
//! the run's [`Mode`](swc_tools::mode::Mode) allows; or it prints `SKIPPED` with the reason and gives `None`. When `CI`
//! is set it panics instead. Asking for anything leaves the test out of the quick tier.
//!
//! ```no_run
//! # use swc_lab::{Run, need};
//! let Some(strace) = need::program("strace", "strace") else { return };
//! let Some(actionlint) = need::conda("actionlint", "actionlint=1.7.12") else { return };
//! std::process::Command::new(actionlint).arg("-version").run().exits(0).says("1.7.12");
//! ```
//!
//! # Compiling
//!
//! ```ignore
//! let project = swc_lab::project!(format!("{HEAD}nodes: ...")); // a scratch folder with this cluster.yaml
//! assert_eq!(codes(&project.diagnostics()), ["unit-program-missing"]);
//! project.compile(&[]); // secrets, then bundles in out/
//! ```
//!
//! # Booting
//!
//! [`Lab::new`] moves the test's thread into a network with no route out, so `std::net`, `std::fs` and `Command` see
//! what the nodes see. The test is [`HOST`], and nodes count from 192.0.2.10. Tests run in parallel, one lab to a test.
//!
//! ```ignore
//! let Some(lab) = Lab::new() else { return };
//! let server = Server::http((HOST, 8080));
//! server.file("/tool", "#!/bin/sh\n");
//!
//! let mut node = lab.node("w1");
//! node.install_executor(swc_lab::executor!());
//! node.provision(Carrier::CloudInit, project.path("out/nodes/w1"));
//! node.boot();
//! node.wait_for("test -x /usr/local/bin/tool");
//! node.settle();
//! node.assert_no_faults();
//! node.reboot();
//! assert_eq!(node.sh("hostname"), "w1");
//! assert_eq!(server.hits("/tool"), 1);
//! ```
//!
//! [`Node::offline`] runs a command in a root without booting it, and [`Image::with_packages`] adds Debian packages to
//! the root. A failing test prints the end of each node's console and journal.
//!
//! # Servers and clusters
//!
//! [`Server`], [`Vault`] and [`ApiServer`] listen on [`LOOPBACK`], which needs no root, or on [`HOST`] in a lab.
//! [`kube`] boots kubeadm clusters, and [`vm`] a real kernel.
//! One program in `stand-ins/` stands in for k3s, k0s, meshd and dumbpipe, by the name that it is run under:
//! `node.install(stand_in("stand-ins"), "/usr/local/bin/k3s")`. The harness's own tests show each part in use.

mod apiserver;
mod diagnostic;
pub mod elf;
mod files;
mod http;
mod image;
mod jwt;
pub mod kube;
mod lab;
mod node;
mod project;
mod table;
mod tls;
mod vault;
pub mod vm;

pub use apiserver::ApiServer;
pub use diagnostic::{Diagnostic, codes};
pub use files::{sha256, write_file};
pub use http::{Request, Response, Server, free_port};
pub use image::Image;
pub use jwt::JwtSigner;
pub use lab::{HOST, HOST_V6, LOOPBACK, Lab};
pub use node::{Carrier, Changes, Entry, Node};
pub use project::{HEAD, Project, stand_in};
pub use swc_tools::process::{Daemon, PATIENCE, Ran, Run, wait_for, wait_until, wait_within, workspace};
pub use swc_tools::{LAST_RELEASE, cache, namespace, need, process};
pub use table::assert_none;
pub use tls::{Ca, Identity};
pub use vault::Vault;
