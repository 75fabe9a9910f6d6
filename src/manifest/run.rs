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
    }
}

choices! {
    #[derive(Default)]
    pub enum Stage {
        /// Files, packages and downloads are in place, and the bundle's units have not started.
        #[default]
        BeforeUnits,
        /// The bundle's units have been told to start.
        AfterUnits,
        /// The node is Ready in its cluster.
        ClusterReady,
    }
}
