//! What `--fail-above` says of the columns that a table compares.

use super::View;
use super::choice::Choice;
use super::columns::{Column, Unit};
use super::layout::tables;
use crate::Results;
use crate::analyse::change::Quantity;
use crate::analyse::compare::Reference;
use crate::analyse::filter::{self, Condition};
use crate::analyse::gate::{self, Blindness, Check, Outcome};
use crate::analyse::stats::MEDIAN;
use crate::analyse::summary::Summary;
use crate::case::order::{distinct, grouped};
use crate::case::text::listed;

/// One sentence for each finding.
#[derive(Default)]
pub(crate) struct Gate {
    /// Columns that are clearly worse, and cases without a counterpart.
    pub failures: Vec<String>,
    /// Where no slowdown could show.
    pub blind: Vec<String>,
    pub warnings: Vec<String>,
    /// What was checked, and what may have escaped.
    pub summary: String,
}

impl View {
    /// `only` is what chose the cases of `results`, and `limit` a share.
    pub fn gate(&self, results: &Results, old: &Reference, only: &[Condition], limit: f64) -> Gate {
        let mut gate = Gate {
            warnings: old.mismatches(results),
            ..Gate::default()
        };
        let mut pairs = Vec::new();
        let is_judged = |it: &&Summary| !it.is_fallback() || !has_intended_row(it, results, old);
        for new in results.cases.iter().filter(is_judged) {
            match old.measured(&new.case) {
                Some(old) => pairs.push((new, old)),
                None => (gate.failures).push(format!("{}: not in the other run", name(new))),
            }
        }
        let missing = old
            .unpaired(results)
            .filter(is_judged)
            .filter(|it| filter::keeps(only, it));
        (gate.failures).extend(missing.map(|it| format!("{}: only in the other run", name(it))));

        let columns = tables(results, self, &[Choice::Latency]).into_iter();
        let quantities = distinct(
            columns
                .flat_map(|it| it.columns)
                .filter_map(Column::quantity),
        );
        let checks = gate::check(&pairs, &quantities, limit);
        // Where no case has a counterpart, the columns are not to blame.
        if !pairs.is_empty() || gate.failures.is_empty() {
            gate.note_unchecked(&quantities, &checks);
        }
        let mut open = Vec::new();
        for check in &checks {
            let place = || format!("{}: {}", name(check.new), heading(check.quantity));
            let is_past = |ratio| check.quantity.is_past(ratio, limit);
            match check.outcome {
                Outcome::Within => {}
                Outcome::Blind(why) => {
                    (gate.blind).push(format!("{} {}", place(), blindness(check, why)))
                }
                Outcome::Worse(ends) => {
                    (gate.failures).push(format!("{} {}", place(), self.change(check, ends)))
                }
                Outcome::Open(ends) => {
                    if ratio(check).is_some_and(is_past) {
                        let change = self.change(check, ends);
                        (gate.warnings).push(format!(
                            "{} {change}, which may be chance or drift",
                            place()
                        ));
                    }
                    open.push((losses(check, ends)[1], place()));
                }
            }
        }
        let limit = percent(limit, f64::round);
        gate.summary = format!(
            "nothing is clearly worse by {limit} (cases: {}, checks: {})",
            pairs.len(),
            checks.len()
        );
        if let Some((most, place)) = open.iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
            let reach = match most.is_finite() {
                true => format!("up to {}", percent(*most, f64::ceil)),
                false => "any amount".to_owned(),
            };
            gate.summary += &format!(
                "; but {} of the checks cannot rule that out, and the widest allows {reach} ({place})",
                open.len()
            );
        }
        gate
    }

    /// A table's digits would hide a change in a short time.
    fn figure(&self, quantity: Quantity, summary: &Summary) -> String {
        let is_short = |ns: &f64| quantity.is_time() && *ns < 1e7;
        let short = quantity
            .of(summary)
            .and_then(|it| it.exact())
            .filter(is_short);
        match (quantity.events(summary), short, self.unit) {
            (Some((events, attempts)), ..) => format!("{events} of {attempts}"),
            (_, Some(ns), Unit::Ms) => format!("{:.3}", ns / 1e6),
            (_, Some(ns), Unit::S) => format!("{:.6}", ns / 1e9),
            _ => (Column::showing(quantity).cell(summary, self.unit)).unwrap_or_default(),
        }
    }

    /// "went from 100.0 to 115.0 ms, 15% worse (12.1% to 17.4%)"
    fn change(&self, check: &Check, ends: [f64; 2]) -> String {
        let [old, new] = [check.old, check.new].map(|it| self.figure(check.quantity, it));
        let mut words = format!("went from {old} to {new}");
        if check.quantity.is_time() {
            words += &format!(" {}", self.unit.name());
        }
        let ([least, most], loss) = (
            losses(check, ends),
            ratio(check).map(|it| check.quantity.loss(it)),
        );
        if let Some(loss) = loss.filter(|it| it.is_finite()) {
            words += &format!(", {} worse", percent(loss, f64::round));
        }
        let from = percent(least, f64::floor);
        match most.is_finite() {
            _ if least == most => words,
            true => format!("{words} ({from} to {})", percent(most, f64::ceil)),
            false => format!("{words} ({from} or more)"),
        }
    }
}

