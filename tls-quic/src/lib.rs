//! The handshakes of `tls-engine`, carried by quinn's QUIC.
//!
//! An [`Engine`] is quinn's crypto configuration, for any protocol. An [`End`] is one end of one
//! connection with one stream, without sockets or clocks; it takes an `Engine`, or quinn's own
//! rustls session. `docs/quic.md` has the mapping of OPTLS and KEMTLS, which is ours and unproved.
//!
//! ```
//! use std::{sync::Arc, time::Instant};
//! use suites::{Authority, Registry, Verifier};
//! use tls_engine::{Config, Schedule, Side, SignedTls};
//! use tls_quic::{End, Engine, Journal, Route, Tokens, Validation, Validator};
//!
//! let registry = Registry::default();
//! let (kex, auth) = (registry.get("x25519")?, registry.get("ed25519")?);
//! let authority = Authority::root("CA", &auth)?;
//! let identity = authority.issue(&["localhost"], auth.generate()?)?;
//! let mut server = Config::server(SignedTls, kex.clone(), identity);
//! let mut client = Config::client(SignedTls, kex, Verifier::new(&authority.roots(), &[auth]));
//! (client.schedule, server.schedule) = (Schedule::Serial, Schedule::Serial);
//!
//! let validator = Validator::new(Validation::InHandshake, server.timing.clock.clone())?;
//! let (now, route) = (Instant::now(), Route::to("192.0.2.1:443".parse()?));
//! let server = Engine::new(Arc::new(server), Side::Server, None)?;
//! let mut server = End::server(server, &validator, &route, Journal::default());
//! let client = Engine::new(Arc::new(client), Side::Client, None)?;
//! let tokens = Tokens::default();
//! let mut client = End::client(client, "localhost", &tokens, &route, Journal::default(), now)?;
//! for _round_trip in 0..2 {
//!     while let Some(datagram) = client.poll_transmit(now) {
//!         server.receive(now, datagram);
//!     }
//!     while let Some(datagram) = server.poll_transmit(now) {
//!         client.receive(now, datagram);
//!     }
//! }
//! assert!(client.is_open() && server.is_open());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod address;
mod end;
mod frames;
mod gate;
mod journal;
mod keys;
mod onlooker;
mod outgoing;
mod recovery;
mod route;
mod session;
mod watch;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use address::{Tokens, Validation, Validator};
pub use end::End;
pub use frames::Frame;
pub use gate::Gate;
pub use journal::{Datagram, Entry, Journal, Level, Packet, Tally};
pub use onlooker::{Glimpse, Onlooker};
pub use quinn_proto;
pub use route::{Congestion, HANDSHAKE_DATAGRAM_LEN, Route};
pub use session::Engine;

/// QUIC version 1, the only one here.
const VERSION: u32 = 1;

/// Locks past poisoning: no critical section here leaves its data half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
