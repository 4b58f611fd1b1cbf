//! `prusik kb search` and `kb gaps`

use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use prusik_messages::{FoundPassage, Gap, Gaps, KnowledgeFound, lacking_sentence};
use prusik_replay::printable;

use crate::commands::conversations::tell_of_rebuild;
use crate::commands::{read_time, reading};
use crate::output::{self, count};
use crate::place::Place;

const EMBEDDING_POLL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct SearchArgs {
    #[arg(required = true)]
    query: Vec<String>,
    /// The version to search
    #[arg(long, value_parser = ["live", "preview"], default_value = "live")]
    env: String,
}

#[derive(clap::Args)]
pub struct GapsArgs {
    /// From this time on: 14:02, 2026-12-24, or 24h for a day ago
    #[arg(long, value_name = "TIME", default_value = "30d")]
    since: String,
    /// Whose questions: the visitors', or those put to the preview
    #[arg(long, value_parser = ["live", "preview"], default_value = "live")]
    env: String,
}

pub async fn search(SearchArgs { query, env }: SearchArgs, place: &Place) -> Result<()> {
    let query = [("query", Some(query.join(" "))), ("version", Some(env.clone()))];
    let found: KnowledgeFound = reading(place, async |client| {
        let bar = ProgressBar::new_spinner();
        loop {
            let found: KnowledgeFound = client.get("/knowledge/search", &query).await?;
            // With no engine running, nothing would embed them after this command.
            if !client.is_own() || found.unembedded == 0 || found.problem.is_some() {
                bar.finish_and_clear();
                return Ok(found);
            }
            bar.set_message(format!("Embedding: {} of {} passages", found.total - found.unembedded, found.total));
            tokio::time::sleep(EMBEDDING_POLL).await;
        }
    })
    .await?;
    if place.folder.is_some() && !place.workspace().is_ok_and(|workspace| workspace.version == found.version) {
        eprintln!("note: this searches {env}, which differs from the folder. After `prusik push`, use --env preview.");
    }
    let shown = |FoundPassage { source, url, title, text, score, keywords, meaning, .. }: &FoundPassage| {
        let meaning = meaning.map(|meaning| format!(", meaning {meaning:.2}")).unwrap_or_default();
        let place = printable(&Vec::from_iter([source].into_iter().chain(url).cloned()).join("  "));
        format!(
            "{score:.2}  {}  (keywords {keywords:.2}{meaning})\n      {place}\n{}\n\n",
            printable(title),
            output::quoted(text)
        )
    };
    let mut text: String = found.passages.iter().map(shown).collect();
    text += match (found.passages.is_empty(), found.weak) {
        (true, _) => "Nothing is found. ",
        (_, true) => "These match only in part, and the agent is told so. ",
        _ => "",
    };
    let how = if found.by_meaning { "keywords and meaning" } else { "keywords" };
    text += &format!("Searched {} of {env} by {how}.", count(found.total, "passage"));
    text.extend((found.unembedded > 0).then(|| format!(" {} are not embedded yet.", found.unembedded)));
    text.extend(found.problem.as_ref().map(|problem| format!("\n{}", output::lines(problem))));
    output::report(place.json, &found, text);
    Ok(())
}

pub async fn gaps(GapsArgs { since, env }: GapsArgs, place: &Place) -> Result<()> {
    let query = [("since", read_time(Some(&since), place)?.map(|at| at.to_string())), ("env", Some(env))];
    let Gaps { gaps, lacking, .. } = reading(place, async |client| {
        let mut told = false;
        loop {
            match client.get::<Gaps>("/knowledge/gaps", &query).await? {
                Gaps { rebuilding: rebuilding @ Some(_), .. } => tell_of_rebuild(rebuilding, &mut told),
                whole => return Ok(whole),
            }
        }
    })
    .await?;
    lacking_sentence(&lacking).into_iter().for_each(|problem| eprintln!("warning: {problem}"));
    let zone = place.zone();
    let row = |Gap { question, count, last_at, examples, .. }: &Gap| {
        let conversation = examples.first().map(|it| it.conversation.to_string()).unwrap_or_default();
        [count.to_string(), output::time(*last_at, &zone), conversation, question.clone()]
    };
    let table = output::table(
        ["ASKED", "LAST", "IN", "QUESTION"],
        gaps.iter().map(row),
        "The knowledge had an answer to every search.",
    );
    output::report(place.json, &gaps, table);
    Ok(())
}
