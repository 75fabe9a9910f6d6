//! How nodes reach OpenBao.

use super::{Command, List, Maybe, sections};
use crate::bundle::{AbsPath, UnitName};
use crate::diagnostic::Spanned;
use crate::syntax::Text;

sections! {
    pub struct OpenBaoSettings {
        /// The server's URL. With a `ticket`, it is the local end of the link.
        pub address: Spanned<Text>,
        /// A local file with the only CA to trust. The default is the machine's own store.
        pub ca_source: Maybe<String>,
        /// A dumbpipe ticket, for a server that is reached over a link.
        pub ticket: Maybe<Text>,
        /// The namespace to work in.
        pub namespace: Maybe<Text>,
        /// How a node signs in.
        pub login: Spanned<OpenBaoLogin>,
    }

    /// A JWT login. Exactly one of `command` and `file` gives the JWT.
    pub struct OpenBaoLogin {
        /// Where the JWT method is mounted. The default is `jwt`.
        pub mount: Maybe<Text>,
        /// The role to sign in as.
        pub role: Maybe<Text>,
        /// A command that prints a fresh JWT.
        pub command: Maybe<Command>,
        /// A file that holds the JWT.
        pub file: Maybe<AbsPath>,
        /// The image's units that make the login possible.
        #[serde(default)]
        pub after: List<UnitName>,
    }

    pub struct OpenBaoSecret {
        /// Where the KV version 2 engine is mounted.
        pub mount: Maybe<Text>,
        /// The secret's path in it.
        pub path: Maybe<Text>,
    }

    pub struct OpenBaoField {
        /// Where the KV version 2 engine is mounted.
        pub mount: Spanned<Text>,
        /// The secret's path in it.
        pub path: Spanned<Text>,
        /// The field that holds the value.
        pub field: String,
    }
}
