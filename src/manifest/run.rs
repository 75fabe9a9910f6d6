//! Commands that the executor runs.

use super::{Command, EnvName, Map, Maybe, choices, sections};
use crate::diagnostic::Spanned;
use crate::syntax::Text;

sections! {
    pub struct Run {
        /// The program and its arguments. For a shell, write `[sh, -c, "..."]`.
        pub command: Spanned<Command>,
        /// Variables for the command: the way to give it a secret.
        #[serde(default)]
        pub environment: Map<EnvName, Spanned<Text>>,
        /// Further attempts after a failure. The default is none.
        #[serde(default)]
        pub retries: u32,
        /// When it runs. The default is `before-units`.
        pub stage: Maybe<Stage>,
        /// Whether `--update` runs it again. The default is `never`.
        pub repeat: Maybe<RunRepeat>,
    }
}

choices! {
    #[derive(Default)]
    pub enum Stage {
        /// Accounts are made. Disks, packages and downloads are still to come.
        Early,
        /// Files, packages and downloads are in place, and the bundle's units have not started.
        #[default]
        BeforeUnits,
        /// The bundle's units have started.
        AfterUnits,
        /// On a control plane, the API answers. `KUBECONFIG` names an administrator's credentials.
        ApiReady,
        /// The node is Ready in its cluster.
        ClusterReady,
    }

    pub enum RunRepeat {
        /// It runs once in the life of the node.
        Never,
        /// It runs again when it, or a file or download of the bundle that it names, has changed.
        OnChange,
    }
}
