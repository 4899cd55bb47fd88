//! `samples.csv`: one row per attempt. Tables are functions of these rows alone.
//!
//! Every number is whole, so that no locale can change its meaning. A column that is added later
//! must be optional in [`read`], or stored runs would stop opening.

mod cell;
mod read;
mod write;

use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use strum::{EnumCount, IntoStaticStr, VariantArray};

pub(crate) use self::cell::guard;
pub(crate) use self::read::{MAX_SERIES, read};
pub(crate) use self::write::{Writer, is_blank};
use crate::case::{Case, Outcome};

/// The columns that say which case a row belongs to, and what it ran on.
#[derive(Clone, Copy, Debug, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Setting {
    Run,
    Case,
    Protocol,
    Kex,
    Auth,
    Ca,
    Keys,
    Schedule,
    Chain,
    Mutual,
    Cached,
    Link,
    RttNs,
    RateBps,
    LossPpm,
    JitterNs,
    Mtu,
    Initcwnd,
    Congestion,
    Network,
    Backend,
}

/// The columns that hold a measured number. Milestones count from just before `connect`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Metric {
    ConnectNs,
    SfinRecvNs,
    CfinSentNs,
    CfinRecvNs,
    FirstByteNs,
    ClientCpuNs,
    ServerCpuNs,
    ClientJobNs,
    ServerJobNs,
    JobStallNs,
    ClientPregenNs,
    ServerPregenNs,
    KexBytes,
    AuthBytes,
    WireBytes,
    PacketsToServer,
    PacketsToClient,
    IpBytesToServer,
    IpBytesToClient,
    PacketsLost,
    Retransmissions,
    EmulatorOverruns,
    EmulatorLateNs,
    Cores,
    ClientWorkers,
    ServerWorkers,
}

/// The remaining columns. `outcome` is last, so that a row which was cut short never reads as whole.
#[derive(Clone, Copy, Debug, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Status {
    Sample,
    EndedUnixS,
    Cause,
    Detail,
    Outcome,
}

/// The header, in the order of writing.
fn column_names() -> Vec<&'static str> {
    let settings = Setting::VARIANTS.iter().map(Into::into);
    let metrics = Metric::VARIANTS.iter().map(Into::into);
    let status = Status::VARIANTS.iter().map(Into::into);
    settings.chain(metrics).chain(status).collect()
}

/// What the rows of one case in one run have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Series {
    /// The run's random identifier, by which a copy of a row is told from a repetition.
    pub run: String,
    /// The case's place in its experiment, from 1.
    pub number: u64,
    pub case: Case,
    /// The link's back end, or [`REAL_NETWORK`].
    pub network: String,
    /// The field arithmetic's back end; empty for a case without CSIDH.
    pub backend: String,
}

/// The `network` of rows that were measured between two hosts.
pub(crate) const REAL_NETWORK: &str = "real";

/// One value for each metric; `None` where it was not reached or cannot be measured.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Measurements([Option<u64>; Metric::COUNT]);

impl Measurements {
    /// Adds to a metric that both ends or both directions contribute to.
    pub fn add(&mut self, metric: Metric, amount: u64) {
        *self[metric].get_or_insert(0) += amount;
    }

    pub fn set_time(&mut self, metric: Metric, time: impl Into<Option<Duration>>) {
        self[metric] = time.into().and_then(|time| time.as_nanos().try_into().ok());
    }
}

impl Index<Metric> for Measurements {
    type Output = Option<u64>;

    fn index(&self, metric: Metric) -> &Option<u64> {
        &self.0[metric as usize]
    }
}

impl IndexMut<Metric> for Measurements {
    fn index_mut(&mut self, metric: Metric) -> &mut Option<u64> {
        &mut self.0[metric as usize]
    }
}

/// Why an attempt did not succeed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Failure {
    pub timed_out: bool,
    /// A short, stable name.
    pub cause: String,
    /// The message for a person.
    pub detail: String,
}

/// One attempt.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Row {
    pub series: Arc<Series>,
    /// The attempt's number within its case, from 1.
    pub sample: u64,
    pub ended_unix_s: u64,
    pub measurements: Measurements,
    pub failure: Option<Failure>,
}

impl Row {
    /// The row of an attempt that has just ended.
    pub fn now(
        series: &Arc<Series>,
        sample: u64,
        measurements: Measurements,
        failure: Option<Failure>,
    ) -> Self {
        Self {
            series: Arc::clone(series),
            sample,
            ended_unix_s: UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs()),
            measurements,
            failure,
        }
    }

    fn outcome(&self) -> Outcome {
        match &self.failure {
            None => Outcome::Ok,
            Some(failure) if failure.timed_out => Outcome::Timeout,
            Some(_) => Outcome::Failed,
        }
    }
}

#[cfg(test)]
pub(crate) mod tests;
