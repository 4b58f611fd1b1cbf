//! Bounds on what the model can cost: tokens a day, for one contact and for all. Days are those of UTC.

use prusik_conversation::{Event, Millis, PARTITIONS, partition_of};
use prusik_store::{Error, Store, Table, Transaction};

const DAY_MS: Millis = 24 * 60 * 60 * 1000;
/// For a server that reports no usage, so that the caps still bind.
const TOKENS_IF_UNREPORTED: u64 = 1000;

#[derive(Default, PartialEq)]
pub(crate) struct Caps {
    contact: Option<u64>,
    daily: Option<u64>,
}

fn day(at: Millis) -> String {
    format!("{:06}", at / DAY_MS)
}

/// The total is kept by partition, since each has one writer.
fn counters(log: &Store, contact: &str, at: Millis) -> [String; 2] {
    [format!("{}/c/{}", day(at), log.keyed_hash(contact)), format!("{}/{}", day(at), partition_of(contact))]
}

fn spent(transaction: &Transaction<'_>, counter: &str) -> Result<u64, Error> {
    Ok(transaction.value(Table::Spending, counter)?.unwrap_or(0))
}

impl Caps {
    pub fn from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let tokens = |name: &str| {
            get(name)
                .map(|text| text.parse().map_err(|_| format!("{name} must be a whole number of tokens")))
                .transpose()
        };
        Ok(Self { contact: tokens("PRUSIK_CAP_CONTACT_TOKENS")?, daily: tokens("PRUSIK_CAP_DAILY_TOKENS")? })
    }

    /// In the same commit as the answer that cost it.
    pub fn count(
        &self,
        log: &Store,
        transaction: &mut Transaction<'_>,
        contact: &str,
        at: Millis,
        event: &Event,
    ) -> Result<(), Error> {
        let (Event::ModelAnswered { answer, .. }, true) = (event, *self != Self::default()) else { return Ok(()) };
        let tokens = Some(answer.usage.input.saturating_add(answer.usage.output)).filter(|tokens| *tokens > 0);
        for counter in counters(log, contact, at) {
            let total = spent(transaction, &counter)?.saturating_add(tokens.unwrap_or(TOKENS_IF_UNREPORTED));
            transaction.insert(Table::Spending, &counter, &total)?;
        }
        Ok(())
    }

    /// Why the model may not be called for this contact, if that is so.
    pub fn refusal(&self, log: &Store, contact: &str, at: Millis) -> Option<String> {
        let spent = |counter: &str| spent(&log.begin(), counter).unwrap_or(0);
        let all =
            || (0..PARTITIONS).map(|partition| spent(&format!("{}/{partition}", day(at)))).fold(0, u64::saturating_add);
        let setting = if self.contact.is_some_and(|cap| spent(&counters(log, contact, at)[0]) >= cap) {
            "PRUSIK_CAP_CONTACT_TOKENS"
        } else if self.daily.is_some_and(|cap| all() >= cap) {
            "PRUSIK_CAP_DAILY_TOKENS"
        } else {
            return None;
        };
        Some(format!("a spending cap was reached. It lifts at midnight UTC, or raise {setting}"))
    }
}

/// Drops up to `count` counters of earlier days, and says how many.
pub(crate) fn forget_old(log: &Store, transaction: &mut Transaction<'_>, at: Millis, count: usize) -> usize {
    let names = log.table::<u64>(Table::Spending, "").map_while(Result::ok).map(|(name, _)| name);
    names.take_while(|name| *name < day(at)).take(count).map(|name| transaction.remove(Table::Spending, &name)).count()
}
