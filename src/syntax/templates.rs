//! Text that is mostly fixed, from the `templates` folder.
//!
//! In a `.sh` template, `{{ value }}` is one quoted word, and a list is one word for each item. Nothing turns that off.
//! Any other template is given only checked values.

use std::sync::OnceLock;

use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, Value};

use super::{Text, quoted, shell};
use crate::bundle::{Encoding, Template};

/// A built-in template, parsed on first use. Declare one with `builtin!`.
pub struct Builtin {
    name: &'static str,
    source: &'static str,
    parsed: OnceLock<Environment<'static>>,
}

/// `builtin!("executor.sh")` is the `&'static Builtin` of `templates/executor.sh.j2`.
macro_rules! builtin {
    ($name:literal) => {{
        static TEMPLATE: $crate::syntax::templates::Builtin = $crate::syntax::templates::Builtin::new(
            $name,
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/", $name, ".j2")),
        );
        &TEMPLATE
    }};
}
pub(crate) use builtin;

impl Builtin {
    pub const fn new(name: &'static str, source: &'static str) -> Self {
        Self { name, source, parsed: OnceLock::new() }
    }

    /// A file for a node. Holes in the context's strings pass through, and in a script they are escaped when filled.
    pub fn render(&self, context: impl serde::Serialize) -> Template {
        self.text(context).template(if self.is_script() { shell::HOLE_ENCODING } else { Encoding::Raw })
    }

    /// A file for this machine, where no hole is ever filled.
    pub fn render_literal(&self, context: impl serde::Serialize) -> String {
        self.text(context).as_literal().expect("only a node's files are given holes").to_owned()
    }

    fn text(&self, context: impl serde::Serialize) -> Text {
        let environment = self.parsed.get_or_init(|| self.parse());
        let rendered = environment.get_template(self.name).and_then(|template| template.render(context));
        rendered.expect("a built-in template is given every value that it uses").into()
    }

    fn is_script(&self) -> bool {
        self.name.ends_with(".sh")
    }

    fn parse(&self) -> Environment<'static> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_trim_blocks(true);
        environment.set_lstrip_blocks(true);
        environment.set_keep_trailing_newline(true);
        // By default, a name that ends in `.yaml` has its values written as JSON.
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        if self.is_script() {
            if let Some(line) = line_that_defeats_quoting(self.source) {
                panic!("{}: a value may not follow a quote or a comment, nor a string span lines: {line}", self.name);
            }
            environment.set_formatter(|out, _, value| Ok(out.write_str(&words(value)?)?));
        }
        environment.add_template(self.name, self.source).expect("a built-in template parses");
        environment
    }
}

/// One script from several `.sh` templates.
pub fn concatenate<'a>(sections: impl Iterator<Item = &'a Builtin>, context: &Value) -> Template {
    let mut script = String::new();
    for section in sections {
        assert!(section.is_script(), "{} is no script", section.name);
        script.push_str(section.text(context).as_marked());
    }
    Text::from(script).template(shell::HOLE_ENCODING)
}

fn words(value: &Value) -> Result<String, Error> {
    match value.kind() {
        ValueKind::String | ValueKind::Number => Ok(shell::word(&value.to_string().into()).to_string()),
        ValueKind::Seq => {
            let items: Result<Vec<String>, Error> = value.try_iter()?.map(|item| words(&item)).collect();
            Ok(items?.join(" "))
        }
        kind => Err(Error::new(ErrorKind::InvalidOperation, format!("a script cannot hold a value that is {kind}"))),
    }
}

/// Quotes protect a word only where the shell is not already inside a string, a comment or a here-document. Telling
/// that in general takes a shell's parser, so scripts keep to a form in which one line shows it.
fn line_that_defeats_quoting(source: &str) -> Option<&str> {
    source.lines().find(|line| {
        let before_values = line.rsplit_once("{{").map_or("", |(before, _)| before);
        let is_comment = line.trim_start().starts_with('#');
        let runs_on = !is_comment && (line.contains("<<") || quoted::open_quote(None, line).is_some());
        runs_on || before_values.contains(['"', '\'', '`', '\\', '#', '$'])
    })
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use minijinja::context;

    use super::*;
    use crate::bundle::Part;

    const AWKWARD: [&str; 9] = ["", "a b", "bob's", "\"", "$(echo x) `echo y` $HOME", "a\\", "a\nb", "* ~ #", "é;&|"];

    /// The words that `sh` finds in `source`, with every hole filled by `filling`.
    fn read_back(source: &'static str, value: impl serde::Serialize, filling: &str) -> Vec<String> {
        let mut script = String::from(r"printf '%s\0' ");
        for part in Builtin::new("test.sh", source).render(context! { value }).parts() {
            match part {
                Part::Literal(bytes) => script.push_str(str::from_utf8(bytes).unwrap()),
                Part::Hole(_, encoding) => encoding.escape(filling, &mut script),
            }
        }
        let output = Command::new("sh").args(["-c", &script]).output().unwrap();
        String::from_utf8(output.stdout).unwrap().split_terminator('\0').map(str::to_owned).collect()
    }

    #[test]
    fn the_shell_reads_each_value_as_it_was_given() {
        assert_eq!(read_back("{{ value }}", AWKWARD, ""), AWKWARD);
        for text in AWKWARD {
            assert_eq!(read_back("{{ value }}", text, ""), [text]);
            assert_eq!(read_back("{{ value | safe }}", text, ""), [text]);
            assert_eq!(read_back("{% autoescape false %}{{ value }}{% endautoescape %}", text, ""), [text]);
        }
    }

    #[test]
    fn a_hole_stays_within_its_word_whatever_fills_it() {
        let hole = Text::hole("k");
        for text in AWKWARD {
            assert_eq!(read_back("{{ value }}", &hole, text), [text]);
            assert_eq!(read_back("{{ value }}", format!("it's {hole}$x"), text), [format!("it's {text}$x")]);
        }
    }

    #[test]
    fn a_value_stands_only_where_quotes_work() {
        for (source, is_refused) in [
            ("a={{ a }}/\"$b\"", false),
            ("# The node's own.\necho \"it's\"\nls {{ a }} {{ b }}", false),
            ("echo \"{{ a }}\"", true),
            ("echo {{ a }} '{{ b }}'", true),
            ("echo ${{ a }}", true),
            ("# {{ a }}", true),
            ("echo '\n{{ a }}\n'", true),
            ("cat <<END\n{{ a }}\nEND", true),
        ] {
            assert_eq!(line_that_defeats_quoting(source).is_some(), is_refused, "{source}");
        }
    }
}
