//! A rule, and its verdict on one call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Expression, Facts, Fault};

#[derive(Debug, Clone, PartialEq)]
pub struct Rule {
    pub name: String,
    pub require: Expression,
    /// For the model.
    pub message: Option<String>,
    pub otherwise: Otherwise,
}

/// A read that the engine makes before it judges.
#[derive(Debug, Clone, PartialEq)]
pub struct Given {
    pub name: String,
    pub tool: String,
    pub with: Vec<(String, Expression)>,
}

/// What happens to a call that breaks the rule.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Otherwise {
    // From the mildest to the strictest.
    Watch,
    Staff,
    #[default]
    Refuse,
    Handoff,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "RuleFinding")]
pub enum Finding {
    Passed,
    Broken,
    /// It is broken, and staff have approved the call in spite of it.
    Waived,
    /// It could not be evaluated.
    Error,
}

/// One rule's word on one call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RuleVerdict")]
pub struct Verdict {
    pub rule: String,
    pub require: String,
    pub otherwise: Otherwise,
    pub result: Finding,
    /// What the expression read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<ValueRead>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ValueRead {
    /// Such as `order.refunded`.
    pub name: String,
    /// As JSON, and cut short if it is long.
    pub value: String,
}

/// A verdict, with the cause of its error as a value.
pub struct Ruling {
    pub verdict: Verdict,
    pub fault: Option<Fault>,
}

impl Rule {
    /// `waived` says that staff have approved this call in spite of this rule.
    pub fn judge(&self, facts: &Facts<'_>, waived: bool) -> Ruling {
        let (holds, values) = self.require.holds(facts);
        let result = match holds {
            Ok(true) => Finding::Passed,
            Ok(false) if waived && self.otherwise == Otherwise::Staff => Finding::Waived,
            Ok(false) => Finding::Broken,
            Err(_) => Finding::Error,
        };
        let (rule, require, fault) = (self.name.clone(), self.require.text().into(), holds.err());
        let error = fault.as_ref().map(Fault::to_string);
        Ruling { verdict: Verdict { rule, require, otherwise: self.otherwise, result, values, error }, fault }
    }
}

impl Verdict {
    /// What it does to the call, if anything. An error refuses, unless the rule only watches.
    pub fn outcome(&self) -> Option<Otherwise> {
        match (self.result, self.otherwise) {
            (Finding::Passed | Finding::Waived, _) => None,
            (Finding::Broken, otherwise) | (Finding::Error, otherwise @ Otherwise::Watch) => Some(otherwise),
            (Finding::Error, _) => Some(Otherwise::Refuse),
        }
    }

    /// One word for reports: `passed`, `error`, or the `otherwise` of a rule that is broken.
    pub fn word(&self) -> &'static str {
        match (self.result, self.otherwise) {
            (Finding::Passed | Finding::Waived, _) => "passed",
            (Finding::Error, _) => "error",
            (Finding::Broken, Otherwise::Watch) => "watch",
            (Finding::Broken, Otherwise::Staff) => "staff",
            (Finding::Broken, Otherwise::Refuse) => "refuse",
            (Finding::Broken, Otherwise::Handoff) => "handoff",
        }
    }

    /// Whether the call goes no further.
    pub fn stops(&self) -> bool {
        self.outcome() >= Some(Otherwise::Refuse)
    }
}

impl Given {
    /// An argument that comes out as null is left out.
    pub fn arguments(&self, facts: &Facts<'_>) -> Result<Value, Fault> {
        let mut arguments = Map::new();
        for (name, expression) in &self.with {
            arguments.extend(Some((name.clone(), expression.value(facts)?)).filter(|(_, value)| !value.is_null()));
        }
        Ok(arguments.into())
    }
}
