//! Settings: environment variables, each also a flag unless it is a secret.

use std::collections::BTreeMap;

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use secrecy::SecretString;

/// A flag is the name in lower case with dashes. Secrets have none, since other users can read a command line.
const FLAGS: &[(&str, &str)] = &[
    ("LISTEN", "The address to serve on [default: 127.0.0.1:7700]"),
    ("PUBLIC_URL", "Where a backend reaches this engine, to post a slow tool's result"),
    ("NATS", "Use NATS JetStream at this URL as the bus"),
    ("NATS_CREDENTIALS", "A NATS credentials file"),
    ("NATS_CA", "The certificate authority of NATS, which turns TLS on"),
    ("NATS_REPLICAS", "Copies of each stream [default: 3 in a NATS cluster, otherwise 1]"),
    ("MODEL_API", "openai or anthropic"),
    ("MODEL_URL", "The model server, ending in /v1"),
    ("MODEL", "The model's name"),
    ("MODEL_TIMEOUT_MS", "How long one request to the model may take"),
    ("MODEL_RETRY_MS", "How long a failed request to the model is repeated for [default: 30000]"),
    ("MODEL_RETRIES", "The most times that it is repeated within that time"),
    ("MODEL_MAX_TOKENS", "The longest answer"),
    ("MODEL_TOKENS_FIELD", "The request field that carries that limit"),
    ("MODEL_REASONING_EFFORT", "Passed to models that reason"),
    ("MODEL_IMAGES", "off, for a model that cannot see"),
    ("MODEL_CONCURRENCY", "Model calls at once [default: 10000]"),
    ("MODEL_PRICE_IN", "The price of a million input tokens, for the cost in reports"),
    ("MODEL_PRICE_CACHED", "The same for cached input [default: that of input]"),
    ("MODEL_PRICE_OUT", "The same for output"),
    ("MODEL_PRICE_CURRENCY", "The currency of those prices [default: USD]"),
    ("TOOL_CONCURRENCY", "Calls at once to each tool [default: 256]"),
    ("BUSY_MAX", "Conversations under way before new messages get 503, or queue in NATS [default: 30000]"),
    ("CAP_CONTACT_TOKENS", "Model tokens that one contact may cost in a day [default: no cap]"),
    ("CAP_DAILY_TOKENS", "Model tokens that all may cost in a day [default: no cap]"),
    ("GUARDRAIL_API", "moderations, llama-guard or prompt"),
    ("GUARDRAIL_URL", "The question checker, ending in /v1"),
    ("GUARDRAIL_MODEL", "The checker's model"),
    ("GUARDRAIL_TIMEOUT_MS", "How long the checker may take"),
    ("TRANSCRIBE_URL", "The transcription server, ending in /v1, or off"),
    ("TRANSCRIBE_MODEL", "The transcription model"),
    ("TRANSCRIBE_TIMEOUT_MS", "How long a transcription may take"),
    ("EMBED_URL", "The embeddings server, ending in /v1, or off"),
    ("EMBED_MODEL", "The embedding model"),
    ("EMBED_TIMEOUT_MS", "How long a search waits for its query's vector [default: 3000]"),
    ("WHATSAPP_PHONE_NUMBER_ID", "The id of the business's number"),
    ("WHATSAPP_BUSINESS_ACCOUNT_ID", "The business account, for `doctor`"),
    ("WHATSAPP_API_URL", "The Graph API, with its version"),
    ("WHATSAPP_RATE", "Sends a second; 0 for no pacing"),
    ("WHATSAPP_DROP_MOBILE_PREFIX", "For test numbers that write to Mexico or Argentina"),
    ("INSTAGRAM_ACCOUNT_ID", "The account's user_id"),
    ("INSTAGRAM_API_URL", "The Graph API, with its version"),
    ("INSTAGRAM_RATE", "Sends a second; 0 for no pacing"),
    ("WEB_RATE", "Messages a minute from one web visitor; 0 for no limit"),
    ("WEB_ADDRESS_RATE", "Requests a minute from one network address; 0 for no limit"),
    ("WEB_UPLOAD_MB", "MiB that one web visitor may upload in a day; 0 for no limit [default: 100]"),
    ("WEB_ADDRESS_UPLOAD_MB", "MiB that one network address may upload in a day; 0 for no limit [default: 300]"),
    ("WEB_PROXIES", "How many proxies stand in front"),
    ("WEB_PROXY_NETWORKS", "Where the nearest proxy connects from [default: loopback and private networks]"),
    ("DISK_RESERVE_MB", "Free MiB below which files are refused [default: 1024, or a fifth of a small disk]"),
    ("BURST_MS", "The quiet period that gathers a burst into one turn [default: 1000]"),
    ("RESEND_AFTER_MS", "How long a send of unknown outcome waits [default: 60000]"),
    ("REPLIES_PER_HOUR", "Replies to one contact before the agent goes quiet; 0 for no limit [default: 60]"),
    ("RETENTION_DAYS", "Erase conversations that have been silent for this many days [default: never]"),
    ("EVENTS_URL", "Where event webhooks go"),
];

/// Secrets, and the settings that every command takes.
const WITHOUT_FLAG: &str = "URL DATA WORKSPACE ADMIN_TOKEN MASTER_KEY MODEL_KEY GUARDRAIL_KEY TRANSCRIBE_KEY EMBED_KEY \
    EVENTS_SECRET WHATSAPP_APP_SECRET WHATSAPP_VERIFY_TOKEN WHATSAPP_TOKEN INSTAGRAM_APP_SECRET INSTAGRAM_VERIFY_TOKEN INSTAGRAM_TOKEN";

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
    let known = || FLAGS.iter().map(|(name, _)| *name).chain(WITHOUT_FLAG.split(' '));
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
