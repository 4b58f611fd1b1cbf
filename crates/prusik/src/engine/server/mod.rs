//! Serving HTTP so that no client can hold a connection, or memory, that others need.

mod bodies;
mod proxies;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::extract::{ConnectInfo, Request};
use axum::serve::Listener;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use prusik_http::{Shares, network};
use tokio::net::{TcpListener, TcpStream};

use self::bodies::Bodies;
use self::proxies::Proxies;
use crate::settings::Settings;

/// It also ends a connection that is idle between requests.
const HEADERS_TIMEOUT: Duration = Duration::from_secs(20);
/// For a request's headers, and for what is read ahead of its handler.
const BUFFER_BYTES_MAX: usize = 64 * 1024;
/// Four times the event streams of an address. A proxy's are not counted.
const ADDRESS_CONNECTIONS_MAX: usize = 1024;

pub(super) struct Server {
    proxies: Proxies,
    bodies: Bodies,
    by_address: bool,
}

impl Server {
    pub fn from_settings(settings: &Settings) -> Result<Self> {
        let by_address = prusik_web::limits_addresses(&|name| settings.get(name));
        Ok(Self { proxies: Proxies::from_settings(settings)?, bodies: Bodies::new(by_address), by_address })
    }

    pub async fn run(self, mut listener: TcpListener, app: Router) {
        // Routes are prepared once here, or else for each request.
        let (server, app) = (Arc::new(self), TowerToHyperService::new(app.with_state(())));
        let connections = Shares::new(ADDRESS_CONNECTIONS_MAX, usize::MAX);
        loop {
            let (stream, peer) = Listener::accept(&mut listener).await;
            let counts = server.by_address && !server.proxies.include(peer.ip());
            let Ok(place) = connections.take(network(peer.ip()), counts.into()) else { continue };
            let serving = server.clone().serve(stream, peer, app.clone());
            tokio::spawn(async move { (serving.await, place) });
        }
    }

    async fn serve(self: Arc<Self>, stream: TcpStream, peer: SocketAddr, app: TowerToHyperService<Router>) {
        // A socket that refuses an option still serves.
        let _ = stream.set_nodelay(true);
        #[cfg(target_os = "linux")]
        {
            /// How long a client may leave a response unread.
            const UNREAD_TIMEOUT: Duration = Duration::from_secs(120);
            let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(UNREAD_TIMEOUT));
        }
        let answer = service_fn(|mut request: Request<Incoming>| {
            let client = self.proxies.client(peer.ip(), request.headers());
            request.extensions_mut().insert(ConnectInfo(SocketAddr::new(client, peer.port())));
            self.bodies.guard(request, network(client), |request| app.call(request))
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEADERS_TIMEOUT).max_buf_size(BUFFER_BYTES_MAX);
        // An error is the client's: it left, stalled, or did not speak HTTP.
        let _ = http.serve_connection(TokioIo::new(stream), answer).await;
    }
}
