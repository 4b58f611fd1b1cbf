//! Keeps every digit of the numbers that a model gives its calls.

use prusik_workspace::numbers::quote_long;

use crate::prompt::Answer;

/// Done before the answer is recorded, so that neither the call nor the model's own history holds a rounded number.
pub(super) fn with_exact_numbers(answer: &Answer) -> Answer {
    let mut answer = answer.clone();
    for call in &mut answer.calls {
        call.arguments = quote_long(&call.arguments).into_owned();
    }
    answer
}
