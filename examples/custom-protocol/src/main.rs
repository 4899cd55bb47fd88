//! The whole `netbench` command, with handshakes that hide the length of the server's certificate.
//!
//! Certificate is encrypted, but its length can tell an observer which of a host's sites is visited.
//! Here it is padded to a multiple of 4096 bytes, and the experiment shows what that costs:
//!
//!     cargo run --release -p custom-protocol -- run examples/custom-protocol/experiment.toml --network sim
//!
//! To measure an idea of your own, start from `docs/extending.md`.

use std::process::ExitCode;

use netbench::tls::codec::{Prefix, Reader, Writer};
use netbench::tls::{
    Error, Handshake, HandshakeType, Kemtls, Optls, Protocol, Side, SignedTls, Variant,
};

const BLOCK: usize = 4096;
const NAME: &str = "PaddedCertificate";

fn main() -> ExitCode {
    netbench::cli::main_with(|registry| {
        registry.register_protocol("tls/padded", padded(SignedTls))?;
        registry.register_protocol("kemtls/padded", padded(Kemtls))?;
        registry.register_protocol("optls/padded", padded(Optls))?;
        Ok(())
    })
}

fn padded(base: impl Protocol) -> Variant {
    Variant::of(base).rewrite(Side::Server, HandshakeType::CERTIFICATE, NAME, pad, unpad)
}

/// The usual body behind its length, and then zeros.
fn pad(_: &Handshake, body: &[u8]) -> Result<Vec<u8>, Error> {
    let mut padded = Writer::build(|message| message.vector(Prefix::U24, body))?;
    padded.resize(padded.len().next_multiple_of(BLOCK), 0);
    Ok(padded)
}

/// The handshake goes on to parse and verify what this returns.
fn unpad(_: &Handshake, padded: &[u8]) -> Result<Vec<u8>, Error> {
    Reader::parse(padded, NAME, |message| {
        let body = message.vector(Prefix::U24)?;
        let is_blank = message.rest()?.iter().all(|&byte| byte == 0);
        match is_blank && padded.len().is_multiple_of(BLOCK) {
            true => Ok(body.to_vec()),
            false => Err(Error::IllegalParameter("a certificate with wrong padding")),
        }
    })
}
