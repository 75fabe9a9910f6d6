//! TOML, from data whose strings may hold holes (see `Text`).

use serde_json::{Map, Value};

use super::data::write_string;
use crate::bundle::Template;

/// A document with a header for each table that holds a value. TOML has no null, so such an entry is left out.
pub fn document(value: &Value) -> Template {
    let mut out = Template::default();
    if let Value::Object(table) = value {
        write_table(table, &mut Vec::new(), &mut out);
    }
    out
}

fn write_table<'a>(table: &'a Map<String, Value>, path: &mut Vec<&'a str>, out: &mut Template) {
    let values: Vec<_> = table.iter().filter(|(_, value)| !value.is_object() && !value.is_null()).collect();
    if !path.is_empty() && (!values.is_empty() || !table.values().any(Value::is_object)) {
        for (index, key) in path.iter().enumerate() {
            out.push_literal(if index == 0 { "\n[" } else { "." });
            write_key(key, out);
        }
        out.push_literal("]\n");
    }
    for (key, value) in values {
        write_entry(key, value, out);
        out.push_literal("\n");
    }
    for (key, inner) in table.iter().filter_map(|(key, value)| Some((key, value.as_object()?))) {
        path.push(key);
        write_table(inner, path, out);
        path.pop();
    }
}

fn write_key(key: &str, out: &mut Template) {
    if !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        out.push_literal(key);
    } else {
        write_string(key, out);
    }
}

fn write_entry(key: &str, value: &Value, out: &mut Template) {
    write_key(key, out);
    out.push_literal(" = ");
    write_inline(value, out);
}

fn write_inline(value: &Value, out: &mut Template) {
    let (brackets, members): (_, Vec<(Option<&String>, &Value)>) = match value {
        Value::String(text) => return write_string(text, out),
        Value::Array(items) => (["[", "]"], items.iter().map(|item| (None, item)).collect()),
        Value::Object(table) => (["{", "}"], table.iter().map(|(key, item)| (Some(key), item)).collect()),
        other => return out.push_literal(other.to_string()),
    };
    out.push_literal(brackets[0]);
    for (index, (key, item)) in members.into_iter().filter(|(_, item)| !item.is_null()).enumerate() {
        out.push_literal(if index == 0 { "" } else { ", " });
        match key {
            Some(key) => write_entry(key, item, out),
            None => write_inline(item, out),
        }
    }
    out.push_literal(brackets[1]);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn values_come_before_tables_and_text_stays_text() {
        let value = json!({"a": {"b.c": {"d": "\"\n[x]", "e": [{"f": 1.5}, null]}, "g": {}}, "h": null, "version": 2});
        let expected = "version = 2\n\n[a.\"b.c\"]\nd = \"\\\"\\n[x]\"\ne = [{f = 1.5}]\n\n[a.g]\n";
        assert_eq!(super::document(&value).to_string(), expected);
    }
}
