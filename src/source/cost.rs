//! What expressions may spend, and what an operation will cost before it runs.

use minijinja::Value;
use minijinja::value::ValueKind;

use super::expression::{EvalError, Shared};
use super::limits::{self, text_weight};

/// The work that one node's expressions have done, in units of a tree's weight.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Budget {
    pub spent: u64,
}

impl Budget {
    pub fn spend(&mut self, work: u64) -> Result<(), EvalError> {
        self.spent = self.spent.saturating_add(work);
        if self.spent > limits::EXPRESSION_WORK { Err(exhausted()) } else { Ok(()) }
    }

    /// Pays for a result that stays in memory.
    pub fn keep(&mut self, weight: u64) -> Result<(), EvalError> {
        self.spend(weight.saturating_mul(3))
    }

    /// Pays for a result that is about to be made.
    pub fn allow(&mut self, weight: u64) -> Result<(), EvalError> {
        if weight > limits::VALUE_WEIGHT { Err(exhausted()) } else { self.spend(weight) }
    }
}

fn exhausted() -> EvalError {
    let node = limits::EXPRESSION_WORK;
    let one = limits::VALUE_WEIGHT;
    EvalError::limit(format!(
        "this is past the expression work limit of {node} values for a node, and {one} in one step"
    ))
}

/// How an operation's result can outgrow its operands.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Growth {
    /// It picks a part, without reading the rest.
    Part,
    /// By a small factor at most.
    Modest,
    Repetition,
    Range,
    Filter(String),
}

impl Growth {
    /// An upper bound on the result's weight, or on the work, where that can be far above the operands' weight.
    pub fn estimate(&self, operands: &[Value]) -> u64 {
        match (self, operands) {
            (Self::Repetition, [left, right]) => repeated(left, right).max(repeated(right, left)),
            (Self::Range, [end]) => count(end),
            (Self::Range, [start, end, step @ ..]) => {
                let number = |value: &Value| value.as_i64().unwrap_or(i64::MAX);
                number(end).abs_diff(number(start)) / step.first().map_or(1, |step| number(step).unsigned_abs().max(1))
            }
            (Self::Filter(name), [subject, arguments @ ..]) => filtered(name, subject, arguments),
            _ => 0,
        }
    }
}

pub(super) fn weight(value: &Value) -> u64 {
    if let Some(Shared(tree)) = value.downcast_object_ref() {
        return tree.weight();
    }
    match value.kind() {
        ValueKind::String => text_weight(value.as_str().map_or(0, str::len)),
        ValueKind::Seq | ValueKind::Iterable => 1 + items(value).map(|item| weight(&item)).sum::<u64>(),
        ValueKind::Map => {
            1 + items(value).map(|key| weight(&key) + weight(&value.get_item(&key).unwrap_or_default())).sum::<u64>()
        }
        _ => 1,
    }
}

fn items(value: &Value) -> impl Iterator<Item = Value> {
    value.try_iter().into_iter().flatten()
}

fn count(value: &Value) -> u64 {
    i128::try_from(value.clone()).map_or(0, |number| u64::try_from(number.max(0)).unwrap_or(u64::MAX))
}

/// The length of the value as text, or more.
fn bytes(value: &Value) -> u64 {
    value.as_str().map_or_else(|| weight(value) * limits::BYTES_PER_VALUE as u64, |text| text.len() as u64)
}

fn weigh(times: u64, bytes: u64) -> u64 {
    times.saturating_mul(bytes) / limits::BYTES_PER_VALUE as u64
}

fn repeated(what: &Value, times: &Value) -> u64 {
    if what.is_number() { 0 } else { weigh(count(times), bytes(what).max(1)) }
}

/// Arguments may be named and come in any order, so the largest stands for the one that matters.
fn filtered(name: &str, subject: &Value, arguments: &[Value]) -> u64 {
    let number = arguments.iter().map(count).max().unwrap_or(0);
    let longest = arguments.iter().map(bytes).max().unwrap_or(0);
    // Text is a list of its characters.
    let length = || subject.as_str().map_or_else(|| subject.len().unwrap_or(0), str::len) as u64;
    let occurrences = |part: Option<&str>| match (subject.as_str(), part) {
        (Some(text), Some(part)) => text.matches(part).count() as u64 + 1,
        _ => bytes(subject),
    };
    let first = arguments.first().and_then(Value::as_str);
    match name {
        "replace" => weigh(occurrences(first), longest),
        "split" => occurrences(first.or(Some(" "))).max(occurrences(Some("\n"))),
        "lines" => occurrences(Some("\n")),
        "indent" => weigh(occurrences(Some("\n")), number.max(4)),
        "join" => weigh(length(), longest),
        "batch" | "slice" => weigh(number, longest).saturating_add(length()),
        "tojson" => weigh(weight(subject).saturating_mul(number), if subject.as_str().is_some() { 0 } else { 8 }),
        "pprint" | "toyaml" => weight(subject) * 8,
        "format" => {
            let template = subject.to_string();
            let widths = template.split('%').skip(1).flat_map(|field| field.split(char::is_alphabetic).next());
            let widths =
                widths.flat_map(|field| field.split(|c: char| !c.is_ascii_digit())).filter(|digits| !digits.is_empty());
            let widest = widths.map(|digits| digits.parse().unwrap_or(u64::MAX)).max().unwrap_or(0);
            weigh(occurrences(Some("%")), widest.max(longest))
        }
        "map" => {
            let each = |item: Value| first.map_or(0, |filter| filtered(filter, &item, &arguments[1..]));
            let base = length().saturating_mul(arguments.iter().map(weight).max().unwrap_or(1));
            items(subject).take(limits::VALUE_WEIGHT as usize).map(each).fold(base, u64::saturating_add)
        }
        // A test such as `in` reads its argument once for each item.
        "select" | "reject" | "selectattr" | "rejectattr" => length().max(weigh(length(), longest) / 32),
        "groupby" => weigh(length(), longest).max(length()),
        "list" | "sort" | "unique" | "zip" | "chain" | "min" | "max" | "sum" => {
            let others = arguments.iter().filter_map(Value::as_str).map(|text| text.len() as u64);
            length() + others.sum::<u64>()
        }
        _ => 0,
    }
}
