//! One of the pairs that run side by side, with links and keys of its own.

use std::time::{Duration, Instant};

use linkemu::Capture;

use super::ledger::Ledger;
use super::links::Links;
use super::pair::Pair;
use super::plan::Plan;
use super::setup::{Ends, Workshop};
use crate::Result;
use crate::case::Keys;
use crate::samples::Row;
use crate::trace::{Keeper, captured, instrument};

pub(super) struct Station<'a> {
    links: Links<'a>,
    pair: Pair,
    /// Of each handshake: one that all links share, or one for each link.
    ends: Vec<Vec<Ends>>,
    limit: Duration,
}

impl<'a> Station<'a> {
    /// Its threads stay on the CPUs of the calling thread.
    pub fn new(plan: &Plan<'a>, workshop: &mut Workshop<'_>, is_traced: bool) -> Result<Self> {
        let design = plan.design;
        // First, because opening a link forks, which slows the next write to every page.
        let links = Links::new(plan.network, &design.links, plan.jobs)?;
        let pair = Pair::new(plan.cores)?;
        let ends = design.handshakes.iter().map(|handshake| {
            // A reused key must serve one case alone, which then bears its whole cost.
            let copies = match handshake.keys {
                Keys::Reused => design.links.len(),
                Keys::Ephemeral | Keys::Pregen => 1,
            };
            let make = |_| {
                workshop.ends(handshake, &pair, &|_, config| {
                    if is_traced {
                        instrument(config, handshake.protocol, false);
                    }
                    Ok(())
                })
            };
            (0..copies).map(make).collect()
        });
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
        ends.map(|ends| ends[0].client.backend.as_deref()).collect()
    }

    /// Makes attempts until none is left.
    pub fn work(&mut self, ledger: &Ledger, keeper: Option<&Keeper<'_>>) -> Result<()> {
        while let Some((slot, series)) = ledger.take() {
            let start = Instant::now();
            let ends = &self.ends[slot.handshake];
            let (ends, link) = (&ends[slot.link % ends.len()], self.links.get(slot.link)?);
            let attempt = || self.pair.attempt(ends, link, self.limit);
            let (report, capture) = match keeper {
                Some(_) => captured(link, attempt)?,
                None => (attempt()?, Capture::default()),
            };
            let row = Row::now(
                &series,
                slot.sample,
                report.measurements.clone(),
                report.failure.clone(),
            );
            ledger.enter(&row, start.elapsed())?;
            if let Some(keeper) = keeper {
                keeper.offer(&row, &report, &capture)?;
            }
            if !report.link_is_clean {
                self.links.discard(slot.link);
            }
        }
        Ok(())
    }
}
