//! Files that a release wrote must open in every later one. Never rewrite those in `fixtures/`: for a
//! new format, add a folder.

use std::fs;
use std::path::Path;

use crate::Scratch;
use crate::hosts::Server;

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

fn format_1() -> Scratch {
    let scratch = Scratch::new();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    copy(&fixtures, &scratch.path(""));
    scratch
}

#[test]
fn a_run_folder_opens_whole() {
    let scratch = format_1();
    let (rows, cases) = (scratch.rows("run"), scratch.table("table run"));
    assert_eq!((rows.len(), cases.len()), (3, 3));
    for row in rows {
        let case = cases
            .iter()
            .find(|case| case["protocol"] == row["protocol"])
            .unwrap();
        assert_eq!(case["kex"], row["kex"]);
        assert_eq!(case["wire_bytes"].to_string(), row["wire_bytes"]);
        let ms = row["sfin_recv_ns"].parse::<f64>().unwrap() / 1e6;
        assert!((case["sfin_recv_ms"].as_f64().unwrap() - ms).abs() < 1e-3);
    }
    assert!(
        scratch
            .succeed("table run")
            .contains("Measured on AMD EPYC, 2 cores")
    );
    scratch.succeed("report run");
}

#[test]
fn an_experiment_file_keeps_its_cases() {
    let scratch = format_1();
    let json = |text: String| serde_json::from_str::<serde_json::Value>(&text).unwrap();
    let planned = json(scratch.succeed("run experiment.toml --dry-run --format json"));
    let stored = json(scratch.read("run/manifest.json"));
    let cases = planned["cases"].as_array().unwrap();
    let handshakes = Vec::from_iter(cases.iter().map(|case| case["handshake"].clone()));
    assert_eq!(
        &handshakes,
        stored["experiment"]["handshakes"].as_array().unwrap()
    );
    assert_eq!(cases[0]["link"], stored["experiment"]["links"][0]);
}

#[test]
fn a_trace_opens_whole() {
    let scratch = format_1();
    let json = |text: String| serde_json::from_str::<serde_json::Value>(&text).unwrap();
    let (stored, again) = (
        scratch.read("trace.json"),
        scratch.succeed("trace --from trace.json --format json"),
    );
    let again = json(again);
    for (field, value) in json(stored).as_object().unwrap() {
        assert_eq!(&again[field], value, "{field}");
    }
    assert!(
        scratch
            .succeed("trace --from trace.json --verbose")
            .contains("scheme: ctidh-512")
    );
}

#[test]
fn secret_keys_and_a_parameter_file_give_the_keys_that_they_gave() {
    let scratch = format_1();
    for (key, scheme) in [("builtin", "ctidh-512"), ("own", "scheme.toml")] {
        let public = scratch.read(&format!("{key}.public"));
        assert_eq!(
            scratch.succeed(&format!("nike public --key {key}.key")),
            public
        );
        scratch.succeed(&format!(
            "nike validate --scheme {scheme} --public {public}"
        ));
    }
}

/// The certificates expire, so no client verifies them here.
#[test]
fn certificates_open_and_their_key_serves() {
    let scratch = format_1();
    let shown = scratch.succeed("cert inspect pki/server.pem");
    for words in ["localhost", "ctidh-512", "falcon512", "2027-12-25"] {
        assert!(shown.contains(words), "{shown}");
    }
    Server::start(
        &scratch,
        "--protocol optls --kex ctidh-512 --client-roots pki/ca.pem",
    );
}
