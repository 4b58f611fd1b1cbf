//! Keeps an Instagram Login token alive. It lasts 60 days, and each refresh gives a new one that must outlast a restart.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use prusik_conversation::Millis;
use prusik_identity::SealingKey;
use prusik_meta_adapter::{Account, Graph, fingerprint, json, now};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::codes;
use crate::options::INSTAGRAM;

/// Where format 1 kept its one token. It moves to the file of the account that it was configured for.
const FORMER_FILE_NAME: &str = "instagram-token.json";
const REFRESH_AFTER_MS: Millis = 7 * 24 * 3600 * 1000;
const CHECK_EVERY: Duration = Duration::from_secs(6 * 3600);
/// Meta refuses to refresh a token under a day old, so the failures of the first day are no cause for alarm.
const QUIET_FAILURES_MAX: u32 = 5;

#[derive(Clone)]
pub(crate) struct TokenFile {
    folder: PathBuf,
    name: String,
    /// Of the configured token, so that a new setting wins over what descends from the old one.
    origin: String,
    /// From the configured token too, since an adapter has no master key.
    key: SealingKey,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    origin: String,
    #[serde(flatten)]
    token: Token,
    refreshed_at: Millis,
}

#[derive(Serialize, Deserialize)]
enum Token {
    /// In hex.
    #[serde(rename = "sealed")]
    Sealed(String),
    /// As format 1 has it.
    #[serde(rename = "token")]
    Plain(String),
}

impl TokenFile {
    pub fn new(folder: &Path, account: &Account) -> Self {
        let configured = account.token.expose_secret().as_bytes();
        Self {
            folder: folder.into(),
            name: format!("instagram-token-{}.json", account.id),
            origin: fingerprint(configured),
            key: SealingKey::derive(configured, "saved token"),
        }
    }

    pub fn read(&self) -> Option<(SecretString, Millis)> {
        self.read_from(&self.name).or_else(|| self.read_from(FORMER_FILE_NAME))
    }

    fn read_from(&self, name: &str) -> Option<(SecretString, Millis)> {
        let path = self.folder.join(name);
        match std::fs::read(&path).and_then(|bytes| self.open(serde_json::from_slice(&bytes)?)) {
            Ok(saved) => saved,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            Err(error) => {
                let (path, cause) = (path.display(), error.kind());
                tracing::warn!(%path, %cause, "the saved token cannot be read. PRUSIK_INSTAGRAM_TOKEN is used instead");
                None
            }
        }
    }

    fn open(&self, Saved { origin, token, refreshed_at }: Saved) -> std::io::Result<Option<(SecretString, Millis)>> {
        let token = match token {
            _ if origin != self.origin => return Ok(None),
            Token::Sealed(sealed) => {
                let opened = hex::decode(sealed).ok().and_then(|sealed| self.key.open(b"", &sealed));
                opened.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or(std::io::ErrorKind::InvalidData)?
            }
            Token::Plain(token) => token,
        };
        Ok(Some((token.into(), refreshed_at)))
    }

    fn write(&self, token: &SecretString, refreshed_at: Millis) -> std::io::Result<()> {
        let token = Token::Sealed(hex::encode(self.key.seal(b"", token.expose_secret().as_bytes())));
        let saved = Saved { origin: self.origin.clone(), token, refreshed_at };
        std::fs::create_dir_all(&self.folder)?;
        // A temporary file is created with mode 0600.
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&serde_json::to_vec(&saved)?)?;
        file.as_file().sync_all()?;
        file.persist(self.folder.join(&self.name))?;
        if self.read_from(FORMER_FILE_NAME).is_some() {
            std::fs::remove_file(self.folder.join(FORMER_FILE_NAME))?;
        }
        std::fs::File::open(&self.folder)?.sync_all()
    }
}

pub(crate) struct Keeper {
    graph: Graph,
    file: TokenFile,
    /// When the saved token was issued. A configured token's age is not known, so it is due at once.
    refreshed_at: Option<Millis>,
}

impl Keeper {
    /// Puts the saved token, if there is one, in place of the configured one.
    pub fn resume(graph: Graph, account: &Account, data: &Path) -> Self {
        let file = TokenFile::new(data, account);
        let saved = file.read();
        if let Some((token, refreshed_at)) = &saved {
            graph.replace_token(token.clone());
            // Format 1 saved it in the clear. The next refresh warns of a folder that cannot be written.
            let _ = file.write(token, *refreshed_at);
        }
        Self { graph, file, refreshed_at: saved.map(|(_, at)| at) }
    }

    pub async fn run(mut self) {
        let mut failures = 0;
        loop {
            match self.refresh_if_due(now()).await {
                Ok(()) => failures = 0,
                Err(reason) if failures < QUIET_FAILURES_MAX && self.refreshed_at.is_none() => {
                    failures += 1;
                    tracing::info!(reason, "Instagram's token was not refreshed, which is normal on its first day");
                }
                Err(reason) => tracing::warn!(reason, "Instagram's token was not refreshed, and lasts 60 days at most"),
            }
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }

    pub async fn refresh_if_due(&mut self, now: Millis) -> Result<(), String> {
        if self.refreshed_at.is_some_and(|at| (0..REFRESH_AFTER_MS).contains(&now.saturating_sub(at))) {
            return Ok(());
        }
        let answer = self.graph.get_at_origin("/refresh_access_token", &[("grant_type", "ig_refresh_token")]).await;
        let answer = answer.map_err(|failure| failure.explain(&INSTAGRAM, codes::advise).1)?;
        let token = json::id(&answer["access_token"]).filter(|token| token.bytes().all(|byte| byte.is_ascii_graphic()));
        let token = SecretString::from(token.ok_or("the answer holds no token. Check PRUSIK_INSTAGRAM_API_URL")?);
        self.graph.replace_token(token.clone());

        let file = self.file.clone();
        let written = tokio::task::spawn_blocking(move || file.write(&token, now)).await;
        if let Err(error) = written.unwrap_or_else(|error| Err(error.into())) {
            let folder = self.file.folder.display();
            tracing::warn!(%folder, %error, "the refreshed token is in use but not saved. Make the folder writable");
            return Ok(());
        }
        self.refreshed_at = Some(now);
        Ok(())
    }
}
