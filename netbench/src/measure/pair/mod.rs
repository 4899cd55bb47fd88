//! A client and a server in one process.

mod factory;
mod simulated;

use std::sync::Arc;
use std::time::Duration;

use linkemu::Link;
use tls_engine::{Side, Workers};

pub(crate) use self::factory::EndsFactory;
pub(crate) use self::simulated::{SimulatedPair, is_exact};
use super::affinity::on_both_halves;
use super::attempt::{Ends, Report};
use super::cores::Cores;
use super::transport::{Emulated, Loopback, Threads};
use crate::{Error, Result};

/// Each end has one thread for its socket, and its share of the cores for its computations.
pub(crate) struct Pair {
    pub crew: Crew,
    pub threads: Threads,
}

/// The workers of both ends.
pub(crate) struct Crew {
    pub cores: Cores,
    pub client_workers: Workers,
    server_workers: Workers,
}

impl Crew {
    /// Moves another pair's ends to these workers, unless a connection still holds the server.
    pub fn adopt(&self, mut ends: Ends) -> Option<Ends> {
        Arc::get_mut(&mut ends.server)?.workers = self.server_workers.clone();
        ends.client.workers = self.client_workers.clone();
        Some(ends)
    }
}

impl Pair {
    pub fn new(cores: Cores) -> Result<Self> {
        let [client_workers, server_workers] = on_both_halves(|side| match side {
            Side::Client => Workers::new(cores.client_workers()),
            Side::Server => Workers::new(cores.server_workers()),
        });
        let start = || {
            Ok(Self {
                threads: Threads::start()?,
                crew: Crew {
                    cores,
                    client_workers: client_workers?,
                    server_workers: server_workers?,
                },
            })
        };
        start().map_err(Error::io("start the endpoints' threads"))
    }

    /// Makes one attempt across an emulated link.
    pub fn attempt(&self, ends: &Ends, link: &Link, limit: Duration) -> Result<Report> {
        let mut report = ends.attempt(&Emulated::new(link, &self.threads), limit)?;
        self.crew.cores.record(&mut report.measurements);
        Ok(report)
    }

    /// Makes one attempt with nothing between the ends.
    pub fn attempt_on_loopback(&self, ends: &Ends, limit: Duration) -> Result<Report> {
        ends.attempt(&Loopback(&self.threads), limit)
    }
}
