mod answers;
mod bodies;
mod requests;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use prusik_conversation::ToolAnswer;
use prusik_identity::Signer;
use prusik_stand_ins::backend::{BackendStandIn, Received, Respond};
use prusik_workspace::{Source, Tool, Workspace};
use secrecy::SecretString;
use serde_json::{Value, json};

use crate::{Caller, Invocation};

const KEY: &str = "sk/9+é \"x&y=1";
const TOKEN: &str = "header.claims.signature";
static SIGNER: LazyLock<Arc<Signer>> =
    LazyLock::new(|| Arc::new(Signer::from_pkcs8(&Signer::generate_pkcs8().unwrap()).unwrap()));

/// A tool with the parameters `a`, `b` and `c`, from the rest of its file.
fn tool(rest: &str) -> Tool {
    let manifest = "workspace: shop\nagent: {instructions: Help., tools: [it]}\nbackend: {base_url: $env.URL}\n\
                    auth: {jwks_url: 'https://shop.example/keys'}";
    let file = format!(
        "description: A tool.\nparameters: {{type: object, properties: {{a: {{}}, b: {{}}, c: {{}}}}}}\n{rest}"
    );
    let files = [("prusik.yml".into(), manifest.into()), ("tools/it.yml".into(), file.into())].into();
    Workspace::load(Source { files }).unwrap().tools.remove(0)
}

/// A backend, and a signed-in visitor with no phone.
struct Scene {
    backend: BackendStandIn,
    caller: Caller,
    secrets: BTreeMap<String, SecretString>,
    subject: Option<&'static str>,
    phone: Option<&'static str>,
}

impl Scene {
    async fn new(script: impl Fn(&Received) -> Respond + Send + Sync + 'static) -> Self {
        let backend = BackendStandIn::start(script).await;
        let secrets = [("URL".into(), backend.url().into()), ("KEY".into(), KEY.into())].into();
        Self {
            backend,
            caller: Caller::new(|| Some(SIGNER.clone())).unwrap(),
            secrets,
            subject: Some("ana"),
            phone: None,
        }
    }

    async fn answering(status: u16, body: Value) -> Self {
        Self::new(move |_| Respond::json(status, body.clone())).await
    }

    async fn call(&self, file: &str, arguments: Value) -> ToolAnswer {
        self.caller.call(&tool(file), &self.invocation(&arguments, Some(&TOKEN.into()))).await
    }

    /// What the model is given.
    async fn result(&self, file: &str) -> Value {
        serde_json::to_value(self.call(file, json!({})).await.result).unwrap()
    }

    async fn sent(&self, file: &str, arguments: Value) -> Received {
        let answer = self.call(file, arguments).await;
        assert_eq!(answer.status, Some(200), "{answer:?}");
        self.backend.calls().pop().unwrap()
    }

    fn invocation<'a>(&'a self, arguments: &'a Value, token: Option<&'a SecretString>) -> Invocation<'a> {
        Invocation {
            slug: "shop",
            conversation: "c7",
            call_id: "c7-1",
            arguments,
            subject: self.subject,
            token,
            phone: self.phone,
            secrets: &self.secrets,
            callback: None,
            now_s: 1_800_000_000,
            account: None,
        }
    }
}
