//! Every directive of the real systemd, with many values each.

use std::collections::{BTreeMap, BTreeSet};

use swc_lab::{Lab, assert_none, write_file};

use crate::manifest::Manifest;

const VALUES: &str = "|b@d !|%F|/%F|1|0|-1|yes|101|99999999999|0888|1.5|5 secs|1min 30s|infinity|10M|10MB|50%|150%|/a|\
    -/a|a/b|a.service|A=b|2:1|SIGTERM|none|0-3";

/// systemd says nothing of these, but a value that `check` refuses is dropped silently or fails when the unit starts.
const CHECKED_LATER: &str = "CapabilityBoundingSet AmbientCapabilities SecureBits FirstBoot ACPower Architecture User \
    Group Exec CPUSchedulingPolicy MessageQueueM BlockIOWeight SocketBind";

/// What systemd says of these depends on the machine that it runs on.
const MACHINE_BOUND: &str = "IPIngressFilterPath IPEgressFilterPath DefaultStartupMemoryLow";

#[test]
fn values_are_refused_when_systemd_refuses_them() {
    let Some(lab) = Lab::new() else { return };
    let node = lab.node("verify");
    let listing = node.offline("/usr/lib/systemd/systemd --dump-configuration-items; true").ok();
    let (mut section, mut seen) = ("", BTreeSet::new());
    let mut manifest = Manifest::new();
    let mut probes = Vec::new();
    for line in listing.lines() {
        let Some((key, kind)) = line.split_once('=') else {
            section = line.trim_matches(['[', ']']);
            continue;
        };
        // Dependencies would make systemd load other units, and are among the whole cases.
        if ["Install", "Scope"].contains(&section) || kind == "UNIT [...]" || !seen.insert((key, kind)) {
            continue;
        }
        manifest.node();
        manifest.add(4, "units:");
        for value in VALUES.split('|') {
            let ending = if section == "Unit" { "service".to_owned() } else { section.to_lowercase() };
            let (name, text) = (format!("u{}.{ending}", probes.len()), format!("[{section}]\n{key}={value}\n"));
            write_file(node.path(&format!("/probes/{name}")), &text, 0o644);
            probes.push((key, value, name.clone(), manifest.unit(&name, &text).start + 1));
        }
    }
    assert!(seen.len() > 400);
    let printed =
        node.offline("cd /probes; ls | xargs -n 400 systemd-analyze verify --man=no --recursive-errors=no 2>&1").stdout;
    let refused: BTreeSet<&str> =
        printed.lines().filter_map(|line| Some(line.strip_prefix("/probes/")?.split_once(":2: ")?.0)).collect();
    assert!(refused.len() > probes.len() / 2);

    let about_the_line =
        ["unit-value", "unit-value-ignored", "unit-specifier", "unit-deprecated", "unit-directive", "unit-section"];
    let found = manifest.check().into_iter().filter(|each| about_the_line.contains(&each.code.as_str()));
    let found: BTreeMap<usize, String> = found.map(|each| (each.line, each.code)).collect();
    let is_among = |list: &str, key: &str| list.split(' ').any(|part| key.contains(part));
    let differs = |(key, value, name, line): &(&str, &str, String, usize)| match (
        refused.contains(name.as_str()),
        found.get(line),
    ) {
        (_, Some(code)) if code == "unit-directive" || code == "unit-section" => Some(format!("{key} is not known")),
        (true, None)
            if !is_among(MACHINE_BOUND, key)
                && !matches!((*key, *value), ("ConfigurationDirectory" | "RootImageOptions", "2:1")) =>
        {
            Some(format!("missed {key}={value}"))
        }
        (false, Some(_)) if !is_among(CHECKED_LATER, key) => Some(format!("false alarm on {key}={value}")),
        _ => None,
    };
    assert_none(probes.iter().filter_map(differs));
    println!("{} directives, {} values, {} refused by systemd", seen.len(), probes.len(), refused.len());
}
