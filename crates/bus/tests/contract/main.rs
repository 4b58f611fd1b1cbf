//! What services may rely on, whichever transport carries the bus.
#![cfg(test)]

#[path = "../../../../tests/system/support/nats.rs"]
pub mod nats;
#[path = "../../../../tests/system/support/process.rs"]
pub mod process;
#[path = "../../../../tests/system/support/wait.rs"]
pub mod wait;

/// Makes two tests of each `async fn(Network)`.
macro_rules! on_both_transports {
    ($($promise:ident),+ $(,)?) => {$(
        mod $promise {
            #[tokio::test]
            async fn in_process() {
                super::$promise($crate::Network::in_process()).await;
            }

            #[tokio::test]
            async fn over_nats() {
                super::$promise($crate::Network::over_nats().await).await;
            }
        }
    )+};
}

mod inputs;
mod requests;
mod server;
mod updates;

use prusik_bus::{Bus, NatsOptions};
use prusik_messages::Role;
use tempfile::TempDir;

use crate::nats::Nats;
use crate::wait::eventually;

enum Network {
    InProcess(Bus),
    // Fields drop in order, and the server must go before its folder.
    OverNats { server: Nats, _store: TempDir },
}

impl Network {
    fn in_process() -> Self {
        Self::InProcess(Bus::in_process(Role::Console))
    }

    async fn over_nats() -> Self {
        let store = tempfile::tempdir().unwrap();
        Self::OverNats { server: Nats::start(store.path()).await, _store: store }
    }

    /// Over NATS, with a connection of its own.
    async fn join(&self, role: Role) -> Bus {
        match self {
            Self::InProcess(bus) => bus.as_role(role),
            Self::OverNats { server, .. } => connect(server, "tern-tea", role).await,
        }
    }
}

/// To a server on which an orchestrator has run before.
async fn connect(server: &Nats, slug: &str, role: Role) -> Bus {
    let options = NatsOptions { url: server.url(), slug: slug.into(), ..NatsOptions::default() };
    let orchestrator = Bus::over_nats(Role::Orchestrator, &options).await.unwrap();
    orchestrator.open_inputs_with(&[SECRET]).await.unwrap();
    if role == Role::Orchestrator { orchestrator } else { Bus::over_nats(role, &options).await.unwrap() }
}

const SECRET: [u8; 32] = [7; 32];
const WHATSAPP: Role = Role::Adapter(prusik_conversation::Channel::new("whatsapp"));
const INSTAGRAM: Role = Role::Adapter(prusik_conversation::Channel::new("instagram"));
