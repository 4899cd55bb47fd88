//! Whether a run is clearly worse than an earlier one, and where that cannot be told.

use super::change::{Allowance, Quantity};
use super::summary::Summary;

/// That equal runs fail, in any of the cases: once for the columns, and once for the failures.
const FALSE_ALARM: f64 = 0.025;

/// One column of one case.
pub(crate) struct Check<'a> {
    pub quantity: Quantity,
    pub new: &'a Summary,
    pub old: &'a Summary,
    pub outcome: Outcome,
}

/// Each holds an interval of the new figure over the old.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    /// All of it is past the limit.
    Worse([f64; 2]),
    /// It reaches past the limit.
    Open([f64; 2]),
    Within,
    /// No slowdown could show.
    Blind(Blindness),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Blindness {
    EmptyInNew,
    EmptyInOld,
    Timeouts,
    FewSamples,
}

/// Checks each pair of a new case and an old one. `limit` is a share, such as 0.05.
///
/// Failures and fallbacks are always checked, since the other figures leave them out. What neither side measured is not.
pub(crate) fn check<'a>(
    pairs: &[(&'a Summary, &'a Summary)],
    quantities: &[Quantity],
    limit: f64,
) -> Vec<Check<'a>> {
    let others = (quantities.iter().copied()).filter(|&it| it != Quantity::Failures);
    let others = Vec::from_iter(others.filter(|it| it.has_interval()));
    let family = |quantities: &[Quantity]| {
        let each = (pairs.iter()).flat_map(|&pair| quantities.iter().map(move |&it| (it, pair)));
        let all = Vec::from_iter(
            each.filter(|(it, (new, old))| it.is_measured(new) || it.is_measured(old)),
        );
        // Only one side of an interval can raise an alarm (Bonferroni).
        let allowance = Allowance {
            chance: 2.0 * FALSE_ALARM / all.len() as f64,
            drift: true,
        };
        all.into_iter().map(move |(quantity, (new, old))| Check {
            quantity,
            new,
            old,
            outcome: judge(quantity, new, old, allowance, limit),
        })
    };
    (family(&others).chain(family(&[Quantity::Failures, Quantity::Fallbacks]))).collect()
}

fn judge(
    quantity: Quantity,
    new: &Summary,
    old: &Summary,
    allowance: Allowance,
    limit: f64,
) -> Outcome {
    if matches!(quantity.events(new), Some((0, _))) {
        return Outcome::Within;
    }
    let is_mean = matches!(quantity, Quantity::Mean(_));
    let is_unbounded = (quantity.interval(old, allowance)).is_some_and(|it| it[1].is_infinite());
    match quantity.ratio_interval(new, old, allowance) {
        _ if !quantity.is_measured(new) => Outcome::Blind(Blindness::EmptyInNew),
        _ if !quantity.is_measured(old) && quantity.events(old).is_none() => {
            Outcome::Blind(Blindness::EmptyInOld)
        }
        _ if is_unbounded => Outcome::Blind(Blindness::Timeouts),
        None if is_mean && quantity.of(new).and(quantity.of(old)).is_none() => {
            Outcome::Blind(Blindness::Timeouts)
        }
        None => Outcome::Blind(Blindness::FewSamples),
        Some(ends) => match ends.map(|ratio| quantity.is_past(ratio, limit)) {
            [true, true] => Outcome::Worse(ends),
            _ if quantity.of(new).is_some_and(|it| it.value == 0.0) => Outcome::Within,
            [false, false] => Outcome::Within,
            _ => Outcome::Open(ends),
        },
    }
}

impl Quantity {
    /// How much worse a new figure is that stands in this ratio to the old.
    pub fn loss(self, ratio: f64) -> f64 {
        match self.is_more_better() {
            true => 1.0 - ratio,
            false => ratio - 1.0,
        }
    }

    /// Exactly the limit is past it, whatever the rounding, but no change is not.
    pub fn is_past(self, ratio: f64, limit: f64) -> bool {
        self.loss(ratio) > (limit - 1e-12).max(0.0)
    }
}

#[cfg(test)]
mod tests;
