//! Texts and addresses that may hold placeholders.

use super::values::web_url;
use crate::meaning::values::text;
use crate::placeholder::{self, Placeholder};
use crate::syntax::At;

/// A URL that may come from secrets, in part or whole.
pub(super) fn check_address(at: &At, written: Option<String>) {
    let Some(url) = text(written) else { return };
    let found = known_placeholders(at, &url);
    if found.iter().any(|found| !matches!(found, Placeholder::Env(_) | Placeholder::Unknown(_))) {
        let key = at.path.rsplit('.').next().unwrap_or_default();
        let remedy = if key == "base_url" { "Move the rest to `path`." } else { "Remove the rest." };
        at.error(format!("`{key}` takes only `$env.NAME`, so that no call can change the host"), remedy);
    } else if found.is_empty() || !url.starts_with('$') {
        // Secrets are not known here, so the rest of the URL is checked around a made-up value.
        let mut example = url.clone();
        for (range, _) in placeholder::scan(&url).into_iter().rev() {
            let is_port = example[..range.start].ends_with(':');
            example.replace_range(range, if is_port { "1" } else { "x" });
        }
        web_url(at, &example);
    }
}

/// The placeholders in `text`, after reporting those that mean nothing.
pub(super) fn known_placeholders<'t>(at: &At, text: &'t str) -> Vec<Placeholder<'t>> {
    let found: Vec<_> = placeholder::scan(text).into_iter().map(|(_, found)| found).collect();
    for found in &found {
        if let Placeholder::Unknown(name) = found {
            let remedy = "Use `$env.NAME`, `$auth.subject`, `$auth.token`, `$contact.phone_number` or `$account.name`. \
                          An argument is `{name}` in `path`, and `name: null` in `query` or `body`.";
            at.error(format!("unknown placeholder `{name}`"), remedy);
        }
    }
    found
}
