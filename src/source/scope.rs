//! What the names in expressions stand for, and evaluation against them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, PoisonError};

use super::codes::{BOOT_VALUE_MISPLACED, LIMIT_EXCEEDED, NAME_UNKNOWN, NUL_CHARACTER};
use super::cost::Budget;
use super::expression::{self, Computed, EvalError, Expression, Reference, Run};
use super::interpolation::{Interpolation, Slot};
use super::{Entry, Evaluator, Key, MergeLevel, Stack, Tree, Value, encoded, limits};
use crate::diagnostic::{Span, suggest};
use crate::syntax::{MARK, Piece, Text};

/// The names that expressions can use.
#[derive(Clone, Default)]
pub struct Scope {
    names: Vec<(&'static str, Tree)>,
    /// Evaluated on first use, so that one variable can be made of others.
    vars: BTreeMap<Arc<str>, Var>,
    /// Those of the loops that are running, innermost last.
    pub(super) locals: Vec<(Arc<str>, Tree)>,
    depth: usize,
    pub(super) budget: Budget,
    /// The holes that `b64encode` has made of others.
    pub encoded_holes: BTreeMap<String, Span>,
}

#[derive(Clone)]
struct Var {
    key: Key,
    stack: Stack,
    value: Option<Tree>,
}

impl Scope {
    pub fn set(&mut self, name: &'static str, value: Tree) {
        self.names.retain(|(known, _)| *known != name);
        self.names.push((name, value));
    }

    /// Whether `root.name` stands for something.
    pub(super) fn has(&self, root: &str, name: &str) -> bool {
        root == "vars" && self.vars.contains_key(name)
            || self.names.iter().any(|(known, value)| *known == root && value.get(name).is_some())
    }

    pub fn set_vars(&mut self, vars: Vec<(Key, Stack)>) {
        self.vars = vars.into_iter().map(|(key, stack)| (key.value.clone(), Var { key, stack, value: None })).collect();
    }
}

/// An expression's fault, or `None` when it only met something that has been reported.
type Evaluated = Result<Tree, Option<EvalError>>;

impl Evaluator<'_> {
    pub(super) fn interpolate(&mut self, text: &Interpolation, span: Span, options: Option<&Tree>) -> Tree {
        if let Some(parts) = &text.statements {
            return self.run_statements(text, parts, span, options);
        }
        if let Some(slot) = text.whole() {
            return self.evaluate_slot(text, slot, span, options);
        }
        let mut result = String::with_capacity(text.source().len() + 32);
        let mut result_span = span;
        let mut from = 0;
        let mut failed = false;
        for slot in &text.slots {
            result.push_str(&text.source()[from..slot.range.start]);
            from = slot.range.end;
            let value = self.evaluate_slot(text, slot, span, options);
            failed |= matches!(value.value, Value::Failed);
            result_span.verbatim &= !value.as_str().is_some_and(|text| text.contains('\n'));
            if let Err(fault) = append(&value, &mut result) {
                return self.fail(fault, text, slot, span);
            }
        }
        result.push_str(&text.source()[from..]);
        let paid = self.scope.budget.keep(limits::text_weight(result.len()));
        if failed {
            return Tree::new(Value::Failed, span);
        }
        if let Err(fault) = paid
            && let Some(slot) = text.slots.last()
        {
            return self.fail(fault, text, slot, span);
        }
        Tree::text(result, result_span)
    }

    pub(super) fn fail(&mut self, fault: EvalError, text: &Interpolation, slot: &Slot, span: Span) -> Tree {
        let place = span.at_offset(text.source(), slot.range.start, slot.range.len());
        self.refuse(fault, place);
        Tree::new(Value::Failed, span)
    }

    /// After a limit is met no node evaluates anything more, since each would do all that work to meet it again.
    pub(super) fn refuse(&mut self, fault: EvalError, place: Span) {
        let (fault, place) = if fault.code.name == LIMIT_EXCEEDED.name {
            self.sources.first_limit.get_or_init(|| (fault, place)).clone()
        } else {
            (fault, place)
        };
        self.report.add(fault.code, place, fault.cause, fault.fix);
    }

    pub(super) fn evaluate_slot(
        &mut self,
        text: &Interpolation,
        slot: &Slot,
        span: Span,
        options: Option<&Tree>,
    ) -> Tree {
        if let Some((fault, _)) = self.sources.first_limit.get() {
            return self.fail(fault.clone(), text, slot, span);
        }
        let evaluated = match &slot.expression {
            Err(fault) => Err(Some(fault.clone())),
            Ok(Expression::Reference(reference)) => self.look_up(reference, options).map(|found| {
                // A module's user is shown their own line, and a block keeps the places inside it.
                if reference.path[0] == "options" || found.span.verbatim { found } else { found.at(span) }
            }),
            Ok(Expression::Computed(computed)) => self.run(computed, span, options),
        };
        match evaluated {
            Ok(value) => value,
            Err(Some(fault)) => self.fail(fault, text, slot, span),
            Err(None) => Tree::new(Value::Failed, span),
        }
    }

