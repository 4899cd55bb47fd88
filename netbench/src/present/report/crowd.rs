//! What keeps a figure of many cases readable: their order, and one word for all that are modelled.

use crate::analyse::criterion::rank;
use crate::analyse::stats::Estimate;
use crate::present::grid::{Grid, MODELLED};

/// Up to so many cases keep the order of the experiment, in which a reader still finds each.
const FEW: usize = 12;
/// Up to so many labels say "(modelled)" in full, and so many declarations are given in a note.
pub(super) const FEW_MODELS: usize = 3;
pub(super) const MODEL_MARK: char = '‡';

pub(super) fn is_crowd(count: usize) -> bool {
    count > FEW
}

/// Sorts a crowd from the least value up, with those that have none at the end.
pub(super) fn sort<T>(items: &mut [T], value: impl Fn(&T) -> Option<Estimate>) {
    if is_crowd(items.len()) {
        items.sort_by_cached_key(|it| rank(value(it)));
    }
}

/// How the figures of a report say which handshakes are modelled.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Models {
    /// In each label.
    Spelled,
    /// By a mark, which each figure explains once.
    Marked,
    /// Once for all, since none is real.
    All,
}

impl Models {
    pub fn among(grid: &Grid) -> Self {
        let modelled = grid.entries.iter().filter(|it| it.handshake.is_modelled());
        match modelled.count() {
            ..=FEW_MODELS => Self::Spelled,
            all if all == grid.entries.len() => Self::All,
            _ => Self::Marked,
        }
    }

    /// A name as a figure shows it. The figure's data keep it in full.
    pub fn label(self, name: &str) -> String {
        match (self, name.strip_suffix(MODELLED)) {
            (Self::Marked, Some(rest)) => format!("{rest}{MODEL_MARK}"),
            (Self::All, Some(rest)) => rest.to_owned(),
            _ => name.to_owned(),
        }
    }

    /// What a figure must say in place of its labels, even if it is bare.
    pub fn key(self, shows_mark: bool) -> Option<String> {
        match self {
            Self::Marked if shows_mark => Some(format!("{MODEL_MARK} Modelled")),
            Self::All => Some("All are modelled".to_owned()),
            _ => None,
        }
    }
}
