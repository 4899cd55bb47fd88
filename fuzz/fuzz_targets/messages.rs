//! Edits one handshake message before it is encrypted, which reaches every parser of the engine.
//! The receiver may not panic, and reads data only if the message was left as it was.
#![no_main]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use fuzz_targets::{choose, edit};
use tls_engine::{Fault, Side};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((mut pair, sender, target, edits)) = choose(input) else {
        return;
    };
    let changed = Arc::new(AtomicBool::new(false));
    let (edits, sent, report) = (edits.to_vec(), AtomicUsize::new(0), Arc::clone(&changed));
    pair.side(sender).fault = Some(Fault::new(move |_, message| {
        if sent.fetch_add(1, Relaxed) != target {
            return;
        }
        // The header is kept true, or few edits would get as far as a parser.
        let mut body = message.split_off(4);
        let honest = body.clone();
        edit(&mut body, &edits);
        report.store(body != honest, Relaxed);
        message[1..].copy_from_slice(&(body.len() as u32).to_be_bytes()[1..]);
        message.extend(body);
    }));
    let outcome = pair.run();
    let receiver = match sender {
        Side::Client => outcome.server,
        Side::Server => outcome.client,
    };
    assert_eq!(receiver.received.is_empty(), changed.load(Relaxed));
});
