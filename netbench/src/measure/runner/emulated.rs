//! One of the pairs that run side by side, with links and threads of its own.

use std::time::Duration;

use linkemu::Capture;

use super::descriptors;
use super::executor::Executor;
use super::idle::{Idle, Order};
use super::links::Links;
use super::order::Slot;
use super::plan::Plan;
use super::seeds::Seeds;
use super::warm::{self, WarmCosts};
use crate::Result;
use crate::case::trace::Trace;
use crate::case::{Failure, Manifest, Measurements, Row};
use crate::measure::attempt::{Ends, Report};
use crate::measure::pair::{EndsFactory, Pair};
use crate::measure::tracing::{captured, instrumented};
use crate::measure::watchdog::Watchdog;

/// Ends, and the job on whose workers they compute.
pub(super) struct Lent(Ends, usize);

pub(super) struct PairExecutor<'a> {
    links: Links<'a>,
    pub pair: Pair,
    pub idle: &'a Idle<'a, Lent>,
    pub job: usize,
    jobs: usize,
    backends: Vec<Option<String>>,
    limit: Duration,
    pub seeds: Seeds,
    pub watchdog: Watchdog,
    warm_costs: WarmCosts,
    /// For the keys that serve one attempt.
    factory: EndsFactory<'a>,
    last: Option<(Report, Capture)>,
}

impl<'a> PairExecutor<'a> {
    /// Its threads stay on the CPUs of the calling thread. Only the first job knows the field back ends.
    pub fn new(
        plan: &Plan<'a>,
        job: usize,
        idle: &'a Idle<'a, Lent>,
        watchdog: &Watchdog,
        warm_costs: &WarmCosts,
    ) -> Result<Self> {
        let design = plan.design;
        let max_open = descriptors::reserve(plan)?;
        // First, because opening a link may fork, which slows the next write to every page.
        let links = Links::new(plan.network, &design.links, max_open)?;
        let mut executor = Self {
            links,
            pair: Pair::new(plan.cores)?,
            idle,
            job,
            jobs: plan.jobs,
            backends: Vec::new(),
            limit: Duration::from_nanos(design.timeout_ns),
            factory: EndsFactory::new(idle.registry),
            seeds: plan.seeds,
            watchdog: watchdog.clone(),
            warm_costs: warm_costs.clone(),
            last: None,
        };
        if job == 0 {
            let backend = |lent: &Lent| lent.0.client.backend.clone();
            executor.backends = idle.field_backends(|order| executor.make(order), backend)?;
        }
        Ok(executor)
    }

    fn make(&self, it: Order<'_, '_>) -> Result<Lent> {
        let ends = (it.factory).ends(it.handshake, &it.link, &self.pair.crew, it.adjust)?;
        Ok(Lent(ends, self.job))
    }

    /// Ends for this attempt, which compute on this pair's workers.
    fn ends(&mut self, slot: Slot) -> Result<Ends> {
        let (design, crew) = (self.idle.design, &self.pair.crew);
        let adopt = |lent: Lent| match lent.1 == self.job {
            true => Some(lent),
            false => Some(Lent(crew.adopt(lent.0)?, self.job)),
        };
        let Lent(ends, _) =
            (self.idle).take((slot.link, slot.handshake), adopt, |it| self.make(it))?;
        let handshake = &design.handshakes[slot.handshake];
        if !super::needs_new_keys(design, handshake) {
            return Ok(ends);
        }
        let link = design.links[slot.link].model();
        let adjust = instrumented(handshake, self.idle.is_traced);
        (self.factory).rekeyed(&ends, handshake, &link, crew, &adjust)
    }
}

impl Executor for PairExecutor<'_> {
    fn field_backends(&self) -> Vec<Option<&str>> {
        self.backends.iter().map(Option::as_deref).collect()
    }

    fn attempt(&mut self, slot: Slot) -> Result<(Measurements, Option<Failure>)> {
        let (ends, link) = (self.ends(slot)?, self.links.get(slot.link)?);
        link.reseed(self.seeds.of(slot, &self.idle.design.links[slot.link]));
        let attempt = || self.pair.attempt(&ends, link, self.limit);
        let (report, _) = self.last.insert(match self.idle.is_traced {
            true => captured(link, attempt)?,
            false => (attempt()?, Capture::default()),
        });
        self.watchdog.record(report.start, &mut report.measurements);
        if !report.link_is_clean {
            self.links.distrust_last();
        }
        if report.failure.is_none() {
            let measure = |connections| warm::measure(&self.pair, &ends, connections, self.limit);
            let keys = ends.client.case.keys;
            (self.warm_costs).record(slot, keys, &mut report.measurements, measure);
        }
        (self.idle).put_back((slot.case, slot.sample), Lent(ends, self.job), self.jobs);
        Ok((report.measurements.clone(), report.failure.clone()))
    }

    fn trace(&self, manifest: &Manifest, row: &Row) -> Option<Result<Trace>> {
        let (report, capture) = self.last.as_ref()?;
        let case = &row.series.case;
        Some(Trace::of_attempt(
            manifest,
            case,
            self.factory.registry,
            report,
            capture,
        ))
    }
}
