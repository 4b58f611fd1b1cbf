//! The account of a conversation whose records name none.

use std::collections::BTreeMap;

use prusik_conversation::{Channel, Snapshot};
use prusik_messages::FormerAccount;
use prusik_store::{Error, Store};

pub(crate) struct Accounts(BTreeMap<Channel, FormerAccount>);

impl Accounts {
    pub fn read(store: &Store, channels: &[Channel]) -> Result<Self, Error> {
        let former =
            |channel: &Channel| Some(store.begin().former_account(*channel).transpose()?.map(|it| (*channel, it)));
        channels.iter().filter_map(former).collect::<Result<_, _>>().map(Self)
    }

    fn of<'a>(&'a self, snapshot: &'a Snapshot) -> Option<&'a String> {
        let former = || self.0.get(&snapshot.channel).filter(|former| snapshot.opened_at <= former.until);
        snapshot.account_id.as_ref().or_else(|| Some(&former()?.id))
    }

    /// With none wanted, any will do.
    pub fn admit(&self, wanted: &[String], snapshot: &Snapshot) -> bool {
        wanted.is_empty() || self.of(snapshot).is_some_and(|account| wanted.contains(account))
    }

    pub fn place(&self, snapshot: Snapshot) -> Snapshot {
        let account = self.of(&snapshot).cloned();
        Snapshot { account_id: account.clone(), account, ..snapshot }
    }
}
