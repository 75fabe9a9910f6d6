//! The typed manifest. Doc comments here are the reference that editors and `docs/manifest.md` show.

mod cluster;
mod disks;
mod firewall;
mod forms;
mod host;
mod interfaces;
mod kubernetes;
mod network;
mod openbao;
mod reference;
mod registries;
mod run;
mod schema;
mod settings;
mod site;
mod units;
mod updates;
mod users;
mod values;

pub use cluster::*;
pub use disks::*;
pub use firewall::*;
pub use forms::*;
pub use host::*;
pub use interfaces::*;
pub use kubernetes::*;
pub use network::*;
pub use openbao::*;
pub use reference::{meaning, reference};
pub use registries::*;
pub use run::*;
pub use schema::{manifest_schema, module_schema, plan_schema};
pub use settings::*;
pub use site::*;
pub use units::*;
pub use updates::*;
pub use users::*;
pub use values::*;

/// Declares maps of the manifest: camel-case keys, no unknown ones, and a schema.
macro_rules! sections {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        $item
    )*};
}
use sections;

/// Declares choices among words.
macro_rules! choices {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        $item
    )*};
}
use choices;
