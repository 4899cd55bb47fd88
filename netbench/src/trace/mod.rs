//! Traces: what was sent in one handshake, what each side did meanwhile, and why it took that long.
//!
//! [`record`] turns an attempt's events into a [`Trace`], which is also the stored format. Every
//! output is a function of a trace alone, so a saved one shows just as a fresh one does.
//! `docs/traces.md` describes them.

mod decode;
mod fault;
mod file;
mod keeper;
mod live;
mod model;
mod pcap;
mod record;
mod values;
mod view;

pub(crate) use self::fault::Fault;
pub(crate) use self::keeper::Keeper;
pub use self::keeper::Traces;
pub(crate) use self::live::{Live, captured};
pub(crate) use self::model::Trace;
pub(crate) use self::record::instrument;
pub(crate) use self::view::{Format, render};

#[cfg(test)]
mod tests;
