//! Modules: their options, checked by JSON Schema, and the layer that each adds.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind;

use super::members::{NODE_KEYS, POOL_KEYS, refuse_keys};
use super::project::Sections;
use super::{OPTION_INVALID, OPTION_MISSING, OPTION_UNKNOWN};
use crate::diagnostic::{Report, Span, Spanned, suggest};
use crate::manifest::{Module, ModuleUse};
use crate::source::codes::VALUE_INVALID;
use crate::source::{Entry, Evaluator, Layer, MergeLevel, Stack, Tree, Value, load_module, read};
use crate::syntax::Text;

/// Each option's compiled schema, by where it is written.
#[derive(Default)]
pub(super) struct Validators(Mutex<HashMap<Span, Result<Arc<Validator>, String>>>);

/// The layers of a node's modules, in the order that they are named.
pub(super) fn layers(evaluator: &mut Evaluator<'_>, modules: &Stack, validators: &Validators) -> Stack {
    let mut stack = Stack::default();
    for (key, used) in evaluator.entries(modules).into_iter().filter(|(_, used)| !used.is_removed()) {
        let used = evaluator.merge(&used, MergeLevel::Anywhere).at(key.span);
        stack.0.extend(instantiate(evaluator, &used, validators));
    }
    let own_keys = [&NODE_KEYS[..], &POOL_KEYS, &["role", "vars", "modules"]].concat();
    refuse_keys(&stack, &own_keys, "the manifest that uses the module", evaluator.report);
    stack
}

fn instantiate(evaluator: &mut Evaluator<'_>, used: &Tree, validators: &Validators) -> Option<Layer> {
    read::<ModuleUse>(used, evaluator.report)?;
    let source = used.get("source")?;
    let module = load_module(evaluator.sources, Spanned::new(source.as_str()?, source.span), evaluator.report)?;
    read::<Module>(&module, evaluator.report)?;
    let mut declared = Stack::default();
    if let Some(options) = module.get("options") {
        declared.push(options.clone());
    }
    let declared = Sections(evaluator.entries(&declared));

    let given = used.get("options").map(Tree::entries).unwrap_or_default();
    for (name, span) in given.iter().filter_map(|entry| Some((entry.key.as_str()?, entry.key.span))) {
        if declared.get(name).is_empty() {
            let help = suggest(name, declared.0.iter().map(|(key, _)| &*key.value), "remove it");
            evaluator.report.add(OPTION_UNKNOWN, span, format!("the module has no option `{name}`"), help);
        }
    }
    let mut options = Vec::new();
    for (name, schema) in &declared.0 {
        let schema = &schema.0.last()?.tree;
        let given = used.get("options").and_then(|given| given.get(name)).filter(|value| !value.is_null()).cloned();
        let value = given.or_else(|| {
            let default = Layer { tree: schema.get("default")?.clone(), options: None };
            Some(evaluator.merge(&Stack(vec![default]), MergeLevel::Anywhere))
        });
        let value = match value {
            Some(value) => validators.check(name, schema, coerce(value, schema), evaluator.report),
            None => {
                let about = schema.get("description").and_then(Tree::as_str).map(|text| format!(": {text}"));
                let help = format!("set `options.{name}`{}", about.unwrap_or_default());
                let message = format!("the module's option `{name}` is required");
                evaluator.report.add(OPTION_MISSING, used.span, message, help).also(name.span, "declared here");
                Tree::new(Value::Failed, used.span)
            }
        };
        options.push(Entry::new(name, value));
    }
    let settings = module.get("settings").filter(|settings| !matches!(settings.value, Value::Blank | Value::Null))?;
    if !matches!(settings.value, Value::Map(_)) {
        evaluator.report.add(VALUE_INVALID, settings.span, "a module's settings are a map", "write node settings here");
        return None;
    }
    Some(Layer { tree: settings.clone(), options: Some(Arc::new(Tree::new(Value::Map(options.into()), used.span))) })
}

/// Takes each scalar as the type that its schema wants, as the manifest's own keys do.
fn coerce(value: Tree, schema: &Tree) -> Tree {
    let inner = |key: &str, item: &Tree| schema.get(key).map_or(item.clone(), |schema| coerce(item.clone(), schema));
    let coerced = match (&value.value, schema.get("type").and_then(Tree::as_str)) {
        (Value::Scalar { .. } | Value::List(_) | Value::Blank, Some("array")) => {
            Value::List(value.items().iter().map(|item| inner("items", item)).collect())
        }
        (Value::Scalar { text, .. }, Some(wanted)) => Value::Scalar { text: text.clone(), plain: wanted != "string" },
        (Value::Map(entries), _) => {
            let member = |Entry { key, value }: &Entry| {
                let own = schema.get("properties").zip(key.as_str()).and_then(|(each, key)| each.get(key));
                let value = own.map_or_else(|| inner("additionalProperties", value), |own| coerce(value.clone(), own));
                Entry { key: key.clone(), value }
            };
            Value::Map(entries.iter().map(member).collect())
        }
        _ => return value,
    };
    Tree::new(coerced, value.span)
}

impl Validators {
    /// The value, or one that has failed.
    fn check(&self, name: &str, schema: &Tree, value: Tree, report: &mut Report) -> Tree {
        let failed = Tree::new(Value::Failed, value.span);
        if value.any(&mut |each| matches!(each.value, Value::Failed)) {
            return failed;
        }
        let compile = || jsonschema::validator_for(&schema.to_json()).map(Arc::new).map_err(|error| error.to_string());
        let compiled =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(schema.span).or_insert_with(compile).clone();
        let validator = match compiled {
            Ok(validator) => validator,
            Err(cause) => {
                let message = format!("the option `{name}` is not a JSON Schema: {cause}");
                report.add(OPTION_INVALID, schema.span, message, "write one such as `{type: string, default: x}`");
                return failed;
            }
        };
        let mut is_sound = true;
        for error in validator.iter_errors(&value.to_json()) {
            let place = locate(&value, error.instance_path.as_str());
            let is_hole = place.as_str().is_some_and(|text| Text::from(text).as_literal().is_none());
            // All that is known of a boot-time value is that it is text.
            if is_hole && !matches!(error.kind, ValidationErrorKind::Type { .. }) {
                continue;
            }
            let message = format!("the option `{name}` is not valid: {}", error.to_string().replace("\\u0000", ""));
            let help = "give a value that fits the option's schema";
            report.add(OPTION_INVALID, place.span, message, help).also(schema.span, "the option's schema");
            is_sound = false;
        }
        if is_sound { value } else { failed }
    }
}

/// The part of `value` that a JSON pointer names.
fn locate<'a>(value: &'a Tree, pointer: &str) -> &'a Tree {
    pointer.split('/').skip(1).fold(value, |at, step| {
        let step = step.replace("~1", "/").replace("~0", "~");
        at.get(&step).or_else(|| at.items().get(step.parse::<usize>().ok()?)).unwrap_or(at)
    })
}
