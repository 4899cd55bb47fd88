//! The OPTLS handshake: TLS 1.3 authenticated by a non-interactive key exchange.
