//! Keeps a tool from laundering a link that came from the visitor or the model.
//!
//! Untrusted text and a tool's URL are decoded in the same way, and the links in both are reduced to host, path and
//! query. A mark is a hash of one of these, so a URL is judged by a few look-ups and no visitor's text is kept.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

use super::fold::is_wide_stop;
use super::scan::scan_words;
use super::trusted::parted_by_script;
use super::{Extent, Kind, payment_codes, scan};
use crate::characters::{among, is_invisible, unescape};

const ENCODING_LAYERS_MAX: usize = 5;
const NESTED_LINKS_MAX: usize = 6;
/// A host has no more labels than this.
const FRONTS_MAX: usize = 127;
/// The length of an encoded `t.co`.
const BASE64_CHARS_MIN: usize = 6;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);
/// "Punto de" and "dot it" are ordinary speech, so a spoken dot counts only before these.
const SPOKEN_SUFFIXES: &str = "com net org io co info biz app dev xyz ly br mx ar uk example test";

/// Fingerprints of every link in visitor text or model arguments, whatever its encoding.
pub fn link_marks(untrusted_text: &str) -> Vec<String> {
    let mut links = Links::default();
    links.collect(untrusted_text, 0);
    // In JSON arguments a line break is written `\n`, which would join a link to its neighbours.
    if untrusted_text.contains('\\') {
        links.collect(&untrusted_text.replace("\\n", " ").replace("\\r", " ").replace("\\t", " "), 0);
    }
    links.collect_nested(&respelled(untrusted_text), 0);
    parted_by_script(untrusted_text).iter().for_each(|parted| links.collect(parted, 0));
    let mut marks = BTreeSet::new();
    for link in links.written.iter().map(|written| Link::new(written)) {
        let page = Hash::of(&link.host).and(&link.path);
        marks.insert(Hash::of(&link.host).mark(Reach::Host));
        if !link.path.is_empty() {
            marks.insert(page.mark(if link.parameters.is_empty() { Reach::Below } else { Reach::Page }));
            marks.extend(link.parameters.iter().map(|parameter| page.and("?").and(parameter).mark(Reach::Page)));
        }
    }
    marks.into_iter().collect()
}

/// Whether a URL in a tool result repeats, extends or embeds a marked link.
///
/// A marked host does not cover the paths on it, or a visitor who names the shop would block its tracking links.
pub fn is_laundered(url: &str, marks: &BTreeSet<String>) -> bool {
    !marks.is_empty() && Links::any_in(url, |link| link.is_marked(marks))
}

/// Where the links of a conversation came from, by which those in a tool's result are judged.
pub struct Provenance<'a> {
    marks: &'a BTreeSet<String>,
    carried: &'a BTreeSet<String>,
    /// Those that the workspace's links name.
    own_hosts: BTreeSet<String>,
    /// Those of every URL that is allowed so far.
    known_hosts: BTreeSet<String>,
}

impl<'a> Provenance<'a> {
    /// `marks` are of all that the visitor or the model wrote, and `carried` of what reached a backend as arguments.
    pub fn new<'u>(
        marks: &'a BTreeSet<String>,
        carried: &'a BTreeSet<String>,
        workspace_urls: impl Iterator<Item = &'u str>,
        conversation_urls: impl Iterator<Item = &'u str>,
    ) -> Self {
        // With no marks, no host is ever looked up.
        let host = |url| (!marks.is_empty()).then(|| Link::new(url).host);
        let own_hosts: BTreeSet<String> = workspace_urls.map_while(host).collect();
        let known_hosts = conversation_urls.map_while(host).chain(own_hosts.iter().cloned()).collect();
        Self { marks, carried, own_hosts, known_hosts }
    }

    /// Whether a URL in a result, or a link within it, may be the visitor's or the model's own.
    pub fn launders(&self, url: &str) -> bool {
        self.repeats(url, self.marks)
    }

    fn repeats(&self, url: &str, marks: &BTreeSet<String>) -> bool {
        !self.marks.is_empty()
            && Links::any_in(url, |link| match self.own_hosts.contains(&link.host) {
                true => link.is_marked(self.carried),
                false => link.is_marked(marks) || self.was_given_host(&link.host),
            })
    }

    /// The same for one of a result's exact texts. A detector links the front of `evil.com.pdf`, and `evil.zip` is a
    /// site whose name the call's `arguments` may have chosen.
    pub fn launders_text(&self, text: &str, arguments: &[&str]) -> bool {
        if !payment_codes(text).is_empty() {
            // Visitors ask whether a code is the business's. One that a backend has without being given it is.
            let pasted = link_marks(text).iter().all(|mark| self.marks.contains(mark));
            return self.repeats(text, if pasted { self.carried } else { self.marks });
        }
        let name = text.rsplit_once('.').map_or(text, |(name, _)| name);
        let mut fronts =
            text.match_indices(|c: char| !c.is_alphanumeric()).map(|(end, _)| &text[..end]).take(FRONTS_MAX);
        arguments.iter().any(|argument| argument.trim().eq_ignore_ascii_case(name))
            || self.launders(text)
            || fronts.any(|front| self.launders(front))
    }

    /// Whether a backend was given this host or one above it, and nothing trusted had named that host.
    fn was_given_host(&self, host: &str) -> bool {
        let shortest = psl::domain_str(host).unwrap_or(host).len();
        let above = host.match_indices('.').map(|(dot, _)| &host[dot + 1..]).filter(|above| above.len() >= shortest);
        let mut strange = std::iter::once(host).chain(above).take_while(|host| !self.known_hosts.contains(*host));
        strange.any(|host| self.carried.contains(&Hash::of(host).mark(Reach::Host)))
    }
}

