//! Other people's OpenAPI files: each imports and passes `check`, and Prism accepts the calls of its tools.

use std::path::{Path, PathBuf};

use prusik_stand_ins::backend::Respond;
use serde_json::{Value, json};

use super::servers::{BARE, Server, bare, call, edit, installed};
use crate::support::{Folder, Via, items, text};

/// Prism takes seconds to start, so the tests try only these. `just imports` tries every file.
const FOR_PRISM: [&str; 3] = ["3.0/json/petstore.json", "3.0/json/form-data.json", "3.1/json/train-travel.json"];

fn examples(forms: &[&str]) -> Vec<PathBuf> {
    let root = installed("node/node_modules/@readme/oas-examples");
    let mut pending = Vec::from_iter(
        ["3.0", "3.1"]
            .iter()
            .flat_map(|version| forms.iter().map(|form| root.join(version).join(form)).collect::<Vec<_>>()),
    );
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        match std::fs::read_dir(&path) {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                files.extend(forms.iter().any(|form| path.extension().is_some_and(|it| it == *form)).then_some(path))
            }
        }
    }
    files.sort();
    files
}

/// Gives how many operations were imported, and how many there are.
async fn import_and_check(file: &Path) -> (usize, usize) {
    let folder = Folder::default();
    folder.write("prusik.yml", BARE);
    let ran = folder.run(&["--json", "import", "openapi", file.to_str().unwrap(), "--all"]).await;
    let report: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{}: {ran:?}", file.display()));
    let (added, skipped): (Vec<_>, Vec<_>) = items(&report["tools"]).iter().partition(|tool| tool["change"] == "added");
    for tool in &skipped {
        println!("{} {}: {}", file.file_name().unwrap().display(), text(&tool["source"]), text(&tool["reason"]));
    }
    assert_eq!(folder.files("tools").len(), added.len());
    folder.run(&["check"]).await.ok();
    (added.len(), added.len() + skipped.len())
}

#[tokio::test]
async fn every_example_imports_and_passes_check() {
    for form in ["json", "yaml"] {
        let (mut imported, mut all, files) = (0, 0, examples(&[form]));
        for file in &files {
            let (added, operations) = import_and_check(file).await;
            (imported, all) = (imported + added, all + operations);
        }
        println!("{form}: {imported} of {all} operations in {} files", files.len());
        assert!(files.len() > 50 && imported * 100 >= all * 95);
    }
}

#[tokio::test]
async fn githubs_description_imports_and_passes_check() {
    let (imported, all) =
        import_and_check(&installed("node/node_modules/@octokit/openapi/generated/api.github.com.json")).await;
    println!("GitHub: {imported} of {all} operations");
    assert!(all > 1000 && imported * 100 >= all * 95);
}

/// A value that the schema is likely to allow. With `whole`, an object gets its optional fields too.
fn sample(schema: &Value, whole: bool, letter: &str) -> Value {
    let choice =
        ["oneOf", "anyOf"].iter().find_map(|key| schema[key].get(0)).filter(|_| schema.get("properties").is_none());
    if let Some(fixed) =
        schema.get("const").or(schema["enum"].get(0)).cloned().or(choice.map(|it| sample(it, whole, letter)))
    {
        return fixed;
    }
    let least = |key: &str, usual: u64| schema[key].as_u64().unwrap_or(usual) as usize;
    match (schema["type"].as_str().or(schema["type"][0].as_str()), schema["format"].as_str()) {
        (Some("object"), _) => {
            let is_required =
                |name: &str| schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
            let fields =
                schema["properties"].as_object().into_iter().flatten().filter(|(name, _)| whole || is_required(name));
            fields
                .map(|(name, field)| (name.clone(), sample(field, whole, letter)))
                .collect::<serde_json::Map<_, _>>()
                .into()
        }
        (Some("array"), _) => {
            vec![sample(&schema["items"], whole, letter); least("minItems", 2).min(least("maxItems", 2))].into()
        }
        (Some("integer" | "number"), _) => {
            let above = schema["exclusiveMinimum"].as_i64().map(|bound| bound + 1);
            schema.get("multipleOf").or(schema.get("minimum")).cloned().unwrap_or(above.unwrap_or(1).into())
        }
        (Some("boolean"), _) => true.into(),
        (Some("null"), _) => Value::Null,
        (_, Some("date")) => "2031-05-04".into(),
        (_, Some("date-time")) => "2031-05-04T09:30:00Z".into(),
        (_, Some("email")) => "ines@mail.example".into(),
        (_, Some("uuid")) => "3f2a6c1e-8b4d-4e7a-9c55-0d1e2f3a4b5c".into(),
        (_, Some("uri")) => "https://tern-tea.example/a".into(),
        _ => letter.repeat(least("minLength", 4).min(least("maxLength", 100))).into(),
    }
}

