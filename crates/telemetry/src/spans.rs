//! Spans, which cost next to nothing while no exporter is set.

use std::collections::HashMap;
use std::sync::OnceLock;

use opentelemetry::propagation::TextMapPropagator;
pub use opentelemetry::trace::SpanKind as Kind;
use opentelemetry::trace::{FutureExt, Status, TraceContextExt, Tracer, TracerProvider};
use opentelemetry::{Context, KeyValue, Value};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};

const TRACEPARENT: &str = "traceparent";

static TRACER: OnceLock<SdkTracer> = OnceLock::new();

pub(crate) fn start_with(provider: &SdkTracerProvider) {
    TRACER.get_or_init(|| provider.tracer("prusik"));
}

/// It ends with `end`, or when its last clone is dropped. The default one records nothing.
#[derive(Clone, Default)]
pub struct Span(Option<Context>);

impl Span {
    pub fn root(name: impl FnOnce() -> String) -> Self {
        Self(TRACER.get().map(|_| Context::new())).child(Kind::Internal, name)
    }

    pub fn child(&self, kind: Kind, name: impl FnOnce() -> String) -> Self {
        Self(self.0.as_ref().zip(TRACER.get()).map(|(parent, tracer)| {
            parent.with_span(tracer.span_builder(name()).with_kind(kind).start_with_context(tracer, parent))
        }))
    }

    /// The span that the running future was given with `around`.
    pub fn current() -> Self {
        Self(TRACER.get().map(|_| Context::current()).filter(Context::has_active_span))
    }

    /// Another process's span, to be the parent of ours.
    pub fn remote(traceparent: Option<String>) -> Self {
        let carrier = |value| HashMap::from([(TRACEPARENT.to_owned(), value)]);
        Self(
            traceparent
                .map(|value| TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier(value))),
        )
    }

    pub fn traceparent(&self) -> Option<String> {
        let mut carrier = HashMap::new();
        TraceContextPropagator::new().inject_context(self.0.as_ref()?, &mut carrier);
        carrier.remove(TRACEPARENT)
    }

    pub fn trace_id(&self) -> Option<String> {
        self.0.as_ref().map(|context| context.span().span_context().trace_id().to_string())
    }

    pub fn text(&self, key: &'static str, value: &str) -> &Self {
        self.set(key, || value.to_owned().into())
    }

    pub fn number(&self, key: &'static str, value: u64) -> &Self {
        self.set(key, || i64::try_from(value).unwrap_or(i64::MAX).into())
    }

    fn set(&self, key: &'static str, value: impl FnOnce() -> Value) -> &Self {
        if let Some(context) = &self.0 {
            context.span().set_attribute(KeyValue::new(key, value()));
        }
        self
    }

    /// `kind` is a short, fixed name, and not a message.
    pub fn fail(&self, kind: &str) {
        self.text("error.type", kind);
        self.0.iter().for_each(|context| context.span().set_status(Status::error(kind.to_owned())));
    }

    pub fn end(&self) {
        self.0.iter().for_each(|context| context.span().end());
    }

    pub fn around<F: Future>(self, work: F) -> impl Future<Output = F::Output> + use<F> {
        // Unboxed, each future that wraps it would reserve room for several copies of it.
        let work = Box::pin(work);
        async move {
            match self.0 {
                Some(context) => work.with_context(context).await,
                None => work.await,
            }
        }
    }
}
