//! JSON Schemas, made from the types.

use schemars::transform::transform_subschemas;
use schemars::{JsonSchema, Schema, generate::SchemaSettings};
use serde_json::{Value, json};

use super::{Manifest, Module};
use crate::bundle::Plan;

pub fn manifest_schema() -> Value {
    layered::<Manifest>()
}

pub fn module_schema() -> Value {
    layered::<Module>()
}

pub fn plan_schema() -> Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<Plan>().to_value()
}

/// The schema of files that the reader takes as `T`. The reader accepts more than the types say.
fn layered<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with_transform(loosen);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    schema["type"] = json!("object");
    schema["definitions"]["Expression"] = json!({"type": ["string", "null"], "pattern": r"\$\{\{"});
    schema
}

/// Any value may be an expression or `null`, any key may be left to another layer, text may look like a number
/// or a boolean, and one value stands for a list.
fn loosen(schema: &mut Schema) {
    transform_subschemas(&mut loosen, schema);
    let Some(object) = schema.as_object_mut() else { return };
    for implied in ["required", "default", "format"] {
        object.remove(implied);
    }
    let kinds = object.get("type").cloned().unwrap_or_default();
    let is = |kind: &str| kinds == kind || kinds.as_array().is_some_and(|kinds| kinds.contains(&json!(kind)));
    if let Some(mut choices) = object.remove("oneOf").or_else(|| object.remove("enum")) {
        let choices = choices.as_array_mut().map(std::mem::take).unwrap_or_default();
        let choices = choices.into_iter().map(|choice| match choice.as_str().map(str::parse::<bool>) {
            Some(Ok(boolean)) => json!({"const": boolean}),
            Some(Err(_)) => json!({"const": choice}),
            None => choice,
        });
        object.remove("type");
        object.insert("anyOf".into(), choices.chain([json!({"$ref": "#/definitions/Expression"})]).collect());
    } else if object.contains_key("const") {
        object.remove("type");
    } else if is("string") {
        object.insert("type".into(), json!(["string", "number", "boolean", "null"]));
    } else if is("array") {
        let items = object.get("items").cloned().unwrap_or(json!(true));
        object.remove("type");
        object.insert("if".into(), json!({"not": {"type": "array"}}));
        object.insert("then".into(), items);
    } else if let Some(kind) = ["object", "boolean", "integer"].into_iter().find(|kind| is(kind)) {
        object.insert("type".into(), json!([kind, "string", "null"]));
        object.insert("pattern".into(), json!(r"\$\{\{|^[0-9]+$"));
        // Keys may be expressions too.
        if object.remove("patternProperties").is_some() {
            object.remove("additionalProperties");
        }
    }
}
