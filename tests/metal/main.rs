//! `interfaces` and `mounts`: their rules, and the programs that read what they become. Disks are in `tests/vm`.

mod mounts;
mod readers;
mod rules;

use swc_lab::Project;

/// A project whose manifest is `body` under the two lines that every manifest starts with.
fn project(body: &str) -> Project {
    let project = swc_lab::project!();
    project.write("cluster.yaml", format!("apiVersion: swc/v1\nname: metal\n{body}\n"));
    project
}

/// [`project`], compiled to `out`.
fn bundled(body: &str) -> Project {
    let project = project(body);
    project.swc_gen(&["secrets", "cluster.yaml"]).ok();
    project.swc_gen(&["bundle", "cluster.yaml", "-o", "out"]).ok();
    project
}
