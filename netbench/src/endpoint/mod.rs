//! One end of a measured connection, on an emulated link or a real one.
//!
//! After the handshake the client sends a request. The response carries the server's exported
//! secret and its settings, and the attempt succeeds only if both are what the client expects.

mod channel;
mod client;
mod control;
mod response;
mod server;

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use tls_engine::{
    Algorithm, AlgorithmKind, Config, Driver, Event, EventLog, KeyPool, Side, Workers,
};

pub(crate) use self::client::{Client, ClientCredentials};
use self::control::Journal;
pub(crate) use self::server::{Server, ServerSetup};
use crate::Result;
use crate::case::{Handshake, Keys, Protocol, Schedule};
use crate::samples::{Failure, Measurements, Metric};

/// As in the paper, which restarts its endpoints after ten measured handshakes.
const USES_OF_A_REUSED_KEY: usize = 10;

/// Changes an end's finished configuration, as a trace does.
pub(crate) type Adjust<'a> = &'a dyn Fn(Side, &mut Config) -> Result<()>;

/// The engine's implementation. The control is configured like `tls`, and then handed to rustls.
fn engine_protocol(protocol: Protocol) -> Arc<dyn tls_engine::Protocol> {
    match protocol {
        Protocol::Optls => Arc::new(optls::Optls),
        Protocol::Kemtls => Arc::new(kemtls_baseline::Kemtls),
        Protocol::KemtlsPdk => Arc::new(kemtls_baseline::KemtlsPdk),
        Protocol::Tls | Protocol::TlsRustls => Arc::new(tls_engine::SignedTls),
    }
}

/// Applies the schedule and key mode, checks the result and does all one-time set-up.
fn configure(
    config: &mut Config,
    side: Side,
    handshake: &Handshake,
    pool_size: usize,
) -> Result<()> {
    config.schedule = match handshake.schedule {
        Schedule::Serial => tls_engine::Schedule::Serial,
        Schedule::Pipelined => tls_engine::Schedule::Pipelined,
    };
    let kex = &config.groups[0];
    let keys = keys_per_handshake(handshake, kex, side);
    let pool = |capacity, uses| (keys > 0).then(|| KeyPool::new(kex.clone(), capacity, uses));
    config.key_pool = match handshake.keys {
        Keys::Ephemeral => None,
        Keys::Pregen => pool(keys * pool_size, 1),
        Keys::Reused => pool(pool_size, keys * USES_OF_A_REUSED_KEY),
    };
    config.check(side)?;
    let mut algorithms = config.groups.iter().chain(config.static_algorithms());
    Ok(algorithms.try_for_each(Algorithm::prepare)?)
}

/// How many fresh keys of `kex` one end takes from its pool.
fn keys_per_handshake(handshake: &Handshake, kex: &Algorithm, side: Side) -> usize {
    if kex.kind() != AlgorithmKind::Nike {
        // A KEM's server only encapsulates.
        return usize::from(side == Side::Client);
    }
    // A NIKE's ciphertext for the peer's certified key is one more fresh key.
    let encapsulates = matches!(handshake.protocol, Protocol::Kemtls | Protocol::KemtlsPdk)
        && (side == Side::Client || handshake.mutual);
    1 + usize::from(encapsulates && handshake.auth == handshake.kex)
}

/// Makes the keys that a pool lacks, and returns the CPU time that this took.
pub(crate) fn fill(pool: Option<&KeyPool>) -> Result<Option<Duration>> {
    let Some(pool) = pool else { return Ok(None) };
    let start = thread_cpu_time();
    Ok(Some(match pool.fill()? {
        0 => Duration::ZERO,
        _ => thread_cpu_time() - start,
    }))
}

pub(crate) fn thread_cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

/// What one end saw of one connection, up to its end or its failure.
#[derive(Default)]
pub(crate) struct Observed {
    /// The engine's events, which traces read too. The control has none.
    pub log: Option<EventLog>,
    pub control: Journal,
    /// The control's counterparts of the engine's milestones.
    finished_sent: Option<Instant>,
    finished_verified: Option<Instant>,
    /// The CPU time of the thread that drove the connection.
    pub driver_cpu: Duration,
    pub retransmissions: Option<u32>,
    pub failure: Option<Failure>,
}

impl Observed {
    /// Keeps the engine's events.
    pub fn with_log() -> Self {
        Self {
            log: Some(EventLog::new()),
            control: Journal::kept(),
            ..Self::default()
        }
    }

    fn driver(&self, workers: &Workers) -> Driver {
        let driver = Driver::new(workers.clone());
        match &self.log {
            Some(log) => driver.log(log.clone()),
            None => driver,
        }
    }

    fn logged(&self, milestone: tls_engine::Milestone) -> Option<Instant> {
        self.log.as_ref()?.milestone(milestone)
    }

    fn finished_sent(&self) -> Option<Instant> {
        (self.finished_sent).or_else(|| self.logged(tls_engine::Milestone::FinishedSent))
    }

    /// When the peer's Finished was verified.
    pub fn finished_verified(&self) -> Option<Instant> {
        (self.finished_verified).or_else(|| self.logged(tls_engine::Milestone::FinishedVerified))
    }

    /// Records this end's computing. Its workers must be idle, so that every job is in the log.
    pub fn record_work(&self, side: Side, row: &mut Measurements) {
        let (cpu_metric, job_metric) = match side {
            Side::Client => (Metric::ClientCpuNs, Metric::ClientJobNs),
            Side::Server => (Metric::ServerCpuNs, Metric::ServerJobNs),
        };
        let events = self.log.as_ref().map(EventLog::events).unwrap_or_default();
        let mut starts = Vec::new();
        let (mut cpu, mut wall) = (Duration::ZERO, Duration::ZERO);
        for timed in &events {
            match &timed.event {
                Event::JobStarted(job) => starts.push((job.id, timed.at)),
                Event::JobFinished { job, cpu_time } => {
                    let start = starts.iter().find(|(id, _)| *id == job.id);
                    wall += start.map_or(*cpu_time, |(_, start)| timed.at - *start);
                    cpu += *cpu_time;
                }
                _ => {}
            }
        }
        row.set_time(cpu_metric, self.driver_cpu + cpu);
        if !events.is_empty() {
            row.set_time(job_metric, cpu);
            row.add(
                Metric::JobStallNs,
                wall.saturating_sub(cpu).as_nanos() as u64,
            );
        }
    }
}

impl Failure {
    pub fn new(cause: &str, detail: impl ToString) -> Self {
        Self {
            timed_out: cause == "timeout",
            cause: cause.to_owned(),
            detail: detail.to_string(),
        }
    }

    pub fn timeout(limit: Duration) -> Self {
        Self::new("timeout", format!("not finished within {limit:?}"))
    }

    /// Whether this only shows that the other end gave up.
    pub fn is_symptom(&self) -> bool {
        matches!(self.cause.as_str(), "alert_received" | "peer_closed" | "io")
    }
}

impl From<tls_engine::Error> for Failure {
    fn from(error: tls_engine::Error) -> Self {
        match error {
            tls_engine::Error::Io {
                kind: std::io::ErrorKind::TimedOut,
                ..
            } => Self::new("timeout", error),
            _ => Self::new(error.name(), error),
        }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        tls_engine::Error::from(error).into()
    }
}
