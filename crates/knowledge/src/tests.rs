use super::*;

fn index(language: &str, pages: &[(&str, &str)]) -> Index {
    let document = |(name, text): &(&str, &str)| Document {
        base: "help".into(),
        path: format!("kb/help/{name}.md"),
        text: (*text).into(),
    };
    Index::new(&pages.iter().map(document).collect::<Vec<_>>(), language)
}

fn titles(index: &Index, query: &str) -> Vec<String> {
    index.search(query).into_iter().map(|passage| passage.title).collect()
}

const HELP: &str = "---\nauthor: zebra\n---\n# Help\n\n## Returns\n\nSend it back within 30 days.\n\n\
    ### Sale items\n\nThese are final.\n\n## Shipping\n\nA return label is in the box, with every parcel we post.\n\n\
    ```\n# not a heading\n```\n\n## Closed on Sundays\n";

#[test]
fn a_question_finds_the_passage_under_its_heading() {
    let index = index("en", &[("help", HELP)]);
    let best = &index.search("How many days do I have for RETURNING it?")[0];
    assert_eq!((best.source.as_str(), best.title.as_str()), ("kb/help/help.md", "Help > Returns"));
    assert_eq!(best.text, "Send it back within 30 days.");
    assert_eq!(titles(&index, "sale"), ["Help > Returns > Sale items"]);
    assert_eq!(titles(&index, "heading"), ["Help > Shipping"]);
    assert_eq!(index.search("sunday")[0].text, "Closed on Sundays");
}

#[test]
fn nothing_is_returned_without_a_shared_word() {
    let help = index("en", &[("help", HELP)]);
    for query in ["", "the of and", "zebra", "?!"] {
        assert_eq!(help.search(query), [], "{query}");
    }
    assert_eq!(index("en", &[]).search("returns"), []);
    assert_eq!(index("en", &[("empty", ""), ("the", "of the")]).search("returns"), []);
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
        let passages = index("en", &[("long", &text)]).segments[0].passages.clone();
        assert!(passages.iter().all(|passage| passage.text.len() <= PASSAGE_BYTES_MAX));
        let kept: String = passages.iter().flat_map(|passage| passage.text.split_whitespace()).collect();
        assert_eq!(kept, text.split_whitespace().collect::<String>());
    }
    let passages = index("en", &[("long", &linked)]).segments[0].passages.clone();
    assert_eq!(passages.iter().map(|p| p.text.matches("https://shop.example/sizes/chart").count()).sum::<usize>(), 200);
}

#[test]
fn a_query_is_read_to_its_thousandth_character() {
    let help = index("en", &[("help", HELP)]);
    assert_eq!(titles(&help, &format!("{:é>996}sale", " ")), ["Help > Returns > Sale items"]);
    assert_eq!(help.search(&format!("{:é>1000}sale", " ")), []);
}

#[test]
fn a_heading_may_have_a_no_break_space() {
    let pasted = index("en", &[("help", "Intro.\n\n##\u{a0}Returns\n\nWithin 30 days.")]);
    assert_eq!(titles(&pasted, "days"), ["Returns"]);
}

#[test]
fn versions_share_the_documents_that_did_not_change() {
    let before = index("en", &[("help", HELP), ("prices", "Tents cost 90.")]);
    let after = index("en", &[("help", HELP), ("prices", "Tents cost 95.")]);
    assert!(Arc::ptr_eq(&before.segments[0], &after.segments[0]));
    assert_eq!([&*before.search("tent")[0].text, &after.search("tent")[0].text], ["Tents cost 90.", "Tents cost 95."]);
    assert_eq!(index("en", &[("moved", HELP)]).search("sale")[0].source, "kb/help/moved.md");
}

#[test]
fn the_ranking_is_that_of_the_librarys_scorer_over_all_documents() {
    const WORDS: [&str; 9] = ["tent", "rope", "boot", "stove", "map", "lamp", "pole", "flask", "axe"];
    let text = |n: usize| Vec::from_iter((0..=n).map(|step| WORDS[(n + step * step) % WORDS.len()])).join(" ");
    let pages = Vec::from_iter((0..30).map(|n| (format!("p{n}"), text(n))));
    let ours = index("en", &Vec::from_iter(pages.iter().map(|(name, text)| (name.as_str(), text.as_str()))));
    let corpus = pages.iter().map(|(name, text)| format!("{name} {name} {text}"));
    let theirs = bm25::SearchEngineBuilder::<u32>::with_corpus(bm25::Language::English, corpus).build();
    for query in WORDS.into_iter().chain(["tent rope", "axe axe map", "lamp stove boot"]) {
        let expected = theirs.search(query, RESULTS_MAX).into_iter().map(|found| format!("p{}", found.document.id));
        assert_eq!(titles(&ours, query), Vec::from_iter(expected), "{query}");
    }
}
