//! Data on one line, with no more punctuation than a reader needs.

use serde::Serialize;

/// The value as JSON, with a space after each `:` and `,`, and without the quotes that tell nothing.
pub fn flow(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("keys are strings");
    let (mut out, mut rest) = (String::with_capacity(json.len()), json.as_str());
    while let Some(first) = rest.chars().next() {
        let (token, after) = rest.split_at(if first == '"' { string_length(rest) } else { first.len_utf8() });
        match first {
            '"' if is_word(&token[1..token.len() - 1]) => out.push_str(&token[1..token.len() - 1]),
            ':' | ',' => out.extend([first, ' ']),
            _ => out.push_str(token),
        }
        rest = after;
    }
    out
}

fn string_length(json: &str) -> usize {
    let mut at = 1;
    while json.as_bytes()[at] != b'"' {
        at += if json.as_bytes()[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}

fn is_word(text: &str) -> bool {
    !["", "true", "false", "null"].contains(&text)
        && !text.ends_with(':')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@=+".contains(&byte))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_plain_words_lose_their_quotes() {
        let value = serde_json::json!({"a": ["/bin/sh", "x, y", "\"\\", "", "true", true, 1, "é"]});
        assert_eq!(super::flow(&value), r#"{a: [/bin/sh, "x, y", "\"\\", "", "true", true, 1, "é"]}"#);
    }
}
