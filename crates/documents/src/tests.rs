use super::*;

fn converted(kind: Kind, bytes: impl AsRef<[u8]>) -> Converted {
    let url = (kind == Kind::Html).then(|| "https://clinic.example/help/".into());
    convert(&Conversion { kind, title: "Name".into(), url, encoding: None }, bytes.as_ref())
}

fn text(kind: Kind, bytes: impl AsRef<[u8]>) -> String {
    converted(kind, bytes).markdown.expect("it converts")
}

fn problem(kind: Kind, bytes: impl AsRef<[u8]>) -> Problem {
    converted(kind, bytes).markdown.expect_err("it is refused")
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../tests/documents/{name}", env!("CARGO_MANIFEST_DIR"))).expect("the fixture")
}

#[track_caller]
fn assert_holds(whole: &str, present: &[&str], absent: &[&str]) {
    present.iter().for_each(|part| assert!(whole.contains(part), "{part:?} is not in:\n{whole}"));
    absent.iter().for_each(|part| assert!(!whole.contains(part), "{part:?} is in:\n{whole}"));
}

#[test]
fn a_csv_reads_the_same_however_it_was_saved() {
    let table = "| Item | Price | From |\n|---|---|---|\n| Crème, 50 ml | 1.060,50 | 03/04/2026 |\n| Floss | 2,00 | 04/04/2026 |\n";
    let semicolons = "Item;Price;From\nCrème, 50 ml;1.060,50;03/04/2026\nFloss;2,00;04/04/2026\n";
    let utf16 =
        Vec::from_iter(format!("\u{feff}{}", semicolons.replace(';', "\t")).encode_utf16().flat_map(u16::to_le_bytes));
    for saved in [
        semicolons.into(),
        format!("\u{feff}sep=;\r\n{}", semicolons.replace('\n', "\r\n")).into(),
        format!(";;;\n;{};;;\n", semicolons.replace('\n', "\n;")).into(),
        "Item,Price,From\r\"Crème, 50 ml\",\"1.060,50\",03/04/2026\r\rFloss,\"2,00\",04/04/2026".into(),
        utf16,
    ] {
        assert_eq!(text(Kind::Csv, &saved), format!("# Name\n\n{table}"), "{}", String::from_utf8_lossy(&saved));
    }
    for titles in ["Price list;;\nWith VAT, in euros;;\n;;\n", "Price list\nWith VAT, in euros\n\n"] {
        assert_eq!(
            text(Kind::Csv, format!("{titles}{semicolons}")),
            format!("# Price list\n\nWith VAT, in euros\n\n{table}")
        );
    }
}

#[test]
fn sections_and_further_tables_keep_their_own_names() {
    let sheet = "Item;Price\nHygiene;\nCleaning;60\n;\nSurgery;\nAdvice;Free\nImplant;900\n;\nOpening hours;\nDay;Hours\nMonday;9-18\n";
    let parts = [
        "|  | Item | Price |",
        "| Hygiene | Cleaning | 60 |",
        "| Surgery | Advice | Free |",
        "| Day | Hours |\n|---|---|\n| Monday",
    ];
    assert_holds(&text(Kind::Csv, sheet), &parts, &[]);
    assert_holds(&text(Kind::Csv, "Item;Price\nFloss;2\nBraces;\nPaste;3\n"), &["| Braces |  |\n| Paste | 3 |"], &[]);
    assert_holds(&text(Kind::Csv, "Cleaning;€60\nFilling;€80\n"), &["|  |  |\n|---|---|\n| Cleaning | €60 |"], &[]);
}

#[test]
fn an_item_with_no_price_is_no_section() {
    assert_holds(
        &text(Kind::Csv, "Item;Private;Insured\nImplant;;\nWhitening;199;150\nSealant;25;10\n"),
        &["| Implant |  |  |\n| Whitening | 199 |"],
        &[],
    );
    let sheet = "Item;Price\nSURGERY;\nExtraction;60\nImplant;\nGraft;300\nLOOKS;\nVeneer;400\n";
    assert_holds(&text(Kind::Csv, sheet), &["| SURGERY | Implant |  |\n| SURGERY | Graft | 300 |"], &[]);
    let sheet = "Item;Price\nHygiene;\nCleaning;60\nSurgery;\nGraft;300\nLooks;\nVeneer;400\n";
    assert_holds(&text(Kind::Csv, sheet), &["| Hygiene | Cleaning | 60 |\n| Surgery | Graft | 300 |"], &[]);
}

