//! A tool's `given` reads and its rules.

use std::collections::BTreeMap;

use prusik_rules::{Expression, FUNCTIONS, LEVELS_MAX, Mistake, NAMES, Otherwise, Path, Step};
use serde_json::{Value, json};

use super::is_name;
use super::shapes::{Shape, Shapes, dead_end, object};
use crate::limits::{EXPRESSION_CHARS_MAX, GIVEN_MAX, LINE_CHARS_MAX, NAME_CHARS_MAX, RULES_MAX};
use crate::syntax::At;
use crate::syntax::tool_file::{Given, Rule, ToolFile};
use crate::{Access, Effect};

/// What the expressions at some place of a file can name.
struct Scope<'a> {
    tools: &'a Shapes,
    /// The schema of each name but `calls`.
    names: BTreeMap<&'a str, Value>,
    used: Vec<String>,
}

pub(super) fn check(at: &At, file: &ToolFile, tools: &Shapes) {
    if file.given.is_none() && file.rules.is_none() {
        return;
    }
    let (own, text) = (Shape::of(file, true), || json!({"type": "string"}));
    let visitor = object(["channel", "account", "subject", "phone"].map(|name| (name, text())));
    let arguments = if at.key("parameters").rejected() { json!({}) } else { own.arguments.clone() };
    let names = [("args", arguments), ("visitor", visitor), ("now", text()), ("today", text())].into();
    let mut scope = Scope { tools, names, used: Vec::new() };

    let (given, rules) = (Vec::from_iter(file.given.iter().flatten()), Vec::from_iter(file.rules.iter().flatten()));
    if given.len() > GIVEN_MAX {
        return at.key("given").error(format!("`given` is over the limit of {GIVEN_MAX} reads"), "Make fewer.");
    }
    if rules.len() > RULES_MAX {
        return at.key("rules").error(format!("`rules` is over the limit of {RULES_MAX}"), "Join some with `&&`.");
    }
    for (name, read) in &given {
        let data = scope.check_given(&at.key("given").key(name), name, read, own.access);
        scope.names.entry(name).or_insert(data);
    }
    rules.iter().for_each(|(name, rule)| scope.check_rule(&at.key("rules").key(name), name, rule, own.effect));
    for (name, _) in given.iter().filter(|(name, _)| !scope.used.contains(name) && !at.has_errors()) {
        at.key("given").key(name).warn(format!("no rule uses `{name}`"), "Use it in a rule, or remove it.");
    }
}

