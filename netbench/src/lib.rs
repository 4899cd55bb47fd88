//! Latency experiments with post-quantum TLS handshakes.
//!
//! An [`Experiment`] runs real handshakes across emulated links and writes a run folder, from which
//! [`Results`] makes tables. [`cli::main_with`] is the whole `netbench` command with your own
//! algorithms added. `docs/experiments.md` describes the files.
//!
//! ```
//! use netbench::{Experiment, Format, Registry, Results, RunOptions};
//!
//! let text = r#"
//!     samples = 2
//!     link = { rtt = "10ms" }
//!     handshake = { protocol = ["tls", "kemtls"], kex = "mlkem512" }
//! "#;
//! let experiment = Experiment::parse("example", text, &Registry::default())?;
//! # let scratch = tempfile::tempdir()?;
//! let mut options = RunOptions::default();
//! options.out = Some(scratch.path().join("run"));
//!
//! let results = Results::load(&[experiment.run(&options)?])?;
//! assert_eq!(results.failed(), 0);
//! println!("{}", results.table(Format::Text));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod case;
pub mod cli;
mod endpoint;
mod error;
mod experiment;
mod folder;
mod hosts;
mod listing;
mod manifest;
mod pki;
mod progress;
mod report;
mod reproduce;
mod results;
mod runner;
mod samples;
mod shard;
mod stats;
mod stopwatch;
mod table;
mod template;
mod text;
mod trace;
mod warnings;

pub use error::{Error, Result};
pub use experiment::Experiment;
pub use results::Results;
pub use runner::RunOptions;
pub use shard::Shard;
pub use suites::Registry;
pub use table::Format;
pub use trace::Traces;
