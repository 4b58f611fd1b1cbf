//! Something scarce, of which no one client can take all.

use std::collections::HashMap;
use std::hash::Hash;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex, PoisonError};

/// The address that limits count against: one IPv6 subscriber has a whole /64.
pub fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address @ IpAddr::V4(_) => address,
    }
}

pub struct Shares<K> {
    each_max: usize,
    total_max: usize,
    taken: Mutex<Taken<K>>,
}

struct Taken<K> {
    by_holder: HashMap<K, usize>,
    total: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spent {
    /// The holder's own share.
    Share,
    All,
}

/// Given back when it is dropped.
pub struct Share<K: Hash + Eq> {
    shares: Arc<Shares<K>>,
    holder: K,
    amount: usize,
}

impl<K: Hash + Eq + Clone> Shares<K> {
    pub fn new(each_max: usize, total_max: usize) -> Arc<Self> {
        Arc::new(Self { each_max, total_max, taken: Mutex::new(Taken { by_holder: HashMap::new(), total: 0 }) })
    }

    pub fn take(self: &Arc<Self>, holder: K, amount: usize) -> Result<Share<K>, Spent> {
        let mut share = self.empty(holder);
        share.grow(amount).map(|()| share)
    }

    pub fn empty(self: &Arc<Self>, holder: K) -> Share<K> {
        Share { shares: self.clone(), holder, amount: 0 }
    }
}

impl<K: Hash + Eq + Clone> Share<K> {
    pub fn grow(&mut self, amount: usize) -> Result<(), Spent> {
        let mut taken = self.shares.taken.lock().unwrap_or_else(PoisonError::into_inner);
        let held = taken.by_holder.get(&self.holder).map_or(amount, |held| held + amount);
        if held > self.shares.each_max {
            return Err(Spent::Share);
        }
        if taken.total + amount > self.shares.total_max {
            return Err(Spent::All);
        }
        taken.by_holder.insert(self.holder.clone(), held);
        taken.total += amount;
        self.amount += amount;
        Ok(())
    }
}

impl<K: Hash + Eq> Drop for Share<K> {
    fn drop(&mut self) {
        let mut taken = self.shares.taken.lock().unwrap_or_else(PoisonError::into_inner);
        taken.total -= self.amount;
        let Some(held) = taken.by_holder.get_mut(&self.holder) else { return };
        *held -= self.amount;
        if *held == 0 {
            taken.by_holder.remove(&self.holder);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_holder_gets_its_share_of_what_is_left_and_leaves_nothing_behind() {
        let shares = Shares::new(3, 5);
        let mut first = shares.take("ana", 2).unwrap();
        assert_eq!(shares.take("ana", 2).err(), Some(Spent::Share));
        assert_eq!(first.grow(1), Ok(()));
        assert_eq!(shares.take("ben", 3).err(), Some(Spent::All));
        drop(first);
        assert!(shares.take("ben", 3).is_ok());
        let taken = shares.taken.lock().unwrap();
        assert_eq!((taken.total, taken.by_holder.len()), (0, 0));
    }
}
