//! Runs an expression one operation at a time.
//!
//! minijinja bounds the steps of a program but not the size of their results, and `'a' * 10**8` is one step. So each
//! operation is a program of its own, whose result is estimated before it runs and paid for from a budget.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use minijinja::machinery::ast::{BinOpKind, CallArg, CompareOpKind, Expr, UnaryOpKind};
use minijinja::value::{Object, ValueKind};
use minijinja::{ErrorKind, Value};

use super::cost::{Budget, Growth, weight};
use super::expression::EvalError;
use super::filters::LANGUAGE;
use super::limits;
use super::misreading::Reading;

type Code = minijinja::Expression<'static, 'static>;

pub(super) enum Program {
    Constant(Value),
    Name(String),
    /// The test, then the two results.
    Choice(Box<[Program; 3]>),
    /// `and` or `or`: the left side is the result if its truth is `decides`.
    Either {
        decides: bool,
        sides: Box<[Program; 2]>,
    },
    /// `code` names its operands `a0`, `a1` and so on.
    Operation {
        code: Arc<Code>,
        growth: Growth,
        reading: Reading,
        operands: Vec<Program>,
    },
}

pub(super) enum Stop {
    /// Something undefined was used.
    Undefined,
    Error(EvalError),
}

impl From<EvalError> for Stop {
    fn from(fault: EvalError) -> Self {
        Self::Error(fault)
    }
}

/// What an `if` without an `else` gives: undefined, yet empty when joined to text.
static NO_ELSE: LazyLock<Value> =
    LazyLock::new(|| LANGUAGE.compile_expression("0 if false").and_then(|code| code.eval(())).unwrap_or_default());

/// An operation being put together.
struct Draft {
    /// That of its operands.
    depth: usize,
    operands: Vec<Program>,
}

impl Draft {
    /// Takes an operand, and gives its name.
    fn add(&mut self, syntax: &Expr<'_>) -> Result<String, EvalError> {
        self.operands.push(Program::compile(syntax, self.depth)?);
        Ok(format!("a{}", self.operands.len() - 1))
    }

    fn list<'e>(&mut self, items: impl IntoIterator<Item = (String, &'e Expr<'e>)>) -> Result<String, EvalError> {
        let items = items.into_iter().map(|(before, item)| Ok(before + &self.add(item)?));
        Ok(items.collect::<Result<Vec<_>, EvalError>>()?.join(", "))
    }

    fn arguments<'e>(&mut self, list: &'e [CallArg<'e>]) -> Result<String, EvalError> {
        let argument = |argument: &'e CallArg<'e>| match argument {
            CallArg::Pos(value) => Ok((String::new(), value)),
            CallArg::Kwarg(name, value) => Ok((format!("{name}="), value)),
            _ => Err(EvalError::invalid("arguments cannot be unpacked with `*`", "write each one out")),
        };
        self.list(list.iter().map(argument).collect::<Result<Vec<_>, _>>()?)
    }

    /// The operation's code and growth, with its operands taken.
    fn operation<'e>(&mut self, syntax: &'e Expr<'e>) -> Result<(String, Growth), EvalError> {
        let mut growth = Growth::Modest;
        let source = match syntax {
            Expr::GetAttr(e) => {
                growth = Growth::Part;
                format!("{}.{}", self.add(&e.expr)?, e.name)
            }
            Expr::GetItem(e) => {
                growth = Growth::Part;
                format!("{}[{}]", self.add(&e.expr)?, self.add(&e.subscript_expr)?)
            }
            Expr::Slice(e) => {
                let whole = self.add(&e.expr)?;
                let ends =
                    [&e.start, &e.stop, &e.step].map(|end| end.as_ref().map_or(Ok("none".into()), |end| self.add(end)));
                format!("{whole}[{}]", ends.into_iter().collect::<Result<Vec<_>, _>>()?.join(":"))
            }
            Expr::UnaryOp(e) => {
                format!("{}{}", if matches!(e.op, UnaryOpKind::Not) { "not " } else { "-" }, self.add(&e.expr)?)
            }
            Expr::BinOp(e) => {
                if matches!(e.op, BinOpKind::Mul) {
                    growth = Growth::Repetition;
                }
                format!("{} {} {}", self.add(&e.left)?, operator(&e.op), self.add(&e.right)?)
            }
            Expr::Compare(e) => {
                let mut source = self.add(&e.expr)?;
                for op in &e.ops {
                    source += &format!(" {} {}", comparison(&op.op), self.add(&op.expr)?);
                }
                source
            }
            Expr::Filter(e) => {
                growth = Growth::Filter(e.name.to_owned());
                format!(
                    "{} | {}({})",
                    self.list(e.expr.iter().map(|e| (String::new(), e)))?,
                    e.name,
                    self.arguments(&e.args)?
                )
            }
            Expr::Test(e) => format!("{} is {}({})", self.add(&e.expr)?, e.name, self.arguments(&e.args)?),
            Expr::List(e) => format!("[{}]", self.list(e.items.iter().map(|item| (String::new(), item)))?),
            Expr::Map(e) => {
                let entries = e
                    .keys
                    .iter()
                    .zip(&e.values)
                    .map(|(key, value)| Ok(format!("{}: {}", self.add(key)?, self.add(value)?)));
                format!("{{{}}}", entries.collect::<Result<Vec<_>, EvalError>>()?.join(", "))
            }
            Expr::Call(e) if matches!(&e.expr, Expr::Var(function) if function.id == "range") => {
                growth = Growth::Range;
                format!("range({})", self.arguments(&e.args)?)
            }
            Expr::Call(e) if matches!(&e.expr, Expr::Var(function) if function.id == "dict") => {
                format!("dict({})", self.arguments(&e.args)?)
            }
            _ => {
                return Err(EvalError::invalid(
                    "only `range` and `dict` can be called",
                    "use a filter, as in `name | upper`",
                ));
            }
        };
        Ok((source, growth))
    }
}