impl Gate {
    /// The chosen columns that no check covers.
    fn note_unchecked(&mut self, quantities: &[Quantity], checks: &[Check]) {
        let (bounded, unbounded): (Vec<_>, Vec<_>) =
            (quantities.iter().copied()).partition(|it| it.has_interval());
        if !unbounded.is_empty() {
            let names = listed(unbounded.into_iter().map(heading), ", ");
            (self.warnings).push(format!(
                "these have no interval, and are not checked: {names}"
            ));
        }
        if bounded.is_empty() {
            let cause =
                "no column has an interval; choose a time, a percentile or a cost with --columns";
            self.blind.push(cause.to_owned());
        }
        // One word of `--columns` may stand for several, of which a run need fill only one.
        let word = |it: Quantity| it.metric().and_then(|it| it.shown()).map(|it| it.choice);
        let words = bounded.into_iter().filter(|&it| it != Quantity::Failures);
        for (_, members) in grouped(words.map(|it| (word(it), it))) {
            if !checks.iter().any(|it| members.contains(&it.quantity)) {
                let names = listed(members.into_iter().map(heading), ", ");
                (self.blind).push(format!(
                    "{names}: empty in every case that is compared; choose other --columns"
                ));
            }
        }
    }
}

/// Whether both runs also have attempts that did not fall back. Chance then decides whether this row
/// exists, so it counts only as a share of theirs.
fn has_intended_row(fallback: &Summary, new: &Results, old: &Reference) -> bool {
    let mut case = fallback.case.clone();
    case.handshake.apart.fallback = None;
    let is_same = |it: &Summary| {
        old.measured(&it.case).map(|it| &it.case) == old.measured(&case).map(|it| &it.case)
    };
    old.measured(&case).is_some() && new.cases.iter().any(is_same)
}

fn name(summary: &Summary) -> String {
    format!("{} on {}", summary.name(), summary.case.link)
}

fn heading(quantity: Quantity) -> String {
    if quantity == Quantity::Fallbacks {
        return "Fell back".to_owned();
    }
    Column::showing(quantity)
        .heading()
        .join(" ")
        .trim()
        .to_owned()
}

/// The new figure over the old.
fn ratio(check: &Check) -> Option<f64> {
    Some(check.quantity.of(check.new)?.value / check.quantity.of(check.old)?.value)
}

/// The least and the most by which it is worse.
fn losses(check: &Check, ends: [f64; 2]) -> [f64; 2] {
    let [a, b] = ends.map(|ratio| check.quantity.loss(ratio));
    [a.min(b), a.max(b)]
}

fn percent(share: f64, round: fn(f64) -> f64) -> String {
    // The first rounding drops what division left, and the sum a zero's sign.
    format!("{}%", round((share * 1e9).round() / 1e5) / 100.0 + 0.0)
}

fn blindness(check: &Check, why: Blindness) -> String {
    let needed = match check.quantity {
        Quantity::Quantile(_, MEDIAN) => "7 values",
        Quantity::Quantile(_, 95) => "86 values",
        Quantity::Quantile(..) => "437 values",
        Quantity::Capacity => "6 measurements",
        _ => "7 values",
    };
    match why {
        Blindness::EmptyInNew => "is empty in this run alone; leave it out of --columns".to_owned(),
        Blindness::EmptyInOld => {
            "is empty in the other run; measure that again, or leave it out of --columns".to_owned()
        }
        Blindness::Timeouts => {
            "is hidden by timeouts; raise `timeout` or --samples, or choose a lower percentile"
                .to_owned()
        }
        Blindness::FewSamples => format!("needs {needed} in each run; raise --samples"),
    }
}
