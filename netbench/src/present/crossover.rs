//! Crossovers in words.

use std::collections::BTreeSet;
use std::fmt;

use super::draw::axis::{extent, rate, short_rate};
use super::grid::Grid;
use super::sweep::fixed;
use crate::analyse::crossover::{self, Basis, Crossover};
use crate::analyse::verdict::Verdict;
use crate::case::Protocol;
use crate::case::text::listed;

/// What to call the subjects: in a sentence, and at the start of a heading.
pub(super) fn subject_words(protocols: &[Protocol]) -> [String; 2] {
    match protocols {
        [only] => [only.title(), only.title()],
        _ => ["the subject", "Subject"].map(str::to_owned),
    }
}

impl Basis<'_> {
    pub(super) fn subject(&self) -> String {
        let link = self.sweep.link;
        match link.uplink_bps {
            _ if !self.is_prediction => fixed(link, &[self.sweep.axis]),
            Some(_) => format!("For one rate both ways, from {link}"),
            None => format!("From the measurements on {link}"),
        }
    }
}

impl Crossover<'_> {
    /// Of the subject and of its rival.
    pub(super) fn names(&self, grid: &Grid) -> [String; 2] {
        self.pairs[0].map(|it| grid.entry(&it.case.handshake).name())
    }

    pub(super) fn words(&self) -> String {
        let words = match (self.verdicts, extent(self.crossings()).map(short_rate)) {
            (Err(reason), _) => reason.to_owned(),
            (Ok([Verdict::Below(_), _]), [low, high]) if low != high => {
                format!("below {low}–{high}")
            }
            (Ok([Verdict::Above(_), _]), [low, high]) if low != high => {
                format!("above {low}–{high}")
            }
            (Ok([verdict, _]), _) => verdict.to_string(),
        };
        words + if self.is_marked { "*" } else { "" }
    }
}

/// Names the handshakes that meet no opponent.
pub(super) fn left_out(grid: &Grid) -> Option<String> {
    let alone = BTreeSet::from_iter(crossover::left_out(grid.cases));
    let alone = grid
        .entries
        .iter()
        .filter(|it| alone.contains(it.handshake));
    let names = listed(alone.map(|it| it.name()), "; ");
    let transport = if grid.cases.iter().any(|it| it.is_quic()) {
        "transport, "
    } else {
        ""
    };
    (!names.is_empty()).then(|| {
        format!(
            "Left out, as no opponent has the same {transport}certificates and options: {names}."
        )
    })
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Always => f.write_str("at any rate"),
            Self::Never => f.write_str("at no rate"),
            Self::Within(wins, [low, high]) => {
                write!(
                    f,
                    "{}at {}",
                    if wins { "" } else { "not " },
                    short_rate(low)
                )?;
                if high > low {
                    write!(f, "–{}", short_rate(high))?;
                }
                Ok(())
            }
            Self::Below(crossing) => write!(f, "below {}", rate(crossing)),
            Self::Above(crossing) => write!(f, "above {}", rate(crossing)),
            Self::Mixed => f.write_str("at some rates"),
        }
    }
}
