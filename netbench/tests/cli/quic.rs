//! What experiments, tables and figures know of the transport.

use std::collections::HashMap;

use serde_json::Value;

use crate::Scratch;

/// They take no time. A certificate from `big` is past the amplification limit.
const MODELS: &str = "algorithm = [\
    { name = 'kem', kind = 'kem', public_key = 32, ciphertext = 32 },\
    { name = 'nike', kind = 'nike', public_key = 32 },\
    { name = 'sig', kind = 'signature', public_key = 32, signature = 64 },\
    { name = 'big', kind = 'signature', public_key = 32, signature = 5000 }]";
const LINK: &str = "rtt = '100ms'";
const TLS: &str = "protocol = 'tls'\nkex = 'kem'\nauth = 'big'\nca = 'sig'";
const OPTLS: &str = "protocol = 'optls'\nkex = 'nike'\nca = 'sig'";
const BOTH: &str = "transport = ['tcp', 'quic']";

/// The link's keys start on line 4.
fn experiment(link: &str, handshakes: &[&[&str]]) -> Scratch {
    let tables = (handshakes.iter()).map(|keys| format!("[[handshake]]\n{}\n", keys.join("\n")));
    let (scratch, tables) = (Scratch::new(), String::from_iter(tables));
    scratch.write(
        "e.toml",
        &format!("samples = 1\n{MODELS}\n[[link]]\n{link}\n{tables}"),
    );
    scratch
}

fn simulated(link: &str, handshakes: &[&[&str]]) -> Scratch {
    let scratch = experiment(link, handshakes);
    scratch.succeed("run e.toml --out run --network sim");
    scratch
}

/// TLS takes three round trips on both transports, and OPTLS three over TCP and two over QUIC.
fn mixed() -> Scratch {
    simulated(
        LINK,
        &[
            &[TLS, BOTH, "label = 'Signed'"],
            &[OPTLS, BOTH, "label = 'Ours'"],
        ],
    )
}

