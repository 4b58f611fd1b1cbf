//! Settings: environment variables, each also a flag unless it is a secret.
//! `npm run reference` copies both tables into `docs/reference.md`.

use std::collections::BTreeMap;

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use secrecy::SecretString;

/// A flag is the name in lower case with dashes. Secrets have none, since other users can read a command line.
const FLAGS: &[(&str, &str)] = &[
    ("LISTEN", "The address to serve on [default: 127.0.0.1:7700]"),
    ("PUBLIC_URL", "Where a backend on another machine posts a slow tool's result"),
    ("BURST_MS", "The silence that ends a burst of messages [default: 1000]"),
    ("RESEND_AFTER_MS", "How long a send of unknown outcome waits [default: 60000]"),
    (
        "REPLIES_PER_HOUR",
        "Replies to one contact before the agent goes quiet; 0 turns off loop detection [default: 60]",
    ),
    ("TOOL_CONCURRENCY", "Calls at once to each tool [default: 256]"),
    ("BUSY_MAX", "Conversations under way before new messages get 503, or queue in NATS [default: 30000]"),
    (
        "DISK_RESERVE_MB",
        "Free MiB below which files and terminal commands are refused [default: 1024, or a fifth of a small disk]",
    ),
    ("RETENTION_DAYS", "Erase conversations after this many silent days [default: never]"),
    ("EVENTS_URL", "Where event webhooks go"),
    ("NATS", "The URLs of NATS JetStream, with commas [default: an in-process bus]"),
    ("NATS_CREDENTIALS", "A NATS credentials file"),
    ("NATS_CA", "The certificate authority of NATS, which turns TLS on"),
    ("NATS_REPLICAS", "Copies of each stream [default: 3 in a NATS cluster, otherwise 1]"),
    ("MODEL_URL", "The model server, ending in /v1 [default: the key's provider]"),
    ("MODEL", "The model's name [default: gpt-5.4-mini at OpenAI, claude-sonnet-4-6 at Anthropic]"),
    ("MODEL_API", "`responses` (the default at OpenAI), `anthropic` (at Anthropic) or `openai` (elsewhere)"),
    ("MODEL_WORKSPACE_ID", "For an Anthropic key that spans workspaces [default: ANTHROPIC_WORKSPACE_ID]"),
    ("MODEL_TIMEOUT_MS", "How long one attempt may take [default: 120000]"),
    ("MODEL_RETRY_MS", "How long a failed request is retried for [default: 30000]"),
    ("MODEL_RETRIES", "The most retries in that time [default: 1000]"),
    ("MODEL_MAX_TOKENS", "The longest answer, reasoning included [default: 4096]"),
    (
        "MODEL_TOKENS_FIELD",
        "That limit's name in Chat Completions [default: max_completion_tokens at OpenAI, else max_tokens]",
    ),
    ("MODEL_REASONING_EFFORT", "Passed on as written, such as `low` [default: not sent]"),
    ("MODEL_IMAGES", "`off` for a model that cannot see [default: on]"),
    ("MODEL_CONCURRENCY", "Model calls at once [default: 10000]"),
    ("MODEL_PRICE_IN", "The price of a million input tokens, for reports"),
    ("MODEL_PRICE_CACHED", "The same for cached input [default: that of input]"),
    ("MODEL_PRICE_OUT", "The same for output"),
    ("MODEL_PRICE_CURRENCY", "The currency of those prices [default: USD]"),
    ("CAP_CONTACT_TOKENS", "Model tokens for one contact in a UTC day [default: no cap]"),
    ("CAP_DAILY_TOKENS", "The same for all contacts together [default: no cap]"),
    ("GUARDRAIL_API", "`moderations`, `llama-guard` or `prompt` [default: no guardrail]"),
    ("GUARDRAIL_URL", "The checker's server [default: the model's; failing that, OpenAI for moderations]"),
    ("GUARDRAIL_MODEL", "The checker's model [default: omni-moderation-latest, llama-guard3 or the agent's]"),
    ("GUARDRAIL_WORKSPACE_ID", "The checker's Anthropic workspace"),
    ("GUARDRAIL_TIMEOUT_MS", "How long the checker may take [default: 5000]"),
    ("TRANSCRIBE_URL", "The transcription server, or `off` [default: the model's, unless it is Anthropic]"),
    ("TRANSCRIBE_MODEL", "The transcription model [default: gpt-transcribe at OpenAI, else whisper-1]"),
    ("TRANSCRIBE_TIMEOUT_MS", "How long one attempt may take [default: 60000]"),
    ("EMBED_URL", "The embeddings server, or `off` [default: OpenAI, if the model is there]"),
    ("EMBED_MODEL", "The embedding model [default: text-embedding-3-small at OpenAI]"),
    ("EMBED_TIMEOUT_MS", "How long a search waits for that server [default: 3000]"),
    ("WHATSAPP_PHONE_NUMBER_ID", "The ids of your numbers, with commas"),
    (
        "WHATSAPP_BUSINESS_ACCOUNT_ID",
        "Where templates are read from: one id, or one per number [default: asked of Meta]",
    ),
    ("WHATSAPP_API_URL", "The Graph API [default: https://graph.facebook.com/v26.0]"),
    ("WHATSAPP_RATE", "Sends a second per number; 0 for no pacing [default: 80]"),
    ("WHATSAPP_DROP_MOBILE_PREFIX", "`true` for a test number that writes to Mexico or Argentina [default: false]"),
    ("INSTAGRAM_ACCOUNT_ID", "Each account's `user_id`, with commas"),
    ("INSTAGRAM_API_URL", "The Graph API [default: https://graph.instagram.com/v26.0]"),
    ("INSTAGRAM_RATE", "Sends a second per account; 0 for no pacing [default: 100]"),
    ("WEB_RATE", "Messages a minute per visitor; 0 for no limit [default: 20]"),
    (
        "WEB_ADDRESS_RATE",
        "Requests a minute per network address; 0 lifts the limits by address [default: 15 times a visitor's]",
    ),
    ("WEB_UPLOAD_MB", "MiB of uploads a day per visitor; 0 for no limit [default: 100]"),
    ("WEB_ADDRESS_UPLOAD_MB", "The same per network address [default: 3 times a visitor's]"),
    ("WEB_PROXIES", "How many proxies append to X-Forwarded-For [default: 0]"),
    ("WEB_PROXY_NETWORKS", "Where the nearest proxy connects from [default: loopback and private networks]"),
];

