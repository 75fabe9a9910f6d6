//! What each machine is given, and what is said to be missing.

use std::io::Read;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use swc_lab::Run;

use crate::Stage;

fn holds(whole: &[u8], part: &[u8]) -> bool {
    whole.windows(part.len()).any(|window| window == part)
}

fn files(stage: &Stage) -> String {
    let list = "find . -path ./stage -prune -o -type f -exec cksum {} +";
    Command::new("sh").args(["-c", list]).current_dir(stage.project.root()).run().ok()
}

#[test]
fn nodes_get_the_very_bytes_that_bundle_writes() {
    let stage = Stage::new(
        "kubernetes: {distribution: k3s, version: v1.34.3+k3s1, install: image}\ndelivery: {executor: image}\n\
         nodes:\n  a: {role: control-plane, addresses: [192.0.2.10], platform: aws}\n  \
         b: {os: flatcar, addresses: [192.0.2.11]}\n",
    );
    let project = &stage.project;
    project.compile(&[]);
    stage.healthy(&["a", "b"]).try_with(&["--image", "flatcar=disk.raw", "--secrets", "secrets"]).exits(0);

    let seed = project.bytes("stage/a.seed.iso");
    assert!(holds(&seed, &project.bytes("out/nodes/a/user-data")) && holds(&seed, b"#cloud-boothook"));
    let config: Value = serde_json::from_str(&stage.recorded("b", "trial.ign")).unwrap();
    let (_, encoded) = config["ignition"]["config"]["merge"][0]["source"].as_str().unwrap().split_once(',').unwrap();
    let mut merged = Vec::new();
    flate2::read::GzDecoder::new(&BASE64_STANDARD.decode(encoded).unwrap()[..]).read_to_end(&mut merged).unwrap();
    assert!(merged == project.bytes("out/nodes/b/config.ign"));
}

#[test]
fn secrets_are_throwaway_and_nothing_is_written_beside_the_manifest() {
    let stage = Stage::new(
        "kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}\nnetwork: {mesh: wireguard}\n\
         secrets:\n  own: {build: true}\n  worker-token: {credential: join}\n\
         nodes:\n  a:\n    role: control-plane\n    addresses: [192.0.2.10]\n    \
         files:\n      /etc/app: {content: '${{ secrets.own }}'}\n",
    );
    let project = &stage.project;
    stage.healthy(&["a"]);
    let before = files(&stage);
    stage.try_with(&[]).exits(0).says("the secret `own` is a random word");
    assert_eq!(files(&stage), before);
    assert!(stage.recorded("a", "calls").starts_with("put /run/credstore/join "));

    // The lock file now records a CA, as in a fork's clone, and the real secrets lie where `bundle` would find them.
    project.swc_gen(&["secrets", "cluster.yaml"]).ok();
    let before = files(&stage);
    let mut command = stage.command(&["--image", "disk.raw", "--emulate"]);
    command.env("SWC_SECRET_DEMO_OWN", "from-the-environment").run().exits(0);
    assert_eq!(files(&stage), before);
    let seed = stage.recorded("a", "seed.iso");
    assert!(seed.contains("/etc/swc/secrets/controller-token") && !seed.contains("from-the-environment"));
    assert!(!seed.contains(&project.read("secrets/demo/controller-token")));
}

#[test]
fn given_values_reach_their_nodes() {
    let stage = Stage::new(
        "secrets:\n  token: {file: /run/a b/token}\n  built: {build: true}\nfacts:\n  zone: {command: [/bin/false]}\n\
         defaults:\n  files:\n    /etc/app: {content: '${{ secrets.token }}${{ secrets.built }}${{ facts.zone }}'}\n\
         nodes:\n  a: {}\n  b: {}\n",
    );
    stage.healthy(&["a", "b"]).project.write("token", "line 1\nline 2\n").write("built", "built-in");
    let arguments = ["--secret=token=token", "--secret=built=built", "--fact=b:zone=x=y", "--fact=zone=north"];
    stage.try_with(&arguments).exits(0).says("the fact `zone` is not asked of a command");
    for (node, zone) in [("a", "north"), ("b", "x=y")] {
        let calls = stage.recorded(node, "calls").replace('\'', "");
        assert!(calls.contains(&format!("put /run/a b/token {}\n", BASE64_STANDARD.encode("line 1\nline 2\n"))));
        assert!(calls.contains(&format!("put /run/swc-try-values/facts.zone {}\n", BASE64_STANDARD.encode(zone))));
        let seed = stage.recorded(node, "seed.iso");
        assert!(
            seed.contains("built-in") && seed.contains("/run/swc-try-values/facts.zone") && !seed.contains("line 1")
        );
    }
}

