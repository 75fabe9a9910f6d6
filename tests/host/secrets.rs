use swc_lab::{Carrier, Lab, Run, project};

use super::{boot_to_completion, provisioned};

const MANIFEST: &str = r#"
apiVersion: swc/v1
name: demo
secrets:
  built: {build: true}
  filed: {file: /run/late/secret, trim: true}
  printed: {command: [cat, /srv/printed]}
  handed: {credential: handed}
facts:
  rack: {command: [echo, r7]}
nodes:
  a:
    files:
      /etc/all: {content: "${{ secrets.built }} ${{ secrets.filed }} ${{ secrets.printed }} ${{ secrets.handed }}"}
      /etc/rack: {content: "${{ facts.rack }}"}
    run:
      chatty: {command: [sh, -c, 'echo "the key is $KEY"'], environment: {KEY: "${{ secrets.printed }}"}}
"#;

#[test]
fn secrets_arrive_from_every_source_and_show_nowhere_else() {
    let project = project!();
    project.write("cluster.yaml", MANIFEST);
    project.swc_gen(&["bundle", "cluster.yaml"]).exits(1).says("built");
    let mut shown = String::new();
    for arguments in
        ["bundle cluster.yaml", "golden cluster.yaml golden", "inspect out/nodes/a/user-data /etc/swc/secrets/built"]
    {
        shown += &project
            .command()
            .args(arguments.split(' '))
            .env("SWC_SECRET_DEMO_BUILT", "hush-built")
            .run()
            .exits(0)
            .output();
    }
    shown += &std::process::Command::new("grep").args(["-r", "", "golden"]).current_dir(project.root()).run().ok();
    assert!(shown.contains("${{ secrets.built }}") && !shown.contains("hush-"), "{shown}");

    let Some(lab) = Lab::new() else { return };
    let mut node = provisioned(&lab, &project, "a", Carrier::CloudInit);
    node.write("/srv/printed", "hush-printed", 0o600);
    node.write("/etc/credstore/handed", "hush-handed", 0o600);
    node.write("/etc/tmpfiles.d/late.conf", "f /run/late/secret 0600 - - - hush-filed\\n\n", 0o644);
    boot_to_completion(&mut node);
    assert_eq!(node.read("/etc/all"), "hush-built hush-filed hush-printed hush-handed");
    assert_eq!(node.sh("stat -c %a /etc/all /etc/rack; cat /etc/rack"), "600\n644\nr7");
    let logs = node.console()
        + &node.journal("")
        + &node.sh("swc-boot status --json; grep -r '' /var/lib/swc /var/log/cloud-init*");
    assert!(logs.contains("the key is") && !logs.contains("hush-"));
}
