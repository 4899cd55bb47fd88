//! The algorithms and certificates behind `tls-engine`'s traits, and the same for stock rustls.
//!
//! ```
//! use suites::{Authority, Registry, Verifier};
//! use tls_engine::simulation::Simulation;
//! use tls_engine::{Config, SignedTls};
//!
//! let registry = Registry::default();
//! let (kex, auth) = (registry.get("mlkem512")?, registry.get("falcon512")?);
//! let authority = Authority::root("Example CA", &auth)?;
//! let identity = authority.issue(&["localhost"], auth.generate()?)?;
//!
//! let verifier = Verifier::new(&authority.roots(), &[auth]);
//! let client = Config::client(SignedTls, kex.clone(), verifier);
//! let server = Config::server(SignedTls, kex, identity);
//! let outcome = Simulation::default().run(&client, &server)?;
//! assert_eq!(outcome.client.connection.byte_counts().auth, 2229);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod algorithms;
mod compression;
pub mod control;
mod identifiers;
mod long_term;
mod modelled;
mod noise;
pub mod pem;
mod registry;
mod x509;

pub use algorithms::module_isogeny::mike_backend;
pub use compression::{Brotli, Zlib};
pub use long_term::{long_term_key, refuse_variable_time};
pub use modelled::{Model, Operation};
pub use registry::Registry;
pub use x509::{
    Authority, Description, INCOMPRESSIBLE_PADDING, Logs, OcspStatus, Policy, Roots, Verifier,
    describe, identity, leaf_alone, staple,
};

/// Why an algorithm, certificate or key could not be found, made or read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No algorithm has this name.
    #[error("unknown algorithm {0:?}")]
    UnknownAlgorithm(String),
    /// An algorithm cannot be registered under this name.
    #[error("cannot name an algorithm {name:?}: {reason}")]
    BadName {
        /// The name.
        name: String,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// A protocol cannot be registered under this name.
    #[error("cannot name a protocol {name:?}: {reason}")]
    BadProtocolName {
        /// The name.
        name: String,
        /// What is wrong with it.
        reason: String,
    },
    /// An algorithm or setting that cannot serve this purpose.
    #[error("{0}")]
    Unsuitable(String),
    /// A certificate cannot be made or read.
    #[error("bad certificate: {0}")]
    Certificate(String),
    /// A PEM file cannot be read.
    #[error("bad PEM file: {0}")]
    Pem(String),
    /// The first certificate is for another key.
    #[error("the first certificate is not for this private key")]
    KeyMismatch,
    /// An algorithm failed.
    #[error(transparent)]
    Crypto(#[from] tls_engine::CryptoError),
}
