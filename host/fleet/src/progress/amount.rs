//! Usage that can be added and taken away.

use callgate_core::progress::Usage;
use serde::{Deserialize, Serialize};

/// Less than this is what adding doubles leaves, far below the price of one token.
const NOISE_USD: f64 = 1e-10;

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(super) struct Amount {
    input: u64,
    cache_read: u64,
    cache_write: u64,
    output: u64,
    pub(super) total: u64,
    pub(super) turns: u64,
    pub(super) usd: f64,
}

impl Amount {
    pub(super) fn of(usage: &Usage) -> Self {
        let Usage { input, cache_read, cache_write, output, total, turns, .. } = *usage;
        Self { input, cache_read, cache_write, output, total, turns, usd: usage.cost_usd.unwrap_or(0.0) }
    }

    /// `whole` is the usage that this is a part of, which says whether it has a price.
    pub(super) fn as_part_of(self, whole: &Usage) -> Usage {
        let Self { input, cache_read, cache_write, output, total, turns, usd } = self;
        let cost_usd = whole.cost_usd.map(|_| (usd * 1e12).round() / 1e12);
        Usage { input, cache_read, cache_write, output, total, turns, cost_usd, ..whole.clone() }
    }

    pub(super) fn is_nothing(self) -> bool {
        self.total == 0 && self.turns == 0 && self.usd < NOISE_USD
    }

    pub(super) fn plus(self, other: Self) -> Self {
        self.with(other, u64::saturating_add, self.usd + other.usd)
    }

    /// No count goes below zero.
    pub(super) fn minus(self, other: Self) -> Self {
        self.with(other, u64::saturating_sub, (self.usd - other.usd).max(0.0))
    }

    pub(super) fn at_most(self, other: Self) -> Self {
        self.with(other, u64::min, self.usd.min(other.usd))
    }

    fn with(self, other: Self, join: fn(u64, u64) -> u64, usd: f64) -> Self {
        Self {
            input: join(self.input, other.input),
            cache_read: join(self.cache_read, other.cache_read),
            cache_write: join(self.cache_write, other.cache_write),
            output: join(self.output, other.output),
            total: join(self.total, other.total),
            turns: join(self.turns, other.turns),
            usd,
        }
    }
}
