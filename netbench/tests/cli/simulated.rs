//! Runs and traces on the virtual clock, whose times are exact.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;

use serde_json::{Value, json};

use crate::Scratch;

const MS: u64 = 1_000_000;
const MODELS: &str = "
[[algorithm]]
name = 'kem'
kind = 'kem'
public_key = 100
ciphertext = 100
keygen = '70ms'
encapsulate = '11ms'
decapsulate = '13ms'
[[algorithm]]
name = 'sig'
kind = 'signature'
public_key = 50
signature = 60
sign = '17ms'
verify = '19ms'
[[algorithm]]
name = 'free'
kind = 'signature'
public_key = 50
signature = 60
[[algorithm]]
name = 'nike'
kind = 'nike'
public_key = 64
keygen = '40ms'
derive = '40ms'
";

/// A column of each case's only attempt, in whole milliseconds.
fn exact_ms<const N: usize>(handshake: &str, flags: &str, columns: [&str; N]) -> Vec<[u64; N]> {
    let scratch = Scratch::new();
    let text = format!("samples = 1\n{MODELS}[link]\nrtt = '100ms'\n[handshake]\n{handshake}");
    scratch.write("e.toml", &text);
    scratch.succeed(&format!("run e.toml --out run --network sim {flags}"));
    let rows = by_attempt(scratch.rows("run"));
    let times = rows.values().map(|row| {
        columns.map(|column| {
            let ns: u64 = row[column].parse().unwrap();
            assert_eq!(ns % MS, 0, "{column} is {ns}");
            ns / MS
        })
    });
    times.collect()
}

type Row = HashMap<String, String>;

/// Without the two columns that tell one run from another.
fn by_attempt(rows: Vec<Row>) -> BTreeMap<[u64; 2], Row> {
    let entry = |mut row: Row| {
        assert!(row.remove("run").and(row.remove("ended_unix_s")).is_some());
        (["case", "sample"].map(|it| row[it].parse().unwrap()), row)
    };
    rows.into_iter().map(entry).collect()
}

#[test]
fn both_stacks_take_their_round_trips_and_their_slowed_jobs() {
    let handshake = "protocol = ['tls', 'tls-rustls']\nkex = 'kem'\nauth = 'sig'\nca = 'sig'\n";
    let columns = [
        "connect_ns",
        "sfin_recv_ns",
        "client_cpu_ns",
        "server_cpu_ns",
    ];
    // The client's key is made while TCP connects, unless it takes longer.
    let (server, client) = (11 + 17, 13 + 2 * 19);
    assert_eq!(
        exact_ms(handshake, "", columns),
        [[100, 200 + server + client, 70 + client, server]; 2]
    );
    let slowed = format!("{handshake}client_slowdown = 2\nserver_slowdown = 3");
    let sfin = 140 + 100 + 3 * server + 2 * client;
    assert_eq!(
        exact_ms(&slowed, "", columns),
        [[100, sfin, 2 * (70 + client), 3 * server]; 2]
    );
}

#[test]
fn jobs_queue_for_the_simulated_workers() {
    let handshake = "protocol = 'optls'\nkex = 'nike'\nca = 'free'\nkeys = 'pregen'\ncached = true\n\
                     schedule = ['serial', 'pipelined']";
    let sfin = |flags| exact_ms(handshake, flags, ["sfin_recv_ns"]).concat();
    // Four derivations in turn; or the server's two, in turn or side by side.
    assert_eq!(sfin(""), [200 + 4 * 40, 200 + 2 * 40]);
    assert_eq!(sfin("--cores 4"), [200 + 4 * 40, 200 + 40]);
}

