//! Checks a model's arguments, and reads them as it meant them where the tool's schema says what that was.

use serde_json::{Map, Number, Value};

use crate::json::descendants;
use crate::tool::Validator;
use crate::{Access, Tool, numbers};

const IDENTITIES: [&str; 6] = ["userid", "customerid", "accountid", "memberid", "patientid", "subject"];
const ARGUMENT_ERRORS_MAX: usize = 3;
const ARGUMENT_ERROR_CHARS_MAX: usize = 200;

/// One step into a value.
#[derive(Clone)]
enum Step {
    Field(String),
    Item(usize),
}

impl Tool {
    /// The error is short, and written for the model.
    pub fn check_arguments(&self, arguments: &Value) -> Result<(), String> {
        let schema = match &self.validator {
            Some(Validator::OneString(name)) if arguments[name].is_string() => return Ok(()),
            Some(Validator::OneString(name)) => return Err(format!("{name} must be a string")),
            Some(Validator::Schema(schema)) => Some(&**schema),
            None => None,
        };
        if !arguments.is_object() {
            return Err("the arguments must be a JSON object".to_owned());
        }
        // A free-form object could carry a name that the schema may not declare.
        let mut names = descendants([arguments]).filter_map(Value::as_object).flat_map(Map::keys);
        if self.policy.access == Access::Private && names.any(|name| names_an_identity(name)) {
            return Err("the arguments cannot say who the visitor is; leave out any user or account id".to_owned());
        }
        let [below, above] = self.bounding_arguments(arguments);
        check_schema(schema, &below)?;
        if above == below { Ok(()) } else { check_schema(schema, &above) }
    }

    /// Leaves out each `null` field that the schema does not allow, and writes `2.0` as `2`.
    pub fn settle_arguments(&self, arguments: &mut Value) {
        visit(arguments, &mut Vec::new(), &mut |value, path| match value {
            Value::Object(fields) => fields.retain(|name, value| {
                !value.is_null() || !self.refuses(&[path, &[Step::Field(name.clone())]].concat(), "null")
            }),
            Value::Number(number) if number.is_f64() => {
                // A float is displayed with its shortest digits, and with no point if it is whole.
                let written = number.as_f64().unwrap_or_default().to_string();
                if let Some(whole) = written.parse().ok().and_then(Number::from_i128) {
                    *number = whole;
                }
            }
            Value::String(text) if self.is_long_number(text, path) => {
                if let Some(whole) = text.trim_end_matches('0').strip_suffix('.').filter(|_| !text.contains(['e', 'E']))
                {
                    *value = whole.parse().ok().and_then(Number::from_i128).map_or_else(|| whole.into(), Value::Number);
                }
            }
            _ => {}
        });
    }

    /// The arguments with a float in place of each [long number](numbers) that the schema takes as a number: first
    /// the float below it, then the one above. A rule that holds for both holds for the number itself.
    pub fn bounding_arguments(&self, arguments: &Value) -> [Value; 2] {
        [0, 1].map(|side| {
            let mut bounding = arguments.clone();
            visit(&mut bounding, &mut Vec::new(), &mut |value, path| {
                let long = value.as_str().filter(|text| self.is_long_number(text, path));
                if let Some(bounds) = long.and_then(numbers::bounds) {
                    *value = bounds[side].into();
                }
            });
            bounding
        })
    }

    fn is_long_number(&self, text: &str, path: &[Step]) -> bool {
        numbers::is_long(text) && self.refuses(path, "string")
    }

    /// Whether the schema describes this place, and allows no value of this type there.
    fn refuses(&self, path: &[Step], kind: &str) -> bool {
        // Only a schema with a validator is known to be finite.
        self.validator.is_some() && allows(&self.parameters, &self.parameters, path, kind) == Some(false)
    }
}

/// Whether a model could choose whose data it reads by filling a field of this name.
pub(crate) fn names_an_identity(name: &str) -> bool {
    let letters: String = name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    IDENTITIES.contains(&letters.as_str())
}

fn check_schema(schema: Option<&jsonschema::Validator>, arguments: &Value) -> Result<(), String> {
    let problems: Vec<String> = schema
        .iter()
        .flat_map(|validator| validator.iter_errors(arguments))
        .take(ARGUMENT_ERRORS_MAX)
        .map(|error| {
            let problem = match error.instance_path.as_str().strip_prefix('/') {
                Some(path) => format!("{path}: {}", error.masked_with("the value")),
                None => error.masked_with("the input").to_string(),
            };
            problem.chars().take(ARGUMENT_ERROR_CHARS_MAX).collect()
        })
        .collect();
    if problems.is_empty() { Ok(()) } else { Err(problems.join("; ")) }
}

fn visit(value: &mut Value, path: &mut Vec<Step>, change: &mut impl FnMut(&mut Value, &[Step])) {
    change(value, path);
    let inner: Vec<_> = match value {
        Value::Object(fields) => fields.iter_mut().map(|(name, value)| (Step::Field(name.clone()), value)).collect(),
        Value::Array(items) => items.iter_mut().enumerate().map(|(index, item)| (Step::Item(index), item)).collect(),
        _ => return,
    };
    for (step, value) in inner {
        path.push(step);
        visit(value, path, change);
        path.pop();
    }
}

/// `None` if `schema` says nothing of the place that `path` leads to.
fn allows(root: &Value, schema: &Value, path: &[Step], kind: &str) -> Option<bool> {
    let within = |inner: &Value| allows(root, inner, path, kind);
    let each = |keyword: &str| schema[keyword].as_array().into_iter().flatten().filter_map(within);
    let own = match path {
        [] => Some(allows_itself(schema, kind)),
        [Step::Field(name), rest @ ..] => schema["properties"]
            .get(name)
            .or_else(|| schema.get("additionalProperties").filter(|others| others.is_object()))
            .and_then(|inner| allows(root, inner, rest, kind)),
        [Step::Item(index), rest @ ..] => {
            schema["prefixItems"].get(index).or(schema.get("items")).and_then(|inner| allows(root, inner, rest, kind))
        }
    };
    let referred = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?)).and_then(within);
    let branches = ["then", "else"].into_iter().filter_map(|keyword| within(schema.get(keyword)?)).max();
    let all = [own, referred, each("allOf").min(), each("anyOf").max(), each("oneOf").max()];
    // A branch may not apply, so it counts only where nothing else describes the place.
    all.into_iter().flatten().min().or(branches)
}

fn allows_itself(schema: &Value, kind: &str) -> bool {
    let is_of_kind = |value: &Value| if kind == "null" { value.is_null() } else { value.is_string() };
    let names_kind =
        |types: &Value| types == kind || types.as_array().is_some_and(|all| all.iter().any(|one| one == kind));
    schema != false
        && schema.get("type").is_none_or(names_kind)
        && schema.get("const").is_none_or(is_of_kind)
        && schema["enum"].as_array().is_none_or(|values| values.iter().any(is_of_kind))
}
