//! The words of a text, as they are indexed and searched for.

use std::borrow::Cow;
use std::collections::HashSet;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

const WORD_BYTES_MAX: usize = 64;
/// A longer chain is a sentence with hyphens or an address, and no product code.
const JOINED_PIECES_MAX: usize = 5;
/// Languages with many endings and no stemmer. The first letters of a word stand for it.
const CUT_SHORT: [&str; 12] = ["bs", "ca", "cs", "et", "hr", "is", "lt", "lv", "pl", "sk", "sl", "sr"];
const CUT_CHARS: usize = 5;
/// What visitors write around a question, and the stock lists lack.
const COURTESIES: &str = "hello hi hey please thanks thank would could hola gracias favor oi ola obrigado obrigada bonjour merci hallo bitte";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Word,
    /// Too common to find anything by itself.
    Stop,
    /// A few characters of a script that has no spaces.
    Gram,
}

pub(crate) struct Word<'a> {
    /// In lower case, and in the Latin script without accents.
    pub spelling: &'a str,
    pub kind: Kind,
    /// The whole that it is a piece of, with nothing between: `wifi` for `Wi-Fi`, and `xr200` for `XR-200`.
    pub joined: Option<&'a str>,
    pub is_last_piece: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    /// Also gives the shorter grams, which only a very short query needs.
    Document,
    Query,
}

pub(crate) struct Words {
    /// For the Latin script. Any other shows its stemmer itself.
    latin: Option<Algorithm>,
    stops: HashSet<String>,
    /// Plural endings with their singulars. The stemmers know these only by the accents that folding removes.
    plurals: &'static [(&'static str, &'static str)],
}

impl Words {
    /// `tag` is a language, such as `pt-BR`.
    pub fn new(tag: &str) -> Self {
        let code = tag.split(['-', '_']).next().unwrap_or_default().to_lowercase();
        let (latin, code, plurals): (_, _, &[_]) = match code.as_str() {
            "es" => (Algorithm::Spanish, "es", &[("ones", "on")]),
            "pt" => (Algorithm::Portuguese, "pt", &[("oes", "ao"), ("ais", "al"), ("veis", "vel"), ("ns", "m")]),
            "da" => (Algorithm::Danish, "da", &[]),
            "de" => (Algorithm::German, "de", &[]),
            "fi" => (Algorithm::Finnish, "fi", &[]),
            "fr" => (Algorithm::French, "fr", &[]),
            "hu" => (Algorithm::Hungarian, "hu", &[]),
            "it" => (Algorithm::Italian, "it", &[]),
            "nl" => (Algorithm::Dutch, "nl", &[]),
            "no" | "nb" | "nn" => (Algorithm::Norwegian, "no", &[]),
            "ro" => (Algorithm::Romanian, "ro", &[]),
            "sv" => (Algorithm::Swedish, "sv", &[]),
            "tr" => (Algorithm::Turkish, "tr", &[]),
            other if CUT_SHORT.contains(&other) => return Self { latin: None, stops: stops("en"), plurals: &[] },
            _ => (Algorithm::English, "en", &[]),
        };
        Self { latin: Some(latin), stops: stops(code), plurals }
    }

