//! Algorithms and certificates for tls-engine and rustls.
