use super::*;

const ACT: &str = "description: Acts.\neffect: write
parameters: {properties: {order: {type: string}, items: {type: array, items: {type: object, properties: {sku: {}}}}}}
request: {method: POST, body: {order: null, items: null}}\n";
const READ: &str = "description: Reads.\nparameters: {properties: {id: {type: string}}, required: [id]}
request: {path: '/{id}', headers: {X-Key: $env.READ_KEY}}\nrespond: {data: {total: $.total}}\n";
const GIVEN: &str = "given: {order: {tool: read, with: {id: args.order}}}\n";

fn files(lines: &str) -> Source {
    let rest = "  tools: [act]\nauth: {jwks_url: 'https://a.example/keys'}\nbackend: {base_url: 'https://a.example'}";
    source(&[
        ("prusik.yml", &format!("{HEAD}{rest}")),
        ("tools/act.yml", &format!("{ACT}{lines}")),
        ("tools/read.yml", READ),
        ("tools/mine.yml", &format!("{READ}access: private")),
    ])
}

/// The lines start on line 5.
fn act(lines: &str) -> Result<Workspace, Vec<Diagnostic>> {
    Workspace::load(files(lines))
}

#[test]
fn a_given_read_needs_no_listing_and_rules_keep_their_order() {
    let workspace = act(&format!("{GIVEN}rules:\n  z: {{require: order.total > 0}}\n  a: {{require: true}}")).unwrap();
    assert_eq!(Vec::from_iter(workspace.warnings.iter().map(|warning| &*warning.file)), ["tools/mine.yml"]);
    assert!(workspace.tool("read").is_some() && workspace.offered_tool("read").is_none());
    assert!(workspace.secret_names().contains("READ_KEY"));
    assert_eq!(Vec::from_iter(workspace.tools[0].policy.rules.iter().map(|rule| &*rule.name)), ["z", "a"]);
}

#[test]
fn a_mistake_in_an_expression_is_named_with_its_line_and_remedy() {
    let long = "1 + ".repeat(600) + "1 > 0";
    for (require, words) in [
        ("order.total = 3", "is not CEL, at `= 3`"),
        ("order.total > 3 and true", "Write `==`, `&&`"),
        ("(order.total > 3", "at its end"),
        ("args.order == “A1”", "is not CEL"),
        ("ordr.total > 3", "Did you mean `order`?"),
        ("size(items) > 3", "Write `args.items`"),
        ("args.order == open", "Text needs quotes"),
        ("args.ordre == 'A'", "Did you mean `order`?"),
        ("has(args.coupon)", "parameters.properties"),
        ("args.items.all(i, i.colour == 'red')", "`args.items[]` has no field `colour`"),
        ("order.refunded < 3", "respond.data"),
        ("visitor.email == 'a'", "Its fields are: channel"),
        ("size(calls.acts) == 0", "Did you mean `act`?"),
        ("calls.act.args.order == 'A'", "It is a list"),
        ("calls.act.all(c, c.data.id == 1)", "respond.data"),
        ("returned('read', 1)", "agent cannot call `read`"),
        ("sayd(args.order)", "Did you mean `said`?"),
        ("now > now - duration('2d')", "48h"),
        (&long, "limit of 2000 characters"),
    ] {
        assert_errors(act(&format!("{GIVEN}rules:\n  one:\n    require: {require}")), &[(8, words)]);
    }
    for require in ["!has(args.order) && true", "! has(args.order)", "!!has(args.order) && true", "true ? true : false"]
    {
        let problems = act(&format!("rules:\n  one:\n    require: {require}")).err().unwrap_or_default();
        assert!(problems.iter().any(|problem| problem.remedy.contains("quotes")), "{require}: {problems:?}");
    }
}

#[test]
fn a_given_must_be_a_read_that_this_tools_callers_may_make() {
    for (given, words) in [
        ("one: {tool: act}", "is a write"),
        ("one: {tool: mine, with: {id: args.order}}", "is private"),
        ("one: {tool: reed}", "Did you mean `read`?"),
        ("one: {tool: knowledge_lookup}", "no tool file"),
        ("one: {tool: read}", "needs the argument `id`"),
        ("one: {tool: read, with: {id: args.order, kind: \"'x'\"}}", "no parameter `kind`"),
        ("one: {tool: read, with: {id: one.total}}", "unknown name `one`"),
        ("now: {tool: read, with: {id: args.order}}", "cannot call this read"),
        ("my-order: {tool: read, with: {id: args.order}}", "cannot call this read"),
    ] {
        assert_errors(act(&format!("given:\n  {given}")), &[(6, words)]);
    }
    assert!(act(GIVEN).unwrap().warnings.iter().any(|warning| warning.message.contains("no rule uses `order`")));
    let many: String =
        (0..9).map(|number| format!("\n  r{number}: {{tool: read, with: {{id: args.order}}}}")).collect();
    assert_errors(act(&format!("given:{many}")), &[(5, "limit of 8 reads")]);
    assert_errors(act("rules: {one: {message: No.}}"), &[(5, "require` is missing")]);
    assert_errors(act("rules: {one: {require: true, otherwise: deny}}"), &[(5, "`refuse`")]);
}

#[test]
fn a_stored_tool_whose_rule_cannot_be_read_is_never_called() {
    assert!(!Workspace::stored(files("rules: {one: {require: later(args)}}")).unwrap().tools[0].understood);
}

#[test]
fn a_number_that_is_compared_with_text_gets_a_warning() {
    let warns = |require: &str| {
        let tool = ACT.replace("{order: {type: string},", "{order: {type: string}, amount: {type: number},");
        let tool = format!(
            "{}rules:\n  one:\n    require: {require}",
            tool.replace("{order: null,", "{order: null, amount: null,")
        );
        let manifest = format!("{HEAD}  tools: [act]\nbackend: {{base_url: 'https://a.example'}}");
        let workspace = Workspace::load(source(&[("prusik.yml", &manifest), ("tools/act.yml", &tool)])).unwrap();
        workspace.warnings.iter().any(|warning| warning.message.contains("`args.amount` has the type number"))
    };
    assert!(warns(r#"args.amount > "0""#) && warns(r#"true && "5" != args.amount"#));
    assert!(!warns(r#"args.amount > 0 && args.order == "0""#) && !warns(r#"string(args.amount) == "5""#));
}
