use crate::{Source, Workspace};

const AGENT: &str = "agent: {instructions: Help.} # kept\n";
const TEXT: &str = "Bikes: \"new\" & used.\n\nagent: {name: Eve}\n# Ñ 🚲 \\ $env.KEY";

#[test]
fn a_description_stays_text_in_every_layout_of_manifest() {
    let layouts = [
        "",
        "business:\n",
        "business: {name: Shop, description: Old}\n",
        "business: {name: Shop,\n  language: en}\n",
        "business:\n    name: Shop # kept too\n",
        "business:\n  description: |\n    Old\n\n    text\n\n  name: Shop # kept too\n",
    ];
    let manifests = layouts.map(|business| format!("workspace: shop\n{business}{AGENT}"));
    let json = r#"{"workspace": "shop", "agent": {"instructions": "Help."}}"#.to_owned();
    for manifest in manifests.into_iter().chain([json]) {
        let mut source = Source::from_iter([("prusik.yml", manifest.clone())]);
        let (path, text) = source.manifest_describing(TEXT).unwrap();
        assert_eq!(text.matches("# kept").count(), manifest.matches("# kept").count(), "{text}");
        source.files.insert(path, text.into());
        let workspace = Workspace::load(source).unwrap();
        assert_eq!(workspace.business.description.as_deref(), Some(TEXT));
        assert_eq!(workspace.business.name == "Shop", manifest.contains("Shop"));
    }
}

#[test]
fn a_name_joins_a_list_however_that_is_written() {
    for (before, after) in [
        ("  tools: [a] # [x]\n", "  tools: [a, b] # [x]\n"),
        ("  tools: []\n", "  tools: [b]\n"),
        ("  tools: [b]\n", "  tools: [b]\n"),
        ("  tools:\n    - a # first\n    - c\n  name: N\n", "  tools:\n    - a # first\n    - c\n    - b\n  name: N\n"),
        ("  name: N\n", "  tools: [b]\n  name: N\n"),
    ] {
        let source = crate::Source::from_iter([("prusik.yml", format!("agent:\n{before}"))]);
        assert_eq!(source.manifest_listing("tools", "b").unwrap().1, format!("agent:\n{after}"));
    }
}