#[derive(Default)]
struct Links {
    written: BTreeSet<String>,
    /// More layers than any honest URL has.
    too_deep: bool,
}

impl Links {
    /// Whether `url` or a link within it is suspect, or it is too deeply encoded to tell.
    fn any_in(url: &str, is_suspect: impl Fn(&Link) -> bool) -> bool {
        let mut links = Self::default();
        links.written.insert(url.to_owned());
        links.collect(url, 0);
        links.too_deep || links.written.iter().any(|written| is_suspect(&Link::new(written)))
    }

    fn collect(&mut self, text: &str, layer: usize) {
        if layer > ENCODING_LAYERS_MAX {
            self.too_deep = true;
            return;
        }
        self.collect_nested(text, 0);
        let decoded = decode(text);
        if decoded != text {
            return self.collect(&decoded, layer + 1);
        }
        let hidden = from_base64(text);
        if !hidden.is_empty() {
            self.collect(&hidden, layer + 1);
        }
    }

    fn collect_nested(&mut self, text: &str, depth: usize) {
        for found in scan(text, Extent::Tight) {
            let link = found.text(text);
            // A file that the visitor named is no link when it ends a path.
            if depth > 0
                && found.is_file_name(text)
                && text[..found.range.start].ends_with('/')
                && !text[..found.range.start].ends_with("//")
            {
                continue;
            }
            self.written.insert(link.to_owned());
            if found.kind == Kind::Code {
                // The first word is left out: it reads as a host, and different codes share it.
                let inner = scan_words(link, Extent::Tight).into_iter().filter(|inner| inner.range.start > 0);
                self.written.extend(inner.map(|inner| inner.text(link).to_owned()));
                continue;
            }
            let rest = after_scheme(link);
            let Some(inner) = rest.find(['/', '?', '#']).filter(|_| found.kind != Kind::Host) else { continue };
            if depth == NESTED_LINKS_MAX {
                self.too_deep = true;
            } else {
                self.collect_nested(&rest[inner..].replace('&', " "), depth + 1);
            }
        }
    }
}

/// A link without what can vary while it leads to the same place: scheme, user, port, `www.`, case and fragment.
struct Link {
    host: String,
    path: String,
    parameters: Vec<String>,
}

impl Link {
    fn new(written: &str) -> Self {
        let mut plain = written.to_owned();
        for _ in 0..ENCODING_LAYERS_MAX {
            plain = decode(&plain);
        }
        let plain = plain.to_lowercase();
        let rest = after_scheme(&plain);
        let Ok(url) = url::Url::parse(&format!("http://{rest}")) else {
            return Self { host: rest.trim_end_matches('/').to_owned(), path: String::new(), parameters: Vec::new() };
        };
        let parameters = url.query().unwrap_or_default().split(['&', '?']).map(|pair| pair.trim_end_matches('/'));
        Self {
            host: url.host_str().unwrap_or_default().trim_start_matches("www.").trim_end_matches('.').to_owned(),
            path: url
                .path()
                .split('/')
                .filter(|segment| !segment.is_empty())
                .flat_map(|segment| ["/", segment])
                .collect(),
            parameters: parameters.filter(|pair| !pair.is_empty()).map(str::to_owned).collect(),
        }
    }

