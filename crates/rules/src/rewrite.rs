//! Turns a parsed expression into the one that runs.
//!
//! - A name with its fields, such as `order.total`, becomes a numbered read, so that a verdict can show it.
//! - Arithmetic and comparisons become the functions of `operators`.
//! - Inside a loop, whatever is built or searched is weighed against the budget.
//!
//! The new names start with `@`, which no expression can hold.

use cel::common::ast::{CallExpr, EntryExpr, Expr, ListExpr, LiteralValue, operators as op};
use cel::{Context, IdedExpr};

use crate::Mistake;
use crate::expression::fault;
use crate::mentions::{Path, Step, TYPES, literal_text};
use crate::operators::ENV;
use crate::reader::{READER, Read, SCOPE};

/// All that an expression may call, beside the macros.
pub const FUNCTIONS: [&str; 32] = [
    "returned",
    "said",
    "sum",
    "size",
    "contains",
    "startsWith",
    "endsWith",
    "matches",
    "lowerAscii",
    "upperAscii",
    "trim",
    "split",
    "substring",
    "indexOf",
    "int",
    "double",
    "string",
    "bool",
    "type",
    "orValue",
    "timestamp",
    "duration",
    "getFullYear",
    "getMonth",
    "getDate",
    "getDayOfMonth",
    "getDayOfWeek",
    "getDayOfYear",
    "getHours",
    "getMinutes",
    "getSeconds",
    "getMilliseconds",
];

pub(crate) fn rewrite(tree: &mut IdedExpr) -> Result<Vec<Read>, Mistake> {
    let mut rewriter = Rewriter::default();
    rewriter.visit(tree)?;
    Ok(rewriter.reads)
}

#[derive(Default)]
struct Rewriter {
    /// The variables of the loops around this place.
    bound: Vec<String>,
    reads: Vec<Read>,
}

impl Rewriter {
    fn visit(&mut self, node: &mut IdedExpr) -> Result<(), Mistake> {
        if let Some(path) = self.path(node) {
            *node = self.read(Read::Value(path), None)?;
            return Ok(());
        }
        match &mut node.expr {
            Expr::Select(select) if select.test => {
                *node = if let Some(path) = self.path(&select.operand) {
                    self.read(Read::Has(path.then(Step::Field(select.field.clone()))), None)?
                } else {
                    self.visit(&mut select.operand)?;
                    call("@has", vec![std::mem::take(&mut select.operand), text(&select.field)])
                };
            }
            Expr::Select(select) => self.visit(&mut select.operand)?,
            Expr::Call(written) => *node = self.visit_call(std::mem::take(written))?,
            Expr::Comprehension(each) => {
                self.visit(&mut each.iter_range)?;
                each.iter_range = scoped("@range", [std::mem::take(&mut each.iter_range)]);
                self.visit(&mut each.accu_init)?;
                self.bound.extend([each.accu_var.clone(), each.iter_var.clone()]);
                self.visit(&mut each.loop_step)?;
                self.visit(&mut each.result)?;
                self.bound.truncate(self.bound.len() - 2);
            }
            Expr::List(list) => list.elements.iter_mut().try_for_each(|item| self.visit_weighed(item))?,
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                        self.visit(&mut entry.key)?;
                        self.visit_weighed(&mut entry.value)?;
                    }
                }
            }
            Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
        }
        Ok(())
    }

    fn visit_weighed(&mut self, node: &mut IdedExpr) -> Result<(), Mistake> {
        self.visit(node)?;
        if !self.bound.is_empty() && !is_literal(node) {
            *node = scoped("@weigh", [std::mem::take(node)]);
        }
        Ok(())
    }

    fn visit_call(&mut self, mut written: CallExpr) -> Result<IdedExpr, Mistake> {
        let name = written.func_name.clone();
        let is_function = name.starts_with(char::is_alphabetic);
        if is_function && !FUNCTIONS.contains(&&*name) {
            return Err(Mistake::UnknownFunction(name));
        }
        try_constant(&written)?;
        let compares = |name: &str| [op::LESS, op::LESS_EQUALS, op::GREATER, op::GREATER_EQUALS].contains(&name);
        let is_comparison = |arg: &IdedExpr| matches!(&arg.expr, Expr::Call(inner) if compares(&inner.func_name));
        if compares(&name) && written.args.iter().any(is_comparison) {
            return Err(Mistake::Constant("comparisons cannot be chained. Write it as `0 < x && x < 50`".into()));
        }
        // A macro's own step stays as it is, since `cel` builds lists in place only when it finds that shape.
        let is_step =
            matches!(written.args.first(), Some(IdedExpr { expr: Expr::Ident(first), .. }) if first.starts_with('@'));
        let has_null = written.args.iter().any(|arg| arg.expr == Expr::Literal(LiteralValue::Null));
        // The visitor's fields are null where they are unknown, so those may be compared as they are.
        let may_be_null = |arg: &IdedExpr| boolean(self.path(arg).is_some_and(|path| path.root == "visitor"));
        let nullable = Vec::from_iter(written.args.iter().map(may_be_null));
        let tool = written.args.first().and_then(literal_text).map(str::to_owned);

        let searches = is_function && !matches!(&*name, "size" | "type");
        for operand in written.target.as_deref_mut().into_iter().chain(&mut written.args) {
            if searches { self.visit_weighed(operand)? } else { self.visit(operand)? }
        }
        let CallExpr { target, mut args, .. } = written;
        Ok(match (&*name, target, args.len()) {
            (op::ADD | op::SUBSTRACT | op::MULTIPLY | op::DIVIDE | op::MODULO, None, 2) if !is_step => {
                scoped("@calculate", args.into_iter().chain([text(name.trim_matches('_'))]))
            }
            (op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS, None, 2) => {
                call(&name, vec![scoped("@order", args), node(Expr::Literal(LiteralValue::Int(0.into())))])
            }
            (op::EQUALS, None, 2) if !has_null => scoped("@equal", args.into_iter().chain(nullable)),
            (op::NOT_EQUALS, None, 2) if !has_null => {
                call(op::LOGICAL_NOT, vec![scoped("@equal", args.into_iter().chain(nullable))])
            }
            (op::IN, None, 2) if !has_null => scoped("@among", args.into_iter().chain(nullable)),
            ("sum" | "timestamp", None, 1) => scoped(&format!("@{name}"), args),
            ("duration", None, 1) => call(&name, vec![call("@span", args)]),
            // A mapping gives null for a field that is absent.
            ("orValue", target @ Some(_), 1) => {
                let null = vec![node(Expr::Literal(LiteralValue::Null))];
                args.insert(0, node(Expr::Call(CallExpr { func_name: name, target, args: null })));
                call("@otherwise", args)
            }
            ("said", None, 1) => self.read(Read::Said, args.pop())?,
            ("returned", None, 2) => {
                self.read(Read::Returned(tool.ok_or(Mistake::NotLiteral("the tool's name"))?), args.pop())?
            }
            ("sum" | "said" | "timestamp", ..) => return Err(Mistake::Constant(format!("write it as {name}(value)"))),
            ("returned", ..) => return Err(Mistake::Constant("write it as returned(\"TOOL\", value)".into())),
            ("matches", target, _) => {
                let mut operands = Vec::from_iter(target.map(|target| *target).into_iter().chain(args));
                operands.iter_mut().take(1).for_each(|text| *text = scoped("@searched", [std::mem::take(text)]));
                call(&name, operands)
            }
            (_, Some(time), 0) if name.starts_with("get") => {
                node(Expr::Call(CallExpr { func_name: name, target: Some(scoped("@local", [*time]).into()), args }))
            }
            (_, target, _) => node(Expr::Call(CallExpr { func_name: name, target, args })),
        })
    }

    /// If the node is a name that no loop has bound, with fields that are written out.
    fn path(&self, node: &IdedExpr) -> Option<Path> {
        match &node.expr {
            Expr::Ident(name) if !self.bound.contains(name) && !TYPES.contains(&&**name) => {
                Some(Path { root: name.clone(), steps: Vec::new() })
            }
            Expr::Select(select) if !select.test => {
                Some(self.path(&select.operand)?.then(Step::Field(select.field.clone())))
            }
            Expr::Call(CallExpr { func_name, args, .. }) if func_name == op::INDEX => {
                Some(self.path(args.first()?)?.then(Step::Field(literal_text(args.get(1)?)?.into())))
            }
            _ => None,
        }
    }

    /// `cel` gives a function no way to borrow the facts, so each read is an index into the reader.
    fn read(&mut self, read: Read, argument: Option<IdedExpr>) -> Result<IdedExpr, Mistake> {
        if matches!(&read, Read::Value(path) if path.root == "calls" && path.steps.is_empty()) {
            return Err(Mistake::NotLiteral("the tool's name after `calls`"));
        }
        let number = self.reads.iter().position(|known| *known == read).unwrap_or(self.reads.len());
        self.reads.extend((number == self.reads.len()).then_some(read));
        let number = node(Expr::Literal(LiteralValue::Int((number as i64).into())));
        let index = match argument {
            Some(argument) => node(Expr::List(ListExpr::new(vec![number, argument]))),
            None => number,
        };
        Ok(call(op::INDEX, vec![node(Expr::Ident(READER.into())), index]))
    }
}

