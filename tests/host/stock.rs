//! What stock images and clouds differ in, imitated on the lab's Debian.

use swc_lab::{Carrier, HEAD, Lab, project};

use super::{bundle, provisioned};

#[test]
fn a_module_that_does_not_load_is_a_fault_and_rhel_first_gets_its_extra_modules() {
    let Some(lab) = Lab::new() else { return };
    let nodes = "nodes: {debian: {}, rhel: {os: rhel}}";
    let project = project!(format!("{HEAD}defaults: {{kernelModules: [br_netfilter, overlay]}}\n{nodes}\n"));
    bundle(&project);
    let boot = |name: &str| {
        let mut node = provisioned(&lab, &project, name, Carrier::Ignition);
        for (program, script) in [
            ("systemd-detect-virt", "exit 1"),
            ("modprobe", "test -e /installed && echo \"$@\" >/loaded || { echo 'Module not found'; exit 1; }"),
            ("dnf", "echo \"$@\" >/installed"),
        ] {
            node.write(&format!("/usr/local/sbin/{program}"), format!("#!/bin/sh\n{script}\n"), 0o755);
        }
        node.boot();
        node
    };
    boot("debian").run("swc-boot status --wait").exits(3).says("load kernel modules").says("Module not found");

    let rhel = boot("rhel");
    assert_eq!(rhel.sh("swc-boot status --wait >/dev/null && cat /loaded"), "-a br_netfilter overlay");
    assert_eq!(rhel.sh("cat /installed"), format!("-y install kernel-modules-extra-{}", rhel.sh("uname -r")));
}

#[test]
fn a_mount_below_a_scratch_disk_makes_no_ordering_cycle() {
    let Some(lab) = Lab::new() else { return };
    let project = project!(format!(
        "{HEAD}delivery: {{executor: image}}\ndefaults: {{mounts: {{/mnt/data: {{device: /dev/sdc}}}}}}\n\
         nodes: {{azure: {{platform: azure}}, metal: {{}}}}\n"
    ));
    project.bundle(&[]);
    for (name, has_cycle) in [("metal", true), ("azure", false)] {
        let node = provisioned(&lab, &project, name, Carrier::Tar);
        // As cloud-init mounts the scratch disk, and as a firewall comes before the network.
        let scratch = "[Mount]\nWhat=/dev/sdb1\nWhere=/mnt\nOptions=nofail,_netdev\n";
        node.write("/etc/systemd/system/mnt.mount", scratch, 0o644);
        let firewall = "[Unit]\nDefaultDependencies=no\nAfter=local-fs.target\nBefore=network.target\n\
                        Wants=local-fs.target network.target mnt-data.mount\n[Service]\nExecStart=true\n";
        node.write("/etc/systemd/system/early.service", firewall, 0o644);
        let said = node.offline("systemd-analyze verify --man=no early.service").output();
        assert_eq!(said.contains("ordering cycle"), has_cycle, "{name}: {said}");
    }
}

#[test]
fn flatcars_kubelet_is_found_in_opt_bin() {
    let Some(lab) = Lab::new() else { return };
    let project = project!(format!(
        "{HEAD}kubernetes: {{distribution: kubeadm, version: 1.34.3, install: image}}\n\
         nodes: {{a: {{os: flatcar, role: control-plane, addresses: [192.0.2.10]}}}}\n"
    ));
    project.golden(&[]).ok();
    let mut node = lab.node("a");
    let unit = "/etc/systemd/system/kubelet.service";
    node.write(unit, project.read(&format!("golden/nodes/a{unit}")), 0o644);
    node.write("/opt/bin/kubelet", "#!/bin/sh\ntouch /run/found\nexec sleep infinity\n", 0o755);
    node.boot();
    node.wait_for("systemctl start kubelet && test -e /run/found");
}

#[test]
fn a_clouds_metadata_service_is_not_asked_through_the_proxy() {
    for (platform, hosts) in [
        ("metal", ""),
        ("hetzner", ",169.254.169.254"),
        ("aws", ",169.254.169.254,fd00:ec2::254"),
        ("azure", ",169.254.169.254,168.63.129.16"),
        ("gcp", ",169.254.169.254,metadata.google.internal"),
    ] {
        let node = format!("platform: {platform}, proxy: {{http: 'http://192.0.2.1:3128'}}");
        let project = project!(format!("{HEAD}nodes: {{a: {{{node}}}}}\n"));
        project.golden(&[]).ok();
        let variables = project.read("golden/nodes/a/etc/swc/node/proxy.env").replace('"', "");
        assert!(variables.contains(&format!("NO_PROXY=localhost,127.0.0.1,::1{hosts}\n")), "{variables}");
    }
}