    fn run(&mut self, computed: &Computed, span: Span, options: Option<&Tree>) -> Evaluated {
        // An unknown name is no fault yet: `| default` and `is defined` exist for it.
        let mut unknown = None;
        let mut holes = Vec::new();
        let mut inputs = Vec::new();
        for reference in &computed.references {
            let root = reference.path[0].as_str();
            let found = self.look_up(reference, options);
            inputs.push(found.as_ref().ok().cloned());
            if let Ok(found) = &found
                && root != "cluster"
            {
                self.scope.budget.spend(found.weight())?;
            }
            match found {
                // Other nodes' boot-time values are left out of `cluster`, which is too large to search each time.
                Ok(_) if root == "cluster" => {}
                Ok(found) if found.any(&mut |tree| matches!(tree.value, Value::Failed)) => return Err(None),
                Ok(found) => {
                    let inside = holes_in(&found);
                    if let Some(hole) = inside.first()
                        && !reference.passed_on
                    {
                        return Err(Some(examined_hole(hole)));
                    }
                    holes.extend(inside);
                }
                Err(Some(fault)) if fault.code.name == NAME_UNKNOWN.name => unknown = unknown.or(Some(fault)),
                Err(fault) => return Err(fault),
            }
        }
        let last = || computed.last.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same =
            |pair: (&Option<Tree>, &Option<Tree>)| matches!(pair, (Some(now), Some(then)) if now.is_same(then));
        if let Some(run) = &*last()
            && run.result.span == span
            && inputs.iter().zip(&run.inputs).all(is_same)
        {
            self.scope.budget.spend(run.work)?;
            self.scope.encoded_holes.extend(run.encoded_holes.iter().map(|hole| (hole.clone(), span)));
            return Ok(run.result.clone());
        }
        let roots: BTreeSet<&str> = computed.references.iter().map(|reference| reference.path[0].as_str()).collect();
        let names = roots.into_iter().filter_map(|root| Some((root, self.root(root, options)?))).collect();
        let before = self.scope.budget.spent;
        let undefined =
            || EvalError::invalid("the expression has no value", "check its names, and give each `if` an `else`");
        let value = match expression::run(&computed.program, &names, span, &mut self.scope.budget) {
            Ok(Some(value)) => value,
            Ok(None) => return Err(Some(unknown.unwrap_or_else(undefined))),
            // Operators and some filters refuse an undefined value in words of their own.
            Err(fault) => return Err(Some(unknown.filter(|_| fault.cause.contains("undefined")).unwrap_or(fault))),
        };
        within_limits(&value)?;
        let mut encoded_holes = Vec::new();
        let is_forged = |text: &str| text.contains(MARK) && !Text::from(text).is_whole();
        if value.any(&mut |tree| tree.as_str().is_some_and(is_forged))
            || !holes_in(&value).iter().all(|hole| encoded::comes_from(hole, &holes, &mut encoded_holes))
        {
            let cause = "the expression gives a NUL character".into();
            return Err(Some(EvalError { code: NUL_CHARACTER, cause, fix: "remove it".into() }));
        }
        self.scope.encoded_holes.extend(encoded_holes.iter().map(|hole| (hole.clone(), span)));
        *last() = Some(Run { inputs, result: value.clone(), work: self.scope.budget.spent - before, encoded_holes });
        Ok(value)
    }

    /// What a first name stands for. `vars` holds those that have been evaluated.
    fn root(&self, name: &str, options: Option<&Tree>) -> Option<Tree> {
        match name {
            "options" => options.cloned(),
            "vars" => {
                let known = self.scope.vars.values().filter_map(|var| Some(Entry::new(&var.key, var.value.clone()?)));
                Some(Tree::new(Value::Map(known.filter(|entry| !entry.value.is_null()).collect()), Span::default()))
            }
            _ => {
                let locals = self.scope.locals.iter().rev().map(|(known, tree)| (&**known, tree));
                let mut all = locals.chain(self.scope.names.iter().map(|(known, tree)| (*known, tree)));
                all.find(|(known, _)| *known == name).map(|(_, tree)| tree.clone())
            }
        }
    }

    fn look_up(&mut self, reference: &Reference, options: Option<&Tree>) -> Evaluated {
        let path = reference.path.as_slice();
        let (found, used) = match path {
            [vars, name, ..] if vars == "vars" => (self.var(name)?, 2),
            _ => {
                if path[0] == "vars" {
                    for name in self.scope.vars.keys().cloned().collect::<Vec<_>>() {
                        // One that is removed, or is being evaluated, is simply left out.
                        self.var(&name).ok();
                    }
                }
                (self.root(&path[0], options).ok_or_else(|| self.unknown_root(&path[0]))?, 1)
            }
        };
        let mut at = &found;
        for (index, member) in path.iter().enumerate().skip(used) {
            at = match &at.value {
                Value::Failed => return Err(None),
                Value::List(items) => member.parse().ok().and_then(|index: usize| items.get(index)),
                _ => at.get(member),
            }
            .ok_or_else(|| unknown_member(&path[..index], member, at))?;
        }
        Ok(at.clone())
    }

