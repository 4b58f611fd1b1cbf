//! The model's tokens of each day, for one contact and for all. Days are those of UTC.

use prusik_conversation::{Millis, PARTITIONS, partition_of};

use crate::{Error, Store, Table, Transaction};

const DAY_MS: Millis = 24 * 60 * 60 * 1000;

fn day(at: Millis) -> String {
    format!("{:06}", at / DAY_MS)
}

/// The total is kept by partition, since each has one writer.
fn partition_counter(partition: u8, at: Millis) -> String {
    format!("{}/{partition}", day(at))
}

impl Store {
    pub fn tokens_spent_by(&self, contact: &str, at: Millis) -> Result<u64, Error> {
        self.begin().spent(&self.contact_counter(contact, at))
    }

    pub fn tokens_spent(&self, at: Millis) -> Result<u64, Error> {
        let mut each = (0..PARTITIONS).map(|partition| self.begin().spent(&partition_counter(partition, at)));
        each.try_fold(0_u64, |sum, spent| Ok(sum.saturating_add(spent?)))
    }

    fn contact_counter(&self, contact: &str, at: Millis) -> String {
        format!("{}/c/{}", day(at), self.keyed_hash(contact))
    }
}

impl Transaction<'_> {
    pub(crate) fn add_spending(&mut self, contact: &str, at: Millis, tokens: u64) -> Result<(), Error> {
        for counter in [self.store.contact_counter(contact, at), partition_counter(partition_of(contact), at)] {
            self.insert(Table::Spending, &counter, &self.spent(&counter)?.saturating_add(tokens))?;
        }
        Ok(())
    }

    /// Drops up to `count` counters of earlier days, and says how many.
    pub fn forget_old_spending(&mut self, at: Millis, count: usize) -> usize {
        let names = self.store.table::<u64>(Table::Spending, "").map_while(Result::ok).map(|(name, _)| name);
        names.take_while(|name| *name < day(at)).take(count).map(|name| self.remove(Table::Spending, &name)).count()
    }

    fn spent(&self, counter: &str) -> Result<u64, Error> {
        Ok(self.value(Table::Spending, counter)?.unwrap_or(0))
    }
}