#[test]
fn a_real_job_is_charged_its_cpu_time() {
    let scratch = Scratch::new();
    let text = "samples = 2\n[link]\nrtt = '200ms'\n[[handshake]]\nprotocol = ['tls', 'tls-rustls']\n\
                kex = 'mlkem512'\nauth = 'ed25519'\nca = 'ed25519'";
    scratch.write("e.toml", text);
    scratch.succeed("run e.toml --out run --network sim --traces all");
    for row in scratch.rows("run") {
        let ns = |column: &str| row[column].parse::<u64>().unwrap();
        assert!(ns("server_cpu_ns") > 0);
        assert!(ns("sfin_recv_ns") > 400 * MS + ns("server_cpu_ns"));
        for column in ["job_stall_ns", "machine_stall_ns", "server_warm_ns"] {
            assert_eq!(row[column], "");
        }
    }
    let shown = scratch.succeed("trace --from run/traces/case-2-sample-1.json");
    assert!(shown.contains("Simulated: TCP is a model"), "{shown}");
    let again = "trace --from run --case 1 --sample 1";
    scratch.fail(again, 1, "only an attempt on sim with replayed times");
}

#[test]
fn a_timeout_cuts_a_job_short_and_leaves_nothing_for_the_next_attempt() {
    let scratch = Scratch::new();
    let models = MODELS.replace("'17ms'", "'3000s'");
    let text = format!(
        "samples = 2\ntimeout = '1s'\n{models}[link]\nrtt = '100ms'\n\
         [handshake]\nprotocol = 'tls'\nkex = 'kem'\nauth = 'sig'\nca = 'free'"
    );
    scratch.write("e.toml", &text);
    let run = "run e.toml --out run --network sim --jobs 1";
    scratch.fail(run, 1, "2 of the attempts failed");
    let rows = scratch.rows("run");
    let cpu: u64 = rows[0]["server_cpu_ns"].parse().unwrap();
    assert!((850 * MS..=900 * MS).contains(&cpu), "{cpu}");
    assert_eq!([&rows[0]["outcome"], &rows[1]["outcome"]], ["timeout"; 2]);
    assert_eq!(rows[0]["server_cpu_ns"], rows[1]["server_cpu_ns"]);
}

/// Calibrated ends with every kind of state that could pass from one attempt to the next.
fn repeatable() -> Scratch {
    let scratch = Scratch::new();
    for (name, scale) in [("phone", 900_001), ("xeon", 100_003)] {
        let times = Vec::from_iter((1..20).map(|n: u64| n * scale));
        let machine = json!({
            "format_version": 1, "cpu": name, "measured": "2026-01-01T00:00:00Z",
            "version": "0.3.0", "debug_build": false,
            "recordings": {
                "x25519": {"public_key": 32, "output": 0,
                    "times_ns": {"keygen": times, "validate": times, "derive": times}},
                "ecdsa-p256": {"public_key": 65, "output": 71,
                    "times_ns": {"sign": times, "verify": times}},
            },
        });
        scratch.write(&format!("{name}.json"), &machine.to_string());
    }
    let common =
        "kex = 'x25519'\nca = 'ecdsa-p256'\nclient_cpu = 'phone.json'\nserver_cpu = 'xeon.json'";
    let text = format!(
        "samples = 12\nseed = 5\ntimeout = '1500ms'\n\
         [link]\nrtt = '40ms'\nrate = '2Mbit'\nloss = '12%'\njitter = '2ms'\n\
         [[handshake]]\n{common}\nprotocol = ['optls', 'kemtls']\nkeys = ['pregen', 'reused']\n\
         [[handshake]]\n{common}\nprotocol = ['tls', 'tls-rustls']\nauth = 'ecdsa-p256'\n\
         early_data = [false, true]\nscts = 1\nocsp = true\nmutual = true\nresponse = '20kB'"
    );
    scratch.write("e.toml", &text);
    scratch
}

/// Some attempts time out, which fails the command.
fn run(scratch: &Scratch, flags: &str) {
    let ran = scratch.run(&format!("run e.toml --network sim {flags}"));
    assert!(ran.stderr.contains("the samples are in"), "{}", ran.stderr);
}

