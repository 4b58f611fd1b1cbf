//! Signing in and out.
//!
//! On a messenger the visitor opens a link, signs in on the business's site, and types the code that the site shows.
//! Without the code, a forwarded link would sign the sender's chat in as whoever opened it.

use prusik_workspace::Line;

use super::{Decision, refused};
use crate::{CloseReason, ErrorKey, Event, Identity, Millis, Outcome, ToolResult};

const LINK_LIFE_MS: Millis = 15 * 60 * 1000;
const CODE_DIGITS: usize = 6;

impl Decision<'_> {
    pub(super) fn on_signed_in(&mut self, identity: &Identity) -> Outcome {
        let same_subject = self.state.identity.as_ref().is_none_or(|known| known.subject == identity.subject);
        if self.state.closed.is_some() || !same_subject {
            return refused("this conversation belongs to someone else or is closed. Start a new one");
        }
        if self.state.identity.as_ref() != Some(identity) {
            self.emit(Event::SignedIn(identity.clone()));
        }
        Outcome::Accepted
    }

    pub(super) fn on_signed_out(&mut self) -> Outcome {
        if self.state.identity.is_none() || self.state.signed_out {
            return Outcome::Stale;
        }
        self.emit(Event::SignedOut);
        self.close(CloseReason::SignedOut);
        Outcome::Accepted
    }

    pub(super) fn not_signed_in(&mut self) -> ToolResult {
        let message = if self.offer_sign_in_link() {
            "The visitor is not signed in. They have been sent a link to do so: ask them to use it."
        } else {
            "The visitor is not signed in. Ask them to sign in first."
        };
        ToolResult::error(ErrorKey::NotSignedIn, message)
    }

    /// Whether the visitor now has a link that works.
    pub(super) fn offer_sign_in_link(&mut self) -> bool {
        let page = self.workspace.auth.as_ref().and_then(|auth| auth.sign_in_url.as_deref());
        let Some(page) = page.filter(|_| self.state.capabilities.push && self.state.closed.is_none()) else {
            return false;
        };
        if self.state.sign_in.as_ref().is_some_and(|sent| self.now < sent.expires_at && sent.offer.is_none()) {
            return true;
        }
        let link = self.secret_id("sign-in");
        let (page, fragment) = page.split_at(page.find('#').unwrap_or(page.len()));
        let url = format!("{page}{}prusik_link={link}{fragment}", if page.contains('?') { '&' } else { '?' });
        self.emit(Event::SignInLinkIssued { link, expires_at: self.now + LINK_LIFE_MS });
        self.say_as(Line::SignInLink, self.workspace.line(Line::SignInLink).replace("{url}", &url));
        true
    }

    pub(super) fn on_sign_in_offered(&mut self, link: &str, identity: &Identity) -> Outcome {
        if !self
            .state
            .sign_in
            .as_ref()
            .is_some_and(|sent| sent.link == link && self.now < sent.expires_at && sent.offer.is_none())
        {
            return refused("this sign-in link is unknown, used or expired. Ask in the chat for a new one");
        }
        let number = self.random("sign-in code").iter().take(8).fold(0_u64, |sum, byte| sum << 8 | u64::from(*byte));
        let code = format!("{:0CODE_DIGITS$}", number % 10_u64.pow(CODE_DIGITS as u32));
        self.emit(Event::SignInCodeIssued { code: code.clone(), identity: identity.clone() });
        Outcome::SignInCode { code }
    }

    pub(super) fn looks_like_sign_in_code(&self, text: &str) -> bool {
        let awaited = self.state.sign_in.as_ref().is_some_and(|sent| sent.offer.is_some());
        let digits = || text.chars().filter(|c| !c.is_whitespace());
        awaited && digits().all(|c| c.is_ascii_digit()) && digits().count() == CODE_DIGITS
    }

    pub(super) fn on_sign_in_code(&mut self, signs_in: Option<Identity>) {
        match signs_in.filter(|identity| self.now < identity.expires_at) {
            Some(identity) => {
                self.on_signed_in(&identity);
                self.say(Line::SignedIn);
                self.resume_model("Carry on with what the visitor asked for before signing in.");
            }
            None => {
                self.emit(Event::SignInCodeWrong);
                self.say(Line::SignInCodeWrong);
            }
        }
    }
}
