//! What is refused of `server_command` and `client_command` before any link is needed.

use crate::scratch::Scratch;

fn with(settings: &str) -> Scratch {
    let scratch = Scratch::new();
    let text = format!(
        "link = {{ rtt = '1ms' }}\n[[handshake]]\nprotocol = 'tls'\nkex = 'x25519'\n\
         server_command = 'touch ran'\n{settings}"
    );
    scratch.write("e.toml", &text);
    scratch
}

#[test]
fn no_command_runs_unasked_or_on_sim() {
    let scratch = with("");
    scratch.fail("run e.toml --out r", 2, "add --allow-commands\n  touch ran");
    scratch.fail(
        "run e.toml --out r --allow-commands --network sim",
        1,
        "sockets",
    );
    scratch.fail(
        "trace --protocol tls --kex x25519 --server-command true",
        2,
        "netbench run",
    );
    scratch.run("run e.toml --dry-run --allow-commands");
    scratch.succeed("calibrate e.toml --out times.json");
    assert!(!scratch.path("ran").exists() && !scratch.path("r").exists());
}

#[test]
fn what_cannot_be_imposed_or_checked_is_refused() {
    for (settings, words) in [
        ("resumption = true", "resumption: netbench can neither"),
        ("keys = 'reused'", "keys: netbench can neither"),
        (
            "server_slowdown = 2",
            "server_slowdown: netbench can neither",
        ),
        ("transport = 'quic'", "HTTP/3"),
        ("client_command = \"true\\rfalse\"", "is not one line"),
    ] {
        with(settings).fail("run e.toml --dry-run", 2, words);
    }
}
