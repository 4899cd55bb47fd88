//! The example's experiment, run as its documentation says.

use std::process::Command;

#[test]
fn a_nike_from_another_crate_runs_in_every_protocol() {
    let scratch = tempfile::tempdir().unwrap();
    let experiment = concat!(env!("CARGO_MANIFEST_DIR"), "/experiment.toml");
    let output = Command::new(env!("CARGO_BIN_EXE_custom-nike"))
        .args(["run", experiment, "--samples", "1", "--format", "json"])
        .current_dir(&scratch)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );

    let table: Vec<serde_json::Value> = serde_json::from_slice(&output.stdout).unwrap();
    for protocol in ["optls", "kemtls", "tls"] {
        for (kex, bytes) in [("ristretto255", 64), ("ristretto255+x25519", 128)] {
            let wanted =
                |case: &&serde_json::Value| case["protocol"] == protocol && case["kex"] == kex;
            let case = table.iter().find(wanted).unwrap();
            assert!(case["n"] == 1 && case["kex_bytes"] == bytes, "{case}");
        }
    }
}
