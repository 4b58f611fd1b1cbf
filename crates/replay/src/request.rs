//! Building a request to the model again, and knowing whether it is the one that was made.

use std::collections::BTreeSet;

use prusik_conversation::prompt::{Asked, LeftOut, Prompt, checksum};
use prusik_conversation::{Event, Record};
use prusik_describe::moments::moments;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::{Error, Replay};

const OLDER: &str = "the release that made it recorded too little. It is built with today's wording, and holds any \
    history that was dropped to fit the model";
const UNANSWERED: &str =
    "no answer to it was recorded, so it may never have been sent. It is built as it would be today";
const NO_BRIEF: &str = "its instructions and tools are missing from the recording, so they are in today's wording";
const REWORDED: &str = "this release words its messages otherwise. The release that made it shows them as they were";

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Request {
    /// The event at which the model was asked.
    pub seq: u64,
    /// Without the messages that were left out. It holds any that the visitor unsent only afterwards.
    pub prompt: Prompt,
    /// What the request went without, because the server had refused it or takes none.
    pub left_out: LeftOut,
    /// Why this may not be what the model was given. Absent when it is exact.
    pub inexact: Option<&'static str>,
    /// The options that it was posted with, and the checksum of its body.
    #[serde(skip)]
    pub posted: Option<(Value, u32)>,
}

fn asked_in(event: &Event) -> Option<&Asked> {
    match event {
        Event::ModelAnswered { answer, .. } => answer.asked.as_deref(),
        Event::ModelFailed { asked, .. } => asked.as_deref(),
        _ => None,
    }
}

/// The briefs that a recording needs to show its requests.
pub fn briefs_named(records: &[Record]) -> BTreeSet<String> {
    moments(records).filter_map(|moment| asked_in(moment.event)).map(|asked| asked.brief.clone()).collect()
}

impl Replay {
    /// The last request to the model at or before event `at`.
    pub fn request(&self, at: Option<u64>) -> Result<Request, Error> {
        let at = self.within_range(at)?;
        let is_ask = |event: &Event| matches!(event, Event::ModelAsked { .. });
        let asks = || moments(self.records()).filter(|moment| is_ask(moment.event));
        let Some(ask) = asks().take_while(|moment| moment.seq <= at).last() else {
            return Err(asks().next().map_or(Error::NeverAsked, |first| Error::NotAskedYet { at, first: first.seq }));
        };
        let later = moments(self.records()).skip_while(|moment| moment.seq <= ask.seq).map(|moment| moment.event);
        let asked = later.take_while(|event| !is_ask(event)).find_map(asked_in);
        let (state, workspace) = self.state_at(asked.map_or(ask.seq, |asked| asked.seq));
        let (seq, prompt) = (ask.seq, state.prompt(workspace));
        let mut request = Request { seq, prompt, left_out: LeftOut::default(), inexact: None, posted: None };
        let Some(asked) = asked else {
            request.inexact = Some(if prusik_upgrade::is_of_first_release(ask.record) { OLDER } else { UNANSWERED });
            return Ok(request);
        };
        let Request { prompt, inexact, posted, left_out, .. } = &mut request;
        *inexact = (checksum(&prompt.messages) != asked.messages).then_some(REWORDED);
        *left_out = asked.left_out;
        prompt.images_mut().zip(&asked.images).for_each(|(image, sent)| image.clone_from(sent));
        prompt.messages.drain(..left_out.messages.min(prompt.messages.len()));
        match self.briefs.get(&asked.brief).filter(|brief| brief.name() == asked.brief).cloned() {
            Some(brief) => {
                (prompt.system, prompt.tools, *posted) = (brief.system, brief.tools, Some((brief.options, asked.body)))
            }
            None => *inexact = Some(NO_BRIEF),
        }
        Ok(request)
    }
}
