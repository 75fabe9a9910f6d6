//! The benchmark's nodes: 8 units and 12 files each, of which 2 and 4 depend on the node.

pub fn name(index: usize) -> String {
    format!("node-{index:04}")
}

pub fn address(index: usize) -> String {
    format!("172.16.{}.{}", index / 250, index % 250 + 1)
}

fn units(name: &str) -> impl Iterator<Item = (String, String)> {
    (0..8).map(move |number| {
        let identity = if number < 2 { format!(" --node={name}") } else { String::new() };
        let earlier = if number > 0 { format!(" app-{}.service", number - 1) } else { String::new() };
        let text = format!(
            "[Unit]\nDescription=Application {number}\nWants=network-online.target\nAfter=network-online.target{earlier}\n\n\
             [Service]\nExecStart=/usr/bin/app --config /etc/app/{number}.conf --port=80{number}0{identity}\n\
             Environment=LOG_LEVEL=info\nRestart=on-failure\nRestartSec=5\nLimitNOFILE=65536\n\n\
             [Install]\nWantedBy=multi-user.target\n"
        );
        (format!("app-{number}.service"), text)
    })
}

fn files(name: &str, address: &str) -> impl Iterator<Item = (String, String)> {
    const WORDS: [&str; 7] = ["cache", "queue", "retry", "buffer", "worker", "session", "upstream"];
    (0..12).map(move |number| {
        let identity = if number < 4 { format!("node = {name}\nlisten = {address}\n") } else { String::new() };
        let setting = |line: usize| {
            let value = (number * 7919 + line * 104_729) % 65_536;
            format!("{}_{}_limit = {value}\n", WORDS[(number + line) % 7], WORDS[(number * line + line / 7) % 7])
        };
        (format!("/etc/app/{number}.conf"), identity + &(0..14).map(setting).collect::<String>())
    })
}

fn block(text: &str, indent: usize) -> String {
    text.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("{:indent$}{line}\n", "") }).collect()
}

pub fn nodes(count: usize, first: &str) -> String {
    let node = |index| {
        format!("  {}: {{{}addresses: [{}]}}\n", name(index), if index == 0 { first } else { "" }, address(index))
    };
    "nodes:\n".to_owned() + &(0..count).map(node).collect::<String>()
}

pub fn manifest(count: usize) -> String {
    let entry = |(key, text): (String, String)| format!("    {key}:\n      content: |\n{}", block(&text, 8));
    let units: String = units("${{ node.name }}").map(entry).collect();
    let files: String = files("${{ node.name }}", "${{ node.addresses[0] }}").map(entry).collect();
    format!(
        "apiVersion: swc/v1\nname: fleet\ndefaults:\n  os: fedora-coreos\n  units:\n{units}  files:\n{files}{}",
        nodes(count, "")
    )
}

/// The same node for Butane.
pub fn butane(index: usize) -> String {
    let (name, address) = (name(index), address(index));
    let unit = |(key, text): (String, String)| {
        format!("    - name: {key}\n      enabled: true\n      contents: |\n{}", block(&text, 8))
    };
    let file = |(key, text): (String, String)| {
        format!("    - path: {key}\n      contents:\n        inline: |\n{}", block(&text, 10))
    };
    let (units, files): (String, String) =
        (units(&name).map(unit).collect(), files(&name, &address).map(file).collect());
    format!("variant: fcos\nversion: 1.4.0\nsystemd:\n  units:\n{units}storage:\n  files:\n{files}")
}

/// A kubeadm cluster in which every node lists every other as a WireGuard peer.
pub fn mesh(count: usize) -> String {
    let cluster = "kubernetes: {distribution: kubeadm, version: 1.34.3, install: image}\n\
                   network: {pods: [10.0.0.0/12], services: [10.96.0.0/16], mesh: wireguard}\n";
    format!("apiVersion: swc/v1\nname: mesh\n{cluster}{}", nodes(count, "role: control-plane, "))
}
