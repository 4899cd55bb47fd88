//! Emulated network links that need no root.
