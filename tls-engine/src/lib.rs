//! A sans-IO TLS 1.3 engine for experiments with handshakes.
//!
//! A [`Connection`] takes bytes and gives back bytes, typed [`Event`]s and [`Job`]s, each of which
//! is one expensive computation. A [`Schedule`] decides when jobs start and bytes leave; the
//! messages stay the same. [`Driver`] runs a connection under tokio, and [`simulation`] runs a pair
//! of them on a virtual clock.
//!
//! The engine holds no asymmetric cryptography. Algorithms come in through [`Nike`], [`Kem`] and
//! [`Signature`], and certificates through [`CertificateVerifier`]. [`SignedTls`] is the handshake
//! of RFC 8446; other protocols are written with the steps in [`handshake`].
//!
//! ```
//! use suites::{Authority, Registry, Verifier};
//! use tls_engine::{Config, SignedTls, simulation::Simulation};
//!
//! let registry = Registry::default();
//! let (kex, auth) = (registry.get("x25519")?, registry.get("ed25519")?);
//! let authority = Authority::root("CA", &auth)?;
//! let identity = authority.issue(&["localhost"], auth.generate()?)?;
//! let server = Config::server(SignedTls, kex.clone(), identity);
//! let client = Config::client(SignedTls, kex, Verifier::new(&authority.roots(), &[auth]));
//!
//! let mut simulation = Simulation::default();
//! simulation.request = b"echo me".to_vec();
//! assert_eq!(simulation.run(&client, &server)?.client.received, b"echo me");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod algorithm;
mod certificate;
mod cipher;
pub mod codec;
mod compression;
mod config;
mod driver;
mod error;
mod event;
pub mod handshake;
mod identity;
mod job;
mod message;
pub mod pace;
mod path;
mod pool;
mod prepared;
pub mod quic;
mod registry;
mod side;
mod signed;
pub mod simulation;
mod stream;
mod tickets;
mod timing;
mod traffic_key;

pub use algorithm::{
    Algorithm, AlgorithmKind, CryptoError, Identifiers, Kem, KeyPair, Nike, Secret, Signature,
    ValidatedKey,
};
pub use certificate::{CertificateError, CertificateVerifier, CertifiedKey, Subject};
pub use cipher::CipherSuite;
pub use compression::{CompressedCertificate, CompressionCache, Compressor};
pub use config::{Cached, Config, Fault, Laboratory};
pub use driver::{Driver, InlineWorkers, Stream, Workers};
pub use error::Error;
pub use event::{
    ByteCounts, EarlyData, Epoch, Event, EventLog, MessageEvent, Milestone, TimedEvent,
};
pub use identity::Identity;
pub use job::{Job, JobId, JobInfo, JobKind, JobOutput, Schedule};
pub use path::Path;
pub use pool::{KeyPool, Refill};
pub use prepared::PreparedKey;
pub use registry::{Alert, HandshakeType};
pub use side::Side;
pub use signed::SignedTls;
pub use stream::{Connection, replay};
pub use tickets::Tickets;
pub use timing::{Clock, Estimate, SystemClock, Timer, Timing};

use std::fmt::Debug;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use handshake::{Flow, Handshake};

/// A handshake protocol.
pub trait Protocol: Debug + Send + Sync + 'static {
    /// The name that users type.
    fn name(&self) -> &'static str;

    /// The `SignatureScheme` under which a long-term key is offered, if it can authenticate here.
    fn scheme(&self, key: &Algorithm) -> Option<u16>;

    /// Refuses settings that this protocol cannot use, with [`Error::Config`].
    fn check(&self, _config: &Config, _side: Side) -> Result<(), Error> {
        Ok(())
    }

    /// Whether it follows [`Config::first_contact_data`].
    fn has_first_contact_data(&self) -> bool {
        false
    }

    /// What traces call a message that it has added or changed.
    fn message_name(&self, _sender: Side, _kind: HandshakeType) -> Option<&'static str> {
        None
    }

    /// The client's side.
    fn client(&self, handshake: Handshake) -> Flow;

    /// The server's side.
    fn server(&self, handshake: Handshake) -> Flow;
}

/// For a protocol that is chosen at run time.
impl Protocol for Arc<dyn Protocol> {
    fn name(&self) -> &'static str {
        (**self).name()
    }

    fn scheme(&self, key: &Algorithm) -> Option<u16> {
        (**self).scheme(key)
    }

    fn check(&self, config: &Config, side: Side) -> Result<(), Error> {
        (**self).check(config, side)
    }

    fn has_first_contact_data(&self) -> bool {
        (**self).has_first_contact_data()
    }

    fn message_name(&self, sender: Side, kind: HandshakeType) -> Option<&'static str> {
        (**self).message_name(sender, kind)
    }

    fn client(&self, handshake: Handshake) -> Flow {
        (**self).client(handshake)
    }

    fn server(&self, handshake: Handshake) -> Flow {
        (**self).server(handshake)
    }
}

/// Locks past poisoning: no critical section here leaves its data half changed.
fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
