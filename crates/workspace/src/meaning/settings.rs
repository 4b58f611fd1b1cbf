//! The manifest's short sections.

use std::collections::BTreeMap;

use jiff::tz::{TimeZone, TimeZoneDatabase};
use url::Url;

use super::values::{HOUR_MS, duration_ms, text, texts};
use crate::hours::{parse_days, parse_spans};
use crate::lines::Language;
use crate::syntax::manifest::{self, SwitchOr};
use crate::{
    Account, Auth, AuthKeys, Business, Country, FollowUp, Guardrail, Handoff, Hours, ReopenTemplate, Source, Widget,
    layout,
};

const RETURN_AFTER_MS: i64 = 12 * HOUR_MS;
const RATING_AFTER_MS: i64 = HOUR_MS;
/// The first is the default. A shared secret (HS256) is absent: whoever can verify with one can also sign.
pub(crate) const ALGORITHMS: [&str; 9] =
    ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA"];

pub(super) fn business(written: manifest::Business, fallback_name: &str) -> Business {
    Business {
        name: text(written.name).unwrap_or_else(|| fallback_name.to_owned()),
        description: text(written.description),
        language: text(written.language).unwrap_or_else(|| "en".to_owned()),
        country: text(written.country).and_then(|code| country(&code)),
        timezone: text(written.timezone).and_then(|name| zone(&name)).unwrap_or(TimeZone::UTC),
        hours: written.hours.map(hours),
    }
}

pub(crate) fn language(tag: &str) -> Language {
    Language::from_tag(tag).unwrap_or(Language::English)
}

pub(crate) fn country(code: &str) -> Option<Country> {
    code.to_ascii_uppercase().parse().ok()
}

/// From the bundled rules, which are the same on every machine, as replay needs.
pub(crate) fn zone(name: &str) -> Option<TimeZone> {
    TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown())
}

fn hours(written: BTreeMap<String, manifest::Texts>) -> Hours {
    let mut hours = Hours::default();
    for (days, spans) in written {
        let spans: Vec<_> = texts(Some(spans)).iter().filter_map(|text| parse_spans(text)).flatten().collect();
        parse_days(&days).into_iter().flatten().for_each(|day| hours.days[day].clone_from(&spans));
    }
    hours
}

pub(super) fn handoff(written: manifest::Handoff) -> Handoff {
    Handoff {
        after_turns: written.after_turns,
        when: texts(written.when).into_iter().filter(|rule| !rule.is_empty()).collect(),
        return_after_ms: duration_ms(written.return_after.as_deref()).unwrap_or(RETURN_AFTER_MS),
    }
}

pub(super) fn accounts(written: BTreeMap<String, manifest::Account>) -> Vec<Account> {
    let account = |(name, written): (String, manifest::Account)| {
        let ids = [("whatsapp", written.whatsapp), ("instagram", written.instagram)];
        let ids = ids.into_iter().filter_map(|(channel, id)| Some((channel.to_owned(), text(id)?)));
        Account { name, ids: ids.collect(), instructions: text(written.instructions) }
    };
    written.into_iter().map(account).collect()
}

pub(super) fn follow_up(written: manifest::FollowUp) -> Option<FollowUp> {
    let daily = |spans: Vec<_>| Hours { days: std::array::from_fn(|_| spans.clone()) };
    let hours = text(written.hours).and_then(|hours| parse_spans(&hours)).map(daily);
    Some(FollowUp { after_ms: duration_ms(written.after.as_deref())?, when: text(written.when), hours })
}

pub(super) fn rating_after_ms(written: SwitchOr<manifest::Rating>) -> Option<i64> {
    match written {
        SwitchOr::Switch(on) => on.then_some(RATING_AFTER_MS),
        SwitchOr::Full(rating) => Some(duration_ms(rating.after.as_deref()).unwrap_or(RATING_AFTER_MS)),
    }
}

pub(crate) fn algorithm(name: &str) -> Option<&'static str> {
    ALGORITHMS.into_iter().find(|known| known.eq_ignore_ascii_case(name))
}

/// With no key or no known algorithm there is no `Auth`, so nobody signs in.
pub(super) fn auth(written: manifest::Auth, slug: &str, source: &Source) -> Option<Auth> {
    let named = match text(written.algorithm) {
        Some(name) => Some(algorithm(&name)?.to_owned()),
        None => None,
    };
    let algorithm = named.clone().unwrap_or_else(|| ALGORITHMS[0].to_owned());
    let (mut issuer, mut audience) = (text(written.issuer), text(written.audience));
    let keys = if let Some(path) = text(written.public_key) {
        AuthKeys::Pem { pem: source.files.get(&layout::key_path(&path)?)?.to_string(), algorithm }
    } else if let Some(url) = text(written.jwks_url) {
        AuthKeys::Jwks { url, algorithm: Some(algorithm) }
    } else {
        let project = text(written.supabase)?;
        let service = format!("{}/auth/v1", project.trim_end_matches('/').trim_end_matches("/auth/v1"));
        let url = format!("{service}/.well-known/jwks.json");
        issuer.get_or_insert(service);
        audience.get_or_insert_with(|| "authenticated".to_owned());
        AuthKeys::Jwks { url, algorithm: named }
    };
    let audience = audience.unwrap_or_else(|| slug.to_owned());
    Some(Auth { keys, issuer, audience, sign_in_url: text(written.sign_in_url) })
}

pub(super) fn guardrail(written: manifest::Guardrail) -> Guardrail {
    Guardrail {
        on_failure: written.on_failure.unwrap_or_default(),
        categories: written.categories.map(manifest::Texts::into_vec),
        policy: text(written.policy),
    }
}

pub(super) fn template(written: manifest::Whatsapp) -> Option<ReopenTemplate> {
    let template = written.reopen_template?;
    Some(ReopenTemplate { name: text(template.name)?, language: text(template.language)?.replace('-', "_") })
}

pub(super) fn widget(written: manifest::Widget) -> Widget {
    // An opaque origin is written `null`, which is also what any sandboxed page sends.
    let origin = |written: String| match written.as_str() {
        "*" => Some(written),
        _ => Some(Url::parse(&written).ok()?.origin()).filter(url::Origin::is_tuple).map(|o| o.ascii_serialization()),
    };
    let allowed_origins = texts(written.allowed_origins).into_iter().filter_map(origin).collect();
    Widget { allowed_origins, accent_color: text(written.accent_color) }
}
