//! What tokens cost.

use prusik_conversation::prompt::Usage;

const TOKENS_PRICED: f64 = 1_000_000.0;

/// For a million tokens.
#[derive(Debug, Clone, PartialEq)]
pub struct Prices {
    input: f64,
    cached: f64,
    output: f64,
    /// By its three letters.
    pub currency: String,
}

impl Prices {
    pub fn from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let [input, cached, output] = ["IN", "CACHED", "OUT"].map(|kind| {
            let name = format!("PRUSIK_MODEL_PRICE_{kind}");
            let read = |text: String| text.parse().ok().filter(|price: &f64| price.is_finite() && *price >= 0.0);
            let unread = || format!("{name} is not a price. Write that of a million tokens with a point, as in 0.40");
            get(&name).map(|text| read(text).ok_or_else(unread)).transpose()
        });
        let currency = get("PRUSIK_MODEL_PRICE_CURRENCY").map_or("USD".into(), |code| code.to_uppercase());
        if currency.len() != 3 || !currency.bytes().all(|letter| letter.is_ascii_alphabetic()) {
            return Err("PRUSIK_MODEL_PRICE_CURRENCY is not a currency. Write its three letters, as in EUR".into());
        }
        match (input?, cached?, output?) {
            (None, None, None) => Ok(None),
            (Some(input), cached, Some(output)) => {
                Ok(Some(Self { input, cached: cached.unwrap_or(input), output, currency }))
            }
            _ => Err("a price is missing. Set both PRUSIK_MODEL_PRICE_IN and PRUSIK_MODEL_PRICE_OUT".into()),
        }
    }

    /// Cached tokens are among those of the input.
    pub fn of(&self, Usage { input, output, cached }: Usage) -> f64 {
        let fresh = input.saturating_sub(cached);
        (fresh as f64 * self.input + cached as f64 * self.cached + output as f64 * self.output) / TOKENS_PRICED
    }
}