/// Finds a bad pattern, duration or time now, and not when a visitor is waiting.
fn try_constant(written: &CallExpr) -> Result<(), Mistake> {
    let tried = match (&*written.func_name, written.args.last()) {
        ("matches", Some(pattern)) if is_literal(pattern) => call("matches", vec![text(""), pattern.clone()]),
        ("matches", _) => return Err(Mistake::NotLiteral("the pattern of matches()")),
        ("duration", Some(span)) if is_literal(span) => call("duration", vec![call("@span", vec![span.clone()])]),
        ("timestamp", Some(time)) => {
            let time = literal_text(time).map(|time| crate::values::parse_time(time, &jiff::tz::TimeZone::UTC));
            return time.transpose().map(drop).map_err(Mistake::Constant);
        }
        _ => return Ok(()),
    };
    let hint = if written.func_name == "duration" { ". Its units are h, m and s, as in \"48h\"" } else { "" };
    let value = Context::with_env(ENV.clone()).resolve(&tried);
    value.map(drop).map_err(|error| Mistake::Constant(format!("{}{hint}", fault(&error))))
}

fn is_literal(node: &IdedExpr) -> bool {
    matches!(node.expr, Expr::Literal(_))
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

fn text(text: &str) -> IdedExpr {
    node(Expr::Literal(LiteralValue::String(text.to_owned().into())))
}

fn boolean(value: bool) -> IdedExpr {
    node(Expr::Literal(LiteralValue::Boolean(value.into())))
}

fn call(name: &str, args: Vec<IdedExpr>) -> IdedExpr {
    node(Expr::Call(CallExpr { func_name: name.into(), target: None, args }))
}

fn scoped(name: &str, args: impl IntoIterator<Item = IdedExpr>) -> IdedExpr {
    call(name, [node(Expr::Ident(SCOPE.into()))].into_iter().chain(args).collect())
}
