//! `interfaces` and `mounts`: their rules, and the programs that read what they become. Disks are in `tests/vm`.

mod mounts;
mod readers;
mod rules;
mod stacks;

use swc_lab::Project;

/// A project whose manifest is `body` under the two lines that every manifest starts with.
fn project(body: &str) -> Project {
    swc_lab::project!(format!("apiVersion: swc/v1\nname: metal\n{body}\n"))
}

/// [`project`], compiled to `out`.
fn bundled(body: &str) -> Project {
    let project = project(body);
    project.compile(&[]);
    project
}
