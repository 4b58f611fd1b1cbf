//! Every event in order, and the state after the last of them.

use std::fmt;

use prusik_conversation::prompt::Usage;
use prusik_conversation::{ConversationId, Event, Millis, Snapshot};
use prusik_describe::events::{Description, describe};
use prusik_describe::moments::{Moment, UNSENT, moments, without_unsent};
use prusik_describe::ruling::label;
use prusik_describe::terminal::{Clock, block, clipped, duration, name_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Label, Replay, printable};

/// Where a step's line starts, after its number and time.
const INDENT: usize = 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub conversation: ConversationId,
    /// The business's, by its IANA name.
    pub timezone: String,
    /// How many events the whole conversation has.
    pub events: u64,
    pub timeline: Vec<Step>,
    pub state: Snapshot,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub seq: u64,
    pub at: Millis,
    /// The event's type.
    pub kind: String,
    pub line: String,
    /// What the line has no room for.
    pub detail: Option<String>,
    /// How long the guardrail, the model, the tool, the send or the whole turn took.
    pub duration_ms: Option<Millis>,
    pub tokens: Option<Usage>,
    pub workspace: String,
    pub trace: Option<String>,
    pub safeguard: Option<Label>,
    pub event: Event,
}

impl Replay {
    /// The timeline and the state up to event `at`, or to the end.
    pub fn report(&self, at: Option<u64>) -> Result<Report, Error> {
        let at = self.within_range(at)?;
        let (records, mut started) = (without_unsent(self.records()), Started::default());
        let shown = moments(&records).take_while(|moment| moment.seq <= at);
        let timeline: Vec<Step> = shown.map(|moment| step(moment, &mut started)).collect();
        let (state, workspace) = self.state_at(at);
        let mut state = state.snapshot(workspace);
        let last_said = timeline.iter().rfind(|step| matches!(step.event, Event::VisitorSaid { .. }));
        if matches!(last_said, Some(Step { event: Event::VisitorSaid { inbound, .. }, .. }) if inbound.text == UNSENT) {
            state.preview.clear();
        }
        Ok(Report {
            conversation: self.id().clone(),
            timezone: self.timezone(),
            events: self.last_seq,
            timeline,
            state,
        })
    }
}

#[derive(Default)]
struct Started {
    turn: Option<Millis>,
    ask: Option<Millis>,
    send: Option<Millis>,
}

fn step(Moment { seq, record, event }: Moment<'_>, started: &mut Started) -> Step {
    let since = |start: &mut Option<Millis>| start.take().map(|start| record.at - start);
    let (mut duration_ms, mut tokens) = (None, None);
    match event {
        Event::TurnStarted { .. } => started.turn = Some(record.at),
        Event::ModelAsked { .. } => started.ask = Some(record.at),
        Event::Claimed { .. } => started.send = Some(record.at),
        Event::TurnEnded { .. } => duration_ms = since(&mut started.turn),
        Event::ModelFailed { .. } => duration_ms = since(&mut started.ask),
        Event::SendEnded { .. } => duration_ms = since(&mut started.send).filter(|ms| *ms > 0),
        Event::QuestionJudged { elapsed_ms, .. } => duration_ms = Some(*elapsed_ms),
        Event::CallFinished { answer, .. } => duration_ms = Some(answer.elapsed_ms),
        Event::ModelAnswered { answer, .. } => (duration_ms, tokens) = (Some(answer.elapsed_ms), Some(answer.usage)),
        _ => {}
    }
    let Description { line, detail } = describe(event);
    let (at, workspace, trace) = (record.at, record.workspace.clone(), record.trace.clone());
    let (kind, safeguard, event) = (name_of(event), label(event), event.clone());
    Step { seq, at, kind, line, detail, duration_ms, tokens, workspace, trace, safeguard, event }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut clock, mut trace) = (Clock::new(&self.timezone), None);
        writeln!(f, "Conversation {} on {}", printable(self.conversation.as_str()), self.state.channel)?;
        for step in &self.timeline {
            clock.head_day(f, step.at)?;
            // The detail follows in full, so the line need not end with its start.
            let head = step.detail.as_ref().and_then(|detail| step.line.strip_suffix(&clipped(detail)));
            let (time, line) =
                (clock.format(step.at, "%H:%M:%S%.3f"), printable(head.unwrap_or(&step.line).trim_end()));
            let mut costs: Vec<String> = step.duration_ms.map(duration).into_iter().collect();
            costs.extend(step.tokens.filter(|tokens| *tokens != Usage::default()).map(token_counts));
            if step.trace.is_some() && step.trace != trace {
                trace.clone_from(&step.trace);
                costs.extend(trace.iter().map(|id| format!("trace {}", printable(id))));
            }
            let costs = if costs.is_empty() { String::new() } else { format!("  [{}]", costs.join(", ")) };
            writeln!(f, "{:>4}  {time}  {line}{costs}", step.seq)?;
            block(f, INDENT, step.detail.as_deref().unwrap_or_default())?;
            step.safeguard.iter().try_for_each(|label| writeln!(f, "{:INDENT$}{label}", ""))?;
        }
        writeln!(f, "\nState after event {} of {}", self.state.seq, self.events)?;
        self.facts(&clock).iter().try_for_each(|(name, value)| writeln!(f, "  {name:<12} {}", printable(value)))
    }
}

impl Report {
    fn facts(&self, clock: &Clock) -> Vec<(&'static str, String)> {
        let state = &self.state;
        let names = [Some(&state.contact), state.name.as_ref(), state.phone.as_ref()];
        let owner = state.owner.as_ref().map(|owner| format!(" ({owner})")).unwrap_or_default();
        let mut facts = vec![
            ("contact", names.into_iter().flatten().cloned().collect::<Vec<_>>().join(", ")),
            ("subject", state.subject.clone().unwrap_or_else(|| "anonymous".into())),
            ("handoff", format!("{}{owner}", name_of(&state.handoff))),
        ];
        facts.extend(state.closed.map(|reason| ("closed", name_of(&reason))));
        facts.extend(state.doing.clone().map(|doing| ("doing", doing)));
        facts.extend(self.timeline.last().map(|step| ("workspace", step.workspace.clone())));
        let total = self.timeline.iter().filter_map(|step| step.tokens).reduce(Usage::plus);
        facts.extend(total.map(|total| ("model", token_counts(total))));
        facts.extend(state.approvals.iter().map(|pending| {
            let (by, until) = (name_of(&pending.by), clock.full(pending.expires_at));
            ("approval", format!("{} {} by {by}, until {until} ({})", pending.tool, pending.arguments, pending.id))
        }));
        facts.extend(state.allowed_urls.iter().map(|link| ("allowed URL", format!("{}  ({})", link.url, link.origin))));
        facts
    }
}

fn token_counts(Usage { input, output, cached }: Usage) -> String {
    let cached = if cached > 0 { format!(" ({cached} cached)") } else { String::new() };
    format!("{input} tokens in{cached}, {output} out")
}
