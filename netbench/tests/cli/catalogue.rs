//! Published models, their presets, times in cycles, and the largest flights.

use serde_json::{Value, json};

use crate::Scratch;

const HEAD: &str = "samples = 1\nseed = 1\nlink = { rtt = '10ms' }\n";

fn column(rows: &[Value], field: &str) -> Value {
    Value::from_iter(rows.iter().map(|row| row[field].clone()))
}

#[test]
fn the_list_has_real_and_modelled_algorithms_with_their_sources() {
    let scratch = Scratch::new();
    let list = scratch.succeed("algorithms --format json");
    let list: Vec<Value> = serde_json::from_str(&list).unwrap();
    let fields = [
        "kind",
        "level",
        "public_key",
        "ciphertext",
        "signature",
        "modelled",
        "sign_ms",
    ];
    for (name, expected) in [
        ("mlkem768", json!(["kem", 3, 1184, 1088, null, false, null])),
        ("mike-1", json!(["nike", 1, 80, null, null, false, null])),
        (
            "mayo2",
            json!(["signature", 1, 2928, null, 239, true, 0.0262]),
        ),
    ] {
        let it = list.iter().find(|it| it["name"] == name).unwrap();
        assert_eq!(
            Value::from_iter(fields.map(|field| it[field].clone())),
            expected
        );
    }
    let text = scratch.succeed("algorithms");
    for it in &list {
        assert!(
            it["public_key"].is_u64() && it["version"].is_string(),
            "{it}"
        );
        assert!(text.contains(it["name"].as_str().unwrap()), "{it}");
        if it["modelled"] == true {
            assert!(text.contains(it["source"].as_str().unwrap()), "{it}");
        }
    }
}

#[test]
fn an_experiment_s_own_algorithm_wins_over_a_published_one() {
    let scratch = Scratch::new();
    let own =
        "[[algorithm]]\nname = 'UOV_III'\nkind = 'signature'\npublic_key = 7\nsignature = 200\n";
    let handshake =
        "[[handshake]]\nprotocol = 'tls'\nkex = 'x25519'\nauth = 'uov-iii'\nca = 'ed25519'\n";
    for (declared, bytes, is_published) in [(own, 7 + 200, false), ("", 1_347_912 + 209, true)] {
        scratch.write("e.toml", &format!("{HEAD}{handshake}{declared}"));
        let rows = scratch.table(&format!("run e.toml --network sim --out {bytes}"));
        assert_eq!(rows[0]["auth_bytes"], bytes + 64);
        let table = scratch.succeed(&format!("table {bytes}"));
        assert_eq!(table.contains("8488C"), is_published, "{table}");
    }
    scratch.write(
        "e.toml",
        &format!("{HEAD}{}", handshake.replace("uov-iii", "faets-128s")),
    );
    scratch.fail("run e.toml", 2, "did you mean `faest-128s`?");
}

#[test]
fn times_in_cycles_follow_the_clock() {
    let scratch = Scratch::new();
    let write = |times: &str| {
        let algorithm =
            format!("[[algorithm]]\nname = 'n'\nkind = 'nike'\npublic_key = 8\n{times}");
        let handshake = "handshake = { protocol = 'optls', kex = 'n' }";
        scratch.write("e.toml", &format!("{HEAD}{handshake}\n{algorithm}"));
    };
    write(
        "keygen = '3000 kcycles'\nderive = ['6Mcycles', '85372 cycles']\nclock = ['3GHz', '500 MHz']",
    );
    let times = [
        "1 ms, derive 2",
        "1 ms, derive 0.028457",
        "6 ms, derive 12",
        "6 ms, derive 0.170744",
    ];
    let models = times.map(|it| format!("n: nike, public_key 8 B, keygen {it} ms"));
    assert_eq!(
        column(&scratch.table("run e.toml --network sim"), "models"),
        json!(models)
    );
    for (times, cause) in [
        (
            "derive = '6Mcycles'",
            "e.toml:9: derive: a time in cycles needs a clock",
        ),
        (
            "derive = '6ms'\nclock = '3GHz'",
            "no time here is in cycles",
        ),
        ("derive = '6Mcycles'\nclock = 3", "has no unit"),
        ("derive = '6Mcycles'\nclock = '0GHz'", "is no clock"),
        ("derive = '9e17 cycles'\nclock = '1Hz'", "at most 1 h"),
        (
            "derive = '6 bicycles'\nclock = '1Hz'",
            "cycles, kcycles or Mcycles",
        ),
    ] {
        write(times);
        scratch.fail("run e.toml --dry-run", 2, cause);
    }
}

