//! The operator's settings.

use std::sync::Arc;
use std::time::Duration;

use prusik_workspace::Workspace;
use tokio::sync::watch;

const VISITOR_RATE_DEFAULT: u32 = 20;
/// An office or a mobile network puts many visitors behind one address, and they read as well as write.
const ADDRESS_RATE_FACTOR: u32 = 15;
const VISITOR_UPLOAD_MB_DEFAULT: u32 = 100;
const ADDRESS_UPLOAD_FACTOR: u32 = 3;
/// Shorter than the idle time-out of common proxies.
const HEARTBEAT: Duration = Duration::from_secs(15);

#[derive(Debug, Clone)]
pub struct Options {
    pub workspace: watch::Receiver<Arc<Workspace>>,
    /// Messages a minute from one visitor; 0 for no limit.
    pub visitor_rate: u32,
    /// API requests a minute from one network address; 0 for no limits by address.
    pub address_rate: u32,
    /// Whether an address has only its share of the files that are on their way.
    pub by_address: bool,
    /// MiB a day from one visitor; 0 for no limit.
    pub visitor_upload_mb: u32,
    /// MiB a day from one network address; 0 for no limit.
    pub address_upload_mb: u32,
    /// How often an event stream shows that it is alive, and looks for what it missed.
    pub heartbeat: Duration,
}

impl Options {
    pub fn from_settings(
        get: &dyn Fn(&str) -> Option<String>,
        workspace: watch::Receiver<Arc<Workspace>>,
    ) -> Result<Self, String> {
        let number = |name: &str, meaning: &str, default: u32| match get(name).as_deref().map(str::trim) {
            None | Some("") => Ok(default),
            Some(text) => text.parse().map_err(|_| format!("{name} is {text:?}. Set it to a whole number: {meaning}")),
        };
        let visitor_rate =
            number("PRUSIK_WEB_RATE", "messages a minute from one visitor, or 0 for no limit", VISITOR_RATE_DEFAULT)?;
        let address_rate = number(
            "PRUSIK_WEB_ADDRESS_RATE",
            "requests a minute from one address, or 0 for no limit",
            visitor_rate.saturating_mul(ADDRESS_RATE_FACTOR),
        )?;
        let visitor_upload_mb =
            number("PRUSIK_WEB_UPLOAD_MB", "MiB a day from one visitor, or 0 for no limit", VISITOR_UPLOAD_MB_DEFAULT)?;
        let by_address = limits_addresses(get);
        let address_upload_mb = number(
            "PRUSIK_WEB_ADDRESS_UPLOAD_MB",
            "MiB a day from one address, or 0 for no limit",
            if by_address { visitor_upload_mb.saturating_mul(ADDRESS_UPLOAD_FACTOR) } else { 0 },
        )?;
        let heartbeat = HEARTBEAT;
        Ok(Self { workspace, visitor_rate, address_rate, by_address, visitor_upload_mb, address_upload_mb, heartbeat })
    }
}

/// An operator whose own server relays every visitor turns all limits by address off.
pub fn limits_addresses(get: &dyn Fn(&str) -> Option<String>) -> bool {
    get("PRUSIK_WEB_ADDRESS_RATE").is_none_or(|rate| rate.trim().parse() != Ok(0_u32))
}
