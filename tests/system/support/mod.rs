//! Runs the real binary against stand-ins for Meta, the model and a backend.
//!
//! A scenario builds a [`Setup`], starts it, talks to the [`System`] and ends with [`System::verify`].

mod clock;
mod folder;
mod nats;
mod process;
mod setup;
pub mod shop;
mod system;
mod visitor;
mod wait;

pub use clock::shifted_clock;
pub use folder::{Folder, Ran};
pub use nats::Nats;
pub use process::Process;
pub use setup::{ADMIN_TOKEN, Layout, MASTER_KEY, MODEL_KEY, Setup};
pub use system::{ROLES, System};
pub use visitor::{Card, Heard, Via, Visitor};
pub use wait::{WAIT_MAX, eventually, until};

/// Makes two tests of each `async fn(Layout)`.
#[macro_export]
macro_rules! on_both_buses {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            #[tokio::test]
            async fn in_one_process() {
                super::$scenario($crate::support::Layout::OneProcess).await;
            }

            #[tokio::test]
            async fn over_nats() {
                super::$scenario($crate::support::Layout::SixProcesses).await;
            }
        }
    )+};
}

/// With no pool, because a connection dies with the process that a test kills.
pub fn http() -> reqwest::Client {
    let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).pool_max_idle_per_host(0);
    client.timeout(WAIT_MAX).build().expect("an HTTP client")
}

/// The status and the JSON body. The status is 0 when no answer came.
pub async fn answer(request: reqwest::RequestBuilder) -> (u16, serde_json::Value) {
    match request.send().await {
        Ok(response) => (response.status().as_u16(), response.json().await.unwrap_or_default()),
        Err(_) => (0, serde_json::Value::Null),
    }
}

/// The items of a JSON array.
#[track_caller]
pub fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not an array"))
}

/// The text of a JSON string.
#[track_caller]
pub fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

#[track_caller]
pub fn assert_has(whole: &str, part: &str) {
    assert!(whole.contains(part), "{part:?} is missing from:\n{whole}");
}
