//! A readable tree of each system with each distribution.

use swc_lab::{project, workspace};

use crate::hashes::SYSTEMS;

const RELEASES: [(&str, &str); 3] = [("kubeadm", "1.34.3"), ("k3s", "v1.34.3+k3s1"), ("k0s", "v1.34.3+k0s.0")];

#[test]
fn each_system_with_each_distribution_matches_its_golden_tree() {
    let manifest = workspace().join("tests/generated/matrix/systems.yaml");
    for (distribution, version) in RELEASES {
        let golden = workspace().join(format!("golden/systems/{distribution}"));
        let vars = [format!("--var=distribution={distribution}"), format!("--var=version={version}")];
        project!().swc_gen(&["check", manifest.to_str().unwrap(), &vars[0], &vars[1], "--deny-warnings"]).exits(0);
        let mut arguments = vec!["golden", manifest.to_str().unwrap(), golden.to_str().unwrap(), &vars[0], &vars[1]];
        arguments.extend((!super::is_blessing()).then_some("--check"));
        project!().swc_gen(&arguments).exits(0);
        for system in SYSTEMS {
            assert!(golden.join("nodes").join(system).is_dir(), "{distribution} on {system}");
        }
    }
}
