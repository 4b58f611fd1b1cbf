//! An embeddings server. Its meaning is a sum of words, in which the words of one theme are the same.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use crate::backend::{Received, Respond};

const THEMES: [&[&str]; 2] = [&["steep", "brew", "brewing", "infuse"], &["parking", "car", "garage"]];
/// As Hugging Face's server and llama.cpp refuse more.
const INPUTS_MAX: usize = 32;
const INPUT_BYTES_MAX: usize = 1_200;

/// Models with different `seed`s have nothing in common, and answer under one name.
pub fn answer(call: &Received, size: usize, seed: u8) -> Respond {
    let (body, refusal) =
        (call.json(), |status, message| Respond::json(status, json!({"error": {"message": message}})));
    let texts = body["input"].as_array().and_then(|texts| texts.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
    let Some(texts) = texts.filter(|_| call.path == "/v1/embeddings" && body["model"].is_string()) else {
        return refusal(400, "input and model are required");
    };
    if !(1..=INPUTS_MAX).contains(&texts.len()) || texts.iter().any(|text| text.trim().is_empty()) {
        return refusal(400, "input must hold 1 to 32 texts, none of them empty");
    }
    if texts.iter().any(|text| text.len() > INPUT_BYTES_MAX) {
        return refusal(500, "input is too large to process");
    }
    // The order is not promised, and nor is a length of 1.
    let item = |(index, text): (usize, &&str)| json!({"object": "embedding", "index": index, "embedding": vector(text, size, seed)});
    Respond::json(
        200,
        json!({"object": "list", "model": "stand-in", "data": Vec::from_iter(texts.iter().enumerate().rev().map(item))}),
    )
}

fn vector(text: &str, size: usize, seed: u8) -> Vec<f64> {
    let mut numbers = vec![0.0; size];
    for word in text.to_lowercase().split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let theme = THEMES.iter().find(|theme| theme.contains(&word));
        for (at, number) in numbers.iter_mut().enumerate() {
            let mut hasher = DefaultHasher::new();
            (theme.map_or(word, |theme| theme[0]), seed, at).hash(&mut hasher);
            *number += f64::from(hasher.finish() as i8) / if theme.is_some() { 75.0 } else { 300.0 };
        }
    }
    numbers
}