    fn var(&mut self, name: &str) -> Evaluated {
        let Some(var) = self.scope.vars.get_mut(name).filter(|var| !var.stack.is_removed()) else {
            let known = self.scope.vars.keys().map(|known| &**known).filter(|known| *known != name);
            let fix = suggest(name, known, &format!("define it under `vars`, or pass `--var {name}=VALUE`"));
            return Err(Some(EvalError { code: NAME_UNKNOWN, cause: format!("there is no `vars.{name}`"), fix }));
        };
        if let Some(value) = &var.value {
            return Ok(value.clone());
        }
        if var.stack.is_empty() {
            return Err(Some(EvalError::invalid(
                format!("`vars.{name}` is made of itself"),
                "give it a value of its own",
            )));
        }
        if self.scope.depth >= limits::NESTING {
            return Err(Some(EvalError::limit(format!(
                "variables nest past the nesting limit of {}",
                limits::NESTING
            ))));
        }
        // While a variable is evaluated, its own name means what the layers below say.
        let lower = var.stack.below_top();
        let stack = std::mem::replace(&mut var.stack, lower);
        self.scope.depth += 1;
        let locals = std::mem::take(&mut self.scope.locals);
        let value = self.merge(&stack, MergeLevel::Anywhere);
        self.scope.locals = locals;
        self.scope.depth -= 1;
        if let Some(var) = self.scope.vars.get_mut(name) {
            var.stack = stack;
            var.value = Some(value.clone());
        }
        Ok(value)
    }

    fn unknown_root(&self, name: &str) -> EvalError {
        let fix = match name {
            "node" | "secrets" | "facts" | "cluster" => {
                "this setting is evaluated before that is known: use `vars`".into()
            }
            "options" => "only a module's settings have options".into(),
            _ if self.scope.vars.contains_key(name) => format!("did you mean `vars.{name}`?"),
            _ => suggest(name, self.scope.names.iter().map(|(known, _)| *known).chain(["vars"]), ""),
        };
        EvalError { code: NAME_UNKNOWN, cause: format!("the name `{name}` is unknown here"), fix }
    }
}

/// Adds an expression's value to the text around it.
pub(super) fn append(value: &Tree, result: &mut String) -> Result<(), EvalError> {
    match &value.value {
        Value::Scalar { text, .. } if result.len() + text.len() > limits::RESULT_BYTES => Err(EvalError::too_long()),
        Value::Scalar { text, .. } => {
            result.push_str(text);
            Ok(())
        }
        Value::Blank | Value::Failed => Ok(()),
        _ => Err(EvalError::invalid(
            format!("the expression gives {}, which cannot stand inside text", value.kind()),
            "pick one item, or add `| join(',')` or `| tojson`",
        )),
    }
}

/// Variables that are made of variables can double a value's size, or deepen it, at each step.
pub(super) fn within_limits(tree: &Tree) -> Result<(), EvalError> {
    if tree.depth() > limits::NESTING {
        return Err(EvalError::limit(format!(
            "values are nested past the nesting limit of {} levels",
            limits::NESTING
        )));
    }
    if tree.weight() > limits::VALUE_WEIGHT {
        return Err(EvalError::limit(format!(
            "this grows past the expansion limit of {} values",
            limits::VALUE_WEIGHT
        )));
    }
    Ok(())
}

fn unknown_member(owner: &[String], member: &str, value: &Tree) -> EvalError {
    let owner = owner.join(".");
    if value.as_str().is_some()
        && let Some(hole) = holes_in(value).pop()
    {
        return examined_hole(&hole);
    }
    let (cause, fix) = match &value.value {
        Value::List(items) => {
            (format!("`{owner}` has no item {member}"), format!("it has {} on this node, counted from 0", items.len()))
        }
        _ => {
            let known = value.entries().iter().filter_map(|entry| entry.key.as_str());
            (format!("there is no `{owner}.{member}`"), suggest(member, known, &format!("declare it under `{owner}`")))
        }
    };
    EvalError { code: NAME_UNKNOWN, cause, fix }
}

fn examined_hole(hole: &str) -> EvalError {
    EvalError {
        code: BOOT_VALUE_MISPLACED,
        cause: format!("`{hole}` is only known at boot, so it cannot be compared, or filtered but by `b64encode`"),
        fix: format!("use `${{{{ {hole} }}}}` as it is, or work the value out in the `command` of a secret or fact"),
    }
}

fn holes_in(tree: &Tree) -> Vec<String> {
    let mut holes = Vec::new();
    tree.any(&mut |each| {
        for piece in Piece::split(each.as_str().unwrap_or_default()) {
            if let Piece::Hole(name) = piece {
                holes.push(name.to_owned());
            }
        }
        false
    });
    holes
}