/// Few operations differ once their operands are taken out, so each is compiled once.
fn code_for(source: String) -> Result<Arc<Code>, EvalError> {
    static COMPILED: Mutex<BTreeMap<String, Arc<Code>>> = Mutex::new(BTreeMap::new());
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(code) = compiled.get(&source) {
        return Ok(code.clone());
    }
    let code = Arc::new(LANGUAGE.compile_expression_owned(source.clone())?);
    compiled.insert(source, code.clone());
    Ok(code)
}

fn operator(kind: &BinOpKind) -> &'static str {
    match kind {
        BinOpKind::Eq => "==",
        BinOpKind::Ne => "!=",
        BinOpKind::Lt => "<",
        BinOpKind::Lte => "<=",
        BinOpKind::Gt => ">",
        BinOpKind::Gte => ">=",
        BinOpKind::ScAnd => "and",
        BinOpKind::ScOr => "or",
        BinOpKind::Add => "+",
        BinOpKind::Sub => "-",
        BinOpKind::Mul => "*",
        BinOpKind::Div => "/",
        BinOpKind::FloorDiv => "//",
        BinOpKind::Rem => "%",
        BinOpKind::Pow => "**",
        BinOpKind::Concat => "~",
        BinOpKind::In => "in",
    }
}

fn comparison(kind: &CompareOpKind) -> &'static str {
    match kind {
        CompareOpKind::Eq => "==",
        CompareOpKind::Ne => "!=",
        CompareOpKind::Lt => "<",
        CompareOpKind::Lte => "<=",
        CompareOpKind::Gt => ">",
        CompareOpKind::Gte => ">=",
        CompareOpKind::In => "in",
        CompareOpKind::NotIn => "not in",
    }
}

impl Program {
    pub fn compile(syntax: &Expr<'_>, depth: usize) -> Result<Self, EvalError> {
        if depth > limits::EXPRESSION_DEPTH {
            return Err(EvalError::limit(format!(
                "this is past the nesting limit of {} operations",
                limits::EXPRESSION_DEPTH
            )));
        }
        let part = |syntax| Self::compile(syntax, depth + 1);
        Ok(match syntax {
            Expr::Const(constant) => Self::Constant(constant.value.clone()),
            Expr::Var(variable) => Self::Name(variable.id.to_owned()),
            Expr::IfExpr(e) => {
                let otherwise = e.false_expr.as_ref().map_or(Ok(Self::Constant(NO_ELSE.clone())), part)?;
                Self::Choice(Box::new([part(&e.test_expr)?, part(&e.true_expr)?, otherwise]))
            }
            Expr::BinOp(e) if matches!(e.op, BinOpKind::ScAnd | BinOpKind::ScOr) => Self::Either {
                decides: matches!(e.op, BinOpKind::ScOr),
                sides: Box::new([part(&e.left)?, part(&e.right)?]),
            },
            _ => {
                let mut draft = Draft { depth: depth + 1, operands: Vec::new() };
                let (source, growth) = draft.operation(syntax)?;
                Self::Operation {
                    code: code_for(source)?,
                    growth,
                    reading: Reading::of(syntax),
                    operands: draft.operands,
                }
            }
        })
    }

    pub fn run(&self, names: &impl Fn(&str) -> Value, budget: &mut Budget) -> Result<Value, Stop> {
        let truth = |value: &Value| if value.is_undefined() { Err(Stop::Undefined) } else { Ok(value.is_true()) };
        match self {
            Self::Constant(value) => Ok(value.clone()),
            Self::Name(name) => Ok(names(name)),
            Self::Choice(parts) => {
                let test = [parts[0].run(names, budget)?];
                Reading::Truth.check(&test)?;
                parts[if truth(&test[0])? { 1 } else { 2 }].run(names, budget)
            }
            Self::Either { decides, sides } => {
                let left = sides[0].run(names, budget)?;
                // `or` also serves to give a default to text.
                if !decides {
                    Reading::Truth.check(std::slice::from_ref(&left))?;
                }
                if truth(&left)? == *decides { Ok(left) } else { sides[1].run(names, budget) }
            }
            Self::Operation { code, growth, reading, operands } => {
                let mut values = Vec::with_capacity(operands.len());
                for operand in operands {
                    let value = operand.run(names, budget)?;
                    budget.spend(if *growth == Growth::Part { 1 } else { weight(&value) })?;
                    values.push(value);
                }
                reading.check(&values)?;
                budget.allow(growth.estimate(&values))?;
                apply(code, values)
            }
        }
    }
}

fn apply(code: &Code, operands: Vec<Value>) -> Result<Value, Stop> {
    match code.eval(Value::from_object(Operands(operands))) {
        // A lazy result would do its work again at each use.
        Ok(value) if value.kind() == ValueKind::Iterable => Ok(value.try_iter().into_iter().flatten().collect()),
        Ok(value) => Ok(value),
        Err(error) if error.kind() == ErrorKind::UndefinedError => Err(Stop::Undefined),
        Err(error) => Err(EvalError::from(error).into()),
    }
}

#[derive(Debug)]
struct Operands(Vec<Value>);

impl Object for Operands {
    fn get_value(self: &Arc<Self>, name: &Value) -> Option<Value> {
        self.0.get(name.as_str()?.strip_prefix('a')?.parse::<usize>().ok()?).cloned()
    }
}