#[test]
fn rows_repeat_whatever_the_jobs_shards_stops_and_traces() {
    let scratch = repeatable();
    run(&scratch, "--out whole --jobs 1");
    let whole = by_attempt(scratch.rows("whole"));
    let values = |column: &str| BTreeSet::from_iter(whole.values().map(|row| &row[column][..]));
    assert_eq!(whole.len(), 8 * 12);
    assert_eq!(values("outcome"), ["ok", "timeout"].into());
    assert!(values("server_cpu_ns").len() > 30);
    for ([_, sample], row) in whole.iter().filter(|(_, row)| row["keys"] == "reused") {
        assert_eq!(row["client_pregen_ns"] != "0", sample % 10 == 1);
    }

    run(&scratch, "--out many --jobs 5 --traces");
    run(&scratch, "--out grown --samples 5");
    run(&scratch, "--out grown --resume --jobs 3");
    (1..=3).for_each(|shard| run(&scratch, &format!("--out part{shard} --shard {shard}/3")));
    let parts = ["part1", "part2", "part3"].map(|it| scratch.rows(it));
    for rows in [scratch.rows("many"), scratch.rows("grown"), parts.concat()] {
        let rows = by_attempt(rows);
        assert_eq!(rows.len(), whole.len());
        whole
            .iter()
            .for_each(|(at, row)| assert_eq!(&rows[at], row));
    }

    let reseeded = scratch.read("e.toml").replace("seed = 5", "seed = 6");
    scratch.write("e.toml", &reseeded);
    run(&scratch, "--out other");
    assert_ne!(by_attempt(scratch.rows("other")), whole);
}

#[test]
fn any_attempt_of_a_repeatable_run_is_traced_afterwards() {
    let scratch = repeatable();
    run(&scratch, "--out run");
    for file in ["e.toml", "phone.json", "xeon.json"] {
        fs::remove_file(scratch.path(file)).unwrap();
    }
    let rows = by_attempt(scratch.rows("run"));
    let timeout = rows.iter().find(|(_, row)| row["outcome"] == "timeout");
    for [case, sample] in (1..=8).map(|n| [n, n + 3]).chain([*timeout.unwrap().0]) {
        let line = format!("trace --from run --case {case} --sample {sample} --format json");
        let trace = scratch.succeed(&format!("{line} --pcap one.pcapng"));
        let (trace, row): (Value, _) = (trace.parse().unwrap(), &rows[&[case, sample]]);
        let ns = trace["measured"]["last_byte_ms"]
            .as_f64()
            .map(|ms| ms * 1e6);
        let ns = ns.map_or(String::new(), |ns| ns.round().to_string());
        assert_eq!(ns, row["last_byte_ns"]);
        let packets = trace["packets"].as_array().unwrap();
        let lost = packets.iter().filter(|it| it["received_ms"].is_null());
        assert_eq!(lost.count().to_string(), row["packets_lost"]);
        assert!(fs::metadata(scratch.path("one.pcapng")).unwrap().len() > 0);
    }

    for case in 1..=8 {
        let line = format!("trace --from run --case {case} --sample slowest --format json");
        let trace: Value = scratch.succeed(&line).parse().unwrap();
        let time = |sample: u64| match &rows[&[case, sample]] {
            row if row["outcome"] == "timeout" => u64::MAX,
            row => row["first_byte_ns"].parse().unwrap(),
        };
        let found = trace["origin"]["row"]["sample"].as_u64().unwrap();
        assert_eq!(Some(time(found)), (1..=12).map(time).max());
    }

    scratch.fail("trace --from run", 1, "with --case and --sample");
    scratch.fail("trace --from run --case 9 --sample 1", 1, "cases 1 to 8");
    let mut manifest: Value = scratch.read("run/manifest.json").parse().unwrap();
    manifest["seed"] = json!(6);
    scratch.write("run/manifest.json", &manifest.to_string());
    let again = "trace --from run --case 1 --sample 1";
    scratch.fail(again, 1, "is not that of its row");
}

#[test]
fn a_trace_repeats_with_the_seed_that_it_shows() {
    let scratch = Scratch::new();
    scratch.write("models.toml", MODELS);
    let trace = |flags: &str| -> Value {
        let line = "trace --network sim --algorithms models.toml --protocol tls --kex kem --auth sig \
                    --ca sig --rtt 50ms --jitter 10ms --format json";
        (scratch.succeed(&format!("{line} {flags}")).parse()).unwrap()
    };
    let first = trace("");
    let seed = first["origin"]["seed"].as_u64().unwrap();
    assert_eq!(
        trace(&format!("--seed {seed}"))["measured"],
        first["measured"]
    );
    assert_ne!(trace("--seed 1")["measured"], trace("--seed 2")["measured"]);
}
