//! The words that are indexed and searched for: no accents, case or stop words, and stemmed.

use bm25::{DefaultTokenizer, Language, TokenEmbedder, Tokenizer};

pub(crate) struct Words {
    folded: DefaultTokenizer,
    stemmed: DefaultTokenizer,
    /// Plural endings with their singulars. The stemmers know these only by the accents that folding removes.
    plurals: &'static [(&'static str, &'static str)],
}

impl Words {
    pub fn new(tag: &str) -> Self {
        let code = tag.split(['-', '_']).next().unwrap_or_default().to_lowercase();
        let (language, plurals): (_, &[_]) = match code.as_str() {
            "es" => (Language::Spanish, &[("ones", "on")]),
            "pt" => (Language::Portuguese, &[("oes", "ao"), ("ais", "al"), ("veis", "vel"), ("ns", "m")]),
            "fr" => (Language::French, &[]),
            "de" => (Language::German, &[]),
            "it" => (Language::Italian, &[]),
            "nl" => (Language::Dutch, &[]),
            _ => (Language::English, &[]),
        };
        let builder = || DefaultTokenizer::builder().language_mode(language.clone());
        Self { folded: builder().stemming(false).build(), stemmed: builder().stopwords(false).build(), plurals }
    }

    /// Each word as a hash.
    pub fn of(&self, text: &str) -> Vec<u32> {
        let singular = |word: String| {
            let changed = self.plurals.iter().find_map(|(many, one)| Some(word.strip_suffix(many)?.to_owned() + one));
            changed.unwrap_or(word)
        };
        // Folding drops the line breaks of text that is not ASCII, which would join the words around them.
        let text = text.replace(char::is_whitespace, " ");
        let words: Vec<String> = Tokenizer::tokenize(&self.folded, &text).into_iter().map(singular).collect();
        Tokenizer::tokenize(&self.stemmed, &words.join(" ")).iter().map(|word| u32::embed(word)).collect()
    }
}
