//! `schemas/` is what the Rust types generate. `just schemas` writes it again.

use prusik_conversation::{Envelope, Record};
use prusik_messages::Request;
use prusik_messages::*;
use schemars::{JsonSchema, SchemaGenerator, schema_for};
use serde_json::{Map, Value, json};

use super::{entries, root};

fn describe<R: Request<Reply: JsonSchema> + JsonSchema>(generator: &mut SchemaGenerator) -> (String, Value) {
    let from: Vec<_> = R::FROM.iter().map(|role| role.name()).collect();
    let (request, reply) = (generator.subschema_for::<R>(), generator.subschema_for::<R::Reply>());
    (R::NAME.into(), json!({"from": from, "request": request, "reply": reply}))
}

fn bus() -> Value {
    let mut generator = SchemaGenerator::default();
    macro_rules! all {
        ($($request:ty),+ $(,)?) => { Map::from_iter([$(describe::<$request>(&mut generator)),+]) };
    }
    let requests = all![
        Act,
        AddFlag,
        BeginBackup,
        Book,
        CallBack,
        CancelScheduled,
        ChangeFact,
        Check,
        Claim,
        Count,
        CountTry,
        Deliver,
        Describe,
        EraseContact,
        EraseFlags,
        EraseUnsent,
        ExportFlag,
        Fetch,
        FindContacts,
        ForgiveTries,
        Identify,
        Limits,
        List,
        ListAccounts,
        ListCandidates,
        ListCases,
        ListFlags,
        ListMcpTools,
        ListOutput,
        ListScheduled,
        ListSecrets,
        ListSkipped,
        ListTemplates,
        OfferSignIn,
        Authenticated<Download>,
        Authenticated<EndChat>,
        Authenticated<ListDownloads>,
        Authenticated<ReadChat>,
        Authenticated<Say>,
        Part<Count>,
        Part<ListMisses>,
        DismissGap,
        EditKnowledge,
        ListGaps,
        ListMisses,
        ReadDigests,
        ReadEdits,
        ReadOutline,
        SearchKnowledge,
        Part<List>,
        Part<ListCandidates>,
        PublicKeys,
        Publish,
        Push,
        RotateSigningKey,
        ReadRotation,
        SendMessage,
        ReachBackends,
        ReadBackup,
        ReadBrief,
        ReadContact,
        ReadConversation,
        ReadFiles,
        ReadValues,
        ReadMedia,
        ReadMemory,
        ReadOutput,
        ReadRecords,
        ReadTranscript,
        ReadUnsent,
        ReadVersion,
        ReadVersions,
        RemoveFlag,
        Report,
        Rollback,
        RunCase,
        SetConsent,
        SetSecret,
        StartOver,
        CompareAndSwap,
        Transmit,
        Typing,
        WatchLive
    ];
    let declared = |path| std::fs::read_to_string(path).unwrap().matches("\nrequest!(").count();
    let declared: usize = entries("crates/messages/src").into_iter().map(declared).sum();
    assert_eq!(requests.len(), declared, "add the new request to the list above");
    let (input, update) = (generator.subschema_for::<Envelope>(), generator.subschema_for::<Update>());
    json!({"title": "Bus messages", "input": input, "update": update, "requests": requests, "$defs": generator.definitions()})
}

#[test]
fn the_schemas_match_the_types() {
    let schemas = [
        ("manifest", prusik_workspace::manifest_schema()),
        ("tool", prusik_workspace::tool_schema()),
        ("record", schema_for!(Record).to_value()),
        ("bus", bus()),
        ("openapi", prusik_console::openapi(prusik_web::openapi_paths())),
    ];
    for (name, schema) in schemas {
        let (path, text) = (root().join(format!("schemas/{name}.json")), format!("{schema:#}\n"));
        if std::env::var_os("PRUSIK_WRITE_SCHEMAS").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == text, "schemas/{name}.json is stale. Run `just schemas`");
    }
}
