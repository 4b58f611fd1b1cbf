//! The manifest's short sections.

use super::values::{HOUR_MS, duration_ms, is_name, items, text, web_url};
use crate::limits::NAME_CHARS_MAX;
use crate::syntax::{At, manifest};
use crate::{Guardrail, Handoff, ReopenTemplate, Widget, slug_for};

const RETURN_AFTER_MS: i64 = 12 * HOUR_MS;

pub(super) fn slug(at: &At, written: Option<String>) -> String {
    let Some(slug) = text(written) else { return String::new() };
    if !is_name(&slug) {
        let remedy = format!("Use up to {NAME_CHARS_MAX} of a-z, 0-9, `-` and `_`, such as `{}`.", slug_for(&slug));
        at.error("`workspace` is not a slug", remedy);
    }
    slug
}

pub(super) fn handoff(at: &At, written: Option<manifest::Handoff>) -> Option<Handoff> {
    // A bare `handoff:` declares it too.
    let written = written.or_else(|| at.is_written().then(Default::default))?;
    if written.after_turns == Some(0) {
        at.key("after_turns").error("`after_turns` cannot be 0", "Write 1 or more, or remove it for no limit.");
    }
    Some(Handoff {
        after_turns: written.after_turns,
        when: items(&at.key("when"), written.when).into_iter().filter_map(|(_, rule)| text(Some(rule))).collect(),
        return_after_ms: duration_ms(&at.key("return_after"), written.return_after).unwrap_or(RETURN_AFTER_MS),
    })
}

pub(super) fn guardrail(at: &At, written: manifest::Guardrail) -> Guardrail {
    let categories = written.categories.map(manifest::Texts::into_vec);
    if categories.as_ref().is_some_and(Vec::is_empty) {
        at.key("categories")
            .warn("with no category, the guardrail blocks nothing", "Remove the key to block them all.");
    }
    Guardrail { on_failure: written.on_failure.unwrap_or_default(), categories, policy: text(written.policy) }
}

pub(super) fn template(whatsapp: &At, written: manifest::Whatsapp) -> Option<ReopenTemplate> {
    let template = written.reopen_template?;
    let name = text(template.name)?;
    if !name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_') {
        let remedy = "Copy the name from WhatsApp Manager: it has only a-z, 0-9 and `_`.";
        whatsapp.key("reopen_template").key("name").error(format!("`{name}` is not a template's name"), remedy);
    }
    Some(ReopenTemplate { name, language: text(template.language)?.replace('-', "_") })
}

pub(super) fn widget(at: &At, written: manifest::Widget) -> Widget {
    let accent_color = text(written.accent_color);
    let digits = accent_color.as_deref().and_then(|color| color.strip_prefix('#')).unwrap_or_default();
    let is_hex = [3, 6].contains(&digits.len()) && digits.chars().all(|c| c.is_ascii_hexdigit());
    if at.key("accent_color").is_written() && !is_hex {
        let remedy = "Write it in quotes, such as `\"#0a7\"` or `\"#00aa77\"`; without them `#` starts a comment.";
        at.key("accent_color").error("`widget.accent_color` is not a hex colour", remedy);
    }
    let origins = items(&at.key("allowed_origins"), written.allowed_origins);
    Widget { allowed_origins: origins.iter().filter_map(|(at, text)| origin(at, text)).collect(), accent_color }
}

fn origin(at: &At, written: &str) -> Option<String> {
    if written == "*" {
        return Some(written.to_owned());
    }
    let url = web_url(at, written)?;
    let origin = url.origin().ascii_serialization();
    if origin.contains('*') {
        at.error("an origin cannot hold a wildcard", "List each site, or write `\"*\"` alone for every site.");
    } else if url.as_str().trim_end_matches('/') != origin {
        at.error("an origin is only a scheme, a host and a port", format!("Write `{origin}`."));
    }
    Some(origin)
}
