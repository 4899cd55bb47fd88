//! Latency experiments with post-quantum TLS handshakes.
