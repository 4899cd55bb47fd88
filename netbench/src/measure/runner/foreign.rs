//! A pair that also makes the attempts of handshakes with commands.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use linkemu::Backend;

use super::emulated::PairExecutor;
use super::executor::Executor;
use super::order::Slot;
use super::plan::Plan;
use crate::case::trace::Trace;
use crate::case::{Failure, Manifest, Measurements, Row};
use crate::measure::foreign::{Files, Served, Setup};
use crate::{Error, Result};

/// A job keeps so many servers between their attempts. Any other starts anew for each.
const MAX_KEPT: usize = 64;

pub(super) struct CommandExecutor<'a> {
    /// By case.
    kept: HashMap<usize, Served>,
    own: PairExecutor<'a>,
    files: &'a Files,
    network: Backend,
}

impl<'a> CommandExecutor<'a> {
    /// The first job starts each server, so that one that cannot listen stops the run before it begins.
    pub fn new(plan: &Plan<'a>, own: PairExecutor<'a>, files: &'a Files) -> Result<Self> {
        let mut executor = Self {
            kept: HashMap::new(),
            own,
            files,
            network: plan.network,
        };
        let (design, is_first) = (plan.design, executor.own.job == 0);
        for (handshake, case) in design.handshakes.iter().enumerate() {
            if is_first && case.foreign.has_commands() {
                let name = case.label.clone().unwrap_or_else(|| case.to_string());
                let refusal = |it: Failure| Error::Refused(format!("{name}: {}", it.detail));
                let served = executor.serve(0, handshake)?.map_err(refusal)?;
                executor.keep(design.case_index(0, handshake), Some(served));
            }
        }
        Ok(executor)
    }

    fn setup(&self, handshake: usize) -> Setup<'_> {
        let idle = self.own.idle;
        Setup {
            case: &idle.design.handshakes[handshake],
            registry: idle.registry,
            files: self.files,
            pair: &self.own.pair,
            job: self.own.job,
            limit: Duration::from_nanos(idle.design.timeout_ns),
        }
    }

    fn serve(&self, link: usize, handshake: usize) -> Result<Result<Served, Failure>> {
        let spec = &self.own.idle.design.links[link];
        Served::start(self.setup(handshake), spec, self.network)
    }

    fn keep(&mut self, case: usize, served: Option<Served>) {
        let has_room = self.kept.len() < MAX_KEPT;
        self.kept
            .extend(served.filter(|_| has_room).map(|it| (case, it)));
    }
}

impl Executor for CommandExecutor<'_> {
    fn field_backends(&self) -> Vec<Option<&str>> {
        let both = (self.own.field_backends().into_iter()).zip(&self.own.idle.design.handshakes);
        Vec::from_iter(
            both.map(|(ours, case)| ours.filter(|_| !case.foreign.is_timed_by_packets())),
        )
    }

    fn attempt(&mut self, slot: Slot) -> Result<(Measurements, Option<Failure>)> {
        let design = self.own.idle.design;
        if !design.handshakes[slot.handshake].foreign.has_commands() {
            return self.own.attempt(slot);
        }
        let mut kept = self.kept.remove(&slot.case);
        if kept.as_mut().map(Served::still_listens).transpose()? == Some(false) {
            kept = None;
        }
        let served =
            match kept.map_or_else(|| self.serve(slot.link, slot.handshake), |it| Ok(Ok(it)))? {
                Ok(served) => served,
                Err(failure) => return Ok((Measurements::default(), Some(failure))),
            };
        let (seed, start) = (
            self.own.seeds.of(slot, &design.links[slot.link]),
            Instant::now(),
        );
        let mut outcome = served.attempt(self.setup(slot.handshake), seed)?;
        self.own.watchdog.record(start, &mut outcome.measurements);
        self.keep(slot.case, outcome.served);
        Ok((outcome.measurements, outcome.failure))
    }

    fn trace(&self, manifest: &Manifest, row: &Row) -> Option<Result<Trace>> {
        let is_ours = !row.series.case.handshake.foreign.has_commands();
        is_ours.then(|| self.own.trace(manifest, row))?
    }
}
