//! What an experiment is made of: cases, their settings, samples and traces. Nothing here does I/O.

mod apart;
mod calibration;
mod carriage;
pub(crate) mod catalogue;
mod chain;
mod compute;
mod declared;
mod defaults;
mod design;
mod flights;
mod foreign;
mod goal;
mod handshake;
mod hello;
mod link;
mod manifest;
mod metric;
pub(crate) mod nike;
pub(crate) mod order;
mod protocol;
pub(crate) mod recorded;
mod request;
mod sample;
mod setting;
mod shard;
mod shares;
pub(crate) mod spelling;
mod stand_ins;
mod swept;
pub(crate) mod text;
pub(crate) mod trace;
pub(crate) mod units;
mod workload;

pub(crate) use self::apart::{Apart, Fallback};
pub(crate) use self::calibration::Calibration;
pub(crate) use self::carriage::{Address, Carriage, TransportName};
pub(crate) use self::chain::{Chain, Compression, DEFAULT_SIGNATURE};
pub(crate) use self::compute::Compute;
pub(crate) use self::declared::{Declared, Models};
pub(crate) use self::design::{Case, Design};
pub(crate) use self::goal::Goal;
pub(crate) use self::handshake::{Handshake, Keys, Schedule};
pub(crate) use self::link::LinkSpec;
pub(crate) use self::manifest::Manifest;
#[cfg(test)]
pub(crate) use self::manifest::Resumption;
pub(crate) use self::metric::{Measurements, Metric, Nature};
pub(crate) use self::protocol::{Proof, Protocol, StackName};
pub(crate) use self::sample::{
    Cause, Failure, Outcome, REAL_NETWORK, Row, SIMULATED, STREAM, Series,
};
pub(crate) use self::setting::{Key, Kind, Request, Setting, Settings, Value};
pub use self::shard::Shard;
pub(crate) use self::swept::Swept;
pub(crate) use self::workload::{MAX_PAYLOAD, Workload, http_path};

#[cfg(test)]
pub(crate) mod examples;
