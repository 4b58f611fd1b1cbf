//! What a tool's result and the business's own messages let a reply hold: links, exact texts and sums.

use prusik_checks::{
    Amount, Provenance, find_exact_texts, find_urls, is_on_site, known_amounts, link_marks, reads_as_markup,
};
use serde_json::Value;

use super::Decision;
use crate::{Call, Carried, Event, KNOWLEDGE_LOOKUP, Outreach};

/// Each draft is checked against them all. Half as many URLs of ordinary length already overflow the model's history.
const TOOL_URLS_MAX: usize = 10_000;

impl Decision<'_> {
    /// Remembers the links that a call's arguments take to the backend, which may then give them back.
    pub(super) fn carry_links(&mut self, call: &Call) {
        let mut carried = found_in(&strings(&call.arguments), link_marks);
        carried.retain(|mark| !self.state.links.carried.contains(mark));
        if !carried.is_empty() {
            self.emit(Event::LinksMarked { marks: Vec::new(), carried });
        }
    }

    pub(super) fn trust_result(&mut self, call: &Call, data: &Value) {
        // First, so that an old URL which this result repeats is allowed anew.
        self.forget_oldest_urls();
        let texts: Vec<&str> = match &call.link_fields {
            Some(fields) => fields.iter().flat_map(|field| strings(&data[field])).collect(),
            None => strings(data),
        };
        let links = &self.state.links;
        let declared = self.workspace.allowed_urls.iter().map(|allowed| allowed.url.as_str());
        let provenance = Provenance::new(&links.marks, &links.carried, declared, links.urls().map(String::as_str));
        let (mut withheld, mut urls): (Vec<_>, Vec<_>) =
            self.new_urls(&texts).into_iter().partition(|url| provenance.launders(url));
        if call.tool == KNOWLEDGE_LOOKUP {
            let vouched = Vec::from_iter(data["passages"].as_array().into_iter().flatten().flat_map(urls_of_passage));
            urls.retain(|url| vouched.contains(url));
        }
        let arguments = strings(&call.arguments);
        let (echoed, mut exact): (Vec<_>, Vec<_>) =
            self.new_exact_texts(&texts).into_iter().partition(|text| provenance.launders_text(text, &arguments));
        withheld.extend(echoed);
        let values = found_in(&texts, |text| Vec::from_iter(reads_as_markup(text).then(|| text.to_owned())));
        exact.extend(values.into_iter().filter(|value| !links.exact.contains(value)));

        if !urls.is_empty() {
            self.emit(Event::UrlsAllowed { call: call.number, tool: call.tool.clone(), urls });
        }
        if !withheld.is_empty() {
            self.emit(Event::UrlsWithheld { call: call.number, tool: call.tool.clone(), urls: withheld });
        }
        self.vouch(&format!("tool {}", call.tool), Vec::new(), exact, Vec::new());
        let amounts = self.new_amounts(&[&data.to_string()]);
        if !amounts.is_empty() {
            self.emit(Event::AmountsAllowed { amounts });
        }
    }

    /// Half go at once, so that this is seldom needed.
    fn forget_oldest_urls(&mut self) {
        let allowed = &self.state.links.from_tools;
        if allowed.len() > TOOL_URLS_MAX {
            let mut seqs = Vec::from_iter(allowed.values().map(|(_, seq)| *seq));
            let (_, &mut before, _) = seqs.select_nth_unstable(allowed.len() - TOOL_URLS_MAX / 2);
            self.emit(Event::UrlsForgotten { before });
        }
    }

    pub(super) fn trust_outreach(&mut self, content: &Outreach) {
        match content {
            Outreach::Text { text } => self.trust_business("a message of the business", &[text]),
            Outreach::Prompt { text } => self.trust_business("a prompt", &[text]),
            Outreach::Template(template) => {
                self.trust_business("a template", &Vec::from_iter(template.texts()));
            }
        }
    }

    /// For what the business wrote to the visitor, or asked the agent to. `source` completes "allowed by".
    pub(super) fn trust_business(&mut self, source: &str, texts: &[&str]) {
        self.vouch(source, self.new_urls(texts), self.new_exact_texts(texts), self.new_amounts(texts));
    }

    pub(super) fn trust_carried(&mut self, Carried { exchange, trusted, .. }: &Carried) {
        let sent: Vec<&str> = exchange.iter().filter(|said| !said.by_visitor).map(|said| said.text.as_str()).collect();
        self.vouch("the conversation before", trusted.urls.clone(), trusted.exact.clone(), self.new_amounts(&sent));
    }

    fn vouch(&mut self, source: &str, urls: Vec<String>, exact: Vec<String>, amounts: Vec<Amount>) {
        if !urls.is_empty() || !exact.is_empty() || !amounts.is_empty() {
            self.emit(Event::Vouched { source: source.into(), urls, exact, amounts });
        }
    }

    fn new_urls(&self, texts: &[&str]) -> Vec<String> {
        let declared = |url: &String| self.workspace.allowed_urls.iter().any(|allowed| allowed.url == *url);
        let mut urls = found_in(texts, find_urls);
        urls.retain(|url| !url.contains('{') && !self.state.links.allows(url) && !declared(url));
        urls
    }

    fn new_exact_texts(&self, texts: &[&str]) -> Vec<String> {
        let mut exact = found_in(texts, find_exact_texts);
        exact.retain(|text| !self.state.links.exact.contains(text) && !self.workspace.exact_texts.contains(text));
        exact
    }

    fn new_amounts(&self, texts: &[&str]) -> Vec<Amount> {
        if self.workspace.amounts.is_none() {
            return Vec::new();
        }
        let mut amounts = found_in(texts, known_amounts);
        amounts.retain(|amount| !self.state.links.amounts.contains(amount));
        amounts
    }
}

/// A crawled page can hold what anyone wrote on it, so it vouches only for its own site.
fn urls_of_passage(passage: &Value) -> Vec<String> {
    let mut urls = found_in(&strings(passage), find_urls);
    urls.retain(|url| passage["url"].as_str().is_none_or(|page| is_on_site(url, page)));
    urls
}

/// Sorted and without repeats.
fn found_in<T: Ord>(texts: &[&str], find: impl Fn(&str) -> Vec<T>) -> Vec<T> {
    let mut found: Vec<T> = texts.iter().flat_map(|text| find(text)).collect();
    found.sort();
    found.dedup();
    found
}

/// Every string in a value, keys included.
pub(super) fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, value)| strings(value).into_iter().chain([&**key])).collect()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}
