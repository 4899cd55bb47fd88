//! The whole `netbench` command, with one more NIKE: Diffie-Hellman in ristretto255.
//!
//!     cargo run --release -p custom-nike -- run examples/custom-nike/experiment.toml
//!
//! To measure your own, copy this crate and replace the two trait implementations.

use std::process::ExitCode;

use curve25519_dalek::ristretto::CompressedRistretto;
use curve25519_dalek::traits::IsIdentity;
use curve25519_dalek::{RistrettoPoint, Scalar};
use netbench::tls::{CryptoError, Nike, Secret, ValidatedKey};
use zeroize::Zeroizing;

fn main() -> ExitCode {
    netbench::cli::main_with(|registry| {
        registry.register_nike("ristretto255", Ristretto)?;
        Ok(())
    })
}

struct Ristretto;

impl Nike for Ristretto {
    fn public_key_len(&self) -> usize {
        32
    }

    fn generate(&self) -> Result<(Vec<u8>, Secret), CryptoError> {
        let mut secret = Zeroizing::new([0; 64]);
        getrandom::fill(&mut *secret).map_err(|error| CryptoError::Failed(error.to_string()))?;
        let public = RistrettoPoint::mul_base(&*scalar(&*secret)?);
        Ok((public.compress().as_bytes().to_vec(), secret[..].into()))
    }

    /// OPTLS applies the server's long-term key to whatever passes here.
    fn validate(&self, public: &[u8]) -> Result<Box<dyn ValidatedKey>, CryptoError> {
        let encoded = CompressedRistretto::from_slice(public).ok();
        match encoded.and_then(|encoded| encoded.decompress()) {
            Some(point) if !point.is_identity() => Ok(Box::new(PeerKey(point))),
            _ => Err(CryptoError::Refused(
                "not a generator of ristretto255".into(),
            )),
        }
    }
}

struct PeerKey(RistrettoPoint);

impl ValidatedKey for PeerKey {
    fn derive(&self, secret: &[u8]) -> Result<Secret, CryptoError> {
        let shared = self.0 * *scalar(secret)?;
        Ok(shared.compress().as_bytes()[..].into())
    }
}

fn scalar(secret: &[u8]) -> Result<Zeroizing<Scalar>, CryptoError> {
    let wide = secret.try_into();
    let wide = wide.map_err(|_| CryptoError::Failed("a secret key has 64 bytes".into()))?;
    Ok(Scalar::from_bytes_mod_order_wide(wide).into())
}
