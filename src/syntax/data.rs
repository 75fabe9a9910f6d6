//! JSON and YAML, from data whose strings may hold holes (see `Text`).

use serde_json::{Map, Value};

use crate::bundle::{Encoding, HoleName, Template};
use crate::syntax::Piece;

/// Indented JSON with a final newline.
pub fn json(value: &Value) -> Template {
    let mut out = Template::default();
    write_json(value, 0, &mut out);
    out.push_literal("\n");
    out
}

/// Block YAML that versions 1.1 and 1.2 read alike: every string is quoted.
pub fn yaml<'a>(documents: impl IntoIterator<Item = &'a Value>) -> Template {
    let mut out = Template::default();
    for (index, document) in documents.into_iter().enumerate() {
        out.push_literal(if index == 0 { "" } else { "---\n" });
        write_yaml(document, 0, &mut out);
    }
    out
}

/// Lays raw settings over generated ones: maps merge by key, anything else replaces, and `null` removes.
pub fn merge(generated: &mut Value, raw: Value) {
    let Value::Object(raw) = raw else { return *generated = raw };
    if !generated.is_object() {
        *generated = Map::new().into();
    }
    let Value::Object(generated) = generated else { return };
    for (key, value) in raw {
        match value {
            Value::Null => drop(generated.remove(&key)),
            value => merge(generated.entry(key).or_insert(Value::Null), value),
        }
    }
}

/// Appends a double-quoted string that JSON, YAML and TOML read alike.
pub fn write_string(text: &str, out: &mut Template) {
    write_quoted(text, Encoding::Json, out);
}

pub(super) fn write_quoted(text: &str, encoding: Encoding, out: &mut Template) {
    let mut literal = String::from('"');
    for piece in Piece::split(text) {
        match piece {
            Piece::Literal(text) => encoding.escape(text, &mut literal),
            Piece::Hole(name) => {
                out.push_literal(std::mem::take(&mut literal));
                out.push_hole(HoleName::known(name), encoding);
            }
        }
    }
    out.push_literal(literal + "\"");
}

fn new_line(depth: usize, out: &mut Template) {
    out.push_literal("\n");
    out.push_literal("  ".repeat(depth));
}

fn write_json(value: &Value, depth: usize, out: &mut Template) {
    let (brackets, members): (_, Vec<(Option<&String>, &Value)>) = match value {
        Value::String(text) => return write_string(text, out),
        Value::Array(items) if !items.is_empty() => (["[", "]"], items.iter().map(|item| (None, item)).collect()),
        Value::Object(map) if !map.is_empty() => {
            (["{", "}"], map.iter().map(|(key, item)| (Some(key), item)).collect())
        }
        other => return out.push_literal(other.to_string()),
    };
    for (index, (key, item)) in members.into_iter().enumerate() {
        out.push_literal(if index == 0 { brackets[0] } else { "," });
        new_line(depth + 1, out);
        if let Some(key) = key {
            write_string(key, out);
            out.push_literal(": ");
        }
        write_json(item, depth + 1, out);
    }
    new_line(depth, out);
    out.push_literal(brackets[1]);
}

fn is_block(value: &Value) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty()) || value.as_object().is_some_and(|map| !map.is_empty())
}

/// Writes from the current column, and ends the last line.
fn write_yaml(value: &Value, depth: usize, out: &mut Template) {
    let indent = |index: usize| if index == 0 { String::new() } else { "  ".repeat(depth) };
    match value {
        Value::Array(items) if is_block(value) => {
            for (index, item) in items.iter().enumerate() {
                out.push_literal(indent(index) + "- ");
                write_yaml(item, depth + 1, out);
            }
        }
        Value::Object(map) if is_block(value) => {
            for (index, (key, item)) in map.iter().enumerate() {
                out.push_literal(indent(index));
                if is_plain_key(key) {
                    out.push_literal(key)
                } else {
                    write_string(key, out)
                }
                out.push_literal(":");
                if is_block(item) {
                    new_line(depth + 1, out)
                } else {
                    out.push_literal(" ")
                }
                write_yaml(item, depth + 1, out);
            }
        }
        scalar => {
            write_json(scalar, 0, out);
            out.push_literal("\n");
        }
    }
}

fn is_plain_key(key: &str) -> bool {
    const NOT_TEXT: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        && !NOT_TEXT.iter().any(|word| word.eq_ignore_ascii_case(key))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::syntax::Text;

    #[test]
    fn independent_readers_get_the_same_data_back() {
        let value =
            json!({"no": ["no", "1e3", "a\"\\\n\u{85}\u{2028}", {"a b": [[1, true], []], "c": {}}], "d": {"e": null}});
        assert_eq!(serde_yaml::from_slice::<Value>(&yaml([&value]).to_bytes()).unwrap(), value);
        assert_eq!(serde_json::from_slice::<Value>(&json(&value).to_bytes()).unwrap(), value);
    }

    #[test]
    fn a_hole_is_escaped_for_its_string() {
        let value = json!({"name": format!("a{}", Text::hole("node.name"))});
        assert_eq!(yaml([&value]).to_string(), "name: \"a${{ node.name | json }}\"\n");
    }

    #[test]
    fn raw_settings_merge_replace_and_remove() {
        let mut generated = json!({"a": {"b": 1, "c": 2}, "d": [1], "e": 1});
        merge(&mut generated, json!({"a": {"b": null}, "d": [2], "e": {"f": 1, "g": null}}));
        assert_eq!(generated, json!({"a": {"c": 2}, "d": [2], "e": {"f": 1}}));
    }
}
