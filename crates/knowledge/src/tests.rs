use std::sync::Arc;

use prusik_workspace::Document;

use super::*;

fn document((name, text): &(&str, &str)) -> Document {
    Document { base: "help".into(), path: format!("kb/help/{name}.md"), text: (*text).into() }
}

fn index(language: &str, pages: &[(&str, &str)]) -> Index {
    Index::new(&Vec::from_iter(pages.iter().map(document)), language, &[]).expect("an index")
}

fn found(index: &Index, query: &str) -> Vec<Passage> {
    search(index, query, None).hits.into_iter().map(|hit| hit.passage).collect()
}

fn titles(index: &Index, query: &str) -> Vec<String> {
    found(index, query).into_iter().map(|passage| passage.title).collect()
}

fn passages(text: &str) -> Vec<Passage> {
    crate::passages::split(&document(&("long", text)))
}

const HELP: &str = "---\nauthor: zebra\n---\n# Help\n\n## Returns\n\nSend it back within 30 days.\n\n\
    ### Sale items\n\nThese are final.\n\n## Shipping\n\nA return label is in the box, with every parcel we post.\n\n\
    ```\n# not a heading\n```\n\n## Closed on Sundays\n";

#[test]
fn a_question_finds_the_passage_under_its_heading() {
    let index = index("en", &[("help", HELP)]);
    let best = &found(&index, "How many days do I have for RETURNING it?")[0];
    assert_eq!((best.source.as_str(), best.title.as_str()), ("kb/help/help.md", "Help > Returns"));
    assert_eq!(best.text, "Send it back within 30 days.");
    assert_eq!(titles(&index, "sale"), ["Help > Returns > Sale items"]);
    assert_eq!(titles(&index, "heading"), ["Help > Shipping"]);
    assert_eq!(found(&index, "sunday")[0].text, "Closed on Sundays");
}

#[test]
fn nothing_is_returned_without_a_shared_word() {
    let help = index("en", &[("help", HELP)]);
    for query in ["", "the of and", "zebra", "?!"] {
        assert_eq!(found(&help, query), [], "{query}");
    }
    assert_eq!(found(&index("en", &[]), "returns"), []);
    assert_eq!(found(&index("en", &[("empty", ""), ("the", "of the")]), "returns"), []);
}

#[test]
fn accents_case_and_plurals_do_not_matter() {
    let spanish = index("es_MX", &[("a", "# Devoluciones\n\nTreinta días.\n\n# Envíos\n\nGratis.")]);
    assert_eq!(titles(&spanish, "ENVIO"), ["Envíos"]);
    assert_eq!(titles(&spanish, "¿cómo hago una devolución?"), ["Devoluciones"]);
    assert_eq!(titles(&spanish, "gratis"), ["Envíos"]);
    let portuguese = index("pt-BR", &[("a", "# Devoluções\n\nTrinta dias.\n\n# Entregas\n\nGrátis.")]);
    assert_eq!(titles(&portuguese, "entrega gratis"), ["Entregas"]);
    assert_eq!(titles(&portuguese, "como faço uma devolução?"), ["Devoluções"]);
}

#[test]
fn ties_keep_the_order_of_the_documents() {
    let names: Vec<String> = (10..40).map(|number| format!("page{number}")).collect();
    let pages: Vec<_> = names.iter().map(|name| (name.as_str(), "Tents are waterproof.")).collect();
    assert_eq!(titles(&index("en", &pages), "tent"), names[..RESULTS_MAX]);
}

#[test]
fn long_sections_are_cut_to_size_and_lose_nothing() {
    let linked = "Größe at https://shop.example/sizes/chart ".repeat(200);
    for text in [linked.clone(), "語".repeat(2_000), "One line.\n".repeat(900)] {
        let passages = self::passages(&text);
        assert!(passages.iter().all(|passage| passage.text.len() <= PASSAGE_BYTES_MAX));
        let kept: String = passages.iter().flat_map(|passage| passage.text.split_whitespace()).collect();
        assert_eq!(kept, text.split_whitespace().collect::<String>());
    }
    let passages = self::passages(&linked);
    assert_eq!(passages.iter().map(|p| p.text.matches("https://shop.example/sizes/chart").count()).sum::<usize>(), 200);
}

#[test]
fn a_query_is_read_to_its_thousandth_character() {
    let help = index("en", &[("help", HELP)]);
    assert_eq!(titles(&help, &format!("{:é>996}sale", " ")), ["Help > Returns > Sale items"]);
    assert_eq!(found(&help, &format!("{:é>1000}sale", " ")), []);
}

#[test]
fn a_heading_may_have_a_no_break_space() {
    let pasted = index("en", &[("help", "Intro.\n\n##\u{a0}Returns\n\nWithin 30 days.")]);
    assert_eq!(titles(&pasted, "days"), ["Returns"]);
}

