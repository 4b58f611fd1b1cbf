//! What the agent keeps about people.

use prusik_conversation::Env;
use prusik_messages::KeptFact;

use crate::{Error, Store, Table, Transaction};

impl Store {
    /// `subject` is the keyed hash of one. The preview's subjects are made up, so they share nothing with live ones.
    pub fn fact_owner(env: Env, subject: &str) -> String {
        format!("{}{subject}", if env == Env::Live { "live-" } else { "preview-" })
    }
}

impl Transaction<'_> {
    pub fn fact_ids(&self, owner: &str) -> Result<Vec<String>, Error> {
        self.names_below(Table::Facts, owner)
    }

    pub fn fact(&self, owner: &str, id: &str) -> Result<Option<KeptFact>, Error> {
        self.value(Table::Facts, &format!("{owner}/{id}"))
    }

    pub fn owners_learned_by(&self, contact: &str) -> Result<Vec<String>, Error> {
        let names = self.names_below(Table::FactSources, contact)?;
        let mut owners = Vec::from_iter(names.iter().filter_map(|name| Some(name.split_once('/')?.0.to_owned())));
        owners.dedup();
        Ok(owners)
    }

    pub(crate) fn keep_fact(&mut self, owner: &str, kept: &KeptFact) -> Result<(), Error> {
        let name = format!("{owner}/{}", kept.fact.id);
        self.insert(Table::FactSources, &format!("{}/{name}", kept.contact), &())?;
        self.insert(Table::Facts, &name, kept)
    }

    pub(crate) fn erase_fact(&mut self, owner: &str, id: &str) {
        // The source of one that is damaged goes with its contact.
        if let Ok(Some(kept)) = self.fact(owner, id) {
            self.remove(Table::FactSources, &format!("{}/{owner}/{id}", kept.contact));
        }
        self.remove(Table::Facts, &format!("{owner}/{id}"));
    }

    pub(crate) fn erase_facts_learned_by(&mut self, contact: &str) -> Result<(), Error> {
        self.names_below(Table::FactSources, contact)?.iter().for_each(|name| self.remove(Table::Facts, name));
        self.remove_all(Table::FactSources, &format!("{contact}/")).map(drop)
    }

    fn names_below(&self, table: Table, folder: &str) -> Result<Vec<String>, Error> {
        Ok(self.names(table, &format!("{folder}/"))?.iter().map(|name| name[folder.len() + 1..].to_owned()).collect())
    }
}
