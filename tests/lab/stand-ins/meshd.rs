//! socialweb-meshd without a tunnel: it is ready once its Node has a podCIDR.

use serde_json::json;

use crate::flags::Flags;
use crate::{Outcome, system};

const TABLE: &str = "run\tkubeconfig\tstring\nrun\tnode-name\tstring\nrun\troster\tstring\nrun\tsecret-file\tstring\n\
    run\ttun-name\tstring\nrun\tmtu\tint\nrun\tmetrics-listen\tstring\nrun\trelay\tstring\nrun\tdiscovery\tstring\n\
    run\tbind\tstring\nrun\tdns-zone\tstring\nrun\tdns-listen\tstring\nrun\tdns-upstream\tstring\nrun\tlog-filter\tstring";

pub fn run(arguments: &[&str]) -> Outcome {
    let mut flags = Flags::new(TABLE, "run");
    flags.add_arguments(arguments)?;
    for (variable, value) in std::env::vars() {
        let name = variable.strip_prefix("SOCIALWEB_MESHD_").map(|name| name.to_lowercase().replace('_', "-"));
        name.filter(|name| flags.one(name).is_none()).map_or(Ok(()), |name| flags.add(&name, &value))?;
    }
    let (kubeconfig, name) = (flags.needed("kubeconfig")?, flags.needed("node-name")?);
    // The real program makes the file, but not its folder.
    std::fs::File::options().create(true).append(true).open(flags.needed("secret-file")?)?;
    let range = system::until(|| {
        system::read(kubeconfig).ok()?;
        let ran = system::kubectl(kubeconfig, &["get", "node", name, "-o", "jsonpath={.spec.podCIDR}"], "");
        Some(ran.stdout).filter(|range| !range.is_empty())
    });
    system::notify_ready()?;
    system::idle("meshd", &json!({"flags": flags.values, "podCIDR": range}))
}
