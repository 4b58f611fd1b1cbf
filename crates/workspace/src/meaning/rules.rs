//! A tool's rules, and the reads that they are given. Each is `None` if an expression cannot be read.

use indexmap::IndexMap;
use prusik_rules::{Expression, Given, Rule};

use super::values::text;
use crate::syntax::tool_file;

pub(super) fn given(written: Option<IndexMap<String, tool_file::Given>>) -> Option<Vec<Given>> {
    let argument = |(name, value): (String, String)| Some((name, Expression::parse(&value).ok()?));
    let given = written.into_iter().flatten().map(|(name, read)| {
        let with = read.with.into_iter().flatten().map(argument).collect::<Option<_>>()?;
        Some(Given { name, tool: text(read.tool)?, with })
    });
    given.collect()
}

pub(super) fn rules(written: Option<IndexMap<String, tool_file::Rule>>) -> Option<Vec<Rule>> {
    let rules = written.into_iter().flatten().map(|(name, rule)| {
        let require = Expression::parse(&rule.require?).ok()?;
        Some(Rule { name, require, message: text(rule.message), otherwise: rule.otherwise.unwrap_or_default() })
    });
    rules.collect()
}
