//! Logs, traces and metrics. Traces and metrics hold ids, counts and times, never a visitor's text.

pub mod metrics;
mod spans;

use std::io::IsTerminal;

use opentelemetry_otlp::{Compression, Protocol, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
pub use spans::{Kind, Span};
use tracing_subscriber::EnvFilter;

/// Exports the spans that are still queued when it is dropped.
pub struct Telemetry(Option<SdkTracerProvider>);

/// Logs go to standard error, at `default` unless `RUST_LOG` says otherwise. Traces go out if an OTLP endpoint is set.
pub fn init(default: &str) -> Result<Telemetry, String> {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(default));
    // The shell parser logs the text of commands under the first four, and rmcp logs a server's words unmasked.
    let silenced = ["parse=off", "tokenize=off", "expansion=off", "arithmetic=off", "rmcp=off"]
        .into_iter()
        .filter_map(|directive| directive.parse().ok());
    let filter = silenced.fold(filter, EnvFilter::add_directive);
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(std::io::stderr);
    logs.with_ansi(std::io::stderr().is_terminal()).init();

    let get = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let otlp =
        |name: &str| get(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or(get(&format!("OTEL_EXPORTER_OTLP_{name}")));
    let off =
        get("OTEL_SDK_DISABLED").as_deref() == Some("true") || get("OTEL_TRACES_EXPORTER").as_deref() == Some("none");
    if off || otlp("ENDPOINT").is_none() {
        return Ok(Telemetry(None));
    }
    let protocol = match otlp("PROTOCOL").as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some(_) => {
            return Err(
                "traces go over HTTP. Set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, usually with port 4318".into()
            );
        }
    };
    let mut exporter = SpanExporter::builder().with_http().with_protocol(protocol);
    // The library refuses to start on any other value, even `none`, and every OTLP receiver must take gzip.
    let compression = ["OTEL_EXPORTER_OTLP_TRACES_COMPRESSION", "OTEL_EXPORTER_OTLP_COMPRESSION"];
    if let Some((name, value)) = compression.iter().find_map(|name| Some((name, std::env::var(name).ok()?))) {
        if !value.eq_ignore_ascii_case("gzip") {
            tracing::warn!("traces are sent with gzip, though {name} is `{value}`. Unset it for no compression");
        }
        exporter = exporter.with_compression(Compression::Gzip);
    }
    let exporter =
        exporter.build().map_err(|error| format!("traces cannot be exported: {error}. Check the OTEL_ settings"))?;
    let resource = Resource::builder().with_service_name(get("OTEL_SERVICE_NAME").unwrap_or("prusik".into())).build();
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource).build();
    spans::start_with(&provider);
    Ok(Telemetry(Some(provider)))
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.as_ref().map(SdkTracerProvider::shutdown) {
            tracing::warn!(%error, "the last spans could not be exported");
        }
    }
}
