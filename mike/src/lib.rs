//! MIKE, the module isogeny key exchange of Basso et al. (IACR ePrint 2026/2377).
//!
//! ```
//! let scheme = mike::Scheme::named("mike-1")?;
//! let (alice, bob) = (scheme.generate_secret_key()?, scheme.generate_secret_key()?);
//! let (sent_to_bob, sent_to_alice) = (alice.public_key(), bob.public_key());
//!
//! let at_bob = bob.derive(&scheme.validate(&sent_to_bob)?)?;
//! let at_alice = alice.derive(&scheme.validate(&sent_to_alice)?)?;
//! assert_eq!(at_bob.as_bytes(), at_alice.as_bytes()); // hash it with both public keys before use
//! # Ok::<(), mike::Error>(())
//! ```
//!
//! MIKE is new, and its safety with static keys under active attack is unconfirmed. Use it in a
//! hybrid. The project's `docs/mike.md` has the caveats, and this crate's README the notation of its comments.
//!
//! A build with debug assertions or overflow checks is not constant time.

mod backend;
mod curve;
mod engine;
mod error;
mod field;
mod fourfold;
mod keys;
mod parameters;
#[doc(hidden)]
pub mod probe;
mod scheme;
mod stack;
mod strategy;
mod surface;

pub use backend::Backend;
pub use error::{Error, KeyFault, Result};
pub use keys::{PublicKey, SecretKey, SharedSecret};
pub use parameters::Parameters;
pub use scheme::Scheme;

#[cfg(test)]
fn main() -> std::process::ExitCode {
    test_harness::run([
        field::tests::tests(),
        #[cfg(target_arch = "x86_64")]
        field::ifma::tests::tests(),
        fourfold::tests::tests(),
        keys::tests::tests(),
        strategy::tests::tests(),
    ])
}
