//! `prusik repair`

use std::fmt::Display;
use std::time::Duration;

use anyhow::{Result, bail};
use prusik_store::{Repaired, Store};

use crate::engine::data;
use crate::output::{self, count};
use crate::place::Place;

/// More are in the JSON.
const NAMED_MAX: usize = 50;

pub fn run(place: &Place) -> Result<()> {
    let folder = place.data()?;
    if !Store::exists(&folder) {
        bail!("{} holds no Prusik data. Name the folder with --data", folder.display());
    }
    let (master, now) = (data::master_key(place, false)?, prusik_bus::now());
    let mend = |log: &Store| prusik_orchestrator::mend_versions(log, place.workspace().ok());
    let repaired = Store::repair(&folder, master, now, mend)?;
    // WhatsApp dates a message to the second, and none that is sent from now on may seem older than the repair.
    std::thread::sleep(Duration::from_millis((now / 1000 * 1000 + 1000 - prusik_bus::now()).max(0).unsigned_abs()));
    output::report(place.json, &repaired, output::lines(&describe(&repaired)));
    Ok(())
}

fn list(heading: &str, items: &[impl Display]) -> Option<String> {
    let named: String = items.iter().take(NAMED_MAX).map(|item| format!("\n  {item}")).collect();
    let rest =
        items.len().checked_sub(NAMED_MAX + 1).map_or(String::new(), |more| format!("\n  and {} more", more + 1));
    (!items.is_empty()).then(|| format!("{heading}:{named}{rest}"))
}

fn describe(repaired: &Repaired) -> String {
    let (left, damage) = (count(repaired.conversations, "conversation"), list("Damage", &repaired.damage));
    if repaired.whole {
        return Vec::from_iter(damage.into_iter().chain([format!("Nothing is lost. The store holds {left}.")]))
            .join("\n");
    }
    let missing = repaired.missing.map_or("How much is missing in all is unknown.".into(), |missing| {
        let conversations = count(missing.conversations as usize, "conversation");
        let (records, values) =
            (count(missing.records as usize, "record"), count(missing.values as usize, "stored value"));
        format!("Missing in all, named here or not: {conversations}, {records} and {values}.")
    });
    let next = if repaired.refill {
        "This folder follows a journal. Start it with --nats, and it gets everything back from there.".into()
    } else {
        format!(
            "What looks unfinished may have happened, so it is not repeated: {} dropped, and after the next start \
             `prusik conversations --error` lists those whose turn, send or write was given up.\nCheck your latest \
             erasures, opt-outs, writes, takeovers, secrets, staff accounts and scheduled messages. Someone whose latest \
             conversation is lost is listed for staff when their next one opens.",
            count(repaired.dropped_webhooks, "owed event webhook")
        )
    };
    let aside = repaired.set_aside.as_ref();
    let lines = [
        damage,
        list("Conversations that are lost", &repaired.lost_conversations),
        list("Conversations that have lost their end", &repaired.cut_conversations),
        list("Files that are lost", &repaired.lost_files),
        list("Stored values that are lost", &repaired.lost_values),
        Some(missing),
        Some(format!("The store opens again, with {left}.\n{next}")),
        aside.map(|aside| format!("The damaged files stay in {} until the next erasure.", aside.display())),
    ];
    Vec::from_iter(lines.into_iter().flatten()).join("\n")
}
