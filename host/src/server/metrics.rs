//! Counts in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

const BOUNDS: [f64; 8] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, f64::INFINITY];

#[derive(Default)]
struct Counted {
    statuses: BTreeMap<u16, u64>,
    buckets: [u64; BOUNDS.len()],
    seconds: f64,
}

/// By method and route. Both come from our own table, so no request can add a label.
#[derive(Default)]
pub(super) struct Metrics(Mutex<BTreeMap<(&'static str, &'static str), Counted>>);

impl Metrics {
    pub(super) fn count(&self, method: &'static str, route: &'static str, status: u16, time: Duration) {
        let mut routes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let counted = routes.entry((method, route)).or_default();
        *counted.statuses.entry(status).or_default() += 1;
        counted.seconds += time.as_secs_f64();
        counted
            .buckets
            .iter_mut()
            .zip(BOUNDS)
            .for_each(|(count, bound)| *count += u64::from(time.as_secs_f64() <= bound));
    }

    pub(super) fn render(&self, gauges: &[(&str, &str, usize)]) -> String {
        let mut totals =
            "# HELP callgate_requests_total HTTP requests.\n# TYPE callgate_requests_total counter\n".to_owned();
        let mut times =
            "# HELP callgate_request_seconds Time to answer.\n# TYPE callgate_request_seconds histogram\n".to_owned();
        for ((method, route), Counted { statuses, buckets, seconds }) in
            self.0.lock().unwrap_or_else(PoisonError::into_inner).iter()
        {
            let labels = format!("method=\"{method}\",route=\"{route}\"");
            for (status, count) in statuses {
                let _ = writeln!(totals, "callgate_requests_total{{{labels},status=\"{status}\"}} {count}");
            }
            for (count, bound) in buckets.iter().zip(BOUNDS) {
                let _ = writeln!(
                    times,
                    "callgate_request_seconds_bucket{{{labels},le=\"{}\"}} {count}",
                    bound.to_string().replace("inf", "+Inf")
                );
            }
            let _ = writeln!(
                times,
                "callgate_request_seconds_sum{{{labels}}} {seconds}\ncallgate_request_seconds_count{{{labels}}} {}",
                statuses.values().sum::<u64>()
            );
        }
        for (name, help, value) in gauges {
            let _ =
                writeln!(times, "# HELP callgate_{name} {help}\n# TYPE callgate_{name} gauge\ncallgate_{name} {value}");
        }
        totals + &times
    }
}
