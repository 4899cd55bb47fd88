//! Edits one write on the wire. Neither end may panic, or read data that was not sent.
#![no_main]

use fuzz_targets::{choose, edit};
use tls_engine::simulation::Simulation;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((pair, sender, target, edits)) = choose(input) else {
        return;
    };
    let (edits, mut writes) = (edits.to_vec(), 0..);
    let mut simulation = Simulation::default();
    simulation.interfere = Box::new(move |side, bytes| {
        if side == sender && writes.next() == Some(target % 4) {
            edit(bytes, &edits);
        }
    });
    let outcome = pair.run_in(&mut simulation);
    for end in [outcome.client, outcome.server] {
        assert!(end.received.is_empty() || end.received == simulation.request);
    }
});
