//! The values that an expression names, so that `check` can hold them against the tools' schemas.

use std::fmt;

use cel::IdedExpr;
use cel::common::ast::{ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators};

use crate::{LEVELS_MAX, Mistake};

/// What `type(x)` is compared with.
pub(crate) const TYPES: [&str; 9] = ["int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type"];
const COMPARISONS: [&str; 6] = [
    operators::EQUALS,
    operators::NOT_EQUALS,
    operators::LESS,
    operators::LESS_EQUALS,
    operators::GREATER,
    operators::GREATER_EQUALS,
];

/// Such as `order.items[].price`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Path {
    pub root: String,
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Field(String),
    /// An item or a field that is chosen while it runs.
    Any,
}

impl Path {
    pub(crate) fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root)?;
        self.steps.iter().try_for_each(|step| match step {
            Step::Field(name) if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => write!(f, ".{name}"),
            Step::Field(name) => write!(f, "[{name:?}]"),
            Step::Any => f.write_str("[]"),
        })
    }
}

#[derive(Debug)]
pub(crate) struct Mentions {
    pub all: Vec<Path>,
    pub compared_with_text: Vec<Path>,
}

pub(crate) fn mentions(tree: &IdedExpr) -> Result<Mentions, Mistake> {
    let mut walk = Walk::default();
    walk.visit(tree, 0)?;
    let is_continued = |path: &Path| {
        let continues = |other: &Path| other.steps.len() > path.steps.len() && other.steps.starts_with(&path.steps);
        walk.found.iter().any(|other| other.root == path.root && continues(other))
    };
    let all = walk.found.iter().filter(|path| !is_continued(path)).cloned().collect();
    Ok(Mentions { all, compared_with_text: walk.compared_with_text })
}

pub(crate) fn literal_text(expression: &IdedExpr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = &expression.expr { Some(text.inner()) } else { None }
}

#[derive(Default)]
struct Walk {
    /// The variables of the loops around this place, each with what it stands for, if that is known.
    bound: Vec<(String, Option<Path>)>,
    found: Vec<Path>,
    compared_with_text: Vec<Path>,
}

impl Walk {
    /// Gives the path of the expression's own value.
    fn visit(&mut self, expression: &IdedExpr, level: usize) -> Result<Option<Path>, Mistake> {
        if level > LEVELS_MAX {
            return Err(Mistake::TooDeep);
        }
        let path = match &expression.expr {
            Expr::Ident(name) => match self.bound.iter().rfind(|(bound, _)| bound == name) {
                Some((_, path)) => return Ok(path.clone()),
                None => (!TYPES.contains(&&**name)).then(|| Path { root: name.clone(), steps: Vec::new() }),
            },
            Expr::Select(select) => {
                self.visit(&select.operand, level + 1)?.map(|path| path.then(Step::Field(select.field.clone())))
            }
            Expr::Call(call) => {
                let operands = call.target.as_deref().into_iter().chain(&call.args);
                let paths = operands.map(|operand| self.visit(operand, level + 1)).collect::<Result<Vec<_>, _>>()?;
                let field = |index: usize| Some(Step::Field(literal_text(call.args.get(index)?)?.into()));
                match &*call.func_name {
                    operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT => {
                        paths.into_iter().next().flatten().map(|path| path.then(field(1).unwrap_or(Step::Any)))
                    }
                    name if COMPARISONS.contains(&name)
                        && call.args.iter().any(|side| literal_text(side).is_some()) =>
                    {
                        self.compared_with_text.extend(paths.into_iter().flatten());
                        None
                    }
                    "returned" => field(0).map(|tool| Path { root: "calls".into(), steps: vec![tool] }),
                    _ => None,
                }
            }
            Expr::Comprehension(each) => return self.visit_loop(each, level + 1),
            Expr::List(list) => {
                list.elements.iter().try_for_each(|item| self.visit(item, level + 1).map(drop))?;
                None
            }
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.visit(&entry.key, level + 1)?;
                        self.visit(&entry.value, level + 1)?;
                    }
                }
                None
            }
            Expr::Literal(_) => None,
            Expr::Struct(_) | Expr::Unspecified => return Err(Mistake::Unsupported("a message such as `Name{…}`")),
        };
        if let Some(path) = path.as_ref().filter(|path| !self.found.contains(path)) {
            self.found.push(path.clone());
        }
        Ok(path)
    }

    fn visit_loop(&mut self, each: &ComprehensionExpr, level: usize) -> Result<Option<Path>, Mistake> {
        let (range, start) = (self.visit(&each.iter_range, level)?, self.visit(&each.accu_init, level)?);
        self.bound.push((each.accu_var.clone(), start));
        self.bound.push((each.iter_var.clone(), range.clone().map(|path| path.then(Step::Any))));
        self.visit(&each.loop_step, level)?;
        let result = self.visit(&each.result, level)?;
        self.bound.truncate(self.bound.len() - 2);
        Ok(if appends(&each.loop_step, &each.iter_var) { range } else { result })
    }
}

/// Whether a loop's step keeps the item as it is, which `filter` does.
fn appends(step: &IdedExpr, item: &str) -> bool {
    let Expr::Call(call) = &step.expr else { return false };
    match (&*call.func_name, &call.args[..]) {
        (operators::CONDITIONAL, [_, then, _]) => appends(then, item),
        (operators::ADD, [_, IdedExpr { expr: Expr::List(list), .. }]) => {
            matches!(&list.elements[..], [IdedExpr { expr: Expr::Ident(name), .. }] if name == item)
        }
        _ => false,
    }
}
