//! What this replica has counted since it started, for Prometheus.

use std::time::Duration;

use axum::http::{Method, StatusCode};
use callgate_core::Verdict;
use callgate_core::queue::Request;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, IntGauge, Opts, Registry, TextEncoder};

const PREFIX: &str = "callgate";
const REQUEST_SECONDS: [f64; 7] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0];
const WAIT_SECONDS: [f64; 9] = [5.0, 15.0, 60.0, 300.0, 900.0, 1_800.0, 3_600.0, 14_400.0, 86_400.0];

/// What the store says at the time of a scrape, and so is the same on every replica.
pub(crate) struct Gauge {
    pub(crate) name: &'static str,
    pub(crate) help: &'static str,
    pub(crate) value: i64,
}

pub(crate) struct Metrics {
    registry: Registry,
    requests: IntCounterVec,
    request_seconds: HistogramVec,
    decisions: IntCounterVec,
    wait_seconds: HistogramVec,
}

fn registry() -> prometheus::Result<Registry> {
    Registry::new_custom(Some(PREFIX.into()), None)
}

impl Metrics {
    pub(crate) fn new() -> prometheus::Result<Self> {
        let registry = registry()?;
        let counter = |name, help, labels| {
            let counter = IntCounterVec::new(Opts::new(name, help), labels)?;
            registry.register(Box::new(counter.clone())).map(|()| counter)
        };
        let histogram = |name, help, labels, bounds: &[f64]| {
            let histogram = HistogramVec::new(HistogramOpts::new(name, help).buckets(bounds.into()), labels)?;
            registry.register(Box::new(histogram.clone())).map(|()| histogram)
        };
        let requests = counter("requests_total", "HTTP requests.", &["method", "route", "status"])?;
        let request_seconds = histogram("request_seconds", "Time to answer.", &["method", "route"], &REQUEST_SECONDS)?;
        let decisions = counter("decisions_total", "Decisions that were stored.", &["verdict"])?;
        let wait_seconds =
            histogram("approval_wait_seconds", "From a request to its answer.", &["status"], &WAIT_SECONDS)?;
        // A rate needs the zero before the first count.
        for verdict in [Verdict::Allow, Verdict::Pass, Verdict::Ask, Verdict::Deny] {
            decisions.with_label_values(&[verdict.to_string()]);
        }
        for status in ["approved", "skipped", "denied"] {
            wait_seconds.with_label_values(&[status]);
        }
        Ok(Self { registry, requests, request_seconds, decisions, wait_seconds })
    }

    /// `route` must be a pattern of the router's, and `method` one of its methods, so that no request can add a label.
    pub(crate) fn count_request(&self, method: &Method, route: &str, status: StatusCode, time: Duration) {
        self.requests.with_label_values(&[method.as_str(), route, status.as_str()]).inc();
        self.request_seconds.with_label_values(&[method.as_str(), route]).observe(time.as_secs_f64());
    }

    pub(crate) fn count_decision(&self, verdict: Verdict) {
        self.decisions.with_label_values(&[verdict.to_string()]).inc();
    }

    pub(crate) fn count_answer(&self, request: &Request) {
        if let Some(decided_at) = request.decided_at {
            let seconds = decided_at.duration_since(request.created_at).as_secs_f64();
            self.wait_seconds.with_label_values(&[request.status.name()]).observe(seconds.max(0.0));
        }
    }

    pub(crate) fn render(&self, gauges: &[Gauge]) -> prometheus::Result<String> {
        let scraped = registry()?;
        for Gauge { name, help, value } in gauges {
            let gauge = IntGauge::new(*name, *help)?;
            gauge.set(*value);
            scraped.register(Box::new(gauge))?;
        }
        TextEncoder::new().encode_to_string(&[self.registry.gather(), scraped.gather()].concat())
    }
}
