//! A visitor's message, up to the point where the model may see it.

use prusik_checks::link_marks;
use prusik_workspace::{Line, OnFailure};

use super::Decision;
use crate::prompt::Judgement;
use crate::state::Looping;
use crate::{
    Activity, Actor, AttachmentKind, ConsentChange, Content, Event, Inbound, Input, MESSAGE_CHARS_MAX, Millis, Need,
    Outcome, Reading,
};

/// More are recorded for staff to read, and cost neither memory nor tokens.
const WAITING_MAX: usize = 100;

impl Decision<'_> {
    pub(super) fn on_message(&mut self, input: &Input, inbound: &Inbound) -> Outcome {
        // A channel can send a placeholder under a message's id, before or after its content.
        let known =
            inbound.external_id.as_deref().is_some_and(|id| self.state.tally.last_external_id.as_deref() == Some(id));
        let late_placeholder = known && inbound.text.is_empty() && inbound.attachments.is_empty();
        let (rating, inbound) = (self.state.rating_in(inbound), &self.read_choice(inbound));
        if let Some(rating) = rating {
            return self.on_rating(inbound.clone(), rating);
        }
        if self.state.closed.is_some() || late_placeholder {
            return Outcome::Stale;
        }
        // A label is the model's words, so a tap gives no code and opts nobody in.
        let typed = inbound.chosen.is_none() || inbound.choice.is_none();
        let too_long = inbound.text.chars().nth(MESSAGE_CHARS_MAX).is_some();
        let confirm = self.read_confirm(inbound).filter(|_| typed);
        let signs_in = self.state.identity_from(input, self.now).filter(|_| typed).cloned();
        let sign_in_code = signs_in.is_some() || (typed && self.looks_like_sign_in_code(&inbound.text));
        let flooding = self.state.waiting.items.len() >= WAITING_MAX;
        let consent = self
            .read_consent(&inbound.text)
            .filter(|change| inbound.chosen.is_none() || *change != ConsentChange::Start);
        let only_consent = consent.is_some() && inbound.attachments.is_empty();
        let handled = too_long || flooding || confirm.is_some() || sign_in_code || only_consent;
        let looping = self.state.looping(inbound, self.now);
        self.muted = looping == Looping::Yes;
        let (message, muted) = (self.state.next_number, self.muted);
        let framing = if handled { None } else { self.frame(inbound) };
        self.emit(Event::VisitorSaid { message, inbound: inbound.clone(), handled, muted, framing });
        if looping != Looping::No && self.state.agent_answers() && !only_consent {
            self.need(Need::Loop);
        }
        consent.into_iter().for_each(|change| self.on_consent_word(change, inbound.sent_at));

        if only_consent {
            return Outcome::Accepted;
        } else if let Some(confirm) = confirm {
            self.on_confirm(confirm);
        } else if sign_in_code {
            self.on_sign_in_code(signs_in);
        } else if too_long {
            self.say(Line::MessageTooLong);
        } else if flooding {
            let reason =
                format!("{WAITING_MAX} messages were already waiting for the model, so it is not shown this one");
            self.emit(Event::Skipped { reason });
            self.need(Need::Unanswered);
        } else {
            let names = inbound.attachments.iter().filter_map(|file| file.name.as_deref());
            let theirs = [inbound.context.as_deref(), inbound.name.as_deref(), Some(&inbound.text)];
            self.mark_links(names.chain(theirs.into_iter().flatten()));
            self.consider_handoff(&inbound.text);
        }
        Outcome::Accepted
    }

    pub(super) fn on_activity(&mut self, activity: &Activity) -> Outcome {
        self.emit(Event::VisitorActed { activity: activity.clone() });
        if let Activity::Edited { text, .. } = activity {
            self.mark_links([text.as_str()]);
            self.read_consent(text).into_iter().for_each(|change| self.on_consent_word(change, None));
        }
        Outcome::Accepted
    }

    pub(super) fn on_read(&mut self, message: u32, readings: &[Reading]) -> Outcome {
        let unread = self.state.waiting.get(message).filter(|a| a.is_unread() && a.attachments.len() == readings.len());
        let Some(kinds) = unread.map(|a| a.attachments.iter().map(|file| file.kind).collect::<Vec<_>>()) else {
            return Outcome::Stale;
        };
        self.emit(Event::AttachmentsRead { message, readings: readings.to_vec() });
        for (kind, reading) in kinds.into_iter().zip(readings) {
            if let Content::Text { text } = &reading.content {
                self.mark_links([text.as_str()]);
                if kind == AttachmentKind::Audio {
                    self.consider_handoff(text);
                }
            }
        }
        Outcome::Accepted
    }

    pub(super) fn on_judged(&mut self, message: u32, judgement: &Judgement, elapsed_ms: Millis) -> Outcome {
        let Some(arrival) = self.state.waiting.get(message).filter(|arrival| arrival.needs_judging()) else {
            return Outcome::Stale;
        };
        let (text, awaits_answer) = (arrival.own_words(), arrival.from_visitor && arrival.wakes);
        let (is_prompt, guardrail) = (arrival.terms.is_some(), &self.workspace.guardrail);
        let blocked = match (judgement, &guardrail.categories) {
            (Judgement::Safe, _) => false,
            (Judgement::Failed { .. }, _) => guardrail.on_failure == OnFailure::Block,
            (Judgement::Flagged { categories }, Some(chosen))
                if categories.iter().any(|found| found != "unspecified") =>
            {
                categories.iter().any(|found| chosen.iter().any(|chosen| covers(chosen, found)))
            }
            // A flag with no category cannot be shown to be one of those that pass.
            (Judgement::Flagged { .. }, _) => true,
        };
        self.emit(Event::QuestionJudged { message, text, judgement: judgement.clone(), blocked, elapsed_ms });
        if blocked && awaits_answer {
            self.say(Line::Blocked);
        } else if blocked && is_prompt {
            let reason = "the guardrail blocked the prompt. Reword it, or send a text".into();
            self.drop_outreach(Actor::engine("a prompt failed"), reason);
        }
        Outcome::Accepted
    }

    /// Remembers links that nobody trustworthy wrote.
    pub(super) fn mark_links<'t>(&mut self, texts: impl IntoIterator<Item = &'t str>) {
        let mut marks: Vec<String> = texts.into_iter().flat_map(link_marks).collect();
        marks.retain(|mark| !self.state.links.marks.contains(mark));
        marks.sort();
        marks.dedup();
        if !marks.is_empty() {
            self.emit(Event::LinksMarked { marks, carried: Vec::new() });
        }
    }
}

/// `harassment` covers `harassment/threatening`.
fn covers(chosen: &str, found: &str) -> bool {
    [found, found.split('/').next().unwrap_or(found)].iter().any(|name| name.eq_ignore_ascii_case(chosen))
}
