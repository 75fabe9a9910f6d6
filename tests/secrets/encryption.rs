//! Secrets in git, beside the real `age` and `sops`.

use swc_lab::{HEAD, Project, need, project};

use crate::{DISTRIBUTIONS, KUBEADM, files, manifest, private_pieces};

/// A folder with the identities `a.key` to `c.key`, and their public keys.
fn team() -> Option<(Project, [String; 3])> {
    need::program("age", "age")?;
    let project = project!();
    let keys = ["a", "b", "c"]
        .map(|name| project.sh(&format!("age-keygen -o {name}.key; age-keygen -y {name}.key")).ok().trim().to_owned());
    Some((project, keys))
}

fn encrypted(distribution: &str, recipients: &[&String]) -> String {
    format!("{}encryption: {{recipients: {recipients:?}}}\n", manifest(distribution))
}

const OWN_SECRET: &str =
    "secrets: {own: {build: true}}\ndefaults: {files: {/etc/own: {content: '${{ secrets.own }}'}}}\n";

#[test]
fn a_fresh_clone_with_an_identity_gives_the_same_bundles() {
    let Some((project, [a, b, _])) = team() else { return };
    for distribution in DISTRIBUTIONS {
        project.sh("rm -rf repo clone; git init -q repo; cd repo; swc-gen init; rm cluster.yaml").ok();
        project
            .write("repo/cluster.yaml", manifest(distribution) + OWN_SECRET)
            .write("repo/secrets/shop/own", "hunter2\r\n");
        let plain = project.sh("cd repo; swc-gen secrets >&2; swc-gen bundle; cat out/SHA256SUMS").ok();
        let pieces = private_pieces(&project.path("repo/secrets/shop"));

        project.write("repo/cluster.yaml", encrypted(distribution, &[&a, &b]) + OWN_SECRET);
        let converted = project.sh("cd repo; swc-gen secrets; git add -A; git commit -qm all").exits(0);
        assert!(!converted.says("Encrypted the plain files").says("Commit the folder").output().contains("warning"));
        let stored = files(&project.path("repo/secrets"));
        assert!(stored.keys().all(|name| name.ends_with(".age") || name.contains("/.")), "{stored:?}");
        assert!(pieces.values().all(|piece| stored.values().all(|text| !text.contains(piece.trim()))));

        let clone = "git clone -q -c core.autocrlf=true repo clone; cd clone; swc-gen check --locked; swc-gen golden ../golden; rm -r ../golden
            SWC_AGE_KEY=$(cat ../b.key) swc-gen bundle --locked; git status --porcelain; cat out/SHA256SUMS";
        assert_eq!(project.sh(clone).ok(), plain);
        assert_eq!(project.sh("age -d -i a.key repo/secrets/shop/own.age").ok(), "hunter2\r\n");
    }
}

#[test]
fn a_new_secret_is_never_written_in_the_clear() {
    let (Some((project, [a, ..])), Some(_)) = (team(), need::program("strace", "strace")) else { return };
    project.write("cluster.yaml", encrypted(KUBEADM, &[&a]));
    project.sh("strace -f -s 9999 -e trace=write -o log swc-gen secrets").ok();
    let token = project.sh("age -d -i a.key secrets/shop/worker-token.age").ok();
    let log = project.read("log");
    assert!(log.contains("BEGIN AGE") && !log.contains("PRIVATE KEY") && !log.contains(&token));
    // What `age` itself has written is read too.
    project.write("cluster.yaml", encrypted(KUBEADM, &[&a]) + OWN_SECRET);
    let script = format!(
        "printf mine | age -r {a} -o secrets/shop/own.age; SWC_AGE_KEY_FILE=a.key swc-gen bundle
        tar -xOf out/nodes/w1/bundle.tar.gz etc/swc/secrets/own"
    );
    assert_eq!(project.sh(&script).ok(), "mine");
}

#[test]
fn a_wrong_identity_gets_a_clear_error_and_changes_nothing() {
    let Some((project, [a, _, c])) = team() else { return };
    project.write("cluster.yaml", encrypted(KUBEADM, &[&a])).sh("swc-gen secrets").ok();
    let before = files(&project.path("secrets"));
    let key = project.sh("tail -n1 c.key").ok();
    for (setting, words) in [
        ("", "no identity is given"),
        ("SWC_AGE_KEY_FILE=c.key", &*format!("not encrypted to your age identity, whose public key is {c}")),
        ("SWC_AGE_KEY_FILE=$(tail -n1 c.key)", "cannot read the file that SWC_AGE_KEY_FILE names"),
        ("SWC_AGE_KEY=$(tail -n1 c.key | cut -c-60)", "SWC_AGE_KEY gives no age identity"),
    ] {
        for command in ["bundle", "secrets", "kubeconfig"] {
            let ran = project.sh(&format!("{setting} swc-gen {command}")).exits(1).says(words);
            assert!(!ran.output().contains(&key[..50]));
        }
    }
    assert_eq!(files(&project.path("secrets")), before);
    project
        .sh("echo stale >secrets/shop/worker-token; SWC_AGE_KEY_FILE=a.key swc-gen secrets")
        .exits(1)
        .says("hold different values");
    project
        .sh("rm secrets/shop/worker-token; sed -i 3d secrets/shop/ca.key.age; SWC_AGE_KEY_FILE=a.key swc-gen bundle")
        .exits(1)
        .says("ca.key.age is damaged");
    project.write("cluster.yaml", encrypted(KUBEADM, &[&key.trim().to_owned()]));
    assert!(!project.check(&[]).exits(1).says("no age public key").output().contains(&key[..50]));
    project.write("cluster.yaml", encrypted(KUBEADM, &[])).check(&[]).exits(1).says("needs a recipient");
}