#[test]
fn a_label_above_the_column_names_does_not_replace_them() {
    for label in ["Valid from;04/03/2026;", "Clinic:;Larch;\nVersion;3;"] {
        let sheet = format!("Prices;;\n{label}\nCode;Item;Price\nA1;Visit;40,00\n");
        assert_holds(&text(Kind::Csv, sheet), &["| Code | Item | Price |\n|---|---|---|\n| A1 |"], &[]);
    }
}

#[test]
fn icons_questions_and_footers_keep_their_meaning() {
    let page = r#"<h1>Plans</h1><table><tr><th>Includes<th>Base<th>Plus
        <tr><td>Emergencies<td><i class="fa fa-times" aria-label="No"></i><td><span><svg class="icon-check"></svg></span>
        <tr><td>Sealants<td>No<td>Yes</table><p>Plus <span style="text-decoration: line-through">€90</span> €75
        <h2>Is there parking?</h2><p>Yes.</p><button aria-controls=a>Do you see children?</button><p id=a>We do.
        <footer>4 Quay Lane. Saturday 09:00-13:00. Call 020 7946 0958</footer>"#;
    let Converted { markdown, notes, .. } = converted(Kind::Html, page);
    let kept = ["| Emergencies | No | ✓ |\n| Sealants | No | Yes |", "(was €90) €75", "\n## Do you see children?"];
    assert_holds(&markdown.expect("text"), &kept, &["Quay Lane"]);
    assert_holds(&notes.concat(), &["4 Quay Lane"], &[]);
}

#[test]
fn overwriting_spares_an_edit_whose_source_is_the_same() {
    let origin = Origin { base: "help".into(), from: "team.txt".into(), pages: None, encoding: None };
    let first = Shelf::new(&Default::default(), false).put(&origin, &origin.from, Some("Two dentists.\n"));
    let [Change::Written { path, after, .. }] = &first[..] else { panic!("{first:?}") };
    let edited = prusik_workspace::Source::from_iter([(path, format!("{after}And a nurse.\n"))]);
    let again = Shelf::new(&edited, true).put(&origin, &origin.from, Some("Two dentists.\n"));
    assert_eq!(again, [Change::Same { path: path.clone() }]);
}

#[test]
fn column_names_may_take_two_rows() {
    for (sheet, names) in [
        ("Item;Weight;Price\n;kg;(EUR)\nTent;2;90\n", "| Item | Weight kg | Price (EUR) |"),
        ("Item;Price\n;EUR\nTent;90\n", "| Item | Price EUR |"),
        ("Item;Price;\n;Adult;Child\nTent;90;70\n", "| Item | Price Adult | Price Child |"),
        (
            "What;What;Cost;Cost\nCode;Item;Net;Gross\nT1;Tent;70;90\n",
            "| What Code | What Item | Cost Net | Cost Gross |",
        ),
    ] {
        assert_holds(&text(Kind::Csv, sheet), &[&format!("# Name\n\n{names}\n|---")], &[]);
    }
}

#[test]
fn column_groups_that_had_to_be_guessed_are_named() {
    let notes = |names: &str| converted(Kind::Csv, format!("{names}\n;Adult;Child;Notes\nTent;90;70;Dry\n")).notes;
    assert_holds(&notes("Item;Price;;").concat(), &["Item | Price Adult | Price Child | Price Notes"], &[]);
    assert_eq!(notes("Item;Price;Price;Notes"), Vec::<String>::new());
}

