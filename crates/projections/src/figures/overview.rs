//! Volume, handoffs, blocks, errors, latency and tokens over time.

use std::fmt;

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use prusik_conversation::Millis;
use prusik_describe::ruling::Safeguard;
use prusik_describe::terminal::{Clock, printable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::prices::Prices;
use super::sums::{Figures, Latency, SLOT_MS, Slot, Tally};

const HOUR_MS: Millis = 60 * 60 * 1000;
/// Activity that spans more than this is shown by the day.
const HOURLY_MS_MAX: Millis = 48 * HOUR_MS;
/// Periods reach back about three years from the latest. The totals count everything.
const PERIODS_MS_MAX: Millis = 1_100 * 24 * HOUR_MS;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub timezone: String,
    pub period: PeriodLength,
    /// From the first event to the last, with no gaps.
    pub periods: Vec<Period>,
    pub totals: Tally,
    /// The most frequent first. A draft that fails two rules counts under both.
    pub blocks_by_rule: Vec<RuleCount>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PeriodLength {
    Hour,
    Day,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Period {
    pub start: Millis,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RuleCount {
    pub safeguard: Safeguard,
    pub rule: String,
    pub count: u64,
}

impl Overview {
    pub fn priced(mut self, prices: &Prices) -> Self {
        for tally in self.periods.iter_mut().map(|period| &mut period.tally).chain([&mut self.totals]) {
            tally.cost = Some(prices.of(tally.tokens));
        }
        self
    }
}

impl Figures {
    pub fn overview(&self, zone: &TimeZone) -> Overview {
        let mut times = self.slots.keys().map(|slot| slot.saturating_mul(SLOT_MS));
        let span = times.next().map(|first| (first, times.next_back().unwrap_or(first)));
        let hourly = span.is_none_or(|(first, last)| last.saturating_sub(first) <= HOURLY_MS_MAX);
        let period = if hourly { PeriodLength::Hour } else { PeriodLength::Day };
        let periods = span.and_then(|(first, last)| self.periods(first, last, period, zone)).unwrap_or_default();
        let rules = self.blocks.iter().flat_map(|(&safeguard, rules)| {
            rules.iter().map(move |(rule, &count)| RuleCount { safeguard, rule: rule.clone(), count })
        });
        let mut blocks_by_rule: Vec<RuleCount> = rules.collect();
        blocks_by_rule.sort_by_key(|rule| std::cmp::Reverse(rule.count));
        let timezone = zone.iana_name().unwrap_or("UTC").into();
        Overview { timezone, period, periods, totals: sum(self.slots.values()), blocks_by_rule }
    }

    fn periods(&self, first: Millis, last: Millis, length: PeriodLength, zone: &TimeZone) -> Option<Vec<Period>> {
        let first = first.max(last.saturating_sub(PERIODS_MS_MAX));
        let first = Timestamp::from_millisecond(first).ok()?.to_zoned_datetime(zone.clone());
        let mut start = match length {
            PeriodLength::Hour => first.checked_sub(Span::new().minutes(first.minute())).ok()?,
            PeriodLength::Day => first.start_of_day().ok()?,
        };
        let mut periods = Vec::new();
        while start.timestamp().as_millisecond() <= last {
            let end = match length {
                PeriodLength::Hour => start.checked_add(Span::new().hours(1)).ok()?,
                PeriodLength::Day => start.tomorrow().ok()?.start_of_day().ok()?,
            };
            let [from, to] = [&start, &end].map(|time| time.timestamp().as_millisecond());
            let slots = self.slots.range(from.div_euclid(SLOT_MS)..to.div_euclid(SLOT_MS));
            periods.push(Period { start: from, tally: sum(slots.map(|(_, slot)| slot)) });
            start = end;
        }
        Some(periods)
    }
}

fn sum<'a>(slots: impl Iterator<Item = &'a Slot>) -> Tally {
    let (mut total, mut waits, mut human_waits) = (Tally::default(), Vec::new(), Vec::new());
    for Slot { tally, waits_ms, human_waits_ms } in slots {
        total.join(tally);
        waits.extend(waits_ms);
        human_waits.extend(human_waits_ms);
    }
    Tally { reply_latency: Latency::of(waits), human_reply_latency: Latency::of(human_waits), ..total }
}

impl fmt::Display for Overview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clock = Clock::new(&self.timezone);
        let pattern = if self.period == PeriodLength::Hour { "%Y-%m-%d %H:%M" } else { "%a %Y-%m-%d" };
        let rows = self.periods.iter().map(|period| (clock.format(period.start, pattern), &period.tally));
        writeln!(f, "{:16}  MESSAGES  REPLIES  HANDOFFS  BLOCKS  TOOL ERRORS      TOKENS       P50       P95", "")?;
        for (name, tally) in rows.chain([("Total".into(), &self.totals)]) {
            let Tally { visitor_messages, replies, handoffs, blocks, tool_errors, tokens, .. } = tally;
            let (tokens, [p50, p95]) =
                (tokens.input.saturating_add(tokens.output), Latency::cells(tally.reply_latency));
            write!(f, "{name:16}  {visitor_messages:>8}  {replies:>7}  {handoffs:>8}  {blocks:>6}  {tool_errors:>11}")?;
            writeln!(f, "  {tokens:>10}  {p50:>8}  {p95:>8}")?;
        }
        for RuleCount { safeguard, rule, count } in &self.blocks_by_rule {
            writeln!(f, "Blocked by {safeguard}, {}: {count}", printable(rule))?;
        }
        Ok(())
    }
}