fn figure_data(scratch: &Scratch, name: &str) -> Vec<HashMap<String, String>> {
    let path = scratch.path(&format!("run/report-figures/{name}.csv"));
    csv::Reader::from_path(path)
        .unwrap()
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

fn column(rows: &[Value], pointer: &str) -> Vec<Value> {
    rows.iter()
        .map(|row| row.pointer(pointer).unwrap().clone())
        .collect()
}

#[test]
fn a_link_that_quic_cannot_run_on_is_refused_on_the_line_of_its_key() {
    for (key, bad, good, reason) in [
        ("mtu", "1227", "1228", "QUIC needs datagrams of 1200 bytes"),
        ("initcwnd", "1", "2", "QUIC's least window is 2"),
        ("congestion", "bbr", "reno", "QUIC does not run with bbr"),
    ] {
        let scratch = experiment(
            &format!("{LINK}\n{key} = ['{good}',\n'{bad}']"),
            &[&[TLS, BOTH]],
        );
        scratch.fail(
            "run e.toml --out run",
            2,
            &format!("e.toml:6: {key}: {reason}"),
        );
        assert!(!scratch.path("run").exists());
        let trace = format!("trace --protocol tls --kex x25519 --transport quic --{key} {bad}");
        scratch.fail(&trace, 2, &format!("--{key}: {reason}"));
        simulated(&format!("{LINK}\n{key} = '{good}'"), &[&[TLS, BOTH]]);
    }
    simulated(&format!("{LINK}\nmtu = 1227\ninitcwnd = 1"), &[&[TLS]]);
}

#[test]
fn an_address_needs_quic_and_http_needs_tcp() {
    let scratch = experiment(LINK, &[&["address = ['unvalidated', 'retry']", TLS]]);
    scratch.fail("run e.toml", 2, "e.toml:6: address: only QUIC");
    scratch.fail(
        "trace --protocol tls --kex x25519 --address token",
        2,
        "--address: only QUIC",
    );
    let listener = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let (ours, root) = (listener.local_addr().unwrap(), "roots.pem");
    scratch.succeed("cert make --auth ed25519 --ca ed25519 --out pki");
    scratch.write(root, &scratch.read("pki/ca.pem"));
    let client = format!("client --connect {ours} --http / --roots {root} --transport quic");
    scratch.fail(&client, 2, "HTTP/3");
}

#[test]
fn a_sweep_gives_each_transport_the_settings_that_it_has() {
    let lists = "address = ['retry', 'token']\nschedule = ['pipelined', 'serial']";
    let plan = experiment(LINK, &[&[TLS, BOTH, lists]])
        .succeed("run e.toml --dry-run --network sim --format json");
    let plan: Value = serde_json::from_str(&plan).unwrap();
    let words = |case: &Value| {
        let word = |key| case["handshake"][key].as_str().unwrap_or("-");
        ["transport", "address", "schedule"].map(word).join(" ")
    };
    let mut cases = Vec::from_iter(plan["cases"].as_array().unwrap().iter().map(words));
    cases.sort();
    assert_eq!(
        cases,
        [
            "- - pipelined",
            "- - serial",
            "quic retry serial",
            "quic token serial"
        ]
    );
}

#[test]
fn every_name_beside_a_quic_row_tells_its_transport() {
    let table = mixed().succeed("table run");
    for name in [
        "Signed, tcp, pipelined",
        "Signed, quic, serial",
        "Ours, tcp, pipelined",
    ] {
        assert!(table.contains(name), "{table}");
    }
    let scratch = simulated(
        LINK,
        &[
            &[TLS, BOTH],
            &[OPTLS, "label = 'Alone'"],
            &[OPTLS, "label = 'On QUIC'\ntransport = 'quic'"],
        ],
    );
    let table = scratch.succeed("table run");
    for name in [
        "TLS (pipelined, tcp, ",
        "TLS (serial, quic, ",
        "Alone, tcp",
        "On QUIC (modelled)",
    ] {
        assert!(table.contains(name), "{table}");
    }
    let alone = scratch.succeed("table run --where transport=tcp --columns latency,wire,packets");
    assert!(
        !["tcp", "QUIC", "padding"]
            .iter()
            .any(|it| alone.contains(it)),
        "{alone}"
    );
}

#[test]
fn a_baseline_is_the_row_s_twin_or_is_on_the_row_s_transport() {
    let scratch = mixed();
    let ratios = |baseline| {
        column(
            &scratch.table(&format!("table run --baseline {baseline}")),
            "/baseline/first_byte_ratio",
        )
    };
    assert_eq!(ratios("transport=tcp"), [1.0, 1.0, 1.0, 2.0 / 3.0]);
    assert_eq!(ratios("label=Ours"), [1.0, 1.5, 1.0, 1.0]);
    assert_eq!(
        ratios("label=Ours --baseline transport=quic"),
        [1.5, 1.5, 1.5, 1.0]
    );
    assert!(
        scratch
            .succeed("table run --baseline transport=tcp")
            .contains("the same handshake over tcp")
    );
    scratch.fail(
        "table run --baseline kex=kem --baseline kex=nike",
        2,
        "is ambiguous",
    );
}

#[test]
fn a_time_without_tcp_s_connect_never_compares_the_transports() {
    let (scratch, reason) = (mixed(), "leaves out TCP's connect");
    for command in ["table run", "report run", "run e.toml --out other"] {
        scratch.fail(&format!("{command} --metric handshake"), 2, reason);
    }
    assert!(!scratch.path("other").exists());
    let rows = scratch.table("table run --baseline transport=tcp");
    let has_ratio = column(&rows, "/baseline/handshake_ratio")
        .into_iter()
        .map(|it| it.is_number());
    assert!(has_ratio.eq([true, false, true, false]));
    let quic = scratch.table("table run --metric handshake --where transport=quic");
    assert_eq!(column(&quic, "/handshake_ms"), [200.0, 100.0]);
    scratch.write(
        "e.toml",
        &format!("metric = 'handshake'\n{}", scratch.read("e.toml")),
    );
    scratch.fail("run e.toml", 2, "e.toml:1: metric: `handshake` leaves out");
}

#[test]
fn padding_stands_beside_the_wire_bytes() {
    let scratch = mixed();
    let rows = scratch.table("table run --where label=Ours");
    assert!(rows[0]["padding_bytes"].is_null());
    let [wire, padding] = ["wire_bytes", "padding_bytes"].map(|it| rows[1][it].as_u64().unwrap());
    // A ClientHello of under 400 bytes fills a datagram, and the rest is no less than over TCP.
    assert!(
        padding > 800 && wire - padding >= rows[0]["wire_bytes"].as_u64().unwrap(),
        "{wire} {padding}"
    );
    let table = scratch.succeed("table run --where label=Ours --columns wire");
    let row = table.lines().find(|it| it.contains("Ours, quic")).unwrap();
    assert!(
        row.split_whitespace()
            .rev()
            .take(2)
            .eq([padding.to_string(), wire.to_string()].iter()),
        "{table}"
    );
    scratch.succeed("report run");
    assert_eq!(
        figure_data(&scratch, "bytes-1")[3]["padding_bytes"],
        padding.to_string()
    );
}

#[test]
fn each_transport_and_address_has_its_own_verdict() {
    let carriages = "transport = ['tcp', 'quic']\naddress = ['unvalidated', 'token']";
    let link = "rtt = ['50ms', '100ms']\nrate = ['1Mbit', '10Mbit']";
    let scratch = simulated(
        link,
        &[
            &[OPTLS, carriages, "label = 'Ours'"],
            &[TLS, carriages, "label = 'Signed'"],
        ],
    );
    scratch.succeed("report run");
    let page = scratch.read("run/report.html");
    let carriages = [
        "tcp, pipelined",
        "quic, serial, unvalidated",
        "quic, serial, token",
    ];
    for (number, carriage) in (1..).zip(carriages) {
        assert!(page.contains(&format!("“Ours, {carriage} (modelled)” reaches")));
        assert!(page.contains(&format!("as long as “Signed, {carriage} (modelled)”")));
        for cell in figure_data(&scratch, &format!("winner-{number}")) {
            assert_eq!(cell["handshake"], format!("Ours, {carriage} (modelled)"));
            assert_eq!(cell["second"], format!("Signed, {carriage} (modelled)"));
        }
        // The first of Okabe and Ito's colours.
        let map = scratch.read(&format!("run/report-figures/winner-{number}.svg"));
        assert!(map.contains("#0072b2"), "{carriage}");
    }
    let crossovers = figure_data(&scratch, "crossover-1");
    assert_eq!(crossovers.len(), 3 * 2);
    for row in crossovers {
        assert_eq!(row["handshake"].replace("Ours", "Signed"), row["rival"]);
    }
}

/// Small flights of algorithms that take no time wait for nothing but their round trips.
#[test]
fn the_floors_are_what_the_simulation_measures() {
    let keys = "kex = 'nike'\nca = 'sig'\naddress = ['unvalidated', 'retry', 'token']";
    let scratch = simulated(
        LINK,
        &[
            &[
                "protocol = ['optls', 'kemtls']\nmutual = [false, true]",
                BOTH,
                keys,
            ],
            &[
                "protocol = 'kemtls'\nearly_data = [false, true]\nresumption = true",
                BOTH,
                keys,
            ],
        ],
    );
    assert!(
        column(&scratch.table("table run"), "/warnings")
            .iter()
            .all(|it| *it == serde_json::json!([]))
    );
    assert!(!scratch.succeed("table run").contains("only late"));
    for metric in ["cfin", "sfin", "first-byte"] {
        scratch.succeed(&format!("report run --metric {metric}"));
        let bars = figure_data(&scratch, "breakdown-1");
        assert_eq!(bars.len(), 24);
        for bar in bars {
            assert_eq!(
                bar["round_trips_ms"], bar["time_ms"],
                "{metric} of {}",
                bar["handshake"]
            );
        }
    }
}