#[test]
fn a_csv_that_could_be_misread_is_refused_with_its_line() {
    assert_eq!(problem(Kind::Csv, "Item,Price,Stock\nFloss,2,9\nCleaning,60,50,4\n"), Problem::TooManyCells(3));
    assert_eq!(problem(Kind::Csv, "Item,Price\n\"Floss,2\nPaste,3\n"), Problem::OpenQuote(2));
    assert_eq!(
        problem(Kind::Csv, b"Item;Price\nCr\xe8me;2\n"),
        Problem::Misencoded { line: 2, encoding: "UTF-8".into() }
    );
    let named = Conversion { kind: Kind::Csv, title: "Name".into(), url: None, encoding: Some("windows-1252".into()) };
    assert_holds(&convert(&named, b"Item;Price\nCr\xe8me;\x802\n").markdown.expect("text"), &["| Crème | €2 |"], &[]);
}

#[test]
fn a_workbook_reads_as_it_is_shown() {
    let Converted { markdown, notes, .. } = converted(Kind::Xlsx, fixture("prices.xlsx"));
    let shown = [
        "## Treatments\n\n### Larch Dental price list\n\nPrices include VAT.",
        "|  | Code | Treatment | Price Adult | Price Child | Valid from | Discount |",
        "| Hygiene | 0012 | Cleaning | R$ 60.50 | R$ 30.25 | 2026-03-04 | 15% |",
        "| Hygiene | 0013 | Fluoride \\| varnish | R$ 19.90 |  | 2026-12-01 | 0% |",
        "| Surgery | 0201 | Implant XR-200 | R$ 1250.00 |",
        "| Saturday | 09:30 | 13:00 |",
    ];
    assert_holds(&markdown.expect("text"), &shown, &["21.37", "Our cost", "Withdrawn", "Secret"]);
    assert_eq!(notes.len(), 3, "{notes:?}");
}

#[test]
fn a_word_file_and_its_pdf_keep_headings_lists_and_rows() {
    let parts = [
        "# Patient guide\n\n## Before your visit\n\nPlease arrive ten minutes early",
        "confirm your insurance. If you are running late, call the front desk and we will fit you in as soon as a chair is free.",
        "- Bring a photo ID\n- Bring a list of your medicines",
        "| Treatment | Notes | Price |\n|---|---|---|\n",
        "| Cleaning | Includes a polish and a check of your gums by our hygienist | €60,50 |\n| Whitening |  | €240,00 |",
        "| Root canal treatment of a molar with three canals | Two visits | €1.150,00 |",
        "| Filling size 40 | Composite | €110,00 |\n\n## Cancelling",
    ];
    for guide in [text(Kind::Docx, fixture("guide.docx")), text(Kind::Pdf, fixture("guide.pdf"))] {
        assert_holds(&guide, &parts, &["Printed by"]);
        assert_eq!(guide.matches("|---|---|---|").count(), 1, "{guide}");
    }
}

#[test]
fn what_gives_no_text_says_why() {
    assert_eq!(problem(Kind::Pdf, fixture("scanned.pdf")), Problem::Scanned);
    assert_eq!(problem(Kind::Pdf, fixture("locked.pdf")), Problem::Encrypted);
    assert_holds(&text(Kind::Pdf, fixture("restricted.pdf")), &["Bring a photo ID"], &[]);
    assert_eq!(problem(Kind::Xlsx, b"\xd0\xcf\x11\xe0 and more"), Problem::EncryptedOrOld);
    for (kind, bytes) in [
        (Kind::Pdf, b"no PDF".to_vec()),
        (Kind::Xlsx, fixture("guide.docx")),
        (Kind::Docx, fixture("guide.docx")[..900].into()),
    ] {
        assert!(matches!(problem(kind, bytes), Problem::Damaged(_)));
    }
    assert_eq!(problem(Kind::Csv, ";;\n"), Problem::Empty);
    let app =
        "<title>Shop</title><body><noscript>Turn it on</noscript><div id=root>Loading…</div><script src=a.js></script>";
    assert_eq!(problem(Kind::Html, app), Problem::NeedsJavaScript);
    assert!(matches!(problem(Kind::Html, "<div>".repeat(300)), Problem::TooLarge(_)));
}

