//! `prusik import openapi`

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use prusik_http::{Unread, read_body, root_cause};
use prusik_import::openapi::{self, Options};
use prusik_import::{BYTES_MAX, Document};
use prusik_workspace::Backend;
use reqwest::{Url, redirect};

use super::choices::Choices;
use super::writing::{self, Import};
use crate::output::Usage;
use crate::place::Place;

const FILES_MAX: usize = 2_000;
const REDIRECTS_MAX: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(120);

pub async fn run(
    source: &str,
    named: &[String],
    base_url: Option<&str>,
    choices: &Choices,
    place: &Place,
) -> Result<bool> {
    let is_list = named.is_empty() && !choices.all;
    if base_url.is_some_and(|url| !url.starts_with("$env.") && web_address(url).is_none()) {
        bail!(Usage("--base-url is no web address. Write it like https://shop.example/api, or '$env.SHOP_URL'".into()));
    }
    // A list needs no workspace.
    let workspace = if is_list { writing::read(place).ok() } else { Some(writing::read(place)?) };
    let backend = workspace.as_ref().map_or_else(Backend::default, |workspace| workspace.backend.clone());
    let document = load(source).await?;
    let (operations, options) =
        (openapi::operations(&document, &choices.prefix), Options { backend: &backend, base_url });
    let offers = Vec::from_iter(operations.iter().map(|operation| &operation.offer));
    let mut import =
        Import { offers, make: &|index| operations[index].tool_file(&options), noun: "operation", notes: Vec::new() };
    if let (Some(usual), None) = (&backend.base_url, base_url) {
        let named = document.server().filter(|server| server.trim_end_matches('/') != usual.trim_end_matches('/'));
        import.notes.extend(named.map(|server| {
            format!("The calls go to backend.base_url, {usual}, in place of the file's {server}. For another API, give --base-url.")
        }));
    }
    match workspace.filter(|_| !is_list) {
        Some(workspace) => import.write(named, choices, &workspace, place),
        None => Ok(import.list(place)),
    }
}

fn web_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

async fn load(source: &str) -> Result<Document> {
    let url = match web_address(source) {
        Some(url) => url,
        None => {
            let missing =
                || format!("there is no file {source}. Give its path, or an address that starts with https://");
            let path = std::fs::canonicalize(source).with_context(missing)?;
            Url::from_file_path(path).map_err(|()| anyhow!(missing()))?
        }
    };
    // A redirect may not lead to a host that the user did not name.
    let host = url.host_str().map(String::from);
    let policy = redirect::Policy::custom(move |to| match to.url().host_str() == host.as_deref() {
        true if to.previous().len() <= REDIRECTS_MAX => to.follow(),
        _ => to.stop(),
    });
    let mut reader =
        Reader { http: prusik_http::client().redirect(policy).timeout(TIMEOUT).build()?, bytes_left: BYTES_MAX };
    let mut bare = url.clone();
    // These fail only for a file. A password in the address must not reach a tool file.
    let _ = (bare.set_username(""), bare.set_password(None));
    let shown = if bare.scheme() == "file" { source } else { bare.as_str() }.to_owned();
    let text = reader.read(&url).await.map_err(|cause| anyhow!("{shown} cannot be read: {cause}"))?;
    let mut document = Document::parse(&text, bare).map_err(|cause| anyhow!("{shown} cannot be imported: {cause}"))?;
    let folder = url.to_file_path().ok().and_then(|file| Some(file.parent()?.to_owned()));
    for _ in 0..FILES_MAX {
        let Some(other) = document.next_wanted() else { return Ok(document) };
        let real = other.to_file_path().ok().and_then(|path| path.canonicalize().ok());
        let text = match real.zip(folder.as_ref()).is_some_and(|(real, folder)| !real.starts_with(folder)) {
            true => Err("it is outside the folder. Bundle the files into one".into()),
            false => reader.read(&other).await,
        };
        document.add(other, text);
    }
    bail!("{shown} refers to {FILES_MAX} files or more. Bundle them into one")
}

struct Reader {
    http: reqwest::Client,
    bytes_left: usize,
}

impl Reader {
    async fn read(&mut self, url: &Url) -> Result<String, String> {
        let too_large =
            || format!("it is over the limit of {} MiB. Export only the operations that you need", BYTES_MAX >> 20);
        let unanswered = |error| format!("{}. Check the address, and that the server is up", root_cause(error));
        let mut bytes = Vec::new();
        if let Some(path) = url.to_file_path().ok().filter(|_| url.scheme() == "file") {
            // Opening a named pipe would wait for ever.
            if !path.is_file() {
                return Err("it is missing, or is not a file. Check the path".into());
            }
            let read = std::fs::File::open(path)
                .and_then(|file| file.take(self.bytes_left as u64 + 1).read_to_end(&mut bytes));
            read.map_err(|error| format!("{error}. Check its permissions"))?;
        } else {
            let mut response = self.http.get(url.clone()).send().await.map_err(unanswered)?;
            if !response.status().is_success() {
                return Err(format!(
                    "the server answered {}. Give the final address, or save the file and name that",
                    response.status()
                ));
            }
            bytes = read_body(&mut response, self.bytes_left).await.map_err(|unread| match unread {
                Unread::TooLarge => too_large(),
                Unread::Cut(error) => unanswered(error),
            })?;
        }
        self.bytes_left = self.bytes_left.checked_sub(bytes.len()).ok_or_else(too_large)?;
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(text.into()),
            (.., true) => Err("it is not UTF-8 text. Save it as UTF-8".into()),
        }
    }
}
