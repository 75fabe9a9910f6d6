//! The settings of a random manifest that tie a node to its site. Each is also looked for where it is not set.

use serde_json::{Value, json};

use crate::dice::Dice;

pub fn add(dice: Dice, node: &mut Value, holds: &mut Vec<String>) {
    let mut set = |key: &str, value: Value, test: &str| {
        let is_set = dice.chance(key, 25);
        if is_set {
            node[key] = value;
        }
        holds.push(format!("{}{{ {test}; }} >/dev/null 2>&1", if is_set { "" } else { "! " }));
    };
    let (zone, hour) = dice.pick("zone", &[("Asia/Tokyo", "09"), ("America/New_York", "19")]);
    set("timezone", zone.into(), &format!("test $(date -d @0 +%H) = {hour}"));
    let server = dice.pick("time server", &["192.0.2.1", "time.example.org"]);
    set("ntp", json!([server]), &format!("systemd-analyze cat-config systemd/timesyncd.conf | grep -x NTP={server}"));
    let name = dice.pick("name", &["files.example.org", "mirror"]);
    set(
        "hosts",
        json!({"entries": {"192.0.2.1": [name]}}),
        &format!("getent -s files hosts {name} | grep -w 192.0.2.1"),
    );
    let trust = json!({dice.pick("CA", &["site", "renamed"]): {"source": "site-ca.pem"}});
    let ca = std::fs::read_to_string(swc_lab::workspace().join("examples/on-premises/site-ca.pem")).unwrap();
    set("trust", trust, &format!("grep -F '{}' /etc/ssl/certs/ca-certificates.crt", ca.lines().nth(1).unwrap()));
    // A container has its host's kernel, so only the boot loader's file is written.
    let argument = dice.pick("argument", &["quiet", "iommu=pt"]);
    set("kernelArguments", json!([argument]), &format!("grep -w {argument} /etc/default/grub.d/zz-swc.cfg"));
    let rules = json!({"inbound": "drop", "allow": {"routers": {"protocols": ["vrrp"]}}});
    set("firewall", rules, "nft -n list ruleset | grep 'l4proto 112 accept'");
    // With no DHCP server and no network manager in the lab, these only have to travel.
    if dice.lasting().chance("interfaces", 10) {
        node["interfaces"] = json!({
            "uplink": {"bond": {"mode": "active-backup", "members": ["eno1", "eno2"]}},
            "lan": {"vlan": {"id": 30, "link": "uplink"}},
        });
    }
}
