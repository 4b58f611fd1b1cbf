//! An expression that has been parsed, and its evaluation.

use std::sync::Arc;

use cel::common::types::CelBool;
use cel::common::value::Val;
use cel::{Context, ExecutionError, IdedExpr};
use serde_json::Value;

use crate::mentions::{Mentions, Path, mentions};
use crate::operators::ENV;
use crate::reader::{Read, Reader};
use crate::rewrite::rewrite;
use crate::values::{kind, to_json};
use crate::{Facts, Fault, ValueRead};

/// How deep an expression may nest. Stored versions are read with it, so it never goes down.
pub const LEVELS_MAX: usize = 48;
/// Far above what a workspace may hold. It keeps a made-up export from exhausting the parser's stack.
const BYTES_CEILING: usize = 16 * 1024;
const PARSER_STACK_BYTES: usize = 256 << 20;

#[derive(Debug, Clone)]
pub struct Expression(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    text: String,
    tree: IdedExpr,
    reads: Vec<Read>,
    mentions: Mentions,
}

/// What is wrong with an expression, whatever the values.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mistake {
    /// With the line and the column, from 1.
    Syntax {
        problem: String,
        line: usize,
        column: usize,
    },
    TooDeep,
    UnknownFunction(String),
    /// A tool's name or a pattern, which must be written in quotes.
    NotLiteral(&'static str),
    /// A part that fails however the rest comes out, such as `duration("2d")`.
    Constant(String),
    Unsupported(&'static str),
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        if text.len() > BYTES_CEILING {
            return Err(Mistake::TooDeep);
        }
        // The parser recurses once for each operator of a chain, with no limit of its own.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
            let parsed = thread.spawn_scoped(scope, || parse(text.trim())).ok().and_then(|thread| thread.join().ok());
            parsed.unwrap_or(Err(Mistake::TooDeep)).map(|parsed| Self(parsed.into()))
        })
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// Every value that it could read, as far as that can be told without running it.
    pub fn mentions(&self) -> &[Path] {
        &self.0.mentions.all
    }

    /// The values that it compares with text in quotes.
    pub fn compared_with_text(&self) -> &[Path] {
        &self.0.mentions.compared_with_text
    }

    pub fn names(&self, name: &str) -> bool {
        self.mentions().iter().any(|path| path.root == name)
    }

    pub fn value(&self, facts: &Facts<'_>) -> Result<Value, Fault> {
        self.run(&Reader::new(&self.0.reads, facts), |value| Ok(to_json(value)))
    }

    /// Also gives the values that it read.
    pub fn holds(&self, facts: &Facts<'_>) -> (Result<bool, Fault>, Vec<ValueRead>) {
        let reader = Reader::new(&self.0.reads, facts);
        let holds = self.run(&reader, |value| {
            let other = || Fault::Other(format!("it gives {}, and must give true or false", kind(value)));
            value.downcast_ref::<CelBool>().map(|holds| *holds.inner()).ok_or_else(other)
        });
        (holds, reader.values_read())
    }

    fn run<T>(&self, reader: &Reader<'_>, take: impl FnOnce(&dyn Val) -> Result<T, Fault>) -> Result<T, Fault> {
        // `||` would let a rule pass in spite of a backend that is down.
        for (name, data) in &reader.facts.given {
            if let Err(fault @ Fault::ReadFailed { .. }) = data
                && self.names(name)
            {
                return Err(fault.clone());
            }
        }
        let mut context = Context::with_env(ENV.clone());
        context.set_variable_resolver(reader);
        let value = cel::Value::resolve_val(&self.0.tree, &context);
        take(value.map_err(|error| reader.fault_of(&error).unwrap_or_else(|| fault(&error)))?.as_ref())
    }
}

fn parse(text: &str) -> Result<Parsed, Mistake> {
    let mut tree = ENV.parser().max_recursion_depth(LEVELS_MAX as u16).parse(text).map_err(|errors| {
        let Some(first) = errors.errors.first().filter(|error| !error.msg.contains("ecursion")) else {
            return Mistake::TooDeep;
        };
        // The rest lists every token of the language.
        let problem = first.msg.trim_start_matches("Syntax error: ").split(" expecting ").next().unwrap_or_default();
        let [line, column] = [first.pos.0, first.pos.1].map(|place| place.max(1) as usize);
        Mistake::Syntax { problem: problem.replace("input '<EOF>'", "end"), line, column }
    })?;
    let mentions = mentions(&tree)?;
    let reads = rewrite(&mut tree)?;
    Ok(Parsed { text: text.into(), tree, reads, mentions })
}

pub(crate) fn fault(error: &ExecutionError) -> Fault {
    match error {
        ExecutionError::IterationBudgetExceeded { .. } => Fault::Budget,
        ExecutionError::NoSuchKey(key) => Fault::Other(format!("the field `{key}` is missing. Test it with has()")),
        ExecutionError::IndexOutOfBounds(_) => Fault::Other("a list has no such item. Test its size() first".into()),
        ExecutionError::FunctionError { function, message } if function.starts_with('@') => {
            Fault::Other(message.clone())
        }
        ExecutionError::FunctionError { function, message } => Fault::Other(format!("{function}() failed: {message}")),
        ExecutionError::NoSuchOverload(found) => {
            let (function, types) = (found.function().trim_matches('_'), found.argument_types().join(" and "));
            Fault::Other(format!("`{function}` cannot be used on {}", types.replace("null_type", "null")))
        }
        other => Fault::Other(other.to_string()),
    }
}
