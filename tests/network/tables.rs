//! `check` and the real nft agree on raw tables.

use std::process::Command;

use swc_lab::{HEAD, Run, need, project};

use crate::findings;

const INPUT: &str = "chain c {\n  type filter hook input priority 0; policy accept;\n  RULE\n}";

/// A table's body, or a rule for `INPUT`, and the line of the body at which `check` finds a fault.
const CASES: &[(&str, Option<usize>)] = &[
    ("tcp dport { 22,\n 80 } accept # }", None),
    ("tcp dport 22 \\\n accept comment \"flush ruleset }\"", None),
    ("ct status dnat accept; icmp type redirect drop; ct status { snat, dnat } accept", None),
    ("@th,16,16 22 accept", None),
    ("tcp dport vmap { 22 : accept, 23 : drop }", None),
    ("set bad { type ipv4_addr; }\nchain a { ip saddr @bad jump b; }\nchain b {\n}", None),
    (
        "define port = 22\nchain out {\n  type nat hook postrouting priority srcnat\n  tcp dport $port masquerade\n}",
        None,
    ),
    ("tcp dport { 22 accept", Some(1)),
    ("chain a {\n}\n}", Some(3)),
    ("accept comment \"open", Some(3)),
    ("tpc dport 22 accept", Some(3)),
    ("tcp dport 80800 accept", Some(3)),
    ("iifname \"a-name-of-16-len\" accept", Some(3)),
    ("masquerade", Some(3)),
    ("jump nowhere", Some(3)),
    ("ip saddr @nothing drop", Some(3)),
    ("chain fwd {\n}", Some(1)),
    ("chain 1st {\n}", Some(1)),
    ("chain a {\n}\ntcp dport 22 accept", Some(3)),
    ("table inet mine {\nchain a {\n}\n}", Some(1)),
    ("chain a {\n  type filter hook inbound priority 0\n}", Some(2)),
    ("chain a {\n  type filter hook input\n}", Some(2)),
    ("chain a {\n  type filter hook input priority 0\n  policy reject\n}", Some(3)),
    ("chain a {\n  type nat hook prerouting priority 0\n  masquerade\n}", Some(3)),
];

fn cases() -> impl Iterator<Item = (String, Option<usize>)> {
    CASES
        .iter()
        .map(|&(text, line)| (if text.contains("chain ") { text.into() } else { INPUT.replace("RULE", text) }, line))
}

/// The body starts on line 8.
fn manifest(body: &str) -> String {
    let body: String = body.lines().map(|line| format!("          {line}\n")).collect();
    format!("{HEAD}nodes:\n  a:\n    firewall:\n      tables:\n        inet mine: |\n{body}")
}

#[test]
fn a_fault_is_found_on_its_line() {
    for (body, line) in cases() {
        let expected: Vec<String> = line.iter().map(|line| format!("{} nft-syntax", line + 7)).collect();
        assert_eq!(findings(&manifest(&body)), expected, "{body}");
    }
    assert_eq!(findings(&manifest(&INPUT.replace("RULE", "accept; flush ruleset"))), ["10 nft-flush"]);
}

#[test]
fn nft_loads_exactly_what_check_passes() {
    let Some(nft) = need::root().and_then(|()| need::program("nft", "nftables")) else { return };
    for (body, line) in cases() {
        let project = project!(format!("{}waive: {{nft-syntax: nft is the judge}}\n", manifest(&body)));
        project.golden(&[]).ok();
        let script = project.path("golden/nodes/a/etc/swc/node/firewall.nft");
        let ran = Command::new("unshare").arg("--net").arg(&nft).arg("-f").arg(script).run();
        assert_eq!(ran.success(), line.is_none(), "{body}\n{ran}");
    }
}
