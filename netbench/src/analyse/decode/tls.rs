//! The messages of RFC 8446, section 4, with the additions of `docs/protocols.md`.

use tls_engine::HandshakeType;

use super::codec::{named, scheme};
use super::{Decoder, chain, ocsp, quic, size, x509};
use crate::case::Compression;

/// The fields that hold a key share, and a share for authentication alone.
pub(crate) const KEY_EXCHANGE: &str = "key_exchange";
pub(crate) const NIKE_SHARE: &str = "nike_share";

/// The size of a cached certificate's SHA-256.
const HASH_BYTES: usize = 32;

pub(super) fn message(d: &mut Decoder<'_>) -> Option<()> {
    let (kind, own) = (
        HandshakeType(*d.rest().first()?),
        d.names.own_message(d.rest()),
    );
    d.code("msg_type", 1, |_| own.or(kind.name()))?;
    let len = d.peek(0, 3)?;
    d.leaf("length", 0, 3, |_| len.to_string())?;
    if own.is_some() {
        return d.remainder("body");
    }
    body(d, kind, len)?;
    if d.names.is_outside {
        d.each(|d| d.opaque("added field", 3))?;
    }
    Some(())
}

fn body(d: &mut Decoder<'_>, kind: HandshakeType, len: usize) -> Option<()> {
    use HandshakeType as T;
    match kind {
        T::CLIENT_HELLO | T::SERVER_HELLO => hello(d, kind),
        T::ENCRYPTED_EXTENSIONS => extensions(d, kind),
        T::CERTIFICATE_REQUEST => {
            d.opaque("certificate_request_context", 1)?;
            extensions(d, kind)
        }
        // RFC 7924. A whole chain starts with an empty context.
        T::CERTIFICATE if d.peek(0, 1) == Some(HASH_BYTES) && len == 1 + HASH_BYTES => {
            d.opaque("hash of the cached chain", 1)
        }
        T::CERTIFICATE => {
            d.opaque("certificate_request_context", 1)?;
            d.list("certificate_list", 3, |entry| {
                let len = entry.peek(0, 3)?;
                entry.group(chain::CERTIFICATE, size(len), 3, len, x509::certificate)?;
                extensions(entry, kind)
            })
        }
        T::COMPRESSED_CERTIFICATE => {
            compression_algorithm(d)?;
            d.number("uncompressed_length", 3)?;
            d.opaque("compressed_certificate_message", 3)
        }
        T::CERTIFICATE_VERIFY => {
            scheme(d)?;
            d.opaque(
                if d.names.proves_by_mac {
                    "signature (a MAC)"
                } else {
                    "signature"
                },
                2,
            )
        }
        T::KEM_ENCAPSULATION => {
            d.opaque("certificate_request_context", 1)?;
            d.opaque("encapsulation", 2)
        }
        T::NEW_SESSION_TICKET => {
            d.number("ticket_lifetime", 4)?;
            d.number("ticket_age_add", 4)?;
            d.opaque("ticket_nonce", 1)?;
            d.opaque("ticket", 2)?;
            extensions(d, kind)
        }
        T::END_OF_EARLY_DATA => Some(()),
        T::FINISHED => d.remainder("verify_data"),
        _ => None,
    }
}

fn hello(d: &mut Decoder<'_>, kind: HandshakeType) -> Option<()> {
    let compression = |d: &mut Decoder<'_>| {
        d.code("legacy_compression_method", 1, |code| {
            (code == 0).then_some("null")
        })
    };
    d.code("legacy_version", 2, version_name)?;
    d.leaf("random", 0, 32, |random| size(random.len()))?;
    d.opaque("legacy_session_id", 1)?;
    if kind == HandshakeType::CLIENT_HELLO {
        d.list("cipher_suites", 2, cipher_suite)?;
        d.list("legacy_compression_methods", 1, compression)?;
    } else {
        cipher_suite(d)?;
        compression(d)?;
    }
    extensions(d, kind)
}

fn extensions(d: &mut Decoder<'_>, message: HandshakeType) -> Option<()> {
    d.list("extensions", 2, |d| {
        let (code, (width, len)) = (d.peek(0, 2)?, d.length(2, 2)?);
        let name = extension_name(code);
        let value = format!("{}, {}", named(code, 2, name), size(len));
        let is_offer = message == HandshakeType::CLIENT_HELLO;
        d.group("extension", value, 2 + width, len, |body| {
            extension(body, name?, is_offer)
        })
    })
}

