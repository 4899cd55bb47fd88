//! One machine's times, replayed by each end.

use std::fs;

use serde_json::{Value, json};

use crate::Scratch;

const MS: u64 = 1_000_000;
const HANDSHAKE: &str =
    "protocol = ['tls', 'tls-rustls']\nkex = 'x25519'\nauth = 'ed25519'\nca = 'ed25519'\n";

fn experiment(cpus: &str) -> String {
    format!("samples = 2\nseed = 1\n[link]\nrtt = '2ms'\n[handshake]\n{HANDSHAKE}{cpus}")
}

/// A machine on which only signatures take time.
fn machine(cpu: &str, sign_ms: u64, verify_ms: u64, signature: u64) -> Value {
    json!({
        "format_version": 1, "cpu": cpu, "measured": "2026-01-01T00:00:00Z", "version": "0.3.0",
        "debug_build": false,
        "recordings": {
            "x25519": {"public_key": 32, "output": 0,
                "times_ns": {"keygen": [0], "validate": [0], "derive": [0]}},
            "ed25519": {"public_key": 32, "output": signature,
                "times_ns": {"sign": [sign_ms * MS], "verify": [verify_ms * MS]}},
        },
    })
}

fn with_two_machines() -> Scratch {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("sub")).unwrap();
    scratch.write("sub/phone.json", &machine("Phone", 900, 40, 65).to_string());
    scratch.write("sub/xeon.json", &machine("Xeon", 30, 700, 64).to_string());
    let cpus = "client_cpu = 'phone.json'\nserver_cpu = 'xeon.json'";
    scratch.write("sub/e.toml", &experiment(cpus));
    scratch
}

#[test]
fn each_end_replays_its_own_file_and_the_folder_needs_neither() {
    let scratch = with_two_machines();
    let printed = scratch.succeed("run sub/e.toml --out run --network sim");
    assert!(printed.contains("phone.json on Phone"), "{printed}");
    let trace = "trace --protocol tls --kex x25519 --auth ed25519 --ca ed25519 --network sim";
    let traced = scratch.succeed(&format!("{trace} --client-cpu sub/phone.json"));
    assert!(traced.contains("client on sub/phone.json"), "{traced}");

    fs::remove_dir_all(scratch.path("sub")).unwrap();
    // Nor does it need the machine that began it.
    let manifest = scratch.read("run/manifest.json");
    scratch.write(
        "run/manifest.json",
        &manifest.replacen("\"cpu\": \"", "\"cpu\": \"x", 1),
    );
    scratch.succeed("run --resume --out run --samples 3");
    let rows = scratch.rows("run");
    assert_eq!(rows.len(), 6);
    for row in rows {
        let cpus = [&row["client_cpu"], &row["server_cpu"]];
        assert_eq!(cpus, ["phone.json", "xeon.json"]);
        // One signature and two checks. The server's file gives their size.
        let ms = |column: &str| row[column].parse::<u64>().unwrap() / MS;
        assert_eq!([ms("server_cpu_ns"), ms("client_cpu_ns")], [30, 80]);
        assert_eq!(row["auth_bytes"], (32 + 64 + 64).to_string());
    }
}

#[test]
fn the_flags_calibrate_and_seed_an_experiment_that_does_neither() {
    let scratch = with_two_machines();
    let lossy = experiment("").replace("seed = 1\n[link]", "[link]\nloss = '20%'");
    scratch.write("e.toml", &lossy);
    let run = "run e.toml --network sim --samples 20 --calibration sub/xeon.json";
    let times = |out: &str, seed: u64| {
        scratch.succeed(&format!("{run} --seed {seed} --out {out}"));
        let mut rows = scratch.rows(out);
        rows.sort_by_key(|row| (row["case"].clone(), row["sample"].clone()));
        Vec::from_iter(rows.iter().map(|row| row["first_byte_ns"].clone()))
    };
    let first = times("a", 5);
    assert_eq!(first, times("b", 5));
    assert_ne!(first, times("c", 6));
    let resume = format!("{run} --resume --out a --seed");
    scratch.succeed(&format!("{resume} 5"));
    scratch.fail(&format!("{resume} 6"), 1, "changed in its seed");
    let other = "run --resume --out a --calibration sub/phone.json";
    scratch.fail(other, 1, "changed in its calibration files");

    // An end's own file wins.
    scratch.write("sub/own.toml", &experiment("client_cpu = 'phone.json'"));
    scratch.succeed("run sub/own.toml --network sim --calibration sub/xeon.json --out own");
    for row in scratch.rows("own") {
        let cpus = [&row["client_cpu"], &row["server_cpu"]];
        assert_eq!(cpus, ["phone.json", "xeon.json"]);
        let ms = |column: &str| row[column].parse::<u64>().unwrap() / MS;
        assert_eq!([ms("server_cpu_ns"), ms("client_cpu_ns")], [30, 80]);
    }
    let lacking = "run tour --calibration sub/xeon.json";
    scratch.fail(lacking, 2, "xeon.json has no times for");
    scratch.fail("run --calibration no.json", 2, "cannot read no.json");
}