/// Each of the three flights has 4 MB: the client's key, the server's, and the client's own.
#[test]
fn flights_of_four_megabytes_run_and_are_traced_on_both_transports() {
    let scratch = Scratch::new();
    let write = |key: u64| {
        let kem = format!("{{ name = 'k', kind = 'kem', public_key = {key}, ciphertext = 100 }}");
        let handshake =
            "protocol = 'kemtls', kex = 'k', mutual = true, transport = ['tcp', 'quic']";
        scratch.write(
            "e.toml",
            &format!("{HEAD}algorithm = {kem}\nhandshake = {{ {handshake} }}"),
        );
    };
    write(3_999_900);
    let rows = scratch.table("run e.toml --network sim --out run --traces all");
    assert_eq!(column(&rows, "kex_bytes"), json!([4_000_000, 4_000_000]));
    let traces = Vec::from_iter(std::fs::read_dir(scratch.path("run/traces")).unwrap());
    assert_eq!(traces.len(), 2);
    for trace in traces {
        let shown = scratch.succeed(&format!("trace --from {}", trace.unwrap().path().display()));
        assert!(shown.contains("Finished"), "{shown}");
    }
    write(3_999_901);
    scratch.fail(
        "run e.toml",
        2,
        "4000001 B of modelled keys and signatures, past the limit of 4 MB",
    );
}

#[test]
fn the_presets_say_whose_times_they_show() {
    let scratch = Scratch::new();
    let rows = scratch.table("run signatures --network sim --samples 1 --out signatures");
    for row in &rows {
        let name = row["auth"].as_str().unwrap();
        assert!(row["modelled"] == true && row["ca"] == name, "{name}");
    }
    // Two keys and five signatures.
    let mayo = rows.iter().find(|row| row["auth"] == "mayo2").unwrap();
    assert_eq!(mayo["auth_bytes"], 2 * 2928 + 5 * 239);
    let sorted = scratch.table("table signatures --sort");
    let times = Vec::from_iter(
        sorted
            .iter()
            .map(|row| row["first_byte_ms"].as_f64().unwrap()),
    );
    assert_eq!(times.len(), rows.len());
    assert!(
        times.chunks(rows.len() / 2).all(<[f64]>::is_sorted),
        "{times:?}"
    );
    let copy = scratch.succeed("preset signatures");
    assert_eq!(copy, include_str!("../../presets/signatures.toml"));
    let words = |text: String| Vec::from_iter(text.split_whitespace()).join(" ");
    let table = words(scratch.succeed("table signatures"));
    let (_, machines) = table.split_once("than the real algorithms': ").unwrap();
    let (machines, _) = machines.split_once("UOV round 3.").unwrap();
    assert!(
        machines.starts_with("Xeon Platinum 8488C") && !machines.contains(';'),
        "{table}"
    );

    scratch.succeed("run nikes --network sim --samples 1 --out nikes");
    scratch.succeed("report nikes");
    for text in [
        scratch.succeed("table nikes"),
        scratch.read("nikes/report.html"),
    ]
    .map(words)
    {
        for said in ["only passively secure", "7840U", "an unnamed CPU for CORAL"] {
            assert!(text.contains(said), "{said}");
        }
    }
}