#[test]
fn versions_share_the_documents_that_did_not_change() {
    let pages = Vec::from_iter((0..40).map(|n| (format!("page{n}"), format!("{n} ") + &"filler ".repeat(12_000))));
    let with = |price| {
        index("en", &Vec::from_iter(pages.iter().map(|(name, text)| (&**name, &**text)).chain([("prices", price)])))
    };
    let (before, after) = (with("Tents cost 90."), with("Tents cost 95."));
    let shared = before.shards.iter().zip(&after.shards).filter(|(one, other)| Arc::ptr_eq(&one.1, &other.1));
    assert_eq!((shared.count(), after.shards.len()), (3, 4));
    assert_eq!(
        [&*found(&before, "tent")[0].text, &found(&after, "tent")[0].text],
        ["Tents cost 90.", "Tents cost 95."]
    );
    assert_eq!(found(&index("en", &[("moved", HELP)]), "sale")[0].source, "kb/help/moved.md");
}

const CLINIC: &str = "# Internet\n\nOur Wi-Fi is free.\n\n# XR-200 brush\n\nIt costs 40.\n\n# XR-300 brush\n\nIt costs 55.\n\n\
    # Appointments\n\nBook by email, and check in ten minutes early.\n\n# Insurance\n\nWe take most plans.\n\n\
    # Prophylaxis\n\nEvery six months.\n\n# Vitamin D\n\nWe test it.\n\n# Vitamin C\n\nWe sell it.\n\n# ZT9\n\nA mouthwash.\n";

#[test]
fn hyphens_codes_and_typos_do_not_hide_a_passage() {
    let clinic = index("en", &[("clinic", CLINIC)]);
    for (queries, title) in [
        ("wifi, WiFi?, wi fi, Wi‑Fi, ＷｉＦｉ", "Internet"),
        ("XR200, xr 200, xr-200, XR_200", "XR-200 brush"),
        ("xr300", "XR-300 brush"),
        ("zt-9, ZT 9", "ZT9"),
        ("apointment, appointmnets, e-mail, check-in", "Appointments"),
        ("insurnace, insurence", "Insurance"),
        ("vitamin d", "Vitamin D"),
        ("vitamin C", "Vitamin C"),
    ] {
        for query in queries.split(", ") {
            assert_eq!(titles(&clinic, query).first().map(String::as_str), Some(title), "{query}");
        }
    }
    // A short word or a number is never taken for a typo.
    assert_eq!([found(&clinic, "tree"), found(&clinic, "201")], [[], []]);
}

#[test]
fn synonyms_work_both_ways_and_as_phrases() {
    let synonyms = [vec!["teeth cleaning".to_owned(), "prophylaxis".into()], vec!["wireless".into(), "Wi-Fi".into()]];
    let pages = [("clinic", CLINIC), ("more", "# Hygiene\n\nWe clean your teeth.\n\n# Rooms\n\nWe clean them daily.")];
    let clinic = Index::new(&pages.each_ref().map(document), "en", &synonyms).expect("an index");
    assert!(titles(&clinic, "teeth cleanings").contains(&"Prophylaxis".into()));
    assert_eq!(titles(&clinic, "prophylaxis"), ["Prophylaxis", "Hygiene"]);
    assert!(!titles(&clinic, "cleaning").contains(&"Prophylaxis".into()));
    assert_eq!(titles(&clinic, "wireless"), ["Internet"]);
}

#[test]
fn other_scripts_need_no_spaces_and_no_setting() {
    let text = "# a\n\nคลินิกมีที่จอดรถฟรีด้านหลังและมียาขาย\n\n# b\n\n我们提供免费停车位。\n\n# c\n\n診察には保険証が必要です。\n\n\
        # d\n\n주차장은 건물 뒤에 있습니다\n\n# e\n\nДоставка заказов бесплатная\n\n# f\n\nالتوصيل مجاني";
    let index = index("en", &[("all", text)]);
    let queries = [
        ("จอดรถได้ที่ไหน", "a"),
        ("ยา", "a"),
        ("可以停车吗", "b"),
        ("保険証はいりますか", "c"),
        ("주차장이 어디예요", "d"),
    ];
    for (query, title) in queries.into_iter().chain([("доставку заказа", "e"), ("توصيل", "f")]) {
        assert_eq!(titles(&index, query).first().map(String::as_str), Some(title), "{query}");
    }
}

#[test]
fn a_match_that_lacks_the_telling_word_is_weak() {
    let clinic = index("en", &[("clinic", CLINIC)]);
    let is_weak = |query| search(&clinic, query, None).weak;
    assert!(is_weak("Is the parking free?") && !is_weak("Is the wifi free, please?"));
}

