//! The KEMTLS and KEMTLS-PDK handshakes.
