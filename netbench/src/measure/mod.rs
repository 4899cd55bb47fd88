//! Makes handshakes, on emulated links or between two hosts, and writes their rows and traces.

mod affinity;
mod attempt;
mod awake;
pub(crate) mod calibrate;
#[cfg(target_os = "linux")]
pub(crate) mod commands;
pub(crate) mod cores;
pub(crate) mod doctor;
pub(crate) mod endpoint;
#[cfg(target_os = "linux")]
mod foreign;
pub(crate) mod hosts;
mod open_files;
mod pair;
pub(crate) mod pki;
pub(crate) mod progress;
pub(crate) mod runner;
pub(crate) mod tracing;
pub(crate) mod transport;
pub(crate) mod waiting;
pub(crate) mod watchdog;
mod workload;