#[test]
fn every_passage_of_a_table_has_its_column_names_and_whole_rows() {
    let rows: String = (0..200).map(|n| format!("| Item {n} | Size {n}. Fits most | €{n} |\n")).collect();
    let long = format!("| Giant | {} | €999 |\n", "word ".repeat(900));
    let text = format!(
        "# Prices\n\n{}\n\n| Item   | Size | Price |\n|---|---|--:|\n{rows}{long}\nAfter it.",
        "Before it. ".repeat(130)
    );
    let all = passages(&text);
    assert!(all.iter().all(|it| it.text.len() <= PASSAGE_BYTES_MAX && it.text.ends_with(&text[it.written.clone()])));
    for n in 0..200 {
        let holding = Vec::from_iter(
            all.iter().filter(|it| it.text.contains(&format!("| Item {n} | Size {n}. Fits most | €{n} |"))),
        );
        assert!(matches!(holding[..], [one] if one.text.contains(" | Size | Price |\n|---")), "{n}: {holding:?}");
    }
    let last = all.iter().find(|it| it.text.contains("€999")).expect("the long row's end");
    assert!(last.text.starts_with("| Item | Size | Price |\n|---|---|---|\n| Giant | …"), "{}", last.text);
}

#[test]
fn a_price_is_not_cut_from_the_line_before_it() {
    for padding in 0..30 {
        let list: String = (0..200).map(|n| format!("Treatment number {n}\n\n€{n}\n\n")).collect();
        assert!(passages(&("x".repeat(padding) + &list)).iter().all(|it| !it.text.starts_with('€')));
    }
}

#[test]
fn meaning_finds_what_shares_no_word_and_nothing_for_what_is_unrelated() {
    let clinic = index("en", &[("clinic", CLINIC)]);
    let axis = |at: usize| Vector::new(&Vec::from_iter((0..16).map(|n| f32::from(n == at)))).expect("a vector");
    let passages = Vec::from_iter((0..clinic.count()).map(|number| Some(Arc::new(axis(number)))));
    let with = |query: &str, vector: Vector| {
        let found =
            search(&clinic, query, Some(&Meaning { query: &vector, scale: Scale::of(&[]), passages: &passages }));
        Vec::from_iter(found.hits.into_iter().map(|hit| hit.passage.title))
    };
    assert_eq!(with("can I get online", axis(0)), ["Internet"]);
    assert_eq!(with("are your six dogs friendly to cats", axis(15)), [""; 0]);
    assert_eq!(with("ZT9", axis(15)), ["ZT9"]);
    assert_eq!([Vector::new(&[0.0, 0.0]), Vector::new(&[f32::NAN]), Vector::new(&[])], [None, None, None]);
}

#[test]
fn every_number_of_every_vector_counts() {
    for size in [31, 32, 70] {
        let axis = |at: usize| Vector::new(&Vec::from_iter((0..size).map(|n| f32::from(n == at))));
        // The last passage has no vector.
        let passages = Vec::from_iter((0..=size).map(|at| axis(at).map(Arc::new)));
        for (at, query) in passages.iter().flatten().enumerate() {
            let nearnesses = Meaning { query, scale: Scale::of(&[]), passages: &passages }.nearnesses();
            let expected = (0..=size).map(|number| (number < size).then_some(number == at));
            assert!(nearnesses.iter().map(|it| it.map(|it| it > 0.0)).eq(expected), "{at} of {size}: {nearnesses:?}");
        }
    }
}

#[test]
fn questions_group_by_what_is_missing() {
    let queries =
        ["Hi, is parking free?", "do you take bitcoin", "parking", "where can I park please", "do you take dogs", "?"];
    assert_eq!(group(&index("en", &[("clinic", CLINIC)]), &queries), [vec![2, 3, 0], vec![1], vec![4]]);
}

#[test]
fn near_misses_are_found_or_called_weak() {
    let pages = [(
        "a",
        "# Pagamento\n\nAceitamos MB WAY.\n\n# Destartarização\n\nEX-101, 45 €.\n\n# Aparelho\n\nOR-103, 900 €.",
    )];
    let synonyms = [vec!["limpeza".into(), "destartarização".into()]];
    let index = Index::new(&Vec::from_iter(pages.iter().map(document)), "pt", &synonyms).expect("an index");
    assert_eq!(
        (titles(&index, "MBWay"), titles(&index, "limpesa")),
        (vec!["Pagamento".into()], vec!["Destartarização".into()])
    );
    assert_eq!(["EX-103", "EX-101", "ex101"].map(|code| search(&index, code, None).weak), [true, false, false]);
    assert_eq!(
        crate::gaps::group(&index, &["quanto custa um implante", "quanto custa o EX-103", "preço do implante"]).len(),
        2
    );
}
