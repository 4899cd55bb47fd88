//! What format 3 added must open in every later release too.

use std::collections::HashMap;
use std::fs;

use linkemu::Backend;
use serde_json::json;
use sha3::{Digest, Sha3_256};

use crate::formats::{assert_keeps, assert_shows, fixtures, parse};
use crate::hosts::Server;

const FILES: [&str; 19] = [
    "algorithms.csv",
    "commands.toml",
    "commands/manifest.json",
    "commands/samples.csv",
    "cpu.json",
    "delay.txt",
    "experiment.toml",
    "pki/ca.pem",
    "pki/server.key",
    "pki/server.pem",
    "rate.txt",
    "run/manifest.json",
    "run/recordings/t2e4c4603cb0d.txt",
    "run/recordings/t8eac7e86f81f.txt",
    "run/samples.csv",
    "seed/ca.pem",
    "seed/server.key",
    "seed/server.pem",
    "trace.json",
];

#[test]
fn the_fixtures_are_as_released() {
    let scratch = fixtures(3);
    let files = FILES.map(|name| fs::read(scratch.path(name)).unwrap());
    assert_eq!(
        base16ct::lower::encode_string(&Sha3_256::digest(files.concat())),
        "5326b9018c160191245a643029779e61093648d1639243151f7d90ad6cdbad81"
    );
}

#[test]
fn run_folders_open_whole() {
    let scratch = fixtures(3);
    for (folder, count) in [("run", 4), ("commands", 1)] {
        let cases = scratch.table(&format!("table {folder}"));
        assert_eq!(cases.len(), count);
        for mut row in scratch.rows(folder) {
            let case = cases.iter().find(|it| it["kex"] == row["kex"]).unwrap();
            // A list of packets is text, even if it holds one number.
            let drops = row.remove("drop_to_client").filter(|it| !it.is_empty());
            assert_eq!(case["drop_to_client"], json!(drops));
            row.retain(|column, _| column != "format_version" && !column.ends_with("_permille"));
            assert_shows(case, &row);
        }
        scratch.succeed(&format!("report {folder}"));
    }
    let table = scratch.succeed("table run");
    assert!(
        table.contains("Calibrated: cpu.json on AMD EPYC"),
        "{table}"
    );
    assert!(table.contains("over that of “Calibrated"), "{table}");
}

#[test]
fn experiment_files_keep_their_cases() {
    let scratch = fixtures(3);
    // Even a dry run refuses commands where they would have no sockets.
    let commands = (Backend::Packet.probe().is_ok()).then_some(("commands", "commands"));
    for (file, folder) in [("experiment", "run")].into_iter().chain(commands) {
        let line = format!("run {file}.toml --dry-run --format json");
        let planned = parse(scratch.succeed(&line));
        let stored = &parse(scratch.read(&format!("{folder}/manifest.json")))["experiment"];
        for (index, handshake) in stored["handshakes"].as_array().unwrap().iter().enumerate() {
            assert_keeps(&planned["cases"][index]["handshake"], handshake);
            assert_keeps(&planned["cases"][index]["link"], &stored["links"][0]);
        }
    }
}

#[test]
fn an_attempt_repeats_from_the_folders_own_calibration_and_recordings() {
    let scratch = fixtures(3);
    for file in ["experiment.toml", "cpu.json", "rate.txt", "delay.txt"] {
        fs::remove_file(scratch.path(file)).unwrap();
    }
    // The first case is calibrated at both ends, so any build can make its attempt again.
    let trace = parse(scratch.succeed("trace --from run --case 1 --sample 1 --format json"));
    assert_eq!(trace["measured"]["first_byte_ms"], 1100.889735);
}

#[test]
fn a_quic_trace_opens_whole() {
    let scratch = fixtures(3);
    let again = parse(scratch.succeed("trace --from trace.json --format json"));
    assert_keeps(&again, &parse(scratch.read("trace.json")));
}

#[test]
fn hybrid_keys_and_seeds_serve() {
    let scratch = fixtures(3);
    let shown = scratch.succeed("cert inspect pki/server.pem");
    assert!(shown.contains("mldsa44+ed25519, 1344 bytes"), "{shown}");
    Server::start(&scratch, "--protocol tls --kex x25519");
    fs::remove_dir_all(scratch.path("pki")).unwrap();
    fs::rename(scratch.path("seed"), scratch.path("pki")).unwrap();
    Server::start(&scratch, "--protocol kemtls --kex mlkem512");
}

/// Stored rows and experiment files know the published models by name.
#[test]
fn every_algorithm_keeps_its_name_and_sizes() {
    let scratch = fixtures(3);
    let read = |text: String| {
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let rows = reader.deserialize::<HashMap<String, String>>();
        Vec::from_iter(rows.map(Result::unwrap))
    };
    let listed = read(scratch.succeed("algorithms --format csv"));
    let stored = read(scratch.read("algorithms.csv"));
    assert_eq!(stored.len(), 160);
    for old in stored {
        let new = listed.iter().find(|it| it["name"] == old["name"]);
        let is_kept = new.is_some_and(|new| old.iter().all(|(key, cell)| new[key] == *cell));
        assert!(is_kept, "{old:?} is now {new:?}");
    }
}
