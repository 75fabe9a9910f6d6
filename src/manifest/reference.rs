//! The manifest's reference page, made from the types' schemas.

use std::collections::VecDeque;

use schemars::generate::{SchemaGenerator, SchemaSettings};
use serde_json::{Map, Value};

use super::{Manifest, Module};

const INTRODUCTION: &str = "# Manifest reference

<!-- Generated from the types in src/manifest by `cargo xtask generate`. -->

Every key of a manifest and of a module. [Layers, expressions and modules](language.md) says how they combine.
One value stands for a list of one, and any value may be a `${{ }}` expression.
";

struct Page<'a> {
    definitions: &'a Map<String, Value>,
    /// Sections that have been linked to and are still to be written.
    pending: VecDeque<&'a str>,
    linked: Vec<&'a str>,
}

fn generator() -> SchemaGenerator {
    let mut generator = SchemaSettings::draft07().into_generator();
    generator.subschema_for::<Manifest>();
    generator.subschema_for::<Module>();
    generator
}

/// What the reference says of a node's or the cluster's setting, and whether it lies in an entry that users name.
pub fn meaning(keys: &[&str]) -> Option<(String, bool)> {
    let generator = generator();
    let definitions = generator.definitions();
    ["Settings", "Manifest"].iter().find_map(|root| meaning_in(&definitions[*root], keys, definitions))
}

fn meaning_in(schema: &Value, keys: &[&str], definitions: &Map<String, Value>) -> Option<(String, bool)> {
    let Some((key, below)) = keys.split_first() else {
        return Some((schema["description"].as_str()?.replace('\n', " "), false));
    };
    if let Some(name) = definition_name(schema) {
        return meaning_in(&definitions[name], keys, definitions);
    }
    if let Some(choices) = choices(schema) {
        return choices.iter().find_map(|choice| meaning_in(choice, keys, definitions));
    }
    match schema["properties"].get(key) {
        Some(property) => meaning_in(property, below, definitions),
        None if below.is_empty() => None,
        None => Some((meaning_in(schema.get("additionalProperties")?, below, definitions)?.0, true)),
    }
}

fn definition_name(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

fn choices(schema: &Value) -> Option<&Vec<Value>> {
    ["anyOf", "oneOf", "allOf"].iter().find_map(|key| schema[key].as_array())
}

pub fn reference() -> String {
    let generator = generator();
    let roots = ["Manifest", "Settings", "Module"];
    let mut page = Page { definitions: generator.definitions(), pending: roots.into(), linked: roots.into() };
    let mut text = INTRODUCTION.to_owned();
    while let Some(name) = page.pending.pop_front() {
        text += &page.section(name);
    }
    text
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|")
}

impl<'a> Page<'a> {
    fn section(&mut self, name: &str) -> String {
        let schema = &self.definitions[name];
        let about = Some(description(schema)).filter(|about| !about.is_empty()).map(|about| about + "\n\n");
        let mut text =
            format!("\n## {name}\n\n{}| Key | Value | Meaning |\n| --- | --- | --- |\n", about.unwrap_or_default());
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            let is_required = schema["required"].as_array().is_some_and(|keys| keys.contains(&key.as_str().into()));
            let mark = if is_required { ", required" } else { "" };
            text += &format!("| `{key}` | {}{mark} | {} |\n", self.kind(property), description(property));
        }
        text
    }

    fn kind(&mut self, schema: &'a Value) -> String {
        if let Some(name) = definition_name(schema) {
            let target = &self.definitions[name];
            if target.get("properties").is_none() {
                return self.kind(target);
            }
            if !self.linked.contains(&name) {
                self.linked.push(name);
                self.pending.push_back(name);
            }
            return format!("[{name}](#{})", name.to_lowercase());
        }
        if let Some(choices) = choices(schema) {
            let kinds: Vec<String> =
                choices.iter().filter(|each| each["type"] != "null").map(|each| self.kind(each)).collect();
            return kinds.join(" or ");
        }
        let words = schema["enum"].as_array().map_or(std::slice::from_ref(&schema["const"]), Vec::as_slice);
        let words: Vec<String> = words.iter().filter_map(Value::as_str).map(|word| format!("`{word}`")).collect();
        if !words.is_empty() {
            return words.join(" or ");
        }
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("string") => "text".into(),
            Some("integer") => "number".into(),
            Some("boolean") => "boolean".into(),
            Some("array") => format!("list of {}", self.kind(&schema["items"])),
            Some("object") => {
                let by_key = schema["properties"].as_object().and_then(|properties| properties.values().next());
                match by_key.or(Some(&schema["additionalProperties"]).filter(|values| values.is_object())) {
                    Some(values) => format!("map of {}", self.kind(values)),
                    None => "map".into(),
                }
            }
            _ => "any".into(),
        }
    }
}
