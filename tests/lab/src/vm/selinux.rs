//! Machines that enforce Debian's SELinux policy.

use super::{Vm, image};
use crate::image::LayerFile;
use crate::{HOST, Lab, Node};

const PACKAGES: &[&str] = &["selinux-policy-default", "selinux-utils", "policycoreutils", "firewalld"];

const FILES: &[LayerFile] = &[
    ("etc/selinux/config", 0o644, "SELINUX=enforcing\nSELINUXTYPE=default\n"),
    // The policy denies cloud-init its generator, so a bundle comes as a tarball.
    ("etc/cloud/cloud-init.disabled", 0o644, ""),
    // A shell's domain is unconfined, and a file under /usr/lib has none.
    (
        "usr/lib/systemd/system/lab-agent.service.d/shell.conf",
        0o644,
        "[Service]\nExecStart=\nExecStart=/bin/bash /usr/lib/lab/agent\n",
    ),
    // The policy denies firewalld its answer to the check in Debian's unit.
    ("usr/lib/systemd/system/firewalld.service.d/lab.conf", 0o644, "[Service]\nExecStartPost=\n"),
    ("usr/lib/systemd/system/multi-user.target.d/lab.conf", 0o644, "[Unit]\nWants=systemd-networkd.service\n"),
];

/// On an overlay, setfiles takes every file for one of another filesystem, and labels it only if it is named.
const LABEL: &str = r#"{ echo /; find / -xdev ! -type d; } |
    setfiles -F -m -e /proc -e /run -f - /etc/selinux/default/contexts/files/file_contexts"#;

/// A lab whose nodes have the policy and firewalld, for [`Vm::enforcing`].
pub fn selinux_lab() -> Option<Lab> {
    super::lab_of(|| image::build(PACKAGES, FILES))
}

impl Vm {
    /// As [`Vm::new`], once the node's files have their labels. The machine has the node's address.
    pub fn enforcing(lab: &Lab, node: &Node) -> Self {
        let card = format!("[Match]\nName=eth0\n[Network]\nAddress={}/24\nGateway={HOST}\n", node.address());
        node.write("/etc/systemd/network/lab.network", card, 0o644);
        node.offline(LABEL).ok();
        // With no auditd, denials go to the kernel's log, which must drop none.
        let options = "security=selinux enforcing=1 log_buf_len=4M sysctl.kernel.printk_ratelimit=0";
        Self::with_kernel_options(lab, node, options)
    }

    /// What the policy has denied since the last power-on.
    pub fn denials(&self) -> Vec<String> {
        let log = self.sh("dmesg | grep -o 'avc: *denied.*' | sort -u");
        log.lines().map(str::to_owned).collect()
    }
}