/// Secrets, and the settings that every command takes.
const WITHOUT_FLAG: &[(&str, &str)] = &[
    ("WORKSPACE", "The workspace folder [default: the one at or above the current folder]"),
    ("DATA", "The data folder [default: .prusik in the workspace]"),
    ("URL", "The engine that commands talk to [default: the one using the data folder]"),
    ("ADMIN_TOKEN", "The token that commands and the API present [default: generated into the data folder]"),
    ("MASTER_KEY", "Seals the data: 32 bytes in base64. Set it with NATS [default: generated into the data folder]"),
    ("EVENTS_SECRET", "Signs event webhooks"),
    ("MODEL_KEY", "The model server's key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY, at that provider only]"),
    ("GUARDRAIL_KEY", "The checker's key [default: the model's, on its server]"),
    ("TRANSCRIBE_KEY", "The transcription key [default: the model's, on its server]"),
    ("EMBED_KEY", "The embeddings key [default: the model's, on its server]"),
    ("WHATSAPP_APP_SECRET", "Verifies webhooks. List several with commas"),
    ("WHATSAPP_VERIFY_TOKEN", "Answers Meta's subscription handshake"),
    ("WHATSAPP_TOKEN", "The access token, or one per number"),
    ("INSTAGRAM_APP_SECRET", "Verifies webhooks. List several with commas"),
    ("INSTAGRAM_VERIFY_TOKEN", "Answers Meta's subscription handshake"),
    ("INSTAGRAM_TOKEN", "The access token, or one per account"),
];

const SECRET_PREFIX: &str = "PRUSIK_SECRET_";

#[derive(Clone, Default)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    /// An empty value counts as none, since that is how Compose files leave a variable unset.
    pub fn get(&self, name: &str) -> Option<String> {
        let value = self.0.get(name).cloned().or_else(|| std::env::var(name).ok());
        value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.0.insert(name.into(), value.into());
    }

    /// What `$env.NAME` can read.
    pub fn tool_secrets(&self) -> BTreeMap<String, SecretString> {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).chain(self.0.keys().cloned());
        names.filter_map(|name| Some((name.strip_prefix(SECRET_PREFIX)?.into(), self.get(&name)?.into()))).collect()
    }
}

/// A mistyped setting would otherwise just not apply.
pub fn warn_of_unknown() {
    let known = || FLAGS.iter().chain(WITHOUT_FLAG).map(|(name, _)| *name);
    for variable in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        let Some(name) = variable.strip_prefix("PRUSIK_").filter(|_| !variable.starts_with(SECRET_PREFIX)) else {
            continue;
        };
        let nearest =
            known().min_by_key(|other| strsim::damerau_levenshtein(name, other)).filter(|nearest| *nearest != name);
        nearest
            .into_iter()
            .for_each(|nearest| tracing::warn!("{variable} is not a setting. The nearest is PRUSIK_{nearest}"));
    }
    // Other programs read these, and whoever set one expects conversations to go there.
    for variable in ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"] {
        if std::env::var_os(variable).is_some() && std::env::var_os("PRUSIK_MODEL_URL").is_none() {
            tracing::warn!("{variable} is not read. To use that server, set PRUSIK_MODEL_URL and PRUSIK_MODEL_KEY");
        }
    }
}

impl Args for Settings {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.iter().map(|(name, help)| {
            let flag: &str = name.to_lowercase().replace('_', "-").leak();
            let common = matches!(*name, "LISTEN" | "NATS");
            let heading = "Settings (each is also PRUSIK_ and its name, in the environment or .env)";
            Arg::new(*name).long(flag).value_name("VALUE").help(*help).help_heading(heading).hide_short_help(!common)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Settings {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given =
            |(name, _): &(&str, &str)| Some((format!("PRUSIK_{name}"), matches.get_one::<String>(name)?.clone()));
        Ok(Self(FLAGS.iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
