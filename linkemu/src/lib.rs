//! Emulated network links that need no root.
//!
//! A [`Link`] joins a client and a server, and hands out ordinary TCP or UDP sockets whose traffic is
//! delayed, limited and lost as its [`LinkModel`] says. It works from any thread of any program,
//! and changes nothing on the host. `docs/links.md` gives the model, and `docs/measurements.md` its error.
//!
//! ```
//! use linkemu::{Backend, Link, LinkModel};
//! use std::time::{Duration, Instant};
//!
//! let mut model = LinkModel::new(Duration::from_micros(30_900));
//! model.rate = Some(10_000_000);
//! let backend = Backend::auto()?;
//! if backend == Backend::Sim {
//!     // This machine forbids namespaces. `sim::Network` needs none, but has no sockets.
//!     return Ok(());
//! }
//! let link = Link::open(backend, &model)?;
//!
//! let (dialer, listener) = link.endpoints()?;
//! let start = Instant::now();
//! let client = dialer.connect(Duration::from_secs(30))?;
//! assert!(start.elapsed() >= model.rtt);
//! let (server, _) = listener.accept()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod choice;
mod emulator;
mod error;
mod link;
#[cfg(target_os = "linux")]
mod linux;
mod model;
mod observed;
mod outages;
mod playback;
#[cfg(target_os = "linux")]
mod process;
mod recorded;
mod shaper;
pub mod sim;

pub use backend::Backend;
pub use emulator::Dialer;
pub use error::Error;
pub use link::{Link, overflows, retransmissions};
#[cfg(target_os = "linux")]
#[doc(hidden)]
pub use linux::sys::run_only_when_idle;
pub use model::LinkModel;
pub use observed::{Capture, Counters, Direction, End, Frame, Lateness, Traffic};
#[cfg(target_os = "linux")]
pub use process::Process;
pub use recorded::{DelayTrace, RateTrace, TraceError};
