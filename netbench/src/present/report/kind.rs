//! The kinds of figure. Each is a section of the page, and the start of its files' names.

use serde::Serialize;

use super::drawing::{Drawing, Sheet};
use super::latency::Quantity;
use super::{breakdown, bytes, cdf, crossover, curves, distributions, latency, winner};

/// In the order of the page. The first that shows the finding stands beside it.
#[derive(
    Clone, Copy, PartialEq, Serialize, strum::Display, strum::EnumString, strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(super) enum Kind {
    Ratio,
    Winner,
    Sweep,
    Quantiles,
    Latency,
    Cdf,
    Bytes,
    Crossover,
    Breakdown,
    Distribution,
}

impl Kind {
    /// They are drawn as they are asked for, since a wide sweep has thousands.
    pub fn draw<'a>(self, sheet: &'a Sheet) -> Box<dyn Iterator<Item = Drawing> + 'a> {
        match self {
            Self::Ratio => Box::new(latency::figures(sheet, Quantity::Ratio)),
            Self::Winner => Box::new(winner::figures(sheet)),
            Self::Sweep => Box::new(curves::sweeps(sheet)),
            Self::Quantiles => Box::new(curves::quantiles(sheet)),
            Self::Latency => Box::new(latency::figures(sheet, Quantity::Time)),
            Self::Cdf => Box::new(cdf::figures(sheet)),
            Self::Bytes => Box::new(bytes::figures(sheet)),
            Self::Crossover => Box::new(crossover::figures(sheet)),
            Self::Breakdown => Box::new(breakdown::figures(sheet)),
            Self::Distribution => Box::new(distributions::figures(sheet)),
        }
    }

    /// The title of its section, and the words below that.
    #[rustfmt::skip]
    pub fn heading(self) -> [&'static str; 2] {
        match self {
            Self::Ratio => ["Ratios", "Each time over the baseline's on the same link. Under 1 is faster."],
            Self::Winner => ["Winners", "The fastest handshake at each point of two swept settings."],
            Self::Sweep => ["Sweeps", "Latency of cases that differ in one setting only."],
            Self::Quantiles => ["Quantiles", "Loss reaches the slowest handshakes long before the median."],
            Self::Latency => ["Latency", "Each handshake's time, link by link."],
            Self::Cdf => ["CDFs", "The share of attempts that were done by each time. Left is faster."],
            Self::Bytes => ["Bytes", "Each handshake's size against its time. Low and left is better."],
            Self::Crossover => ["Crossovers",
                "A slow link favours the handshake that sends fewer bytes. \
                 Each meets the rivals that use certificates as it does."],
            Self::Breakdown => ["Where the time goes",
                "The parts of each handshake, laid end to end. A bar that passes the line at the measured \
                 latency shows work that ran at the same time as other work."],
            Self::Distribution => ["Ranges", "Every attempt that succeeded or timed out, with no outlier removed."],
        }
    }
}
