//! Latency experiments with post-quantum TLS handshakes.
//!
//! An [`Experiment`] runs real handshakes across emulated links and writes a run folder, from which
//! [`Results`] makes tables. [`cli::main_with`] is the whole `netbench` command with your own
//! algorithms and protocols added, as `docs/extending.md` shows. `docs/experiments.md` describes the files.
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

mod analyse;
mod case;
pub mod cli;
mod error;
mod measure;
mod present;
mod reproduce;
mod stack;
mod store;

pub use analyse::results::Results;
pub use case::Shard;
pub use error::{Error, Result};
pub use measure::runner::RunOptions;
pub use measure::tracing::Traces;
pub use present::table::Format;
pub use store::experiment::Experiment;
pub use suites::Registry;

/// What a protocol or an algorithm of your own is written with.
pub mod tls {
    pub use kemtls_baseline::{Kemtls, KemtlsPdk};
    pub use optls::Optls;
    pub use tls_engine::handshake::{Handshake, Variant};
    pub use tls_engine::*;
}
