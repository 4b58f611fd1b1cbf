//! Vectors, and how near two of them are.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Questions with their answers, on subjects that have nothing to do with each other. Each model has its own range of
/// similarities, and these show where unrelated and related texts lie in it.
pub const PROBES: [[&str; 2]; 8] = [
    ["How long should I boil an egg?", "Seven minutes in simmering water leaves the yolk soft, and ten sets it."],
    ["Which planet has the most moons?", "Saturn is circled by more natural satellites than any other world."],
    ["why is my printer not working", "If nothing comes out, look for jammed paper and reinstall the driver."],
    ["violin tuning", "Turn each peg slowly until the four strings sound G, D, A and E."],
    ["When does the last train leave?", "The final departure from the central station is at ten past midnight."],
    ["What gets a footballer sent off?", "The referee shows a red card for violent play or a second caution."],
    ["watering tomatoes", "Give the plants a deep soak twice a week, early in the morning."],
    ["Do I need a visa?", "Citizens of most countries may enter for ninety days with only a passport."],
];

const CACHE_LINE_BYTES: usize = 64;
const FETCHED_TOGETHER: usize = 64;

/// Of length 1, at a byte for each number.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Vector {
    step: f32,
    /// Each is an `i8`.
    #[serde(with = "serde_bytes")]
    steps: Box<[u8]>,
}

impl Vector {
    /// `None` if the numbers point nowhere.
    pub fn new(numbers: &[f32]) -> Option<Self> {
        let step = numbers.iter().fold(0.0, |largest, number| number.abs().max(largest)) / f32::from(i8::MAX);
        let steps: Box<[u8]> = numbers.iter().map(|number| (number / step).round() as i8 as u8).collect();
        let length = (product(&steps, &steps) as f32).sqrt();
        (step.is_normal() && length > 0.0).then(|| Self { step: 1.0 / length, steps })
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        product(&self.steps, &other.steps) as f32 * self.step * other.step
    }
}

/// In this shape the compiler multiplies eight pairs at a time on any x86-64.
fn product(one: &[u8], other: &[u8]) -> i32 {
    let pair = |(a, b): (&u8, &u8)| i32::from(i16::from(*a as i8)) * i32::from(i16::from(*b as i8));
    let sum = |one: &[u8], other: &[u8]| one.iter().zip(other).map(pair).fold(0, i32::wrapping_add);
    let ((ones, one_rest), (others, other_rest)) = (one.as_chunks::<32>(), other.as_chunks::<32>());
    ones.iter().zip(others).map(|(one, other)| sum(one, other)).fold(sum(one_rest, other_rest), i32::wrapping_add)
}

/// Turns one model's cosines into 0 for unrelated texts, and 1 for a question and its answer.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    unrelated: f32,
    related: f32,
}

impl Scale {
    /// From the vectors of [`PROBES`], in order. A model that cannot tell them apart is taken at its word.
    pub fn of(probes: &[Vector]) -> Self {
        let (pairs, _) = probes.as_chunks::<2>();
        let own: f32 = pairs.iter().map(|[question, answer]| question.cosine(answer)).sum();
        let all: f32 = pairs.iter().flat_map(|[one, _]| pairs.iter().map(|[_, answer]| one.cosine(answer))).sum();
        let count = pairs.len() as f32;
        let (unrelated, related) = ((all - own) / (count * (count - 1.0)), own / count);
        // Related texts lie well on the way from unrelated to equal, in every model that reads English.
        match (related - unrelated) / (1.0 - unrelated) >= 0.25 {
            true => Self { unrelated, related },
            false => Self { unrelated: 0.0, related: 0.4 },
        }
    }

    fn nearness(&self, one: &Vector, other: &Vector) -> f32 {
        (one.cosine(other) - self.unrelated) / (self.related - self.unrelated)
    }
}

/// A query's vector and the passages', all from one model.
pub struct Meaning<'a> {
    pub query: &'a Vector,
    pub scale: Scale,
    /// By the passages' numbers. One that has none is judged by its words.
    pub passages: &'a [Option<Arc<Vector>>],
}

impl Meaning<'_> {
    /// By the passages' numbers.
    pub(crate) fn nearnesses(&self) -> Vec<Option<f32>> {
        let mut nearnesses = Vec::with_capacity(self.passages.len());
        for vectors in self.passages.chunks(FETCHED_TOGETHER) {
            // Vectors lie scattered, so most of the time goes in waiting for memory. Touching many first overlaps the waits.
            let touch = |vector: &Arc<Vector>| vector.steps.iter().step_by(CACHE_LINE_BYTES).fold(0, |a, b| a ^ b);
            std::hint::black_box(vectors.iter().flatten().map(touch).fold(0, |a, b| a ^ b));
            nearnesses.extend(vectors.iter().map(|vector| Some(self.scale.nearness(self.query, vector.as_ref()?))));
        }
        nearnesses
    }
}
