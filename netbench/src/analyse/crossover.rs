//! The link rate below which the subject wins: measured where the rate was swept, and else predicted.

use std::collections::{BTreeSet, HashMap};

use super::axis::{Axis, Curve, Sweep};
use super::criterion::Criterion;
use super::summary::{Role, Summary};
use super::verdict::{Lead, UNDECIDED, Verdict};
use super::warnings::{is_marked, is_sound};
use crate::case::Handshake;
use crate::case::order::{distinct, grouped};

/// The cases that crossovers draw on: a sweep of a rate, or one link to predict from.
pub(crate) struct Basis<'a> {
    pub sweep: Sweep<'a>,
    pub is_prediction: bool,
}

#[derive(Clone)]
pub(crate) struct Crossover<'a> {
    /// The subject's case and the rival's at each rate, of which there is one at least.
    pub pairs: Vec<[&'a Summary; 2]>,
    pub leads: Vec<Lead>,
    /// The rates at which a warning bears on either time. They decide nothing.
    pub marked: Vec<f64>,
    /// The least and the most that the subject wins, or why nothing is claimed.
    pub verdicts: Result<[Verdict; 2], &'static str>,
    /// A time that decides carries a mark.
    pub is_marked: bool,
}

impl Crossover<'_> {
    pub fn crossings(&self) -> impl Iterator<Item = f64> {
        let mut rates = Vec::from_iter(
            self.verdicts
                .iter()
                .flatten()
                .filter_map(|it| it.crossing()),
        );
        rates.dedup();
        rates.into_iter()
    }
}

/// Those that meet no opponent, where there are both subjects and rivals.
pub(crate) fn left_out(cases: &[Summary]) -> Vec<&Handshake> {
    let terms = |role| {
        let members = cases.iter().filter(|it| it.role == role);
        BTreeSet::from_iter(members.map(|it| it.case.handshake.terms()))
    };
    let (subjects, rivals) = (terms(Role::Subject), terms(Role::Rival));
    let is_alone = |it: &&Summary| match it.role {
        _ if subjects.is_empty() || rivals.is_empty() => false,
        Role::Subject => !rivals.contains(&it.case.handshake.terms()),
        Role::Rival => !subjects.contains(&it.case.handshake.terms()),
        Role::Bystander => false,
    };
    distinct(cases.iter().filter(is_alone).map(|it| &it.case.handshake))
}

impl<'a> Basis<'a> {
    /// Each sweep of a rate, or else each link from which to predict.
    pub fn all(cases: &[&'a Summary]) -> Vec<Self> {
        let rates = Vec::from_iter(Axis::of_links().into_iter().filter(|it| it.is_rate()));
        let mut sweeps = Vec::from_iter(rates.iter().flat_map(|rate| rate.sweeps(cases)));
        let is_prediction = sweeps.is_empty();
        let links = grouped(cases.iter().map(|&it| (&it.case.link, it)));
        for (link, cases) in links.into_iter().filter(|_| is_prediction) {
            let curve = |it: &'a Summary| Curve {
                rest: it.case.handshake.clone(),
                points: vec![(f64::INFINITY, it)],
            };
            let is_steady = !link.loses_packets() && link.queue.is_none() && !link.is_recorded();
            if link.rtt_ns.is_some() && is_steady {
                let (axis, curves) = (rates[0], cases.into_iter().map(curve).collect());
                sweeps.push(Sweep {
                    axis,
                    link,
                    curves,
                    others: Vec::new(),
                });
            }
        }
        Vec::from_iter(sweeps.into_iter().map(|sweep| Self {
            sweep,
            is_prediction,
        }))
    }

    pub fn crossovers(&self, by: Criterion) -> impl Iterator<Item = Crossover<'a>> {
        let role = |curve: &Curve| curve.points.first().map(|it| it.1.role).unwrap_or_default();
        let curves = self.sweep.curves.iter();
        let rivals = curves.clone().filter(|it| role(it) == Role::Rival);
        let rivals = HashMap::<_, _>::from_iter(grouped(rivals.map(|it| (it.rest.terms(), it))));
        curves
            .filter(move |it| role(it) == Role::Subject)
            .flat_map(move |subject| {
                let fair = rivals.get(&subject.rest.terms()).into_iter().flatten();
                Vec::from_iter(fair.filter_map(|rival| self.crossover(subject, rival, by)))
            })
    }

    /// `None` if the two share no rate.
    fn crossover(
        &self,
        subject: &Curve<'a>,
        rival: &Curve<'a>,
        by: Criterion,
    ) -> Option<Crossover<'a>> {
        let (mut pairs, mut leads, mut marked) = (Vec::new(), Vec::new(), Vec::new());
        let mut has_mark = false;
        for &(rate, ours) in &subject.points {
            let Some(&(_, theirs)) = rival.points.iter().find(|point| point.0 == rate) else {
                continue;
            };
            pairs.push([ours, theirs]);
            if is_sound(ours, by.percent) && is_sound(theirs, by.percent) {
                leads.extend(Lead::new(rate, ours, theirs, by));
                has_mark |= is_marked(ours) || is_marked(theirs);
            } else {
                marked.push(rate);
            }
        }
        let verdicts = match *pairs.first()? {
            _ if leads.is_empty() && marked.is_empty() => Err("too few samples"),
            _ if leads.is_empty() => Err("marked times*"),
            [ours, theirs] if self.is_prediction => {
                leads.clear();
                Verdict::predicted(ours, theirs, by)
            }
            _ => (Verdict::measured(&leads).map(|verdict| [verdict; 2])).ok_or(UNDECIDED),
        };
        Some(Crossover {
            pairs,
            leads,
            marked,
            verdicts,
            is_marked: has_mark,
        })
    }
}
