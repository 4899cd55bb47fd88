//! From an attempt to its trace, which is built after the clock has stopped.

mod attempt;
mod fault;
mod keeper;
mod live;

pub(crate) use self::attempt::{captured, instrument, instrumented};
pub use self::keeper::Traces;
pub(crate) use self::keeper::{Keeper, Latency};
pub(crate) use self::live::Live;

#[cfg(test)]
mod tests;