    pub fn read(&self, text: &str, reading: Reading, mut take: impl FnMut(Word<'_>)) {
        let text = if text.is_ascii() { Cow::Borrowed(text) } else { text.nfkc().filter(|c| !is_unseen(*c)).collect() };
        let mut rest = &*text;
        while let Some(first) = rest.chars().next() {
            let size = gram_size(first);
            let (run, after) = rest.split_at(rest.find(|c| gram_size(c) != size).unwrap_or(rest.len()));
            match size {
                Some(size) => grams(run, size, reading, &mut take),
                None => self.spaced(run, &mut take),
            }
            rest = after;
        }
    }

    /// What the index holds for a word.
    pub fn term(&self, spelling: &str, kind: Kind) -> String {
        let algorithm = match spelling.chars().next() {
            _ if kind == Kind::Gram || spelling.contains(|c: char| c.is_ascii_digit()) => return spelling.into(),
            Some('\u{370}'..='\u{3ff}') => Algorithm::Greek,
            Some('\u{400}'..='\u{4ff}') => Algorithm::Russian,
            Some('\u{600}'..='\u{6ff}') => Algorithm::Arabic,
            Some('\u{b80}'..='\u{bff}') => Algorithm::Tamil,
            _ => match self.latin {
                Some(algorithm) => algorithm,
                None => return spelling.chars().take(CUT_CHARS).collect(),
            },
        };
        let singular = self.plurals.iter().find_map(|(many, one)| Some(spelling.strip_suffix(many)?.to_owned() + one));
        Stemmer::create(algorithm).stem(singular.as_deref().unwrap_or(spelling)).into_owned()
    }

    /// The terms of a query that carry its meaning.
    pub fn terms(&self, text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        self.read(text, Reading::Query, |word| {
            terms.extend((word.kind != Kind::Stop).then(|| self.term(word.spelling, word.kind)));
        });
        terms
    }

    fn spaced(&self, text: &str, take: &mut impl FnMut(Word<'_>)) {
        let (mut pieces, mut end) = (Vec::new(), 0);
        for (at, word) in text.unicode_word_indices() {
            if !matches!(&text[end..at], "-" | "\u{2010}") {
                self.give(&mut pieces, take);
            }
            end = at + word.len();
            split(word, &mut pieces);
        }
        self.give(&mut pieces, take);
    }

    fn give(&self, pieces: &mut Vec<String>, take: &mut impl FnMut(Word<'_>)) {
        pieces.retain(|piece| piece.len() <= WORD_BYTES_MAX);
        let joined = (2..=JOINED_PIECES_MAX).contains(&pieces.len()).then(|| pieces.concat());
        for (index, spelling) in pieces.iter().enumerate() {
            let kind = if self.stops.contains(spelling) { Kind::Stop } else { Kind::Word };
            take(Word { spelling, kind, joined: joined.as_deref(), is_last_piece: index + 1 == pieces.len() });
        }
        pieces.clear();
    }
}

fn stops(code: &str) -> HashSet<String> {
    let listed = [code, "ru", "ar", "el"].into_iter().flat_map(stop_words::get).copied().chain(COURTESIES.split(' '));
    // The lists hold the `d` of "I'd", which would hide vitamin D.
    let is_consonant = |word: &String| word.len() == 1 && !"aeiouy".contains(word);
    listed.map(folded).filter(|word| !is_consonant(word)).collect()
}

/// Parts a word where letters meet digits, and at the signs within it. A number keeps its decimals.
fn split(word: &str, pieces: &mut Vec<String>) {
    let word = folded(word);
    if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return pieces.push(word);
    }
    let has_apostrophe = word.contains(['\'', '’']);
    for part in word.split(['\'', '’']).filter(|part| part.len() > 1 || !has_apostrophe) {
        let mut piece = String::new();
        for c in part.chars() {
            let in_number = piece.starts_with(|first: char| first.is_ascii_digit());
            if in_number && matches!(c, '.' | ',') {
                piece.push('.');
                continue;
            }
            if !piece.is_empty() && (c.is_ascii_punctuation() || c.is_ascii_digit() != in_number) {
                pieces.push(std::mem::take(&mut piece));
            }
            piece.extend(Some(c).filter(|c| !c.is_ascii_punctuation()));
        }
        pieces.extend(Some(piece).filter(|piece| !piece.is_empty()));
    }
}

fn folded(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(word.len());
    for c in word.to_lowercase().chars() {
        match c {
            '\u{c0}'..='\u{24f}' | '\u{1e00}'..='\u{1eff}' => folded.extend(deunicode::deunicode_char(c)),
            // Accents, and the vowel points of Hebrew and Arabic, which people seldom type.
            '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{640}' | '\u{64b}'..='\u{652}' => {}
            'ё' => folded.push('е'),
            _ => folded.push(c),
        }
    }
    folded
}

/// Soft hyphens and spaces of no width, which web pages put inside words.
fn is_unseen(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// Runs of characters find names and loan words, which a dictionary would cut in other places each time.
fn gram_size(c: char) -> Option<usize> {
    match c {
        // Thai, Lao, Burmese and Khmer.
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => Some(3),
        // Japanese, Chinese, and Korean, which joins its particles to their words.
        '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{3134f}' => {
            Some(2)
        }
        _ => None,
    }
}

fn grams(run: &str, size: usize, reading: Reading, take: &mut impl FnMut(Word<'_>)) {
    let edges = Vec::from_iter(run.char_indices().map(|(at, _)| at).chain([run.len()]));
    let longest = size.min(edges.len() - 1);
    for size in (if reading == Reading::Document { longest.min(size - 1) } else { longest })..=longest {
        for gram in edges.windows(size + 1) {
            take(Word { spelling: &run[gram[0]..gram[size]], kind: Kind::Gram, joined: None, is_last_piece: true });
        }
    }
}
