//! Latency experiments with post-quantum TLS handshakes.

#![allow(dead_code, reason = "no command writes runs yet")]

mod case;
pub mod cli;
mod error;
mod folder;
mod manifest;
mod results;
mod samples;
mod stats;
mod table;
mod text;
mod warnings;

pub use error::{Error, Result};
pub use results::Results;
pub use table::Format;
