//! Whole handshakes of every protocol. One binary, because linking dominates the build.

mod flows;
mod refusals;
mod rustls_interop;
mod streams;
mod support;