#[test]
fn disks_and_cards_have_the_names_of_the_manifest() {
    let stage = Stage::new(
        "nodes:
  a:
    interfaces:
      enp1s0: {addresses: [192.0.2.10/24]}
      lan: {mac: '02:00:00:00:00:0b'}
    mounts:
      /srv/a: {device: /dev/vdc}
      /srv/b: {device: /dev/disk/by-id/virtio-data}
      /srv/c: {device: /dev/sda}
      /srv/d: {device: /dev/nvme0n1}
      /srv/e: {device: /dev/disk/azure/scsi1/lun0}
",
    );
    stage.healthy(&["a"]).try_with(&["--memory", "512", "--cpus", "3"]).exits(0).says("calls its card enp1s0");
    let arguments = stage.recorded("a", "arguments");
    let disks: Vec<&str> = arguments.lines().filter(|line| line.contains(",drive=")).collect();
    let expected = [
        "virtio-blk-pci,drive=system,bootindex=1",
        "virtio-blk-pci,drive=data-1,serial=swc-try-1",
        "virtio-blk-pci,drive=data-2,serial=swc-try-2",
        "scsi-hd,drive=data-3,serial=swc-try-3",
        "nvme,drive=data-4,serial=swc-try-4",
        "virtio-blk-pci,drive=data-5,serial=data",
        "virtio-blk-pci,drive=data-6,serial=swc-try-6",
        "virtio-blk-pci,drive=seed",
    ];
    assert_eq!(disks, expected);
    assert!(arguments.contains("-smp\n3\n-m\n512\n") && arguments.contains("mac=02:00:00:00:00:0b\n"));
    assert!(!arguments.contains("user,"), "a way out");
    let seed = stage.recorded("a", "seed.iso");
    assert!(seed.contains(r#"ATTRS{serial}=="swc-try-6", SYMLINK+="disk/azure/scsi1/lun0""#));
    assert!(seed.contains(r#"set-name: "enp1s0""#), "{}", seed.replace('\0', ""));
}

#[test]
fn what_cannot_be_imitated_is_named_before_any_boot() {
    let stage = Stage::new("");
    let project = &stage.project;
    project.copy_from("examples/k3s-hetzner");
    stage.healthy(&["server-1", "server-2", "workers-try"]);
    let ran = stage.try_with(&["--node", "server-1", "--pool", "workers"]).exits(0).says("workers-try: healthy");
    let (notes, _) = ran.stderr.split_once("booting").unwrap();
    for (setting, note) in [
        (
            "endpoint:",
            "the load balancer or DNS record at api.edge.example.org:6443 is outside the trial; here that name leads straight to server-1",
        ),
        ("platform:", "the metadata service and the network of hetzner are not here"),
    ] {
        assert!(notes.contains(&format!("note: {}: {note}", stage.place(setting))), "{notes}");
    }
    assert!(
        notes.contains("https://files.example.org/k3s/k3s is out of reach") && notes.contains("no container registry")
    );

    project.write("copies/k3s", "k3s");
    let pin = "76bddf0113118cc8081144f8407633bca74f91bec158189dc3e064efe8f29c17";
    project.replace("cluster.yaml", pin, &swc_lab::sha256("k3s"));
    let ran =
        stage.try_with(&["--node", "server-2", "--serve", "copies"]).says("server-1 founds the cluster, and is not");
    assert!(!ran.stderr.contains("k3s/k3s is out of reach"), "{ran}");
}
