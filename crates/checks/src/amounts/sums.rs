//! Finds sums of money: a quantity in digits or words, next to a currency.

use std::ops::Range;

use super::number::{self, Amount};
use super::tokens::{Kind, Token};
use super::words::{self, Currency};
use crate::characters::among;

const QUANTITY_WORDS_MAX: usize = 24;

pub struct Sum {
    pub range: Range<usize>,
    /// Every value that it can mean. Malformed digits have none, so nothing backs them.
    pub readings: Vec<Amount>,
}

pub struct Quantity {
    pub readings: Vec<Amount>,
    /// The token after it.
    next: usize,
}

pub fn find(tokens: &[Token]) -> Vec<Sum> {
    let finder = Finder { tokens, about_weight: std::cell::OnceCell::new() };
    let mut sums = Vec::new();
    let mut index = 0;
    while index < tokens.len() {
        index = finder
            .currency_first(index, &mut sums)
            .or_else(|| finder.quantity_first(index, &mut sums))
            .unwrap_or(index + 1);
    }
    sums
}

pub fn quantity(tokens: &[Token], index: usize) -> Option<Quantity> {
    let Kind::Digits(written) = tokens.get(index)?.kind else { return spelled(tokens, index) };
    let (mut places, mut next) = (0, index + 1);
    if let Some(letters) = tokens.get(next).filter(|token| touches(&tokens[index], token) || token.word() == "k")
        && let Some(scale) = words::short_scale(letters.word())
    {
        (places, next) = (scale, next + 1);
    }
    // "2 mil millones" has two scales.
    for scale in tokens[next..].iter().take(2).map_while(|token| words::scale(token.word())) {
        (places, next) = (places + scale, next + 1);
    }
    Some(Quantity { readings: shifted(&number::readings(written), places as i32), next })
}

struct Finder<'a> {
    tokens: &'a [Token<'a>],
    about_weight: std::cell::OnceCell<bool>,
}

