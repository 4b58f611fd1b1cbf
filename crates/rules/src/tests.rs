use jiff::tz::TimeZoneDatabase;
use serde_json::{Value, json};

use crate::*;

fn with_facts<T>(args: Value, read: impl FnOnce(&Facts<'_>) -> T) -> T {
    let order = json!({"total": 100, "refunded": 49.9, "status": null, "price": "1000", "cap": "200", "local": "1.000,00",
        "items": [{"sku": "A", "price": 0.1}, {"sku": "B", "price": 0.2, "gift": null}], "stock": {"b": 1, "a": 0, "c": 2}});
    let call = |tool: &str, args: Value, data: Value| PastCall {
        tool: tool.into(),
        args: args.to_string().into(),
        data: data.to_string().into(),
        at: 1_798_500_000_000,
    };
    let calls = [
        call("refund", json!({"order": "A100", "amount": 0.1}), json!(null)),
        call("list-slots", json!({}), json!({"slots": [{"at": "2026-12-30T09:00", "fee": 50.0}], "note": null})),
        call("refund", json!({"order": "A200", "amount": 0.2}), json!(null)),
    ];
    let failed = Fault::ReadFailed { name: "down".into(), reason: "HTTP 500".into() };
    read(&Facts {
        args: &args,
        given: vec![("order", Ok(&order)), ("down", Err(failed)), ("coupon", Err(Fault::Missing("args.code".into())))],
        calls: &calls,
        unsettled: vec!["charge"],
        visitor: Visitor { channel: "whatsapp", phone: Some("+447700900123".into()), ..Visitor::default() },
        said: vec![
            "Send it to 12  High St, SW1A1AA. I'm Ana.Silva@mail.example",
            "order A-100, 1,500 pesos",
            "请寄到北京市",
            "R$49,90 or 20.00, at 10:30. email:bia@mail.example",
        ],
        // 2026-12-29 22:30 in São Paulo, which is the 30th in UTC.
        now: 1_798_594_200_000,
        zone: &TimeZoneDatabase::bundled().get("America/Sao_Paulo").unwrap(),
    })
}

fn holds(text: &str) -> Result<bool, Fault> {
    let args = json!({"amount": 50.1, "count": 3, "start": "2026-12-31T09:00", "note": "true || x", "many": Vec::from_iter(0..200)});
    with_facts(args, |facts| Expression::parse(text).unwrap_or_else(|error| panic!("{text}: {error:?}")).holds(facts).0)
}

#[track_caller]
fn assert_all(expected: bool, texts: &[&str]) {
    let wrong =
        Vec::from_iter(texts.iter().map(|text| (text, holds(text))).filter(|(_, found)| *found != Ok(expected)));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn money_is_exact() {
    assert_all(
        true,
        &[
            "0.1 + 0.2 <= 0.3",
            "0.1 + 0.2 == 0.3",
            "1 + 1.5 == 2.5",
            "50 == 50.0",
            "49.9 < 50",
            "5 / 2 == 2.5",
            "7 % 2 == 1",
            "order.refunded + args.amount == order.total",
            "1.1 * 3 == 3.3",
            "0.3 - 0.1 == 0.2",
            "-args.amount < 0",
            "sum(order.items.map(i, i.price)) == 0.3",
            "sum([]) == 0",
            "sum(calls.refund.map(c, c.args.amount)) == 0.3",
            "50.0 in [20, 50]",
            "order.price > order.cap",
            "double(order.price) + 0.1 == 1000.1",
            "[4, 5][args.count - 2] == 5",
        ],
    );
    assert_all(false, &["order.refunded + args.amount < 100", "0.1 + 0.2 > 0.3"]);
}

#[test]
fn times_are_in_the_zone_of_the_business() {
    assert_all(
        true,
        &[
            "today == '2026-12-29'",
            "now.getHours() == 22",
            "now.getHours('UTC') == 1",
            "duration('90m').getHours() == 1",
            "duration('1h 30m') == duration('90m')",
            "timestamp(args.start) == timestamp('2026-12-31T12:00:00Z')",
            "timestamp(args.start) - now > duration('24h')",
            "args.start > now + duration('24h')",
            "timestamp('2026-12-30') - now == duration('90m')",
            "timestamp('2026-12-31T12:00:00Z').getHours() == 9",
            "calls.refund[0].at < now",
            "'2026-12-28' < today",
        ],
    );
}

#[test]
fn earlier_results_and_the_words_of_the_visitor_are_matched_whole() {
    assert_all(
        true,
        &[
            "returned('list-slots', '2026-12-30T09:00')",
            "returned('list-slots', 50)",
            "size(calls['list-slots']) == 1",
            "calls.cancel == []",
            "said('12 high st')",
            "said('SW1A 1AA')",
            "said('ana.silva@MAIL.example')",
            "said('a-100')",
            "said('北京市')",
            "said(12)",
            "said(1500) && said(49.9) && said(20)",
            "said('bia@mail.example')",
            "said('I’m')",
        ],
    );
    assert_all(
        false,
        &[
            "returned('list-slots', '2026-12-30')",
            "returned('list-slots', 'slots')",
            "returned('list-slots', null)",
            "returned('refund', 'A100')",
            "said('2 High St')",
            "said('silva@mail.example')",
            "said('100')",
            "said(500)",
            "said(49) || said(30) || said(1.5)",
            "said('')",
            "said(' . ')",
            "said('12 High Street')",
            "said('example order')",
            "said(args.note)",
        ],
    );
}

#[test]
fn what_may_be_absent_can_be_tested() {
    assert_all(
        true,
        &[
            "!has(args.code) || coupon.valid",
            "!has(order.status)",
            "order.status == null",
            "has(order.total)",
            "!has(order.customer.name)",
            "order.items.all(i, !has(i.gift))",
            "args.?code.orValue('') == ''",
            "order.?status.orValue(0) + order.?total.orValue(0) == 100",
            "visitor.subject != 'ana'",
            "visitor.account == null",
            "!(visitor.subject in ['ana'])",
            "'a' in order.stock",
            "cel.bind(left, order.total - order.refunded, left == 50.1)",
            "order.items.exists_one(i, i.sku == 'A')",
            "visitor.phone.matches('^[+]44')",
            "type(args.note) == string",
            "order.items.exists(order, order.sku == 'B')",
        ],
    );
}

#[test]
fn what_cannot_be_evaluated_never_passes() {
    for (text, cause) in [
        ("args.code != 'X'", "`args.code` is missing"),
        ("order.status != 'shipped'", "cannot compare null and text"),
        ("!(order.status in ['shipped'])", "null"),
        ("order.status == visitor.subject", "null and null"),
        ("args.count != '3'", "Convert one"),
        ("!(args.count in ['3'])", "Convert one"),
        ("order.price <= 2000", "Convert one"),
        ("order.status + 1 > 0", "null and a number"),
        ("true || down.ok", "HTTP 500"),
        ("coupon.valid", "args.code"),
        ("!has(coupon.blocked)", "args.code"),
        ("order.cap + order.price <= order.price", "double()"),
        ("order.local <= order.cap", "plain numbers"),
        ("duration('6' + 'months') > duration('1h')", "is not a duration"),
        ("size(calls.charge) == 0", "writes settle"),
        ("args.amount / 0 > 1", "has no value"),
        ("1e27 * 1e27 > 0", "has no value"),
        ("args.amount", "must give true or false"),
        ("args.note", "must give true or false"),
        ("timestamp(args.note) > now", "is not a time"),
        ("order.items.all(i, i.colour == 'red')", "`colour` is missing"),
        ("order.status.all(s, true)", "cannot loop over null"),
        ("calls.cancel[0].args.order == 'A'", "no such item"),
        ("sum([1, 'a']) > 0", "takes numbers"),
    ] {
        let found = holds(text).map_err(|fault| fault.to_string());
        assert!(found.as_ref().is_err_and(|error| error.contains(cause)), "{text}: {found:?}");
    }
}

#[test]
fn work_is_bounded() {
    let doubled = format!("size([args.note]{}) > 0", ".map(a, a + a)".repeat(30));
    let nested = format!("size([1]{}) > 0", ".map(a, [a, a])".repeat(30));
    for text in ["args.many.all(a, args.many.all(b, true)) || true", &doubled, &nested] {
        assert_eq!(holds(text), Err(Fault::Budget), "{text}");
    }
    for text in ["(".repeat(900) + "1" + &")".repeat(900), "1+".repeat(7000) + "1", "a.".repeat(7000) + "b"] {
        assert_eq!(Expression::parse(&text).err(), Some(Mistake::TooDeep));
    }
    assert_eq!(holds(&("1+".repeat(LEVELS_MAX - 1) + "1 > 0")), Ok(true));
    assert_eq!(holds(&("[1].all(a, ".repeat(20) + "a == 1" + &")".repeat(20))), Ok(true));
}

#[test]
fn a_map_is_walked_in_one_order() {
    (0..20).for_each(|_| assert_eq!(holds("order.stock.map(k, k) == ['a', 'b', 'c']"), Ok(true)));
}

#[test]
fn a_verdict_shows_the_values_that_were_read() {
    let text = "sum(order.items.map(i, i.price)) + args.amount <= 10 && order.total > 0";
    let rule = Rule {
        name: "cap".into(),
        require: Expression::parse(text).unwrap(),
        message: None,
        otherwise: Otherwise::Staff,
    };
    let judged =
        |amount: Value, waived| with_facts(json!({"amount": amount}), |facts| rule.judge(facts, waived).verdict);
    let verdict = judged(json!(20), false);
    let values = Vec::from_iter(verdict.values.iter().map(|read| format!("{} = {}", read.name, read.value)));
    let items = r#"order.items = [{"price":0.1,"sku":"A"},{"gift":null,"price":0.2,"sku":"B"}]"#;
    assert_eq!(values, [items, "args.amount = 20", "sum = 0.3"]);
    let outcomes = [verdict, judged(json!(20), true), judged(json!("x"), true)].map(|verdict| verdict.outcome());
    assert_eq!(outcomes, [Some(Otherwise::Staff), None, Some(Otherwise::Refuse)]);
}

#[test]
fn mistakes_are_found_with_no_values() {
    for (text, expected) in [
        ("args.amount <=", "Syntax"),
        ("args.amount = 3", "column: 13"),
        ("total(args.items) > 0", "UnknownFunction"),
        ("args.a.matches(args.b)", "NotLiteral"),
        ("args.a.matches('(')", "Constant"),
        ("returned(args.tool, 1)", "NotLiteral"),
        ("size(calls[args.tool]) > 0", "NotLiteral"),
        ("0 < args.amount < 50", "cannot be chained"),
        ("duration('2d') > duration('1h')", "48h"),
        ("timestamp('tomorrow') > now", "not a time"),
        ("said('a', 'b')", "said(value)"),
        ("Order{id: 1} == 1", "Unsupported"),
    ] {
        let found = format!("{:?}", Expression::parse(text).err());
        assert!(found.contains(expected), "{text}: {found}");
    }
}

#[test]
fn mentions_follow_the_variables_of_loops() {
    let text = "calls.refund.filter(c, c.args.order == args.order).all(d, d.data.ok) && returned('a', args.?b)";
    let found = Vec::from_iter(Expression::parse(text).unwrap().mentions().iter().map(Path::to_string));
    assert_eq!(found, ["calls.refund[].args.order", "args.order", "calls.refund[].data.ok", "args.b", "calls.a"]);
}
