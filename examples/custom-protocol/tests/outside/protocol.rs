//! The example's protocols.

use serde_json::Value;
use test_harness::{Trial, named, plain};

use crate::Scratch;

pub fn tests() -> Vec<Trial> {
    plain(named![
        padding_costs_its_bytes_over_the_rate,
        the_experiment_gives_its_figures_and_opens_in_the_stock_command,
        it_runs_on_every_base_and_transport,
        a_name_that_cannot_stand_for_a_protocol_is_refused,
    ])
}

/// With models that take no time, only the link does.
fn padding_costs_its_bytes_over_the_rate() {
    let scratch = Scratch::new();
    let experiment = r#"
        samples = 1
        algorithm = [
            { name = "k", kind = "kem", public_key = 32, ciphertext = 32 },
            { name = "s", kind = "signature", public_key = 100, signature = 100 },
        ]
        link = { rtt = "30ms", rate = "1Mbit" }
        handshake = { protocol = ["tls", "tls/padded"], kex = "k", auth = "s", ca = "s" }
    "#;
    scratch.write("e.toml", experiment);
    let rows = scratch.json("example", "run e.toml --network sim --out run");
    let more = |field: &str| {
        let value = |row: &Value| row.pointer(field).and_then(Value::as_f64).unwrap();
        value(&rows[1]) - value(&rows[0])
    };
    let size = |case, name: &str| {
        let line = format!("trace --from run --case {case} --sample 1 --format json");
        let trace: Value = serde_json::from_str(&scratch.succeed("example", &line)).unwrap();
        let mut messages = trace["messages"].as_array().unwrap().iter();
        messages.find(|it| it["name"] == name).unwrap()["bytes"]
            .as_f64()
            .unwrap()
    };
    assert_eq!(size(2, "PaddedCertificate"), 4.0 + 4096.0);
    let padding = 4100.0 - size(1, "Certificate");
    assert_eq!(more("/wire_bytes"), padding);
    assert_eq!(more("/auth_bytes"), 0.0);
    // The flight grows from one segment of 1448 bytes to four, each with 52 bytes of headers.
    let expected_ms = (padding + 3.0 * 52.0) * 8.0 / 1000.0;
    let found_ms = more("/sfin_recv_ms");
    assert!(
        (found_ms - expected_ms).abs() < 0.01,
        "{found_ms} {expected_ms}"
    );
}

fn the_experiment_gives_its_figures_and_opens_in_the_stock_command() {
    let scratch = Scratch::new();
    scratch.write("e.toml", include_str!("../../experiment.toml"));
    scratch.succeed("example", "run e.toml --dry-run");
    scratch.succeed("example", "run e.toml --network sim --samples 1 --out run");
    let table = scratch.succeed("stock", "table run");
    assert_eq!(table, scratch.succeed("example", "table run"));
    assert!(
        table.contains("rates at which TLS/padded is first"),
        "{table}"
    );
    assert_eq!(
        scratch
            .json("stock", "table run/samples.csv --where protocol=tls/padded")
            .len(),
        3
    );
    scratch.succeed("stock", "report run");
    for figure in ["sweep-1", "ratio-1", "crossover-1"] {
        assert!(
            scratch
                .read(&format!("run/report-figures/{figure}.csv"))
                .contains("TLS/padded")
        );
    }

    let trace = "trace --protocol tls/padded --kex x25519 --network sim";
    scratch.succeed("example", &format!("{trace} --format json --out t.json"));
    assert!(
        scratch
            .succeed("stock", "trace --from t.json")
            .contains("PaddedCertificate")
    );

    let lack = "lacks the protocol tls/padded; use the one that registers it";
    for line in ["run --resume --out run --samples 2", "run e.toml", trace] {
        scratch.fail("stock", line, lack);
    }
    let rows = scratch.json(
        "example",
        "run --resume --out run --samples 2 --network sim",
    );
    assert!(rows.iter().all(|row| row["n"] == 2));
}

fn it_runs_on_every_base_and_transport() {
    let scratch = Scratch::new();
    let experiment = r#"
        samples = 1
        link = { rtt = "10ms" }
        [handshake]
        protocol = ["tls/padded", "kemtls/padded", "optls/padded"]
        kex = "x25519"
        transport = ["tcp", "quic"]
        mutual = [false, true]
    "#;
    scratch.write("e.toml", experiment);
    let rows = scratch.json("example", "run e.toml --network sim");
    assert_eq!(rows.len(), 12);
    assert!(
        rows.iter()
            .all(|row| row["wire_bytes"].as_f64() > Some(4096.0))
    );

    scratch.succeed("stock", "cert make --auth x25519 --out pki");
    for transport in ["tcp", "quic"] {
        let case = format!("--protocol kemtls/padded --kex x25519 --transport {transport}");
        let row = scratch.call("example", &case);
        assert_eq!(row["protocol"], "kemtls/padded");
        assert!(row["wire_bytes"].as_f64() > Some(4096.0));
    }
}

fn a_name_that_cannot_stand_for_a_protocol_is_refused() {
    let scratch = Scratch::new();
    for (program, words) in [
        ("tls=mine", "as in tls/mine"),
        ("tls=tls/a tls=TLS/A", "another protocol has that name"),
        ("tls=tls/a-b tls=tls/ab", "it is tls/a-b"),
        ("kemtls=kemtls/pdk", "it is kemtls-pdk"),
        ("kemtls=tls/mine", "it builds on kemtls"),
        ("tls=noise/mine", "unknown protocol `noise`"),
        (
            "tls=tls/abcdefghijklmnopqrstuvwxyz012",
            "up to 32 characters",
        ),
    ] {
        scratch.fail(program, "algorithms", words);
    }
}
