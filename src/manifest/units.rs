//! Units and services.

use super::{AccountName, Command, DropInName, EnvName, Line, List, Map, Maybe, Ordered, choices, sections};
use crate::bundle::{AbsPath, UnitName};
use crate::diagnostic::Spanned;
use crate::source::Raw;
use crate::syntax::Text;

sections! {
    #[derive(Default)]
    #[serde(default)]
    pub struct Unit {
        /// The unit file. It replaces a generated unit of the same name.
        pub content: Maybe<String>,
        /// Drop-ins by file name.
        pub drop_ins: Map<DropInName, Spanned<String>>,
        /// Whether it is enabled and started. The default is `true` when its text has an `[Install]` section.
        pub enabled: Maybe<bool>,
        /// `true` stops it and keeps anything from starting it.
        pub masked: Maybe<bool>,
        /// Further files and folders whose change restarts it. Those that its commands and environment name count already.
        pub restart_on: List<AbsPath>,
    }

    pub struct Service {
        /// The default is the service's name.
        pub description: Maybe<Line>,
        /// The program and its arguments, which reach it exactly as written.
        pub command: Spanned<Command>,
        /// Added to the command in order: `name: value` gives `--name value`, `true` gives `--name`, `false` nothing,
        /// and a list repeats the flag. A name that starts with `-` is kept, and one that ends in `=` is joined to its value.
        #[serde(default)]
        pub flags: Ordered<String, Raw>,
        /// Variables for the program. Those that hold boot-time values go through a file of mode 0600.
        #[serde(default)]
        pub environment: Map<EnvName, Spanned<Text>>,
        /// The default is root.
        pub user: Maybe<AccountName>,
        /// The default is `/`.
        pub working_directory: Maybe<AbsPath>,
        /// When it starts again, after a pause of 2 seconds and as often as needed. The default is `on-failure`.
        pub restart: Maybe<Restart>,
        /// Further files and folders whose change restarts it. Those that its commands and environment name count already.
        #[serde(default)]
        pub restart_on: List<AbsPath>,
        /// Units that start first.
        #[serde(default)]
        pub after: List<UnitName>,
        /// Units that start with it.
        #[serde(default)]
        pub wants: List<UnitName>,
        /// Folders put before the usual ones in `PATH`.
        #[serde(default)]
        pub path: List<AbsPath>,
        /// Raw directives by section, in systemd's own syntax. Each replaces a generated one of its name, except
        /// `After`, `Wants`, `Environment` and `EnvironmentFile`, which add. A list repeats the directive.
        #[serde(default)]
        pub directives: Ordered<Line, Ordered<Line, List<Line>>>,
    }
}

choices! {
    pub enum Restart {
        No,
        Always,
        OnSuccess,
        OnFailure,
        OnAbnormal,
        OnAbort,
        OnWatchdog,
    }
}

impl Restart {
    pub fn name(self) -> &'static str {
        match self {
            Self::No => "no",
            Self::Always => "always",
            Self::OnSuccess => "on-success",
            Self::OnFailure => "on-failure",
            Self::OnAbnormal => "on-abnormal",
            Self::OnAbort => "on-abort",
            Self::OnWatchdog => "on-watchdog",
        }
    }
}
