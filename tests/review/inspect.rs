use swc_lab::Run;

use crate::{manifest, run};

const SECRET: &str = "swordfish-0123456789";
const CARRIERS: [&str; 4] = ["bundle.tar.gz", "user-data", "config.ign", "seed.iso"];

#[test]
fn every_carrier_in_every_form_shows_the_same_files_and_no_secret() {
    let copies: String = (0..70).map(|number| format!("    /etc/copy{number}: {{source: noise}}\n")).collect();
    let project = manifest(&format!(
        "secrets: {{key: {{build: true}}}}\ndelivery: {{executor: image}}\n\
         nodes: {{plain: {{}}, a: {{platform: aws}}, h: {{platform: hetzner}}, d: {{platform: digitalocean}}}}\n\
         defaults:\n  files:\n    /etc/key: {{content: 'key=${{{{ secrets.key }}}}'}}\n{copies}"
    ));
    let mut random = fastrand::Rng::with_seed(3);
    project.write("noise", (0..1000).map(|_| random.u8(..)).collect::<Vec<_>>());
    let mut bundle = project.command();
    bundle.args(["bundle", "cluster.yaml", "--emit", "cloud-init,ignition,iso"]).env("SWC_SECRET_DEMO_KEY", SECRET);
    bundle.run().exits(0).says("(gzip)").says("(gzip in base64)").says("(wrapped)");

    for node in ["plain", "a", "h", "d"] {
        let all = run(&project, &format!("inspect out/nodes/{node} --all")).ok();
        assert!(all.contains("==> /etc/swc/secrets/key (0600) <==") && !all.contains(SECRET));
        for carrier in CARRIERS {
            let shown = run(&project, &format!("inspect out/nodes/{node}/{carrier} --all")).ok();
            assert_eq!(shown.split("==> meta-data").next(), Some(&*all), "{node}/{carrier}");
        }
    }
    let inspect = |more: &str| run(&project, &format!("inspect out/nodes/a/user-data{more}"));
    inspect("").exits(0).says("0600   secret /etc/swc/secrets/key\n").says("0644     1000 /etc/copy0\n");
    assert_eq!(inspect(" /etc/key").ok(), "key=${{ secrets.key }}");
    assert_eq!(inspect(" /etc/swc/secrets/key").ok(), "(secret, not shown)\n");
    inspect(" /etc/kye").exits(1).says("did you mean `/etc/key`");
}

#[test]
fn a_damaged_or_foreign_file_is_an_error() {
    let project = manifest("nodes: {a: {}}\n");
    run(&project, "bundle cluster.yaml --emit cloud-init,ignition,iso").ok();
    for name in ["bundle.tar.gz", "config.ign", "seed.iso"] {
        let bytes = project.bytes(&format!("out/nodes/a/{name}"));
        run(project.write("cut", &bytes[..bytes.len() / 3]), "inspect cut").exits(1).says("damaged");
    }
    for name in ["cluster.yaml", "out", "out/index.json"] {
        run(&project, &format!("inspect {name}")).exits(1).says("is not a carrier");
    }
}

#[test]
fn the_listing_ends_with_the_steps() {
    let project = manifest("nodes: {a: {users: {ops: {}}, run: {seed: {command: /bin/true}}}}\n");
    project.bundle(&[]);
    let listing = run(&project, "inspect out/nodes/a/user-data").exits(0);
    listing
        .says("Steps of the task main, run by swc-node-bootstrap.service:\n   1. user ops\n")
        .says(". run seed (once)\n");
}
