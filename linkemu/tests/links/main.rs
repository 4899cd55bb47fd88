//! Real connections over every back end that works here.
//!
//! Times are checked against lower bounds only, which a busy machine cannot break.

#[cfg(target_os = "linux")]
mod packets;
#[cfg(target_os = "linux")]
mod processes;
mod refusals;
mod streams;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;
use std::time::Duration;

use linkemu::{Backend, Link};

const MS: Duration = Duration::from_millis(1);
const PATIENCE: Duration = Duration::from_secs(60);

/// The back ends to test. `CI` makes `packet` a must, and `LINKEMU_REQUIRE` names another.
static BACKENDS: LazyLock<Vec<Backend>> = LazyLock::new(|| {
    let works = |backend: &Backend| {
        let Err(reason) = backend.probe() else {
            return true;
        };
        let required = *backend == Backend::Stream
            || (*backend == Backend::Packet && in_ci())
            || std::env::var("LINKEMU_REQUIRE").is_ok_and(|name| name == backend.name());
        skip(required, &format!("the {backend} back end: {reason}"));
        false
    };
    Backend::ALL.iter().copied().filter(works).collect()
});

fn in_ci() -> bool {
    cfg!(target_os = "linux") && std::env::var_os("CI").is_some()
}

fn skip(required: bool, what_and_why: &str) {
    assert!(!required, "cannot test {what_and_why}");
    // The harness would hide `eprintln!`.
    let _ = writeln!(std::io::stderr(), "skipping {what_and_why}");
}

/// The client's and the server's socket.
fn connect(link: &Link) -> (TcpStream, TcpStream) {
    let (dialer, listener) = link.endpoints().unwrap();
    let mut client = dialer.connect(PATIENCE).unwrap();
    client.write_all(b"?").unwrap();
    let (mut server, _) = listener.accept().unwrap();
    client.set_read_timeout(Some(PATIENCE)).unwrap();
    server.set_read_timeout(Some(PATIENCE)).unwrap();
    server.read_exact(&mut [0]).unwrap();
    (client, server)
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

/// Sends `length` bytes, and checks that they arrive intact.
fn transfer(mut sender: &TcpStream, mut receiver: &TcpStream, length: usize) {
    let sent = noise(length);
    let mut received = vec![0; length];
    std::thread::scope(|scope| {
        scope.spawn(|| sender.write_all(&sent).unwrap());
        receiver.read_exact(&mut received).unwrap();
    });
    assert!(received == sent, "the bytes changed on the way");
}