/// Gives how many calls Prism accepted, those that it refused, and how many it did not judge, since no sample
/// fitted the tool or Prism crashed.
async fn against_prism(file: &Path) -> Result<(usize, Vec<String>, usize), String> {
    let mut prism = Server::prism(file, "0").await?;
    let oauth = "{token_url: $env.BACKEND_URL, client_id: a, client_secret: $env.BACKEND_URL}";
    let setup =
        bare(&format!("backend: {{base_url: '{}', oauth: {oauth}}}", prism.url)).env("PRUSIK_WEB_ADDRESS_RATE", "0");
    let setup = setup.edit("prusik.yml", "agent:", "agent:\n  links: {a: 'https://tern-tea.example/a'}");
    let mut system = setup.backend(|_| Respond::json(200, json!({"access_token": "token"}))).prepare().await;
    let report: Value =
        serde_json::from_str(&system.run(&["--json", "import", "openapi", file.to_str().unwrap(), "--all"]).await.out)
            .unwrap();
    let secrets =
        items(&report["secrets"]).iter().map(|name| (format!("PRUSIK_SECRET_{}", text(name)), "dXNlcjpwYXNz".into()));
    system.folder.env.extend(secrets);
    let names = items(&report["tools"]).iter().filter(|tool| tool["change"] == "added").map(|tool| text(&tool["name"]));
    edit(
        &system.folder,
        "prusik.yml",
        "agent:",
        &format!("agent:\n  tools: {}", json!(Vec::from_iter(names.take(127)))),
    );
    system.start().await;

    let (mut accepted, mut refused, mut untried) = (0, Vec::new(), 0);
    for tool in prusik_workspace::Workspace::read(&system.folder.path("")).unwrap().tool_files() {
        let mut samples = [(true, "a"), (true, "1"), (false, "a"), (false, "1")]
            .into_iter()
            .map(|(whole, letter)| sample(&tool.parameters, whole, letter));
        let (Some(arguments), read) = (samples.find(|it| tool.check_arguments(it).is_ok()), prism.process.log().len())
        else {
            untried += 1;
            continue;
        };
        let answer = call(&system.visitor(Via::Web).await, &tool.name, arguments).await;
        let verdict = async || {
            Some(prism.process.log().split_off(read))
                .filter(|log| log.contains("Responding with") || log.contains("terminated"))
        };
        let log = if answer["status"].is_null() {
            format!("{answer}\n{}", prism.process.log().split_off(read))
        } else {
            crate::support::eventually("Prism's log", verdict).await
        };
        // It does when a request leaves out an optional header that holds a list.
        if log.contains("node_modules/@stoplight") {
            println!("Prism crashed on {} {}", file.display(), tool.name);
            let port = prism.url.rsplit(':').next().unwrap().to_owned();
            drop(prism);
            (prism, untried) = (Server::prism(file, &port).await?, untried + 1);
            continue;
        }
        match log.contains("The request passed the validation rules") {
            true => accepted += 1,
            false => refused.push(format!("{} {}: {log}", file.display(), tool.name)),
        }
    }
    Ok((accepted, refused, untried))
}

#[tokio::test]
async fn prism_accepts_the_calls_of_imported_tools() {
    for name in FOR_PRISM {
        let (accepted, refused, untried) =
            against_prism(&installed("node/node_modules/@readme/oas-examples").join(name)).await.unwrap();
        assert!(
            refused.is_empty() && accepted > 4 * untried,
            "{name}: {accepted} accepted, {untried} untried, {refused:#?}"
        );
    }
}

#[tokio::test]
#[ignore = "it takes minutes; `just imports` runs it"]
async fn prism_accepts_nearly_every_call_of_every_example() {
    let (mut accepted, mut refused, mut untried) = (0, 0, 0);
    for file in examples(&["json"]) {
        match against_prism(&file).await {
            Ok((more, wrong, unfitted)) => {
                wrong.iter().for_each(|log| println!("{log}"));
                (accepted, refused, untried) = (accepted + more, refused + wrong.len(), untried + unfitted);
            }
            Err(log) => println!("Prism does not serve {}: {log:.300}", file.display()),
        }
    }
    println!("Prism accepted {accepted} calls and refused {refused}. It did not judge {untried} tools.");
    assert!(accepted >= 19 * refused && accepted > 300);
}
