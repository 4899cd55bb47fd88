//! One of the pairs that run side by side, with links and keys of its own.

use std::time::{Duration, Instant};

use super::ledger::Ledger;
use super::links::Links;
use super::pair::Pair;
use super::plan::Plan;
use super::setup::{Ends, Workshop};
use crate::Result;
use crate::samples::Row;

pub(super) struct Station<'a> {
    links: Links<'a>,
    pair: Pair,
    /// Of each handshake.
    ends: Vec<Ends>,
    limit: Duration,
}

impl<'a> Station<'a> {
    /// Its threads stay on the CPUs of the calling thread.
    pub fn new(plan: &Plan<'a>, workshop: &mut Workshop<'_>) -> Result<Self> {
        let design = plan.design;
        // First, because opening a link forks, which slows the next write to every page.
        let links = Links::new(plan.network, &design.links, plan.jobs)?;
        let pair = Pair::new(plan.cores)?;
        let ends = design.handshakes.iter().map(|h| workshop.ends(h, &pair));
        Ok(Self {
            links,
            ends: ends.collect::<Result<_>>()?,
            pair,
            limit: Duration::from_nanos(design.timeout_ns),
        })
    }

    /// The field back end of each handshake that has one.
    pub fn field_backends(&self) -> Vec<Option<&str>> {
        let ends = self.ends.iter();
        ends.map(|ends| ends.client.backend.as_deref()).collect()
    }

    /// Makes attempts until none is left.
    pub fn work(&mut self, ledger: &Ledger) -> Result<()> {
        while let Some((slot, series)) = ledger.take() {
            let start = Instant::now();
            let (ends, link) = (&self.ends[slot.handshake], self.links.get(slot.link)?);
            let report = self.pair.attempt(ends, link, self.limit)?;
            let row = Row::now(&series, slot.sample, report.measurements, report.failure);
            ledger.enter(&row, start.elapsed())?;
            if !report.link_is_clean {
                self.links.discard(slot.link);
            }
        }
        Ok(())
    }
}
