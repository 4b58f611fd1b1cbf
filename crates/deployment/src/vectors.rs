//! The passages' vectors from one model, and the file that spares a restart from making them again.
//!
//! The file is a row of sealed frames, each after its length. It is disposable: what cannot be read is embedded anew.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::Arc;

use prusik_knowledge::{PassageKey, Scale, Vector};
use prusik_store::{Store, decode, encode};
use serde::{Deserialize, Serialize};

const FILE: &str = "vectors";
const FRAME_VECTORS_MAX: usize = 1024;
/// One model gives nearly the same vector for a text each time, and another model nothing like it.
const SAME_MODEL_COSINE_MIN: f32 = 0.98;

/// Tells one model's vectors from another's, even under the same name.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Model {
    pub name: String,
    pub anchor: Anchor,
    pub scale: Scale,
}

/// What it gives for one fixed word. A model that goes by a list of words may give only zeros.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Anchor {
    pub size: usize,
    pub vector: Option<Vector>,
}

impl Model {
    pub fn gave(&self, anchor: &Anchor) -> bool {
        anchor.size == self.anchor.size
            && match (&anchor.vector, &self.anchor.vector) {
                (Some(one), Some(other)) => one.cosine(other) >= SAME_MODEL_COSINE_MIN,
                (one, other) => one == other,
            }
    }
}

/// A passage that the server refuses has none.
pub(crate) type Entry = (PassageKey, Option<Arc<Vector>>);

pub(crate) struct Vectors {
    pub model: Arc<Model>,
    pub by_passage: HashMap<PassageKey, Option<Arc<Vector>>>,
}

impl Vectors {
    /// Those in the file, if they are of the model with this name.
    pub fn read(store: &Store, name: &str) -> Option<Self> {
        let bytes = fs::read(store.folder().join(FILE)).ok()?;
        let (mut rest, mut vectors) = (&bytes[..], None::<Self>);
        while let Some((length, after)) = rest.split_first_chunk()
            && let Some((sealed, after)) = after.split_at_checked(u32::from_le_bytes(*length) as usize)
            && let Some(Ok((model, entries))) = store.unseal(FILE, sealed).map(|it| decode::<(Model, Vec<Entry>)>(&it))
        {
            let anchor = model.anchor.clone();
            let vectors = vectors.get_or_insert_with(|| Self { model: model.into(), by_passage: HashMap::new() });
            if !vectors.model.gave(&anchor) {
                break;
            }
            vectors.by_passage.extend(entries);
            rest = after;
        }
        let vectors = vectors.filter(|vectors| vectors.model.name == name);
        // Or what is added would stand behind a frame that cannot be read.
        let kept = vectors.as_ref().map_or(0, |_| bytes.len() - rest.len());
        File::options().write(true).open(store.folder().join(FILE)).and_then(|file| file.set_len(kept as u64)).ok()?;
        vectors
    }
}

/// With `afresh`, in place of what the file holds. A refusal is not kept, so the next start asks again.
pub(crate) fn save(store: &Store, model: &Model, entries: &[Entry], afresh: bool) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(store.folder().join(FILE))?;
    if afresh {
        file.set_len(0)?;
    }
    let made = Vec::from_iter(entries.iter().filter(|(_, vector)| vector.is_some()));
    for entries in made.chunks(FRAME_VECTORS_MAX).take_while(|_| store.has_space_to_spare()) {
        let sealed = store.seal(FILE, &encode(&(model, entries)).map_err(io::Error::other)?);
        file.write_all(&[&(sealed.len() as u32).to_le_bytes()[..], &sealed].concat())?;
    }
    Ok(())
}
