//! Text that Jinja would silently take for something else than its author meant.

use minijinja::Value;
use minijinja::machinery::ast::{BinOpKind, CompareOpKind, Expr, UnaryOpKind};

use super::expression::EvalError;

/// How an operation looks at its operands.
#[derive(Clone, Copy)]
pub(super) enum Reading {
    Plain,
    Truth,
    Equality,
    Order,
}

impl Reading {
    pub fn of(syntax: &Expr<'_>) -> Self {
        match syntax {
            Expr::UnaryOp(e) if matches!(e.op, UnaryOpKind::Not) => Self::Truth,
            Expr::BinOp(e) if matches!(e.op, BinOpKind::Eq | BinOpKind::Ne) => Self::Equality,
            Expr::BinOp(e) if matches!(e.op, BinOpKind::Lt | BinOpKind::Lte | BinOpKind::Gt | BinOpKind::Gte) => {
                Self::Order
            }
            Expr::Compare(e) if !e.ops.iter().any(|it| matches!(it.op, CompareOpKind::In | CompareOpKind::NotIn)) => {
                Self::Order
            }
            _ => Self::Plain,
        }
    }

    pub fn check(self, operands: &[Value]) -> Result<(), EvalError> {
        let Some(text) = operands.iter().find_map(Value::as_str) else { return Ok(()) };
        let has_number = operands.iter().any(Value::is_number);
        match self {
            Self::Truth if ["no", "off", "false"].iter().any(|word| word.eq_ignore_ascii_case(text)) => {
                Err(EvalError::invalid(
                    format!("the condition is the text {text:?}, and any text counts as true"),
                    "write `false` without quotes, or compare the text",
                ))
            }
            Self::Order | Self::Equality
                if has_number && (matches!(self, Self::Order) || text.parse::<f64>().is_ok()) =>
            {
                Err(EvalError::invalid(
                    format!("the text {text:?} is compared with a number"),
                    "compare it with text in quotes, or make it a number with `| int` or `| float`",
                ))
            }
            _ => Ok(()),
        }
    }
}
