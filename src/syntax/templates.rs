//! Text that is mostly fixed, from the `templates` folder.
//!
//! A template is given only checked values, or words passed through the `sh` filter.

use std::sync::OnceLock;

use minijinja::{Environment, UndefinedBehavior};

use crate::syntax::Text;

/// A built-in template, parsed on first use. Declare one with `builtin!`.
pub struct Builtin {
    source: &'static str,
    parsed: OnceLock<Environment<'static>>,
}

/// `builtin!("executor.sh")` is the `&'static Builtin` of `templates/executor.sh.j2`.
macro_rules! builtin {
    ($name:literal) => {{
        static TEMPLATE: $crate::syntax::templates::Builtin = $crate::syntax::templates::Builtin::new(include_str!(
            concat!(env!("CARGO_MANIFEST_DIR"), "/templates/", $name, ".j2")
        ));
        &TEMPLATE
    }};
}
pub(crate) use builtin;

impl Builtin {
    pub const fn new(source: &'static str) -> Self {
        Self { source, parsed: OnceLock::new() }
    }

    /// Holes in the context's strings pass through.
    pub fn render(&self, context: impl serde::Serialize) -> Text {
        let environment = self.parsed.get_or_init(|| {
            let mut environment = Environment::new();
            environment.set_undefined_behavior(UndefinedBehavior::Strict);
            environment.set_trim_blocks(true);
            environment.set_lstrip_blocks(true);
            environment.set_keep_trailing_newline(true);
            environment.add_filter("sh", |text: String| super::shell::quote(&text).into_owned());
            environment.add_template("builtin", self.source).expect("a built-in template parses");
            environment
        });
        let rendered = environment.get_template("builtin").and_then(|template| template.render(context));
        rendered.expect("a built-in template is given every value that it uses").into()
    }
}
