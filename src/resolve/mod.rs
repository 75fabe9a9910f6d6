//! From the manifest and the lock file to a `Cluster`, and from that to each `Node`.

mod cluster;
pub mod hole_names;
pub mod kubernetes;
pub mod lock;
mod members;
mod modules;
pub mod network;
mod node;
mod project;
mod recent;

pub use cluster::{Addresses, Cluster, Member, OwnHosts, Pool};
pub use node::{Node, holds_pod_range};
pub use project::Project;
pub use recent::Recent;

crate::diagnostic::codes! {
    POOL_UNKNOWN = Fatal "pool-unknown", "A node names a pool that `pools` does not define.";
    KEY_MISPLACED = Fatal "key-misplaced",
        "`pools`, `addresses`, `podRanges` and `init` belong to one node, and `elastic` and `title` to a pool. A module \
         sets none of these, nor `role`, `vars` or `modules`.";
    VAR_UNDECLARED = Warning "var-undeclared",
        "`--var` names a variable that `vars` lacks, and that looks like a slip for one that it has.";
    NO_NODES = Fatal "no-nodes", "The manifest has no node and no elastic pool, so there is nothing to compile.";
    OPTION_MISSING = Fatal "option-missing", "A module's option has no default, and no layer gives it a value.";
    OPTION_UNKNOWN = Fatal "option-unknown", "The module declares no such option.";
    OPTION_INVALID = Fatal "option-invalid", "A value does not fit its option's JSON Schema, or the schema is not valid.";
}
