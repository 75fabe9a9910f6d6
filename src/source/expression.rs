//! One expression: which names it uses, and its value once they are known.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use minijinja::machinery::ast::{BinOpKind, CallArg, Expr};
use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};

use super::codes::{EXPRESSION_INVALID, LIMIT_EXCEEDED};
use super::cost::{Budget, weight};
use super::program::{Program, Stop};
use super::tree::typed_scalar;
use super::{Entry, Tree, Value, limits};
use crate::diagnostic::{Code, Span};

/// Why an expression has no value.
#[derive(Clone, Debug)]
pub(super) struct EvalError {
    pub code: &'static Code,
    pub cause: String,
    pub fix: String,
}

impl EvalError {
    pub fn invalid(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { code: EXPRESSION_INVALID, cause: cause.into(), fix: fix.into() }
    }

    pub fn too_long() -> Self {
        Self::limit(format!("the text grows past the result size limit of {} MiB", limits::RESULT_BYTES >> 20))
    }

    pub fn limit(cause: impl Into<String>) -> Self {
        Self { code: LIMIT_EXCEEDED, cause: cause.into(), fix: "simplify it, or put the value in a file".into() }
    }
}

impl From<minijinja::Error> for EvalError {
    fn from(error: minijinja::Error) -> Self {
        if error.detail().is_some_and(|detail| detail.starts_with("range has too many")) {
            return Self::limit("this is past the expression work limit of 100000 items in a range");
        }
        if error.kind() == minijinja::ErrorKind::UnknownFilter {
            // The detail is "filter NAME is unknown".
            let name = error.detail().and_then(|detail| detail.split(' ').nth(1)).unwrap_or_default();
            return Self::invalid(format!("there is no filter `{name}`"), super::filters::help_for_unknown(name));
        }
        let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
        Self::invalid(format!("the expression fails: {}{detail}", error.kind()), "correct it; the syntax is Jinja's")
    }
}

/// A name with the members and indexes after it, such as `node.addresses[0]`.
#[derive(Clone, Debug)]
pub(super) struct Reference {
    pub path: Vec<String>,
    /// The value is only passed on, chosen or joined, so a hole in it survives.
    pub passed_on: bool,
}

pub(super) enum Expression {
    /// The usual case, which needs no interpreter and keeps the value exactly as it was written.
    Reference(Reference),
    Computed(Box<Computed>),
}

pub(super) struct Computed {
    pub program: Program,
    pub references: Vec<Reference>,
    /// The last run. One that reads only what nodes share, such as `cluster.nodes`, serves them all.
    pub last: Mutex<Option<Run>>,
}

#[derive(Clone)]
pub(super) struct Run {
    /// What each reference gave.
    pub inputs: Vec<Option<Tree>>,
    pub result: Tree,
    pub work: u64,
    /// The holes in it that `b64encode` made.
    pub encoded_holes: Vec<String>,
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Expression")
    }
}

impl Expression {
    pub fn parse(source: &str) -> Result<Self, EvalError> {
        if source.len() > limits::EXPRESSION_BYTES {
            return Err(EvalError::limit(format!(
                "this is past the expression limit of {} bytes",
                limits::EXPRESSION_BYTES
            )));
        }
        let syntax = minijinja::machinery::parse_expr(source)?;
        if let Some(path) = path_of(&syntax) {
            return Ok(Self::Reference(Reference { path, passed_on: true }));
        }
        let program = Program::compile(&syntax, 0)?;
        let mut references = Vec::new();
        collect(&syntax, true, &mut references);
        Ok(Self::Computed(Box::new(Computed { program, references, last: Mutex::default() })))
    }
}

fn path_of(syntax: &Expr<'_>) -> Option<Vec<String>> {
    let (base, last) = match syntax {
        Expr::Var(variable) => return Some(vec![variable.id.to_owned()]),
        Expr::GetAttr(get) => (&get.expr, get.name.to_owned()),
        Expr::GetItem(get) => match &get.subscript_expr {
            Expr::Const(constant) => (&get.expr, constant.value.to_string()),
            _ => return None,
        },
        _ => return None,
    };
    let mut path = path_of(base)?;
    path.push(last);
    Some(path)
}

