//! Where the bytes of a Certificate message go.

use tls_engine::codec::{Prefix, Reader, Writer, big_endian};
use tls_engine::{CompressedCertificate, HandshakeType};

use super::Field;
use crate::case::Compression;

/// The fields that hold a certificate, an SCT in it, and a stapled response.
pub(crate) const CERTIFICATE: &str = "cert_data";
pub(super) const SCT: &str = "SerializedSCT";
pub(super) const OCSP: &str = "ocsp_response";

/// A certificate without its SCTs, an SCT, an OCSP response, or the framing around them.
pub(crate) struct ChainPart {
    pub name: String,
    pub bytes: usize,
    pub key: usize,
    pub signature: usize,
}

/// The Certificate that a sound CompressedCertificate stands for, and its algorithm.
pub(crate) fn decompressed(message: &[u8]) -> Option<(Vec<u8>, Compression)> {
    let (&[kind, ..], body) = message.split_first_chunk::<4>()?;
    let algorithm = Compression::of_code(big_endian(body.get(..2)?))
        .filter(|_| kind == HandshakeType::COMPRESSED_CERTIFICATE.0)?;
    let known = [algorithm.compressor()?];
    // Its three bytes of length are limit enough for a trace.
    let read = |body: &mut Reader<'_>| CompressedCertificate::decode(body, &known, usize::MAX);
    let body = Reader::parse(body, "message", read)
        .ok()?
        .decompress()
        .ok()?;
    let plain = Writer::build(|message| {
        message.u8(HandshakeType::CERTIFICATE.0);
        message.vector(Prefix::U24, &body);
    });
    Some((plain.ok()?, algorithm))
}

/// The parts of a decoded message, whose bytes add up to its own. None if it holds no certificate.
pub(crate) fn chain_parts(fields: &[Field]) -> Vec<ChainPart> {
    let (mut parts, mut certificates, mut scts) = (Vec::new(), 0, 0);
    for (index, field) in fields.iter().enumerate() {
        let inside = || {
            let later = fields[index + 1..].iter();
            later.take_while(|inner| inner.depth > field.depth)
        };
        let named = |name| inside().filter(move |inner| inner.name == name);
        // The first byte of a BIT STRING counts its unused bits.
        let bits = |name| {
            named(name)
                .map(|it| it.body().len().saturating_sub(1))
                .sum()
        };
        let (name, bytes, key, signature) = match field.name {
            CERTIFICATE => {
                certificates += 1;
                let name = match certificates {
                    1 => "leaf".to_owned(),
                    2 => "intermediate".to_owned(),
                    _ => format!("intermediate {}", certificates - 1),
                };
                let own = field.body().len() - named(SCT).map(|it| it.bytes).sum::<usize>();
                (name, own, bits("subjectPublicKey"), bits("signatureValue"))
            }
            SCT => {
                scts += 1;
                let signature = named("signature").map(|it| it.body().len()).sum();
                (format!("SCT {scts}"), field.bytes, 0, signature)
            }
            OCSP => {
                let name = "OCSP response".to_owned();
                (name, field.body().len(), 0, bits("signature"))
            }
            _ => continue,
        };
        parts.push(ChainPart {
            name,
            bytes,
            key,
            signature,
        });
    }
    if certificates == 0 {
        return Vec::new();
    }
    let outermost = fields.iter().filter(|field| field.depth == 0);
    let total: usize = outermost.map(|field| field.bytes).sum();
    parts.push(ChainPart {
        name: "TLS framing".to_owned(),
        bytes: total.saturating_sub(parts.iter().map(|part| part.bytes).sum()),
        key: 0,
        signature: 0,
    });
    parts
}