impl Finder<'_> {
    /// `$20`, `USD 20`, `R$ 20-30`. Gives the token to go on from.
    fn currency_first(&self, index: usize, sums: &mut Vec<Sum>) -> Option<usize> {
        let tokens = self.tokens;
        // Peru's `S/ 45`, but not the end of `30s/45`.
        let is_sol = tokens[index].word() == "s"
            && self.is_sign(index + 1, "/")
            && (index == 0 || !touches(&tokens[index - 1], &tokens[index]) || self.is_sign(index - 1, "\n("));
        if !is_sol && self.currency(index) != Some(Currency::Mark) {
            return None;
        }
        let at = index + 1 + usize::from(is_sol);
        let at = at + usize::from(self.is_sign(at, "-−") || (is_sol && self.is_sign(at, ".")));
        let first = quantity(tokens, at).filter(|_| matches!(tokens[at].kind, Kind::Digits(_)))?;
        let start = index
            - usize::from(
                index > 0
                    && touches(&tokens[index - 1], &tokens[index])
                    && among(tokens[index - 1].word(), "r us mx c a au ca"),
            );
        let mut next = first.next;
        sums.push(self.sum(start..next, first.readings));
        if self.is_tight_dash(next)
            && let Some(upper) = quantity(tokens, next + 1).filter(|_| tokens[next + 1].word().is_empty())
        {
            next = upper.next;
            sums.push(self.sum(start..next, upper.readings));
        }
        // The code in "$20 USD 3 times" is spent.
        Some(next + usize::from(self.currency(next) == Some(Currency::Mark) && !self.word(next).is_empty()))
    }

    /// `20 €`, `fifty dollars and ten cents`, `entre 20 y 30 euros`.
    fn quantity_first(&self, index: usize, sums: &mut Vec<Sum>) -> Option<usize> {
        let first = quantity(self.tokens, index)?;
        let Some((currency, mut next)) = self.currency_after(index, &first) else {
            let opens_range = index > 0 && among(self.word(index - 1), "between from entre de desde");
            let joined = (self.is_tight_dash(first.next) && self.word(index).is_empty())
                || (opens_range && among(self.word(first.next), "and to y e a hasta ate"));
            if joined
                && let Some(upper) = quantity(self.tokens, first.next + 1)
                && let Some((currency, end)) = self.currency_after(first.next + 1, &upper)
            {
                // The scale in "2-3 mil pesos" belongs to both ends.
                let scale = words::scale(self.word(upper.next - 1)).or(words::short_scale(self.word(upper.next - 1)));
                let places = if currency == Currency::Cents { -2 } else { scale.unwrap_or(0) as i32 };
                sums.push(self.sum(index..end, [shifted(&first.readings, places), first.readings].concat()));
            }
            return Some(first.next);
        };
        let mut readings = first.readings;
        if currency == Currency::Cents {
            readings = shifted(&readings, -2);
        } else if let Some((cents, end)) = self.cents(next) {
            let wholes = readings.iter().filter_map(Amount::whole);
            (readings, next) =
                (wholes.map(|whole| Amount::from_decimal(&format!("{whole}.{cents:02}"))).collect(), end);
        }
        sums.push(self.sum(index..next, readings));
        Some(next)
    }

    fn currency_after(&self, index: usize, quantity: &Quantity) -> Option<(Currency, usize)> {
        let tokens = self.tokens;
        let after_scale = words::scale(self.word(quantity.next - 1)).is_some() && self.word(quantity.next) == "de";
        let qualified = among(self.word(quantity.next), "us american canadian australian mexican british swiss");
        let hyphen = self.is_tight_dash(quantity.next) && !self.word(quantity.next + 1).is_empty();
        let at = quantity.next + usize::from(after_scale || qualified || hyphen);
        let currency = self.currency(at)?;
        let counts = match currency {
            // In "May 20 $150" the sign belongs to the next number; "20 € 3 veces" is the other way round.
            Currency::Mark => tokens.get(at + 1).is_none_or(|after| {
                !matches!(after.kind, Kind::Digits(_))
                    || touches(&tokens[at - 1], &tokens[at])
                    || (self.is_sign(at, "€") && !touches(&tokens[at], after))
            }),
            // "PEN" is the Peruvian sol, and "2 pen refills" is not.
            Currency::Name => self.word(at) != "pen" || self.word(at + 1).is_empty(),
            Currency::Cents => true,
            Currency::Pounds => {
                among(self.word(at + 1), "sterling esterlinas")
                    || !self
                        .about_weight
                        .get_or_init(|| tokens.iter().any(|token| words::is_about_weight(token.word())))
            }
            Currency::Singular => tokens[index].kind == Kind::Digits("1"),
        };
        counts.then_some((currency, at + 1))
    }

    /// "and fifty cents" after a sum.
    fn cents(&self, index: usize) -> Option<(u64, usize)> {
        let cents = quantity(self.tokens, index + usize::from(among(self.word(index), "and y e con com")))?;
        let value = cents.readings.first()?.whole().filter(|value| *value < 100)?;
        (self.currency(cents.next) == Some(Currency::Cents)).then_some((value, cents.next + 1))
    }

    fn currency(&self, index: usize) -> Option<Currency> {
        match &self.tokens.get(index)?.kind {
            Kind::Word(word) => words::currency_word(word),
            Kind::Sign(sign) => words::currency_sign(*sign),
            Kind::Digits(_) => None,
        }
    }

    fn word(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", Token::word)
    }

    fn is_sign(&self, index: usize, signs: &str) -> bool {
        self.tokens.get(index).is_some_and(|token| matches!(token.kind, Kind::Sign(sign) if signs.contains(sign)))
    }

    fn is_tight_dash(&self, index: usize) -> bool {
        self.is_sign(index, "-–")
            && self
                .tokens
                .get(index - 1..index + 2)
                .is_some_and(|three| three.windows(2).all(|pair| touches(&pair[0], &pair[1])))
    }

    fn sum(&self, tokens: Range<usize>, readings: Vec<Amount>) -> Sum {
        Sum { range: self.tokens[tokens.start].range.start..self.tokens[tokens.end - 1].range.end, readings }
    }
}

/// "two hundred and fifty", "treinta y cinco mil". Each word must fit the places that the last one left open.
fn spelled(tokens: &[Token], index: usize) -> Option<Quantity> {
    let (mut total, mut group, mut room) = (0u64, 0u64, u64::MAX);
    let mut next = None;
    for (at, token) in tokens.iter().enumerate().skip(index).take(QUANTITY_WORDS_MAX) {
        if let Some(value) = words::small_number(token.word()).filter(|value| *value < room) {
            group = group.checked_add(value)?;
            room = match value {
                100.. => 100,
                20.. if value % 10 == 0 => 10,
                _ => 0,
            };
        } else if let Some(places) = words::scale(token.word()) {
            room = 10u64.pow(places);
            (total, group) = match places {
                2 => (total, group.max(1).checked_mul(room)?),
                _ if total < room => (total.checked_add(group)?.max(1).checked_mul(room)?, 0),
                _ => (total.checked_add(group.max(1).checked_mul(room)?)?, 0),
            };
        } else if next == Some(at) && (matches!(token.word(), "and" | "y" | "e") || token.kind == Kind::Sign('-')) {
            continue;
        } else {
            break;
        }
        next = Some(at + 1);
    }
    next.map(|next| Quantity { readings: vec![Amount::from_decimal(&total.saturating_add(group).to_string())], next })
}

fn shifted(readings: &[Amount], places: i32) -> Vec<Amount> {
    readings.iter().map(|reading| reading.shifted(places)).collect()
}

fn touches(left: &Token, right: &Token) -> bool {
    left.range.end == right.range.start
}
