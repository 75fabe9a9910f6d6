//! Hands a compiled node to the carriers.

use crate::blueprint::executor::{bootstrap_commands, bootstrap_files};
use crate::blueprint::{Compiled, Inputs};
use crate::bundle::UNIT_DIR;
use crate::diagnostic::Report;
use crate::emit::{Bootstrap, Carrier, Shipment, Target};
use crate::feature::carrier;
use crate::resolve::Node;
use crate::syntax::unit::settings_of;

/// Reports a secret that `inputs` lacks.
pub fn shipment(compiled: &Compiled<'_>, inputs: &Inputs, report: &mut Report) -> Shipment {
    Shipment::new(compiled.blueprint.pack(&compiled.node, &inputs.material, report), target(compiled))
}

/// User-data cannot configure the network, so a node with `interfaces` also gets a seed. A manifest does not say
/// whether an image is stock, so a startup script too comes beside the user-data.
pub fn default_carriers(compiled: &Compiled<'_>) -> Vec<Carrier> {
    let seed = compiled.blueprint.network_config.is_some().then_some(Carrier::Iso);
    let script = compiled.node.takes_startup_script().then_some(Carrier::StartupScript);
    [Carrier::native(compiled.node.system())].into_iter().chain(seed).chain(script).collect()
}

fn target(Compiled { node, blueprint, .. }: &Compiled<'_>) -> Target {
    let files = node.settings.files.keys().map(ToString::to_string);
    let units = node.settings.units.keys().map(|name| format!("{UNIT_DIR}/{name}"));
    Target {
        limit: node.platform().user_data,
        base_url: node.cluster.base_url().map(str::to_owned),
        instance_id: format!("{}.{}", node.member.name, node.cluster.name()),
        host_name: node.name.as_literal().map(str::to_owned),
        bootstrap: bootstrap(node),
        may_be_links: files.chain(units).collect(),
        switches: carrier::switches(node).collect(),
        cloud_config: carrier::cloud_config(node),
        ignition: carrier::ignition(node),
        network_config: blueprint.network_config.as_ref().map(|config| config.value.clone()),
    }
}

fn bootstrap(node: &Node<'_>) -> Bootstrap {
    let unit = node.cluster.bootstrap_unit();
    let commands = match node.settings.units.get(&unit).and_then(|written| written.content.as_ref()) {
        Some(own) => {
            settings_of(own).into_iter().filter(|it| it.key == "ExecStart").map(|it| it.value.into_owned()).collect()
        }
        None => bootstrap_commands(node),
    };
    Bootstrap { unit, commands, needs: bootstrap_files(node) }
}
