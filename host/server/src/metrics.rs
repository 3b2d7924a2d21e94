//! Counts in Prometheus's text format.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// The upper bound of each bucket, in seconds.
const BOUNDS: [f64; 8] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, f64::INFINITY];

/// Both come from our own table, so no request can add a label.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Labels {
    pub(crate) method: &'static str,
    pub(crate) route: &'static str,
}

#[derive(Default)]
struct Counted {
    statuses: BTreeMap<u16, u64>,
    buckets: [u64; BOUNDS.len()],
    seconds: f64,
}

pub(crate) struct Gauge {
    pub(crate) name: &'static str,
    pub(crate) help: &'static str,
    /// A gauge that cannot be read is left out.
    pub(crate) value: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Metrics(Mutex<BTreeMap<Labels, Counted>>);

fn heading(name: &str, kind: &str, help: &str) -> String {
    format!("# HELP callgate_{name} {help}\n# TYPE callgate_{name} {kind}\n")
}

impl Counted {
    fn totals(&self, labels: &str) -> String {
        let line = |(status, count)| format!("callgate_requests_total{{{labels},status=\"{status}\"}} {count}\n");
        self.statuses.iter().map(line).collect()
    }

    fn times(&self, labels: &str) -> String {
        let mut lines = String::new();
        for (count, bound) in self.buckets.iter().zip(BOUNDS) {
            let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".into() };
            lines += &format!("callgate_request_seconds_bucket{{{labels},le=\"{bound}\"}} {count}\n");
        }
        let requests: u64 = self.statuses.values().sum();
        lines += &format!("callgate_request_seconds_sum{{{labels}}} {}\n", self.seconds);
        lines += &format!("callgate_request_seconds_count{{{labels}}} {requests}\n");
        lines
    }
}

impl Metrics {
    pub(crate) fn count(&self, labels: Labels, status: u16, time: Duration) {
        let seconds = time.as_secs_f64();
        let mut routes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let counted = routes.entry(labels).or_default();
        *counted.statuses.entry(status).or_default() += 1;
        counted.seconds += seconds;
        for (count, bound) in counted.buckets.iter_mut().zip(BOUNDS) {
            if seconds <= bound {
                *count += 1;
            }
        }
    }

    pub(crate) fn render(&self, gauges: &[Gauge]) -> String {
        let mut totals = heading("requests_total", "counter", "HTTP requests.");
        let mut times = heading("request_seconds", "histogram", "Time to answer.");
        for (Labels { method, route }, counted) in self.0.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            let labels = format!("method=\"{method}\",route=\"{route}\"");
            totals += &counted.totals(&labels);
            times += &counted.times(&labels);
        }
        let mut text = totals + &times;
        for Gauge { name, help, value } in gauges {
            if let Some(value) = value {
                text += &heading(name, "gauge", help);
                text += &format!("callgate_{name} {value}\n");
            }
        }
        text
    }
}
