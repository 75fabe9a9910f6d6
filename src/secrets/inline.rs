//! How to tell that a secret is written out in the manifest.

use crate::syntax::Text;

/// The fix.
pub const DECLARE_IT: &str = "declare it under `secrets`, and write `${{ secrets.NAME }}` in its place";

pub fn url_holds_password(url: &str) -> bool {
    let authority = url.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    authority.is_some_and(authority_holds_password)
}

/// A proxy's URL has no path, and may lack its scheme.
pub fn proxy_holds_password(url: &str) -> bool {
    authority_holds_password(url.split_once("://").map_or(url, |(_, rest)| rest))
}

fn authority_holds_password(authority: &str) -> bool {
    let Some((_, password)) = authority.rsplit_once('@').and_then(|(login, _)| login.split_once(':')) else {
        return false;
    };
    Text::from(password).as_literal().is_some_and(|password| !password.is_empty())
}

/// A key's header with a body after it. A script that only searches for the header is not one.
pub fn holds_private_key(text: &str) -> bool {
    let is_body = |rest: &str| {
        let body = rest.trim_start_matches(" BLOCK").strip_prefix("-----").unwrap_or_default();
        let body = body.trim_start().trim_start_matches("\\n");
        let digits = body.chars().take(16).filter(|c| c.is_ascii_alphanumeric() || "+/".contains(*c));
        digits.count() == 16 || body.starts_with("Proc-Type:")
    };
    text.contains("PRIVATE KEY") && text.split("PRIVATE KEY").skip(1).any(is_body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_written_password_is_one() {
        assert!(url_holds_password("mysql://k3s:hunter2@tcp(db:3306)/k3s"));
        assert!(!url_holds_password("postgres://k3s@db:5432/k3s"));
        assert!(!url_holds_password(&format!("postgres://k3s:{}@db/k3s", Text::hole("secrets.db"))));
    }

    #[test]
    fn only_a_header_with_a_body_is_a_key() {
        let header = |kind: &str| format!("-----BEGIN {kind}PRIVATE KEY-----");
        assert!(holds_private_key(&format!("{}\nbm90IGEga2V5LCBvbmx5\n", header("OPENSSH "))));
        assert!(holds_private_key(&format!(r#"{{"key": "{}\nbm90IGEga2V5LCBvbmx5"}}"#, header(""))));
        assert!(!holds_private_key(&format!("grep -q -- '{}' /etc/key", header(""))));
        assert!(!holds_private_key(&format!("{}\n\0secrets.key\0\n", header(""))));
    }
}
