use super::*;
use crate::known_amounts;

fn is_backed(draft: &str, trusted: &str) -> bool {
    failed_rules(draft, &Rules { amounts: Some(known_amounts(trusted)), ..rules(WEB) }).is_empty()
}

#[test]
fn a_sum_needs_its_own_number() {
    let rows = [
        ("$1,299.50", "1299.5"),
        ("R$ 1.299,90", "1299.9"),
        ("1 299 €", "1299"),
        ("1\u{202f}299,50 €", "1299.5"),
        ("CHF 1'299", "1299"),
        ("USD20", "20"),
        ("20 usd", "20"),
        ("US$ 20.", "20"),
        ("S/ 45", "45"),
        ("€1.299", "1299"),
        ("₹1,29,999", "129999"),
        ("$.99", "0.99"),
        ("20 dollars", "20"),
        ("a 20-dollar fee", "20"),
        ("20 US dollars", "20"),
        ("15 mil pesos", "15000"),
        ("$2k", "2000"),
        ("2k euros", "2000"),
        ("$1.5 million", "1500000"),
        ("2 millones de pesos", "2000000"),
        ("fifty dollars", "50"),
        ("veinte euros", "20"),
        ("cem reais", "100"),
        ("two hundred and forty-five bucks", "245"),
        ("a thousand dollars", "1000"),
        ("treinta y cinco mil quinientos pesos", "35500"),
        ("veintidós dólares", "22"),
        ("mil e duzentos reais", "1200"),
        ("ten dollars and five cents", "10.05"),
        ("75 cents", "0.75"),
        ("**$**2\u{200b}0", "20"),
        ("＄２０", "20"),
        ("On May 3 $150 is due", "150"),
        ("It costs 40 pounds", "40"),
        ("-$20", "20"),
    ];
    assert_all(&rows, |(draft, number)| {
        is_backed(draft, &format!("[{number}]")) && !is_backed(draft, "[2, 3, 15, 299, 1.5, 5]")
    });
}

#[test]
fn both_ends_of_a_range_are_sums() {
    assert_all(&["$20-30", "20–30 euros", "entre 20 y 30 euros", "between twenty and thirty dollars"], |draft| {
        is_backed(draft, "20, 30") && !is_backed(draft, "20") && !is_backed(draft, "30")
    });
}

#[test]
fn other_numbers_are_not_sums() {
    let drafts = [
        "Order 1042 ships in 3 days, 20% off.",
        "Bags up to 50 pounds.",
        "Un peso máximo de 23 kg.",
        "2 real people",
        "A 4K screen",
        "2 pen refills",
        "We take USD and euros.",
        "It's 1/2",
    ];
    assert_all(&drafts, |draft| is_backed(draft, ""));
}

#[test]
fn known_amounts_read_text_and_json() {
    let listed = |text: &str| known_amounts(text).iter().map(ToString::to_string).collect::<Vec<_>>();
    assert_eq!(listed("1,299.50 or 1.299,50 or 1299.5"), ["1299.5"]);
    assert_eq!(listed("Fifty dollars, or 9,99 €"), ["9.99", "50"]);
    assert_eq!(listed(r#"{"a":[100,200],"b":"fee:\n$7","total_cents":1999}"#), ["7", "19.99", "100", "200", "1999"]);
    assert!(is_backed("$19.99", "[19.990000000000002]"));
    assert!(!is_backed("$1.50", "1,500"));
}
