//! The manifest's short sections.

use super::values::{check_duration, is_name, items, web_url};
use crate::limits::{NAME_CHARS_MAX, TOOLS_MAX};
use crate::meaning::values::text;
use crate::syntax::{At, manifest};
use crate::{FORGET, REMEMBER, slug_for};

pub(super) fn check_slug(at: &At, written: Option<String>) {
    if let Some(slug) = text(written).filter(|slug| !is_name(slug)) {
        let remedy = format!("Use up to {NAME_CHARS_MAX} of a-z, 0-9, `-` and `_`, such as `{}`.", slug_for(&slug));
        at.error("`workspace` is not a slug", remedy);
    }
}

pub(super) fn check_handoff(at: &At, written: manifest::Handoff) {
    if written.after_turns == Some(0) {
        at.key("after_turns").error("`after_turns` cannot be 0", "Write 1 or more, or remove it for no limit.");
    }
    check_duration(&at.key("return_after"), written.return_after.as_deref());
}

pub(super) fn check_memory(at: &At, listed: &[String]) {
    for name in listed.iter().filter(|name| [REMEMBER, FORGET].contains(&name.as_str())) {
        at.error(format!("memory adds the tool `{name}`, and tools/ has one of that name"), "Rename your tool.");
    }
    if listed.len() + 2 > TOOLS_MAX {
        at.error(format!("with the two tools of memory there are over {TOOLS_MAX}"), "List fewer in `agent.tools`.");
    }
}

pub(super) fn check_guardrail(at: &At, written: manifest::Guardrail) {
    if written.categories.is_some_and(|categories| categories.into_vec().is_empty()) {
        at.key("categories")
            .warn("with no category, the guardrail blocks nothing", "Remove the key to block them all.");
    }
}

pub(super) fn check_template(at: &At, written: Option<manifest::Template>) {
    let Some(name) = written.and_then(|template| text(template.name)) else { return };
    if !name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_') {
        let remedy = "Copy the name from WhatsApp Manager: it has only a-z, 0-9 and `_`.";
        at.key("name").error(format!("`{name}` is not a template's name"), remedy);
    }
}

pub(super) fn check_widget(at: &At, written: manifest::Widget) {
    let accent_color = text(written.accent_color);
    let digits = accent_color.as_deref().and_then(|color| color.strip_prefix('#')).unwrap_or_default();
    let is_hex = [3, 6].contains(&digits.len()) && digits.chars().all(|c| c.is_ascii_hexdigit());
    if at.key("accent_color").is_written() && !is_hex {
        let remedy = "Write it in quotes, such as `\"#0a7\"` or `\"#00aa77\"`; without them `#` starts a comment.";
        at.key("accent_color").error("`widget.accent_color` is not a hex colour", remedy);
    }
    let origins = items(&at.key("allowed_origins"), written.allowed_origins);
    origins.iter().filter(|(_, origin)| origin != "*").for_each(|(at, origin)| check_origin(at, origin));
}

fn check_origin(at: &At, written: &str) {
    let Some(url) = web_url(at, written) else { return };
    let origin = url.origin().ascii_serialization();
    if origin.contains('*') {
        at.error("an origin cannot hold a wildcard", "List each site, or write `\"*\"` alone for every site.");
    } else if url.as_str().trim_end_matches('/') != origin {
        at.error("an origin is only a scheme, a host and a port", format!("Write `{origin}`."));
    }
}

pub(super) fn check_synonyms(at: &At, groups: Vec<crate::syntax::manifest::Texts>) {
    if groups.into_iter().any(|group| crate::meaning::values::texts(Some(group)).len() < 2) {
        let remedy = "Put the words that mean the same in a list of their own: `synonyms: [[sofa, couch]]`.";
        at.error("a list of synonyms needs two or more", remedy);
    }
}
