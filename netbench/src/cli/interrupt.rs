//! Ctrl-C, and a scheduler's request to end.

use std::{io, process, thread};

use nix::sys::signal::{SigSet, Signal};

use crate::{Error, Result};

/// On SIGINT or SIGTERM, runs `last_words` and exits as a shell reports that signal.
///
/// Call it before any thread is started. Threads then inherit a mask that keeps these signals from
/// interrupting their system calls, which would pass for failed handshakes.
pub(super) fn on_stop(last_words: impl FnOnce() + Send + 'static) -> Result<()> {
    let stops = Signal::SIGINT | Signal::SIGTERM;
    let watch = move || {
        if let Ok(signal) = stops.wait() {
            last_words();
            process::exit(128 + signal as i32);
        }
    };
    let start = || -> io::Result<()> {
        // Without SIGXFSZ, a limit on file size is an error like a full disk.
        SigSet::thread_block(&(stops | Signal::SIGXFSZ))?;
        thread::Builder::new().spawn(watch).map(drop)
    };
    start().map_err(Error::io("watch for Ctrl-C"))
}
