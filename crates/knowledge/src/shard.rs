//! Some documents' part of an index. It holds counts and no scores, since those depend on the other documents, so
//! every version that has these documents shares it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use levenshtein_automata::{DFA, Distance, SINK_STATE};
use prusik_workspace::Document;
use tantivy::directory::RamDirectory;
use tantivy::fieldnorm::FieldNormReader;
use tantivy::query::Bm25Weight;
use tantivy::schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{DocSet, InvertedIndexReader, SegmentReader, TERMINATED, TantivyDocument, TantivyError, Term};

use crate::passages::{self, Passage, PassageKey};
use crate::words::{Kind, Reading, Words};

/// Only sizes the writer's first table.
const WRITER_BYTES: usize = 4 * 1024 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    /// The text and the headings above it, without stop words.
    Whole,
    /// The headings, with their stop words: "when" and "where" tell two questions apart.
    Title,
    /// Each word as it is spelt, to correct typos by. One extra entry holds them all.
    Spellings,
}

impl Part {
    fn field(self) -> Field {
        Field::from_field_id(self as u32)
    }
}

pub(crate) struct Shard {
    pub passages: Vec<Passage>,
    keys: OnceLock<Vec<PassageKey>>,
    /// In the order of [`Part`].
    parts: Vec<(Arc<InvertedIndexReader>, FieldNormReader)>,
}

impl Shard {
    pub fn new(documents: &[&Document], words: &Words) -> tantivy::Result<Self> {
        let passages = Vec::from_iter(documents.iter().flat_map(|document| passages::split(document)));
        let indexing = TextFieldIndexing::default().set_tokenizer("whitespace");
        let options =
            TextOptions::default().set_indexing_options(indexing.set_index_option(IndexRecordOption::WithFreqs));
        let mut schema = Schema::builder();
        let fields = ["whole", "title", "spellings"].map(|name| schema.add_text_field(name, options.clone()));
        let builder = tantivy::Index::builder().schema(schema.build());
        let mut writer = builder.single_segment_index_writer(RamDirectory::create(), WRITER_BYTES)?;
        let mut add = |parts: &[(Part, String)]| {
            let mut entry = TantivyDocument::new();
            parts.iter().for_each(|(part, terms)| entry.add_text(part.field(), terms));
            writer.add_document(entry)
        };
        let mut terms = Terms { words, known: HashMap::new() };
        for passage in &passages {
            add(&[(Part::Whole, terms.of(&passage.readable(), false)), (Part::Title, terms.of(&passage.title, true))])?;
        }
        add(&[(Part::Spellings, Vec::from_iter(terms.known.into_keys()).join(" "))])?;

        let segment = writer.finalize()?.searchable_segments()?.pop();
        let reader = SegmentReader::open(&segment.ok_or(TantivyError::InternalError("no segment".into()))?)?;
        let part = |field: &Field| Ok((reader.inverted_index(*field)?, reader.get_fieldnorms_reader(*field)?));
        Ok(Self { passages, keys: OnceLock::new(), parts: fields.iter().map(part).collect::<tantivy::Result<_>>()? })
    }

    pub fn keys(&self) -> &[PassageKey] {
        self.keys.get_or_init(|| self.passages.iter().map(Passage::key).collect())
    }

    /// How many terms its passages have between them.
    pub fn length(&self, part: Part) -> u64 {
        self.parts[part as usize].0.total_num_tokens()
    }

    /// How many passages hold the term. The index is in memory, so reading it cannot fail.
    pub fn holding(&self, part: Part, term: &str) -> u64 {
        self.parts[part as usize].0.doc_freq(&Term::from_field_text(part.field(), term)).map_or(0, u64::from)
    }

    /// Gives each passage that holds the term, in order, with its score.
    pub fn score(&self, part: Part, term: &str, weight: &Bm25Weight, mut take: impl FnMut(usize, f32)) {
        let (index, lengths) = &self.parts[part as usize];
        let postings = index.read_postings(&Term::from_field_text(part.field(), term), IndexRecordOption::WithFreqs);
        let Ok(Some(mut postings)) = postings else { return };
        while postings.doc() != TERMINATED {
            let count = tantivy::postings::Postings::term_freq(&postings);
            take(postings.doc() as usize, weight.score(lengths.fieldnorm_id(postings.doc()), count));
            postings.advance();
        }
    }

    /// The spellings that `near` accepts and that start with `initial`, which people seldom get wrong.
    pub fn spellings(&self, near: &DFA, initial: char) -> Vec<String> {
        let search = self.parts[Part::Spellings as usize].0.terms().search(Near(near));
        let mut stream = search.ge(initial.to_string()).lt(format!("{initial}{}", char::MAX)).into_stream().ok();
        std::iter::from_fn(|| Some(String::from_utf8_lossy(stream.as_mut()?.next()?.0).into_owned())).collect()
    }
}

struct Terms<'a> {
    words: &'a Words,
    /// By their spellings. Stemming is most of the work, and words repeat.
    known: HashMap<String, String>,
}

impl Terms<'_> {
    /// With a space after each.
    fn of(&mut self, text: &str, with_stops: bool) -> String {
        let (Self { words, known }, mut terms) = (self, String::with_capacity(text.len()));
        words.read(text, Reading::Document, |word| {
            let own = Some(word.spelling).filter(|_| with_stops || word.kind != Kind::Stop);
            for spelling in own.into_iter().chain(word.joined.filter(|_| word.is_last_piece)) {
                terms.push_str(match known.get(spelling) {
                    _ if word.kind == Kind::Gram => spelling,
                    Some(term) => term,
                    None => known.entry(spelling.into()).or_insert(words.term(spelling, word.kind)),
                });
                terms.push(' ');
            }
        });
        terms
    }
}

struct Near<'a>(&'a DFA);

impl tantivy_fst::Automaton for Near<'_> {
    type State = u32;

    fn start(&self) -> u32 {
        self.0.initial_state()
    }

    fn is_match(&self, state: &u32) -> bool {
        matches!(self.0.distance(*state), Distance::Exact(_))
    }

    fn can_match(&self, state: &u32) -> bool {
        *state != SINK_STATE
    }

    fn accept(&self, state: &u32, byte: u8) -> u32 {
        self.0.transition(*state, byte)
    }
}