    fn is_marked(&self, marks: &BTreeSet<String>) -> bool {
        let mut page = Hash::of(&self.host);
        if self.path.is_empty() {
            return marks.contains(&page.mark(Reach::Host));
        }
        // `/a` covers `/a/b` and `/a.html`, but `/orders/1` does not cover `/orders/12`.
        for piece in self.path.split_inclusive(|c: char| !c.is_alphanumeric()) {
            let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
            if marks.contains(&page.and(word).mark(Reach::Below)) {
                return true;
            }
            page = page.and(piece);
        }
        marks.contains(&page.mark(Reach::Below))
            || (self.parameters.is_empty() && marks.contains(&page.mark(Reach::Page)))
            || self.parameters.iter().any(|parameter| marks.contains(&page.and("?").and(parameter).mark(Reach::Page)))
    }
}

/// What a mark covers.
#[derive(Clone, Copy)]
enum Reach {
    /// The host with no path.
    Host,
    /// A path and whatever extends it.
    Below,
    /// A path with no query, or with one given parameter.
    Page,
}

/// FNV-1a, because marks are stored and so must never change, and prefixes hash in one pass. A forced collision
/// only blocks a link.
#[derive(Clone, Copy)]
struct Hash(u64);

impl Hash {
    fn of(text: &str) -> Self {
        Self(0xcbf2_9ce4_8422_2325).and(text)
    }

    fn and(self, text: &str) -> Self {
        Self(text.bytes().fold(self.0, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)))
    }

    fn mark(self, reach: Reach) -> String {
        let letter = match reach {
            Reach::Host => 'h',
            Reach::Below => 'b',
            Reach::Page => 'p',
        };
        format!("{letter}{:016x}", self.0)
    }
}

fn after_scheme(link: &str) -> &str {
    let rest = match link.split_once(':') {
        Some((scheme, rest)) if scheme != "localhost" && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            rest
        }
        _ => link,
    };
    rest.trim_start_matches(['/', '\\'])
}

/// Removes one layer of escapes and every disguise.
fn decode(text: &str) -> String {
    let plain = unescape(&percent_decode_str(text).decode_utf8_lossy());
    if plain.is_ascii() {
        return plain;
    }
    plain.nfkc().filter(|&c| !is_invisible(c)).collect()
}

/// The text hidden in base64 runs, a line each. A `/` may belong to a run or separate two.
fn from_base64(text: &str) -> String {
    let readable = |run: &str| {
        let bytes = BASE64.decode(run.replace('-', "+").replace('_', "/")).ok()?;
        String::from_utf8(bytes).ok().filter(|text| !text.contains(|c: char| c.is_control() && !c.is_whitespace()))
    };
    let mut lines = Vec::new();
    for run in text
        .split(|c: char| !c.is_ascii_alphanumeric() && !"+/-_".contains(c))
        .filter(|run| run.len() >= BASE64_CHARS_MIN)
    {
        match readable(run) {
            Some(line) => lines.push(line),
            None => lines.extend(run.split('/').filter(|piece| piece.len() >= BASE64_CHARS_MIN).filter_map(readable)),
        }
    }
    lines.join("\n")
}

/// Joins links that are spoken ("evil dot com slash pay"), defanged (`evil[.]com`) or split by emphasis.
fn respelled(text: &str) -> String {
    let text = text.to_lowercase().replace("[.]", ".").replace("(.)", ".").replace("[dot]", ".").replace("(dot)", ".");
    let text = crate::tags::without_tags(&text).replace(['*', '`'], "");
    let mut words = text.split_whitespace().peekable();
    let mut joined = String::with_capacity(text.len());
    let (mut in_link, mut glue) = (false, false);
    while let Some(word) = words.next() {
        let suffix = words.peek().and_then(|next| next.split(|c: char| !c.is_alphanumeric()).next());
        let is_dot = among(word, "dot punto ponto .") || word.chars().all(is_wide_stop);
        if is_dot && suffix.is_some_and(|suffix| among(suffix, SPOKEN_SUFFIXES)) {
            joined.push('.');
            (in_link, glue) = (true, true);
        } else if in_link && among(word, "slash barra /") {
            joined.push('/');
            glue = true;
        } else {
            if !glue {
                joined.push(' ');
            }
            joined.push_str(word);
            (in_link, glue) = (glue, false);
        }
    }
    joined
}