#[test]
fn a_real_run_pairs_with_one_calibration_and_guesses_at_no_other() {
    let scratch = with_two_machines();
    scratch.write("real.toml", &experiment(""));
    let swept = "client_cpu = ['phone.json', 'xeon.json']\nserver_cpu = 'xeon.json'";
    scratch.write("sub/swept.toml", &experiment(swept));
    for (out, file) in [
        ("real", "real.toml"),
        ("xeon", "real.toml --calibration sub/xeon.json"),
        ("phone", "real.toml --calibration sub/phone.json"),
        ("swept", "sub/swept.toml"),
    ] {
        scratch.succeed(&format!("run {file} --network sim --out {out}"));
    }
    let first_byte = |case: &Value| case["first_byte_ms"].clone();
    for (ours, theirs, expected) in [
        ("real", "xeon", true),
        ("xeon", "real", true),
        ("real", "swept", false),
        ("phone", "xeon", false),
    ] {
        let case = &scratch.table(&format!("table {ours} --compare {theirs}"))[0];
        let other = first_byte(&scratch.table(&format!("table {theirs}"))[0]);
        let expected = if expected { other } else { Value::Null };
        assert_eq!(first_byte(&case["compare"]), expected, "{ours}, {theirs}");
    }
}

#[test]
fn rows_of_different_calibrations_never_pool() {
    let scratch = with_two_machines();
    scratch.succeed("run sub/e.toml --out old --network sim");
    // Another layout is the same calibration.
    scratch.write(
        "sub/xeon.json",
        &format!("{:#}", machine("Xeon", 30, 700, 64)),
    );
    scratch.succeed("run sub/e.toml --out old --resume --samples 3");
    scratch.write("sub/xeon.json", &machine("Xeon", 31, 700, 64).to_string());
    let resume = "run sub/e.toml --out old --resume --samples 4";
    scratch.fail(resume, 1, "changed in its calibration files");
    scratch.succeed("run sub/e.toml --out new --network sim");
    for paths in ["old new", "old/samples.csv new/samples.csv"] {
        assert_eq!(scratch.table(&format!("table {paths}")).len(), 4);
        let printed = scratch.succeed(&format!("table {paths}"));
        assert!(printed.contains("xeon.json as c"), "{printed}");
    }
}

#[test]
fn calibrate_writes_the_file_that_an_experiment_already_names() {
    let scratch = Scratch::new();
    scratch.write("e.toml", &experiment("server_cpu = ['a.json', 'b.json']"));
    scratch.fail("run e.toml", 2, "server_cpu: cannot read a.json");
    scratch.fail("calibrate e.toml --out e.toml", 2, "given twice");
    scratch.succeed("calibrate e.toml --out a.json");
    let file: Value = serde_json::from_str(&scratch.read("a.json")).unwrap();
    let names = Vec::from_iter(file["recordings"].as_object().unwrap().keys());
    assert_eq!(names, ["ed25519", "x25519"]);
    scratch.write("b.json", &machine("B", 5, 5, 64).to_string());
    // On whichever network this machine has. The client replays times that the run measures.
    let cases = scratch.table("run e.toml --out run");
    let swept = Vec::from_iter(cases.iter().map(|it| it["server_cpu"].as_str().unwrap()));
    assert_eq!(swept, ["a.json", "b.json", "a.json", "b.json"]);
    assert!(
        cases
            .iter()
            .all(|it| it["n"] == 2 && it["modelled"] == true)
    );
    let manifest: Value = serde_json::from_str(&scratch.read("run/manifest.json")).unwrap();
    assert_eq!(file["cpu"], manifest["cpu"]);
}

#[test]
fn a_file_that_cannot_serve_is_refused_with_the_cause() {
    let scratch = with_two_machines();
    let sound = scratch.read("sub/xeon.json");
    for (from, to, cause) in [
        (
            "ed25519",
            "ed448",
            "xeon.json has no times for ed25519; make it again",
        ),
        ("[30000000]", "[]", "has no \"sign\" times for ed25519"),
        ("[30000000]", "[-3]", "xeon.json: it is damaged"),
        ("[30000000]", "[3600000000001]", "times up to 1 h"),
        (
            "\"public_key\":32",
            "\"public_key\":33",
            "differ in the size",
        ),
        (
            "\"format_version\":1",
            "\"format_version\":2",
            "needs a newer netbench",
        ),
        ("}}}}", "", "xeon.json: it is damaged"),
    ] {
        scratch.write("sub/xeon.json", &sound.replace(from, to));
        scratch.fail("run sub/e.toml --dry-run", 2, cause);
    }
}
