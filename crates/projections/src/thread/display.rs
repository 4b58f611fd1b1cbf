//! A thread in the terminal: a heading for each entry, and people's words behind a bar below it.

use std::fmt;

use prusik_conversation::{Extra, ToolAnswer, ToolResult};
use prusik_describe::events::{content, discarded, outcome, verdict, writer};
use prusik_describe::terminal::{Clock, block, duration, name_of, printable};
use prusik_workspace::Approver;

use super::delivery::Delivery;
use super::entry::{File, Item, Thread};

const INDENT: usize = 16;

impl fmt::Display for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut clock = Clock::new(&self.timezone);
        writeln!(f, "Conversation {} on {}", printable(self.conversation.as_str()), self.channel)?;
        for entry in &self.entries {
            clock.head_day(f, entry.at)?;
            let (heading, body) = (heading(&entry.item, &clock), body(&entry.item));
            writeln!(f, "{:>4}  {}  {}", entry.seq, clock.format(entry.at, "%H:%M:%S"), printable(&heading))?;
            body.iter().try_for_each(|text| block(f, INDENT, text))?;
            entry.safeguard.iter().try_for_each(|label| writeln!(f, "{:INDENT$}{label}", ""))?;
        }
        Ok(())
    }
}

fn heading(item: &Item, clock: &Clock) -> String {
    let reacted = |reaction: &Option<String>| reaction.as_ref().map(|emoji| format!("reaction {emoji}"));
    match item {
        Item::Visitor { earlier, unsent, quotes, reaction, .. } => {
            let (edited, unsent) = ((!earlier.is_empty()).then(|| "edited".into()), unsent.then(|| "unsent".into()));
            noted("visitor", [quotes.map(|seq| format!("quoting {seq}")), edited, unsent, reacted(reaction)])
        }
        Item::Reply { author, delivery, reaction, .. } => {
            noted(&writer(author), [Some(status(delivery)), reacted(reaction)])
        }
        Item::Draft { reason, .. } => format!("draft, not sent: {}", discarded(*reason)),
        Item::Verdict { judgement, blocked, elapsed_ms, .. } => {
            noted(&verdict(judgement, *blocked), [Some(duration(*elapsed_ms))])
        }
        Item::Tool { tool, refusal, answer, given, .. } => {
            let given = given.as_ref().map(|name| format!("read as `{name}` for the rules"));
            noted(&format!("tool {tool}"), [given, Some(fate(refusal.as_ref(), answer.as_deref()))])
        }
        Item::Rules { tool, .. } => format!("rules of {tool}"),
        Item::Card { tool, by, expires_at, delivery, settlement, decided_by, .. } => {
            let fate = match settlement.zip(decided_by.as_ref()) {
                Some((settlement, decider)) => format!("{} by {decider}", name_of(&settlement)),
                None => format!("awaits {} approval until {}", name_of(by), clock.full(*expires_at)),
            };
            noted(&format!("card for {tool}"), [delivery.as_ref().map(status), Some(fate)])
        }
        Item::Note { by, .. } => format!("note by {by}"),
        Item::Handoff { text, .. } | Item::Notice { text, .. } => text.clone(),
    }
}

fn body(item: &Item) -> Vec<String> {
    match item {
        Item::Visitor { text, earlier, context, answers, attachments, .. } => {
            let context = context.iter().map(|context| format!("[{context}]"));
            let context = context.chain(answers.iter().map(|question| format!("[in answer to: {question}]")));
            let earlier = earlier.iter().map(|text| format!("[before an edit] {text}"));
            context.chain([text.clone()]).chain(attachments.iter().map(file)).chain(earlier).collect()
        }
        Item::Reply { text, parts, extra, .. } => {
            let extra = extra.as_deref().map(|extra| match extra {
                Extra::Note { text } => format!("[note for the agent] {text}"),
                other => other.shown_lines().trim_start().into(),
            });
            let parts = if parts.is_empty() { std::slice::from_ref(text) } else { parts };
            parts.iter().cloned().chain(extra.filter(|lines| !lines.is_empty())).collect()
        }
        Item::Note { text, .. } | Item::Verdict { text, blocked: true, .. } => {
            vec![text.clone()]
        }
        Item::Draft { text, violations, .. } => {
            let violations = violations.iter().map(|found| format!("[{} check] {}", found.rule, found.text));
            [text.clone()].into_iter().chain(violations).collect()
        }
        Item::Tool { arguments, refusal, answer, .. } => {
            let results = refusal.iter().chain(answer.iter().map(|answer| &answer.result));
            let results = results.map(|result| format!("← {}", result.to_json()));
            let detail = answer.iter().filter_map(|answer| answer.detail.clone());
            [format!("→ {arguments}")].into_iter().chain(results).chain(detail).collect()
        }
        Item::Rules { verdicts, .. } => verdicts.iter().map(prusik_describe::rules::in_full).collect(),
        Item::Card { card, by: Approver::Visitor, .. } => vec![card.text()],
        Item::Card { card, .. } => {
            let fields = card.fields.iter().map(|field| format!("{}: {}", field.label, field.value));
            [card.summary.clone()].into_iter().chain(fields).chain([format!("[{}]", card.approval)]).collect()
        }
        Item::Verdict { .. } | Item::Handoff { .. } | Item::Notice { .. } => Vec::new(),
    }
}

fn noted(head: &str, notes: impl IntoIterator<Item = Option<String>>) -> String {
    let notes: Vec<String> = notes.into_iter().flatten().collect();
    if notes.is_empty() { head.into() } else { format!("{head}  [{}]", notes.join(", ")) }
}

fn status(Delivery { status, reason }: &Delivery) -> String {
    reason.iter().fold(name_of(status), |status, reason| format!("{status}: {reason}"))
}

fn fate(refusal: Option<&ToolResult>, answer: Option<&ToolAnswer>) -> String {
    match (refusal, answer) {
        (_, Some(answer)) => format!("{}, {}", outcome(&answer.result), duration(answer.elapsed_ms)),
        (Some(result), None) => format!("no call made, {}", outcome(result)),
        (None, None) => "under way".into(),
    }
}

fn file(file: &File) -> String {
    let names = file.name.iter().chain(file.media.iter().map(|media| &media.id));
    let head = names.fold(name_of(&file.kind), |head, name| format!("{head}, {name}"));
    format!("[{head}] {}", file.content.as_ref().map_or_else(|| "not read yet".into(), content))
}
