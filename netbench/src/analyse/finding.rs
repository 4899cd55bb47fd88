//! The one comparison that a run is most likely about, on each transport.

use std::collections::{BTreeMap, HashSet};

use super::criterion::{Chosen, Criterion, TAIL};
use super::panel::Panel;
use super::stats::Estimate;
use super::subject;
use super::summary::{Role, Summary};
use super::warnings::is_marked;
use crate::case::order::{distinct, grouped};
use crate::case::{Carriage, Handshake};

pub(crate) struct Finding<'a> {
    pub criterion: Criterion,
    /// The first subject's fastest that has a fair rival, or else its fastest, or else the fastest of all.
    pub hero: &'a Handshake,
    /// Its time in each panel that has one, in milliseconds.
    pub times: Vec<(&'a Panel<'a>, Estimate)>,
    /// The baselines, or else the fastest of each other protocol.
    pub rivals: Vec<Rival>,
    /// There are handshakes that it does not name.
    pub is_selective: bool,
    /// A warning bears on one of its times, or on the choice, since some case has no time at all.
    pub is_marked: bool,
}

pub(crate) struct Rival {
    /// Without the sizes that the panels sweep, where those are the hero's too.
    pub handshake: Handshake,
    /// The hero's time over its own, in each panel that has both.
    pub ratios: Vec<Estimate>,
    /// In how many panels the hero is clearly faster, and clearly slower.
    pub outcomes: [usize; 2],
    /// Its request or response differs from the hero's.
    pub has_other_payload: bool,
    is_marked: bool,
}

/// A handshake and its cases that have a time, by panel.
struct Contender<'a> {
    handshake: &'a Handshake,
    cases: BTreeMap<usize, &'a Summary>,
}

/// The hero's case and a rival's.
type Pair<'a> = (&'a Summary, &'a Summary);

impl<'a> Finding<'a> {
    /// One for each transport and address under which a case has the time.
    pub fn all(panels: &'a [Panel<'a>], chosen: Chosen) -> Vec<Self> {
        let criterion = criterion(panels, chosen);
        let cases = panels.iter().flat_map(Panel::summaries);
        let carriages = distinct(cases.map(|it| &it.case.handshake.carriage));
        (carriages.into_iter())
            .filter_map(|it| Self::of(panels, criterion, it))
            .collect()
    }

    fn of(panels: &'a [Panel<'a>], criterion: Criterion, carriage: &Carriage) -> Option<Self> {
        let mut ranked = ranked(panels, criterion);
        ranked.retain(|it| it.handshake.carriage == *carriage);
        let cases = panels.iter().flat_map(Panel::summaries);
        let subjects = subject::protocols(cases);
        let rivals = ranked
            .iter()
            .filter(|it| it.cases.values().any(|it| it.role == Role::Rival));
        let contested = HashSet::<_>::from_iter(rivals.map(|it| it.handshake.terms()));
        let hero = ranked.iter().min_by_key(|it| {
            let place = subjects
                .iter()
                .position(|&own| own == it.handshake.protocol);
            let has_rival = place.is_some() && contested.contains(&it.handshake.terms());
            (it.is_baseline(), place.unwrap_or(usize::MAX), !has_rival)
        })?;
        let pairs = match hero.cases.values().any(|it| it.baseline.is_some()) {
            true => hero.with_baselines(),
            false => hero.with_fastest(&ranked),
        };
        let rivals = pairs
            .into_iter()
            .map(|(rival, pairs)| Rival::new(rival, &pairs, criterion));
        let rivals = Vec::from_iter(rivals.filter(|it| !it.ratios.is_empty()));
        let time = |(&at, case): (&usize, &&Summary)| Some((&panels[at], criterion.of(case)?));
        let cases = panels.iter().flat_map(Panel::summaries);
        let mut cases = cases.filter(|it| it.case.handshake.carriage == *carriage);
        Some(Self {
            criterion,
            hero: hero.handshake,
            times: hero.cases.iter().filter_map(time).collect(),
            is_selective: ranked.len() > 1 + rivals.len(),
            is_marked: hero.cases.values().any(|it| is_marked(it))
                || rivals.iter().any(|it| it.is_marked)
                || cases.any(|it| criterion.of(it).is_none()),
            rivals,
        })
    }
}

impl<'a> Contender<'a> {
    fn is_baseline(&self) -> bool {
        self.cases.values().all(|case| case.is_baseline())
    }

