//! A sans-IO TLS 1.3 engine with jobs and events.
