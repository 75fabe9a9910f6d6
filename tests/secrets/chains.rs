//! A k3s CA of one's own that comes with its chain.

use std::process::Command;

use swc_lab::{Project, Run, need, project, sha256};

use crate::{DISTRIBUTIONS, lock, manifest, run};

const CA: &str = "secrets/shop/server-ca.crt";

/// `root` signs `middle`, which signs `ca`. `other` is a root of its own.
fn with_certificates() -> Option<Project> {
    need::program("openssl", "openssl")?;
    let project = project!();
    let script = r#"make() {
            name=$1; shift
            openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name -keyout $name.key -out $name.crt "$@"
            openssl x509 -in $name.crt -outform der -out $name.der
        }
        make root; make other; make middle -CA root.crt -CAkey root.key; make ca -CA middle.crt -CAkey middle.key"#;
    Command::new("sh").args(["-ec", script]).current_dir(project.root()).run().ok();
    project.write("cluster.yaml", manifest(DISTRIBUTIONS[1]));
    Some(project)
}

fn use_chain(project: &Project, names: &[&str]) {
    project.write(CA, names.iter().map(|name| project.read(&format!("{name}.crt"))).collect::<String>());
    project.write("secrets/shop/server-ca.key", project.read(&format!("{}.key", names[0])));
}

fn recorded(project: &Project) -> String {
    lock(project)["public"]["server-ca.hash"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_token_pins(project: &Project, hash: &str) {
    run(project, "bundle --locked --emit=tar").ok();
    let files = Command::new("tar").arg("-xzOf").arg(project.path("out/nodes/w1/bundle.tar.gz")).run().ok();
    assert!(files.contains(&format!("K10{hash}::")));
}

#[test]
fn a_token_pins_the_first_certificates_root_or_else_the_file() {
    let Some(project) = with_certificates() else { return };
    for (chain, leads_to_root) in [
        (&["ca", "middle", "root"][..], true),
        (&["ca", "root", "middle"], true),
        (&["ca", "middle", "root", "other"], true),
        (&["ca", "middle"], false),
        (&["root", "middle"], false),
        (&["root"], false),
    ] {
        use_chain(&project, chain);
        run(&project, "secrets").ok();
        let hash = sha256(project.bytes(if leads_to_root { "root.der" } else { CA }));
        assert_eq!(recorded(&project), hash, "{chain:?}");
        assert_token_pins(&project, &hash);
        std::fs::remove_file(project.path("cluster.lock")).unwrap();
    }
}

#[test]
fn a_lock_file_with_the_last_certificates_hash_is_corrected() {
    let Some(project) = with_certificates() else { return };
    let [root, middle, other] = ["root.der", "middle.der", "other.der"].map(|name| sha256(project.bytes(name)));
    use_chain(&project, &["ca", "root", "middle"]);
    run(&project, "secrets").ok();

    project.replace("cluster.lock", &root, &middle);
    assert_token_pins(&project, &root);
    run(&project, "secrets").ok();
    assert_eq!(recorded(&project), root);

    project.replace("cluster.lock", &root, &other);
    for command in ["bundle", "secrets"] {
        run(&project, command).exits(1).says("does not match `server-ca.hash`");
    }
}
