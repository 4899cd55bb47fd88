//! Which cases to show, and what to divide their times by.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::analyse::axis::place_handshakes;
use crate::analyse::criterion::Chosen;
use crate::analyse::filter::{self, Condition};
use crate::analyse::summary::Summary;
use crate::analyse::warnings::Warning;
use crate::analyse::{baseline, subject};
use crate::case::order::{distinct, places};
use crate::case::{Manifest, Swept};
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Selection<'a> {
    pub only: &'a [Condition],
    pub baseline: &'a [Condition],
    pub chosen: Chosen,
    /// Hears now and then how many rows have been read.
    pub on_rows: Option<&'a dyn Fn(u64)>,
}

impl Selection<'_> {
    /// Ranks the cases before it leaves any out, and names them after.
    pub(super) fn apply(
        &self,
        mut cases: Vec<Summary>,
        manifests: &[Manifest],
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Summary>> {
        let placed = place_handshakes(&Vec::from_iter(&cases));
        let mut families = Vec::from_iter(placed.into_iter().map(|it| it.rest.handshake));
        // Else the maps of the two transports would give one colour to different handshakes.
        if cases.iter().any(Summary::is_quic) {
            for family in &mut families {
                (family.carriage, family.schedule) = Default::default();
            }
        }
        let ranks = places(families.iter());
        for (summary, family) in cases.iter_mut().zip(&families) {
            summary.rank = ranks[family];
        }
        let shown = filter::choose("--where", self.only, &Vec::from_iter(&cases), "")?;
        let pairs = match self.baseline {
            // A run must open, whatever has become of its baseline's rows.
            [] => by_experiment(manifests, &cases, &shown).unwrap_or_else(|cause| {
                warnings.push(Warning::UnusedBaseline(cause.to_string()));
                Vec::new()
            }),
            conditions => baseline::pair(conditions, &cases, &shown)?,
        };
        let involved = shown
            .iter()
            .chain(pairs.iter().map(|(_, baseline)| baseline));
        let swept = Swept::among(involved.map(|&place| &cases[place].case.handshake));
        for summary in &mut cases {
            summary.variant = swept.words(&summary.case.handshake);
        }
        let mut baselines = BTreeMap::new();
        for (_, place) in &pairs {
            (baselines.entry(place)).or_insert_with(|| Arc::new(cases[*place].clone()));
        }
        for (row, place) in &pairs {
            cases[*row].baseline = baselines.get(place).cloned();
        }
        let kept = (0..)
            .zip(cases)
            .filter(|(place, _)| shown.binary_search(place).is_ok());
        let mut kept = Vec::from_iter(kept.map(|(_, summary)| summary));
        subject::assign(&mut kept);
        Ok(kept)
    }
}

/// The pairs for the baseline that the experiments name, if any does.
fn by_experiment(
    manifests: &[Manifest],
    cases: &[Summary],
    shown: &[usize],
) -> Result<Vec<(usize, usize)>> {
    let named = manifests.iter().map(|run| &run.experiment.baseline);
    match distinct(named.filter(|it| !it.is_empty()))[..] {
        [] => Ok(Vec::new()),
        [typed] => {
            let conditions = typed.iter().map(|it| it.parse().map_err(Error::Usage));
            baseline::pair(&conditions.collect::<Result<Vec<_>>>()?, cases, shown)
        }
        _ => Err(Error::Usage(
            "the runs name different ones; choose one with --baseline".to_owned(),
        )),
    }
}