impl Scope<'_> {
    /// Gives the schema of its data.
    fn check_given(&mut self, at: &At, name: &str, read: &Given, access: Access) -> Value {
        let is_itself = |parsed: Expression| parsed.mentions() == [Path { root: name.into(), steps: Vec::new() }];
        if NAMES.contains(&name) || !is_name(name) || !Expression::parse(name).is_ok_and(is_itself) {
            at.error(
                format!("an expression cannot call this read `{name}`"),
                "Give it a name such as `order` or `last_order`.",
            );
        }
        let with = Vec::from_iter(read.with.iter().flatten());
        with.iter().for_each(|(argument, value)| self.check_expression(&at.key("with").key(argument), value));
        let (tool, tool_at) = (read.tool.as_deref().unwrap_or_default().trim(), at.key("tool"));
        let shape = match self.tools.get(tool) {
            Some(Some(shape)) => shape,
            // Its own file has been reported.
            Some(None) if ![crate::KNOWLEDGE_LOOKUP, crate::TERMINAL].contains(&tool) => return json!({}),
            _ => {
                let files = self.tools.iter().filter(|(_, shape)| shape.is_some()).map(|(name, _)| &**name);
                let remedy = tool_at.suggest(tool, files, "Name a read that has a file in tools/.");
                tool_at.error(format!("there is no tool file `{tool}`"), remedy);
                return json!({});
            }
        };
        if shape.effect == Effect::Write {
            let remedy = format!("Name a read. If {tool} only looks something up, give it `effect: read`.");
            tool_at.error(format!("`{tool}` is a write, and `given` would run it unapproved"), remedy);
        }
        if shape.is_slow {
            tool_at.error(
                format!("`{tool}` is `async`, and rules cannot wait for it"),
                "Name a read that answers at once.",
            );
        }
        if shape.access == Access::Private && access == Access::Public {
            let remedy = "Give this tool `access: private` too, or name a public read.";
            tool_at.error(format!("`{tool}` is private, and anyone may call this tool"), remedy);
        }
        for (argument, _) in &with {
            if let Some((_, known)) = dead_end(&shape.arguments, &[Step::Field(argument.to_string())]) {
                let at = at.key("with").key(argument);
                at.error(format!("`{tool}` has no parameter `{argument}`"), at.suggest(argument, known, "Remove it."));
            }
        }
        let required = shape.arguments["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for argument in required.filter(|argument| !at.key("with").key(argument).is_written()) {
            let remedy = format!("Add it to `with`, as in `{argument}: args.{argument}`.");
            at.key("with").error(format!("`{tool}` needs the argument `{argument}`"), remedy);
        }
        shape.data.clone()
    }

    fn check_rule(&mut self, at: &At, name: &str, rule: &Rule, effect: Effect) {
        if !is_name(name) {
            let remedy = format!("Use up to {NAME_CHARS_MAX} of a-z, 0-9, `_` and `-`.");
            at.error(format!("`{name}` cannot be a rule's name"), remedy);
        }
        rule.require.iter().for_each(|require| self.check_expression(&at.key("require"), require));
        if rule.message.as_ref().is_some_and(|message| message.chars().count() > LINE_CHARS_MAX) {
            at.key("message")
                .error(format!("`message` is over the limit of {LINE_CHARS_MAX} characters"), "Shorten it.");
        }
        if rule.otherwise == Some(Otherwise::Staff) && effect == Effect::Read {
            let remedy = "Use `refuse` or `handoff`, or set `effect: write`.";
            at.key("otherwise").error("a read runs at once, so it cannot wait for staff", remedy);
        }
    }

    fn check_expression(&mut self, at: &At, text: &str) {
        if text.chars().count() > EXPRESSION_CHARS_MAX {
            let message = format!("`{}` is over the limit of {EXPRESSION_CHARS_MAX} characters", at.path);
            return at.error(message, "Split it into several rules.");
        }
        match Expression::parse(text) {
            Ok(expression) => {
                expression.mentions().iter().for_each(|path| self.check_path(at, path));
                expression.compared_with_text().iter().for_each(|path| self.check_is_text(at, path));
            }
            Err(mistake) => report(at, text, mistake),
        }
    }

    /// Only a warning, since a number too long to be exact is read as text.
    fn check_is_text(&self, at: &At, path: &Path) {
        let Some(root) = self.names.get(&*path.root) else { return };
        let schema = path.steps.iter().fold(root, |schema, step| match step {
            Step::Field(name) => &schema["properties"][name],
            Step::Any => &schema["items"],
        });
        if let Some(kind @ ("number" | "integer" | "boolean")) = schema["type"].as_str() {
            at.warn(format!("`{path}` has the type {kind}, and is compared with text"), "Remove the quotes.");
        }
    }

    fn check_path(&mut self, at: &At, path: &Path) {
        self.used.push(path.root.clone());
        let (schema, skipped) = match (&*path.root, path.steps.first()) {
            ("calls", Some(Step::Field(tool))) => (self.calls_of(at, tool), 1),
            (root, _) => match self.names.get(root) {
                Some(schema) => (schema.clone(), 0),
                None => {
                    let known = Vec::from_iter(self.names.keys().copied().chain(["calls"]));
                    let remedy = if self.names["args"]["properties"].get(root).is_some() {
                        format!("Write `args.{root}` for the argument.")
                    } else {
                        at.suggest(
                            root,
                            known.clone(),
                            &format!("The names here are: {}. Text needs quotes.", known.join(", ")),
                        )
                    };
                    return at.error(format!("`{}` uses the unknown name `{root}`", at.path), remedy);
                }
            },
        };
        let Some((index, known)) = dead_end(&schema, &path.steps[skipped..]) else { return };
        let (parent, rest) = path.steps.split_at(skipped + index);
        let Some(Step::Field(field)) = rest.first() else { return };
        let parent = Path { root: path.root.clone(), steps: parent.into() }.to_string();
        let remedy = match parent.rsplit('.').next() {
            _ if parent.starts_with("calls") && index == 0 => {
                "It is a list: use exists(), all(), map() or size().".into()
            }
            Some("args") => "Declare it under `parameters.properties`.".into(),
            _ if self.names.contains_key(&*parent) && !NAMES.contains(&&*parent) || parent.ends_with(".data") => {
                "Map it under `respond.data` in that tool's file.".into()
            }
            _ if known.is_empty() => "It has no fields.".into(),
            _ => format!("Its fields are: {}.", known.join(", ")),
        };
        at.error(format!("`{parent}` has no field `{field}`"), at.suggest(field, known, &remedy));
    }

    fn calls_of(&self, at: &At, tool: &str) -> Value {
        match self.tools.get(tool) {
            Some(Some(shape)) if shape.is_listed => return shape.calls(),
            Some(Some(_)) => {
                let remedy = format!("Add `{tool}` to `agent.tools`, or read it under `given`.");
                at.error(format!("the agent cannot call `{tool}`, so it has no earlier calls"), remedy);
            }
            Some(None) => {}
            None => {
                let remedy = at.suggest(tool, self.tools.keys().map(String::as_str), "Name a tool in `agent.tools`.");
                at.error(format!("there is no tool `{tool}`"), remedy);
            }
        }
        json!({})
    }
}

fn report(at: &At, text: &str, mistake: Mistake) {
    let (problem, remedy) = match mistake {
        Mistake::Syntax { problem, line, column } => {
            let near = text.trim().lines().nth(line - 1).unwrap_or_default().chars().skip(column - 1).take(20);
            let near = Some(String::from_iter(near)).filter(|near| !near.is_empty());
            let place = near.map_or("its end".into(), |near| format!("`{near}`"));
            let remedy = "Write `==`, `&&`, `||` and `!`, close each bracket, and put text in quotes.";
            (format!("is not CEL, at {place}: {problem}"), remedy.into())
        }
        Mistake::TooDeep => {
            (format!("is over the limit of {LEVELS_MAX} levels"), "Split it into several rules.".into())
        }
        Mistake::UnknownFunction(name) => {
            let known =
                format!("The functions are: has, all, exists, exists_one, map, filter, {}.", FUNCTIONS.join(", "));
            (format!("uses the unknown function `{name}`"), at.suggest(&name, FUNCTIONS, &known))
        }
        Mistake::NotLiteral(what) => (format!("works out {what} while it runs"), "Write it out.".into()),
        Mistake::Constant(problem) => (format!("can never be evaluated: {problem}"), "Correct that part.".into()),
        Mistake::Unsupported(what) => (format!("holds {what}"), "Write a map, such as `{\"a\": 1}`.".into()),
    };
    at.error(format!("`{}` {problem}", at.path), remedy);
}