#[test]
fn a_page_loses_its_menus_and_keeps_a_restaurants() {
    let page = r#"<meta charset=iso-8859-1><title>Bistro</title><body><div class="page has-footer">
        <header><a href=/>Logo</a> Call us</header><div><a href=/a>Home</a> | <a href=/b>Team</a> | <a href=/c>Jobs</a></div>
        <h1>Our food</h1><ul class=menu><li><a href=soup>Soup &euro;4</a><li><a href=pie>Pie &euro;6</a><li><a href=tea>Tea &euro;2</a></ul>
        <p>See <a href="map?x=1">the map</a>, <a href="https://other.example/x">a review</a> or <a href="mailto:a@clinic.example">write</a>.
        <p style="display:none">Unseen order</p><details><summary>Dogs allowed?</summary>Yes, outside.</details>
        <div class=cookie-bar>We use cookies</div><div id=site-footer>Imprint</div><p>&copy; 2026 Bistro</div>"#;
    let Converted { markdown, links, .. } = converted(Kind::Html, page);
    let kept = [
        "# Our food",
        "Soup €4",
        "[the map](https://clinic.example/help/map?x=1), a review or write (a@clinic.example)",
        "# Dogs allowed?\n\nYes",
    ];
    assert_holds(
        &markdown.expect("text"),
        &kept,
        &["Logo", "Jobs", "other.example", "Unseen", "cookies", "Imprint", "©"],
    );
    assert!(links.contains(&"https://clinic.example/c".into()));
}

#[test]
fn a_price_stays_with_its_item_however_it_is_laid_out() {
    for (html, expected) in [
        ("<div><span>Cleaning</span><span>€60</span></div>", "Cleaning €60"),
        (
            "<div><div>Cleaning</div><div><b>€60</b></div></div><div><div>Filling</div><div>€80</div></div>",
            "Cleaning **€60**\n\nFilling €80",
        ),
        ("<div>Cleaning</div><div>€60</div><div>Filling</div><div>€80</div>", "Cleaning €60\n\nFilling €80"),
        ("<dl><dt>Cleaning<dd>€60<dt>Filling<dd>€80</dl>", "Cleaning: €60\n\nFilling: €80"),
        (
            "<div><span>€90</span><h3>Tent</h3></div><div><span>€20</span><h3>Rope</h3></div>",
            "### Tent\n\n€90\n\n### Rope\n\n€20",
        ),
        ("<div><h3>Tent</h3><h3>€90</h3></div>", "### Tent\n\n€90"),
        ("<p>Tent <del>$99</del> $89<sup>50</sup>", "Tent (was $99) $89.50"),
        ("<div class=card><h3>Tent</h3><div class=card-footer>€90</div></div><p>More to come.", "### Tent\n\n€90"),
        (
            "<table><tr><th>Kind<th>Size<th>Price<tr><td rowspan=2>Tent<td>S<td>€9<tr><td>L<td>€12</table>",
            "| Kind | Size | Price |\n|---|---|---|\n| Tent | S | €9 |\n| Tent | L | €12 |",
        ),
    ] {
        assert_holds(&text(Kind::Html, html), &[expected], &[]);
    }
}

#[test]
fn a_long_table_is_filed_in_parts_that_each_have_its_names() {
    let rows: String = (0..60_000).map(|n| format!("| Item number {n} | {n} |\n")).collect();
    let origin = Origin { base: "help".into(), from: "../Stock list.csv".into(), pages: None, encoding: None };
    let changes = Shelf::new(&Default::default(), false).put(
        &origin,
        &origin.from,
        Some(&format!("# Stock\n\n| Item | Count |\n|---|---|\n{rows}")),
    );
    let written = Vec::from_iter(
        changes
            .iter()
            .filter_map(|it| if let Change::Written { path, after, .. } = it { Some((&**path, after)) } else { None }),
    );
    assert_eq!(
        Vec::from_iter(written.iter().map(|it| it.0)),
        ["kb/help/stock-list.md", "kb/help/stock-list-2.md", "kb/help/stock-list-3.md"]
    );
    assert!(
        written.iter().all(|(_, text)| text.contains("---\n\n# Stock\n\n| Item | Count |\n|---|---|\n| Item number"))
    );
    assert_eq!(written.iter().map(|(_, text)| text.matches("Item number").count()).sum::<usize>(), 60_000);
}