#[test]
fn new_recipients_get_every_secret_and_removed_ones_lose_it() {
    let Some((project, [a, b, c])) = team() else { return };
    project.write(".gitignore", "/out/\n/secrets/\n").write("cluster.yaml", encrypted(KUBEADM, &[&a, &b]));
    project
        .sh("git init -q; swc-gen secrets; git add secrets; git ls-files")
        .exits(0)
        .says("Changed .gitignore")
        .says("secrets/shop/ca.key.age\n");
    let open = |who: &str| project.sh(&format!("for file in secrets/shop/*.age; do age -d -i {who}.key $file; done"));
    let values = open("b").ok();
    project.sh("SWC_AGE_KEY_FILE=a.key swc-gen secrets; git diff --exit-code").exits(0).says("Nothing to make");
    project.write("cluster.yaml", encrypted(KUBEADM, &[&c, &a]));
    project
        .sh("SWC_AGE_KEY_FILE=a.key swc-gen secrets")
        .exits(0)
        .says(&format!("{b} is removed, but still knows the old values"));
    assert_eq!(open("c").ok(), values);
    open("b").exits(1);
    project
        .write("cluster.yaml", manifest(KUBEADM))
        .sh("SWC_AGE_KEY_FILE=a.key swc-gen secrets")
        .exits(1)
        .says("names no recipient");
}

#[test]
fn sops_gives_a_secret_at_build_time() {
    let (Some((project, [a, ..])), Some(sops)) = (team(), need::conda("sops", "go-sops=3.13.1")) else { return };
    let sh = |script: &str| project.sh(&format!("PATH={}:$PATH; {script}", sops.parent().unwrap().display()));
    project
        .write("secrets/all.yaml", "db: {password: \"hunter2\\n\", port: 5432}\nother: a\n")
        .write("app.env", "TOKEN=t0ken\n");
    sh(&format!("sops encrypt -i --age {a} secrets/all.yaml; sops encrypt -i --age {a} app.env")).ok();
    let declared = "{p: {sops: secrets/all.yaml, key: db.password}, n: {sops: secrets/all.yaml, key: db.port}, t: {sops: app.env, key: TOKEN}}";
    let file = "{/etc/a: {content: '${{ secrets.p }} ${{ secrets.n }} ${{ secrets.t }}'}}";
    project.write("cluster.yaml", format!("{HEAD}secrets: {declared}\nnodes: {{a: {{files: {file}}}}}\n"));
    project.sh("swc-gen check --confine . --locked; swc-gen golden golden; ! grep -r hunter2 golden").ok();
    let carried =
        sh("SWC_AGE_KEY_FILE=a.key swc-gen bundle; tar -xOf out/nodes/a/bundle.tar.gz etc/swc/secrets/{n,p,t}");
    assert_eq!(carried.ok(), "5432hunter2\nt0ken");
    sh("HOME=$PWD SWC_AGE_KEY_FILE=b.key swc-gen bundle").exits(1).says("sops cannot decrypt");
    project.sh("PATH=$(dirname $(command -v swc-gen)) swc-gen bundle").exits(1).says("install sops");

    let set = |key: &str| {
        sh(&format!("SOPS_AGE_KEY_FILE=a.key sops set secrets/all.yaml '{key}' '\"new\"'; swc-gen diff golden"))
    };
    set(r#"["other"]"#).exits(0);
    set(r#"["db"]["password"]"#).exits(1).says("+fingerprint p ");
    project.replace("cluster.yaml", "db.port", "db.prot").check(&[]).exits(1).says("has no value at `db.prot`");
}

#[test]
fn ciphertext_that_nothing_decrypts_is_an_error() {
    let Some((project, [a, ..])) = team() else { return };
    project.sh(&format!("mkdir -p secrets/demo; echo a | age -r {a} | tee a.age >secrets/demo/own")).ok();
    project.write("b.yaml", "a: ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]\nsops: {}\n");
    let bundle = |rest: &str| project.write("cluster.yaml", format!("{HEAD}{rest}\n")).swc_gen(&["bundle"]);
    for rest in [
        "nodes: {a: {files: {/etc/a: {source: a.age}}}}",
        "nodes: {a: {files: {/etc/b: {source: b.yaml}}}}",
        &format!("{OWN_SECRET}nodes: {{a: {{}}}}"),
    ] {
        bundle(rest).exits(1).says("error[secret-ciphertext]");
    }
    bundle("nodes: {a: {files: {/etc/a.age: {source: a.age}}}}").ok();
    bundle("nodes: {a: {files: {/etc/a: {source: a.age}}, run: {open: {command: [/usr/bin/age, -d, /etc/a]}}}}").ok();
}