fn extension(d: &mut Decoder<'_>, name: &str, is_offer: bool) -> Option<()> {
    let version = |d: &mut Decoder<'_>| d.code("version", 2, version_name);
    let cached_type = |d: &mut Decoder<'_>| d.code("type", 1, |code| (code == 1).then_some("cert"));
    match (name, is_offer) {
        ("server_name", true) => d.list("server_name_list", 2, |d| {
            d.code("name_type", 1, |code| (code == 0).then_some("host_name"))?;
            d.leaf("host_name", 2, d.peek(0, 2)?, |name| {
                String::from_utf8_lossy(name).into_owned()
            })
        }),
        ("supported_groups", _) => d.list("named_group_list", 2, group),
        ("signature_algorithms" | "signature_algorithms_cert", _) => {
            d.list("supported_signature_algorithms", 2, scheme)
        }
        ("supported_versions", true) => d.list("versions", 1, version),
        ("supported_versions", false) => version(d),
        ("key_share", true) => d.list("client_shares", 2, key_share),
        ("key_share", false) => key_share(d),
        ("application_layer_protocol_negotiation", _) => d.list("protocol_name_list", 2, |d| {
            d.leaf("protocol_name", 1, d.peek(0, 1)?, |name| {
                name.escape_ascii().to_string()
            })
        }),
        ("pre_shared_key", true) => {
            d.list("identities", 2, |d| {
                d.opaque("identity", 2)?;
                d.number("obfuscated_ticket_age", 4)
            })?;
            d.list("binders", 2, |d| d.opaque("binder", 1))
        }
        ("pre_shared_key", false) => d.number("selected_identity", 2),
        // It is empty except in a ticket.
        ("early_data", false) => d.number("max_early_data_size", 4),
        ("quic_transport_parameters", _) => d.each(quic::parameter),
        ("compress_certificate", _) => d.list("algorithms", 1, compression_algorithm),
        ("padding", _) => d.remainder("zeros"),
        ("cookie", _) => d.opaque("cookie", 2),
        ("cached_info", true) => d.list("cached_info", 2, |d| {
            cached_type(d)?;
            d.opaque("hash_value", 1)
        }),
        ("cached_info", false) => d.list("cached_info", 2, cached_type),
        ("stored_auth_key", _) => {
            d.opaque("hash of the cached leaf", 1)?;
            d.opaque("encapsulation", 2)
        }
        ("proof_share", _) => {
            scheme(d)?;
            d.opaque(NIKE_SHARE, 2)
        }
        ("status_request", _) => {
            d.code("status_type", 1, |code| (code == 1).then_some("ocsp"))?;
            if is_offer {
                d.opaque("responder_id_list", 2)?;
                return d.opaque("request_extensions", 2);
            }
            let len = d.peek(0, 3)?;
            d.group(chain::OCSP, size(len), 3, len, ocsp::response)
        }
        // The control offers the remaining ones.
        ("ec_point_formats", _) => d.list("ec_point_format_list", 1, |d| {
            d.code("format", 1, |code| (code == 0).then_some("uncompressed"))
        }),
        ("psk_key_exchange_modes", _) => d.list("ke_modes", 1, |d| {
            d.code("mode", 1, |code| ["psk_ke", "psk_dhe_ke"].get(code))
        }),
        _ => None,
    }
}

fn key_share(d: &mut Decoder<'_>) -> Option<()> {
    group(d)?;
    d.opaque(KEY_EXCHANGE, 2)
}

fn group(d: &mut Decoder<'_>) -> Option<()> {
    d.code("group", 2, |code| d.names.group(code))
}

fn compression_algorithm(d: &mut Decoder<'_>) -> Option<()> {
    d.code("algorithm", 2, |code| {
        Compression::of_code(code).map(<&str>::from)
    })
}

fn cipher_suite(d: &mut Decoder<'_>) -> Option<()> {
    d.code("cipher_suite", 2, |code| match code {
        0x00ff => Some("TLS_EMPTY_RENEGOTIATION_INFO_SCSV"),
        0x1301 => Some("TLS_AES_128_GCM_SHA256"),
        0x1302 => Some("TLS_AES_256_GCM_SHA384"),
        0x1303 => Some("TLS_CHACHA20_POLY1305_SHA256"),
        _ => None,
    })
}

fn version_name(code: usize) -> Option<&'static str> {
    match code {
        0x0303 => Some("TLS 1.2"),
        0x0304 => Some("TLS 1.3"),
        _ => None,
    }
}

fn extension_name(code: usize) -> Option<&'static str> {
    Some(match code {
        0 => "server_name",
        5 => "status_request",
        10 => "supported_groups",
        11 => "ec_point_formats",
        13 => "signature_algorithms",
        16 => "application_layer_protocol_negotiation",
        21 => "padding",
        23 => "extended_master_secret",
        25 => "cached_info",
        27 => "compress_certificate",
        35 => "session_ticket",
        41 => "pre_shared_key",
        42 => "early_data",
        43 => "supported_versions",
        44 => "cookie",
        45 => "psk_key_exchange_modes",
        50 => "signature_algorithms_cert",
        51 => "key_share",
        57 => "quic_transport_parameters",
        0xff30 => "stored_auth_key",
        0xff31 => "proof_share",
        0xff40..0xff50 => "added field",
        _ => return None,
    })
}