    /// Links may differ in their baselines.
    fn with_baselines(&self) -> Vec<(Handshake, Vec<Pair<'a>>)> {
        let others = self.cases.values().filter(|it| !it.is_baseline());
        let pairs =
            Vec::from_iter(others.filter_map(|&ours| Some((ours, ours.baseline.as_deref()?))));
        let is_alike = pairs.iter().all(has_one_payload);
        grouped(pairs.into_iter().map(|pair| {
            let mut rival = pair.1.case.handshake.clone();
            if is_alike {
                [rival.workload.request, rival.workload.response] = self.handshake.workload.sizes();
            }
            (rival, pair)
        }))
    }

    /// The first of each protocol in `ranked`. Where there are fair rivals, only they count.
    fn with_fastest(&self, ranked: &[Self]) -> Vec<(Handshake, Vec<Pair<'a>>)> {
        let (ours, our_terms) = (self.handshake, self.handshake.terms());
        let mut others = Vec::from_iter(ranked.iter().filter(|it| it.handshake != ours));
        let is_fair = |it: &&Self| {
            let protocol = it.handshake.protocol;
            protocol != ours.protocol && !protocol.is_control() && it.handshake.terms() == our_terms
        };
        if others.iter().any(is_fair) {
            others.retain(is_fair);
        }
        let pairs = |(_, members): (_, Vec<&Self>)| {
            let pair = |(panel, &ours)| Some((ours, *members[0].cases.get(panel)?));
            (
                members[0].handshake.clone(),
                self.cases.iter().filter_map(pair).collect(),
            )
        };
        let by_protocol = grouped(others.into_iter().map(|it| (it.handshake.protocol, it)));
        by_protocol.into_iter().map(pairs).collect()
    }
}

fn has_one_payload((ours, theirs): &Pair) -> bool {
    ours.case.handshake.workload.sizes() == theirs.case.handshake.workload.sizes()
}

impl Rival {
    fn new(handshake: Handshake, pairs: &[Pair], by: Criterion) -> Self {
        let wins = pairs.iter().filter(|(a, b)| by.clearly_ahead(a, b));
        let losses = pairs.iter().filter(|(a, b)| by.clearly_ahead(b, a));
        Self {
            handshake,
            ratios: pairs.iter().filter_map(|(a, b)| by.ratio(a, b)).collect(),
            outcomes: [wins.count(), losses.count()],
            has_other_payload: !pairs.iter().all(has_one_payload),
            is_marked: pairs.iter().any(|(_, theirs)| is_marked(theirs)),
        }
    }
}

/// Unless a statistic was chosen, the tail decides where loss is swept with samples enough.
fn criterion(panels: &[Panel], chosen: Chosen) -> Criterion {
    let main = chosen.main();
    let losses = distinct(panels.iter().map(|it| it.link.loss_ppm.unwrap_or(0)));
    let tail = Criterion {
        percent: TAIL,
        ..main
    };
    let has_tail = |it| tail.of(it).is_some_and(|it| it.interval.is_some());
    match chosen.percent {
        None if losses.len() > 1 && panels.iter().flat_map(Panel::summaries).all(has_tail) => tail,
        _ => main,
    }
}

/// Those in the most panels come first, and then the least geometric mean of times.
fn ranked<'a>(panels: &'a [Panel<'a>], criterion: Criterion) -> Vec<Contender<'a>> {
    let cases = panels.iter().enumerate().flat_map(|(place, panel)| {
        let is_timed = move |it: &Summary| !it.is_fallback() && criterion.of(it).is_some();
        let timed = panel.cases.iter().filter(move |(_, it)| is_timed(it));
        timed.map(move |(handshake, summary)| (handshake, (place, *summary)))
    });
    let score = |(handshake, cases): (_, Vec<(usize, &'a Summary)>)| {
        let times = cases.iter().filter_map(|(_, it)| criterion.of(it));
        let score: f64 = times.map(|time| time.value.ln()).sum();
        let cases = BTreeMap::from_iter(cases);
        (score, Contender { handshake, cases })
    };
    let mut scored = Vec::from_iter(grouped(cases).into_iter().map(score));
    scored.sort_by(|a, b| (b.1.cases.len().cmp(&a.1.cases.len())).then(a.0.total_cmp(&b.0)));
    scored.into_iter().map(|(_, contender)| contender).collect()
}
