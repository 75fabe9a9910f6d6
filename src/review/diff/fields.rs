//! The fields in which two forms of a step differ.

use serde_json::Value;
use similar::ChangeTag;

use crate::bundle::Step;
use crate::review::flow::flow;
use crate::review::hunks::{edits, printable};

/// A command is easier to judge whole, while it fits a line.
const LONGEST_WHOLE_LIST: usize = 80;

/// A line for each value, after the keys that lead to it.
fn flatten(keys: &str, value: &Value, lines: &mut Vec<String>) {
    let is_short = |items: &[Value]| items.iter().all(Value::is_string) && flow(&items).len() <= LONGEST_WHOLE_LIST;
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (key, value) in map {
                let keys = if keys.is_empty() || keys == "do" { key.clone() } else { format!("{keys}.{key}") };
                flatten(&keys, value, lines);
            }
        }
        Value::Array(items) if !is_short(items) => {
            items.iter().for_each(|item| flatten(&format!("{keys}[]"), item, lines))
        }
        Value::String(text) if text.trim_end().contains('\n') => {
            lines.extend(text.split('\n').map(|line| format!("{keys} | {line}")));
        }
        _ => lines.push(format!("{keys}: {}", flow(value))),
    }
}

/// Empty where the fields would hide the change, as when a step has only moved.
pub fn lines(task: &str, old: &Step, new: &Step) -> Vec<String> {
    let [before, after] = [old, new].map(|step| {
        let mut lines = Vec::new();
        flatten("", &serde_json::json!(step), &mut lines);
        lines
    });
    let edits = edits(&before, &after);
    let changed =
        edits.iter().flat_map(|edit| edit.iter_changes(&before, &after)).filter(|it| it.tag() != ChangeTag::Equal);
    let shown = |text: &str| printable(text).replace('\n', "\\n");
    changed.map(|line| format!("{}step {task} {:?} {}", line.tag(), new.name, shown(&line.value()))).collect()
}