fn collect(syntax: &Expr<'_>, passed_on: bool, found: &mut Vec<Reference>) {
    fn arguments<'e, 'a>(list: &'e [CallArg<'a>]) -> impl Iterator<Item = &'e Expr<'a>> {
        list.iter().map(|(CallArg::Pos(e) | CallArg::Kwarg(_, e) | CallArg::PosSplat(e) | CallArg::KwargSplat(e))| e)
    }
    if let Some(path) = path_of(syntax) {
        found.push(Reference { path, passed_on });
        return;
    }
    let (kept, examined): (Vec<&Expr<'_>>, Vec<&Expr<'_>>) = match syntax {
        Expr::Var(_) | Expr::Const(_) => return,
        Expr::IfExpr(e) => ([&e.true_expr].into_iter().chain(&e.false_expr).collect(), vec![&e.test_expr]),
        Expr::BinOp(e) if matches!(e.op, BinOpKind::Concat) => (vec![&e.left, &e.right], vec![]),
        Expr::List(e) => (e.items.iter().collect(), vec![]),
        Expr::Map(e) => (e.values.iter().collect(), e.keys.iter().collect()),
        Expr::BinOp(e) => (vec![], vec![&e.left, &e.right]),
        Expr::Compare(e) => (vec![], e.ops.iter().map(|op| &op.expr).chain([&e.expr]).collect()),
        Expr::UnaryOp(e) => (vec![], vec![&e.expr]),
        Expr::Slice(e) => (vec![], [&e.start, &e.stop, &e.step].into_iter().flatten().chain([&e.expr]).collect()),
        Expr::Filter(e) if e.name == super::encoded::FILTER => (e.expr.iter().collect(), arguments(&e.args).collect()),
        Expr::Filter(e) => (vec![], arguments(&e.args).chain(&e.expr).collect()),
        Expr::Test(e) => (vec![], arguments(&e.args).chain([&e.expr]).collect()),
        Expr::GetAttr(e) => (vec![], vec![&e.expr]),
        Expr::GetItem(e) => (vec![], vec![&e.expr, &e.subscript_expr]),
        Expr::Call(e) => {
            let callee = Some(&e.expr).filter(|callee| !matches!(callee, Expr::Var(_)));
            (vec![], arguments(&e.args).chain(callee).collect())
        }
    };
    for operand in kept {
        collect(operand, passed_on, found);
    }
    for operand in examined {
        collect(operand, false, found);
    }
}

/// Runs a program over the named trees. `None` says that its result is undefined.
pub(super) fn run(
    program: &Program,
    names: &BTreeMap<&str, Tree>,
    span: Span,
    budget: &mut Budget,
) -> Result<Option<Tree>, EvalError> {
    let value = match program.run(&|name| names.get(name).map(to_jinja).unwrap_or_default(), budget) {
        Ok(value) => value,
        Err(Stop::Undefined) => return Ok(None),
        Err(Stop::Error(fault)) => return Err(fault),
    };
    if value.as_str().is_some_and(|text| text.len() > limits::RESULT_BYTES) {
        return Err(EvalError::too_long());
    }
    budget.keep(weight(&value))?;
    Ok(from_jinja(&value, span))
}

fn to_jinja(tree: &Tree) -> minijinja::Value {
    match &tree.value {
        Value::Scalar { text, plain } => match plain.then(|| typed_scalar(text)).flatten() {
            Some(typed) => minijinja::Value::from_serialize(typed),
            None => text.clone().into(),
        },
        Value::List(_) | Value::Map(_) => minijinja::Value::from_object(Shared(tree.clone())),
        Value::Null | Value::Blank | Value::Failed | Value::Expression(_) => ().into(),
    }
}

fn from_jinja(value: &minijinja::Value, span: Span) -> Option<Tree> {
    if let Some(Shared(tree)) = value.downcast_object_ref() {
        return Some(tree.clone());
    }
    let converted = match value.kind() {
        ValueKind::None => Value::Null,
        ValueKind::Bool => Value::Scalar { text: value.is_true().to_string().into(), plain: true },
        ValueKind::Number => Value::Scalar { text: value.to_string().into(), plain: true },
        ValueKind::String => Value::Scalar { text: value.to_str()?, plain: false },
        ValueKind::Seq | ValueKind::Iterable => {
            Value::List(value.try_iter().ok()?.map(|item| from_jinja(&item, span)).collect::<Option<_>>()?)
        }
        ValueKind::Map => {
            let entry = |key: minijinja::Value| {
                let value = from_jinja(&value.get_item(&key).ok()?, span)?;
                Some(Entry { key: Tree::text(key.to_string(), span), value })
            };
            Value::Map(value.try_iter().ok()?.map(entry).collect::<Option<_>>()?)
        }
        _ => return None,
    };
    Some(Tree::new(converted, span))
}

/// A list or map that expressions read in place, so that `cluster.nodes` is not copied for each node.
#[derive(Debug)]
pub(super) struct Shared(pub Tree);

impl Object for Shared {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if matches!(self.0.value, Value::List(_)) { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &minijinja::Value) -> Option<minijinja::Value> {
        match &self.0.value {
            Value::List(items) => items.get(key.as_usize()?).map(to_jinja),
            _ => self.0.get(&key.to_str().unwrap_or_else(|| key.to_string().into())).map(to_jinja),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &self.0.value {
            Value::List(items) => Enumerator::Seq(items.len()),
            _ => Enumerator::Values(self.0.entries().iter().map(|entry| to_jinja(&entry.key)).collect()),
        }
    }
}
