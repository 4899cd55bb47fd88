//! One attempt at a case: a row of `samples.csv`. Tables are functions of these rows alone.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use super::text::named;
use super::{Case, Measurements, units};

named! { "kebab-case",
    /// How an attempt ended.
    #[derive(Default)]
    enum Outcome {
        #[default]
        Ok,
        Failed,
        Timeout,
    }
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
    /// The field arithmetic's back end; empty for a case without CSIDH or MIKE.
    pub backend: String,
}

/// The `network` of rows that were measured between two hosts.
pub(crate) const REAL_NETWORK: &str = "real";
/// That of rows from the virtual clock.
pub(crate) const SIMULATED: &str = "sim";
/// That of stored rows from a back end that only delayed bytes, and had no TCP.
pub(crate) const STREAM: &str = "stream";

named! { "snake_case",
    /// The causes that netbench gives or acts on. A stack's other errors keep their own names.
    enum Cause {
        Timeout,
        AlertReceived,
        PeerClosed,
        Io,
        UnexpectedRecord,
        Rustls,
        Quic,
        SettingsMismatch,
        SecretMismatch,
        HelloRetry,
        CacheMissed,
        PoolEmpty,
        NoTicket,
        NoResponse,
        BadResponse,
        HttpStatus,
        BadRequest,
        Shed,
        Command,
    }
}

const PAST_LIMIT: &str = "not finished within ";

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
}

impl Outcome {
    pub fn of(failure: Option<&Failure>) -> Self {
        match failure {
            None => Self::Ok,
            Some(failure) if failure.timed_out => Self::Timeout,
            Some(_) => Self::Failed,
        }
    }
}

impl Failure {
    /// `cause` is a [`Cause`], or a stack's name for its error.
    pub fn new(cause: impl ToString, detail: impl ToString) -> Self {
        let cause = cause.to_string();
        Self {
            timed_out: cause.parse() == Ok(Cause::Timeout),
            cause,
            detail: detail.to_string(),
        }
    }

    /// Its cause, unless that is only a name: a stack's, or one that a stored row has.
    pub fn kind(&self) -> Option<Cause> {
        self.cause.parse().ok()
    }

    pub fn timeout(limit: Duration) -> Self {
        Self::new(Cause::Timeout, format!("{PAST_LIMIT}{limit:?}"))
    }

    /// The limit of a [`timeout`](Self::timeout), which a stored row has only in these words. The
    /// manifest's would be wrong where TCP gave up sooner.
    pub fn limit_ns(&self) -> Option<u64> {
        let (_, rest) = self.detail.split_once(PAST_LIMIT)?;
        units::nanoseconds(rest.split([' ', ';', ',', ':']).next()?).ok()
    }

    /// Whether this only shows that the other end gave up.
    pub fn is_symptom(&self) -> bool {
        matches!(
            self.kind(),
            Some(Cause::AlertReceived | Cause::PeerClosed | Cause::Io)
        )
    }
}

impl From<tls_engine::Error> for Failure {
    fn from(error: tls_engine::Error) -> Self {
        match error {
            tls_engine::Error::Io {
                kind: std::io::ErrorKind::TimedOut,
                ..
            } => Self::new(Cause::Timeout, error),
            _ => Self::new(error.name(), error),
        }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        tls_engine::Error::from(error).into()
    }
}
