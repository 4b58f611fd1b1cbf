//! Whose request it is, when proxies stand in front.

use std::net::{IpAddr, SocketAddr};
use std::sync::Once;

use anyhow::{Context, Result};
use axum::http::HeaderMap;
use ipnet::IpNet;

use crate::settings::Settings;

const FORWARDED_FOR: &str = "x-forwarded-for";
/// Loopback and the private ranges, from which nobody on the internet connects.
const NETWORKS_DEFAULT: &str = "127.0.0.0/8,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,100.64.0.0/10,::1,fc00::/7";

pub(super) struct Proxies {
    /// How many append to `X-Forwarded-For`.
    count: usize,
    /// Where the nearest one connects from.
    networks: Vec<IpNet>,
    warning: Once,
}

impl Proxies {
    pub fn from_settings(settings: &Settings) -> Result<Self> {
        let count = settings.get("PRUSIK_WEB_PROXIES").map_or(Ok(0), |text| text.parse());
        let count = count.context("PRUSIK_WEB_PROXIES must be how many proxies stand in front of Prusik, such as 1")?;
        let network = |text: &str| {
            let network = text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
            network.with_context(|| format!("PRUSIK_WEB_PROXY_NETWORKS holds {text:?}. List networks like 10.0.0.0/8"))
        };
        let networks = settings.get("PRUSIK_WEB_PROXY_NETWORKS").unwrap_or_else(|| NETWORKS_DEFAULT.into());
        let networks = networks.split(',').map(str::trim).map(network).collect::<Result<_>>()?;
        Ok(Self { count, networks, warning: Once::new() })
    }

    pub fn include(&self, peer: IpAddr) -> bool {
        self.count > 0 && self.networks.iter().any(|network| network.contains(&peer.to_canonical()))
    }

    pub fn client(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        if self.include(peer) {
            return self.forwarded(headers).unwrap_or(peer);
        }
        if headers.contains_key(FORWARDED_FOR) {
            self.warning.call_once(|| {
                tracing::warn!(
                    %peer,
                    "X-Forwarded-For was ignored. If that peer is your proxy, set PRUSIK_WEB_PROXIES, and \
                     PRUSIK_WEB_PROXY_NETWORKS if its address is public, or its visitors share one address's limits"
                );
            });
        }
        peer
    }

    /// Counted from the end, because the client can write whatever it likes at the start.
    fn forwarded(&self, headers: &HeaderMap) -> Option<IpAddr> {
        let mut hops = headers.get_all(FORWARDED_FOR).iter().flat_map(|line| line.as_bytes().split(|&b| b == b','));
        let hop = str::from_utf8(hops.nth_back(self.count.checked_sub(1)?)?).ok()?.trim();
        hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
    }
}
