//! Environment files: systemd's, and `/etc/environment`.

use super::data::write_quoted;
use crate::bundle::{Encoding, Template};
use crate::syntax::Text;

/// A file for `EnvironmentFile=`, which gives back every value exactly.
pub fn file<'a>(variables: impl IntoIterator<Item = (&'a str, &'a Text)>) -> Template {
    let mut out = Template::default();
    for (name, value) in variables {
        out.push_literal(format!("{name}="));
        write_quoted(value.as_marked(), Encoding::Env, &mut out);
        out.push_literal("\n");
    }
    out
}

/// A line of `/etc/environment` that PAM and a shell read alike, or what stands in the way.
///
/// PAM knows no escapes and cuts the line at `#` even inside quotes.
pub fn login_line(name: &str, value: &Text) -> Result<Template, &'static str> {
    let text = value.as_marked();
    let is_special = |c: char| "\"\\$`".contains(c);
    // PAM reads lines of at most 1,024 bytes on some systems.
    if name.len() + text.len() > 1000 {
        return Err("a line of over 1,000 bytes");
    }
    if text.contains(['\n', '\r']) {
        return Err("a line break");
    }
    if text.contains('#') {
        return Err("`#`");
    }
    let quote = match value.as_literal() {
        Some(text) if text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:,@%+=".contains(c)) => "",
        _ if !text.contains(is_special) => "\"",
        Some(text) if !text.contains('\'') => "'",
        _ => return Err("`\"`, `\\`, `$` or a backtick together with `'` or a boot-time value"),
    };
    Ok(Text::from(format!("{name}={quote}{text}{quote}")).template(Encoding::Env))
}
