//! The C core of the csidh crate, and its raw bindings.
