//! Statistics, comparisons, crossovers, critical paths and warnings: functions of rows and traces.

pub(crate) mod axis;
pub(crate) mod baseline;
pub(crate) mod break_even;
mod capacity;
pub(crate) mod change;
pub(crate) mod compare;
pub(crate) mod criterion;
pub(crate) mod crossover;
pub(crate) mod decode;
pub(crate) mod fields;
pub(crate) mod filter;
pub(crate) mod finding;
pub(crate) mod gate;
pub(crate) mod map;
pub(crate) mod panel;
pub(crate) mod paper;
pub(crate) mod results;
pub(crate) mod stats;
pub(crate) mod subject;
pub(crate) mod summary;
pub(crate) mod trace;
pub(crate) mod verdict;
pub(crate) mod warnings;
