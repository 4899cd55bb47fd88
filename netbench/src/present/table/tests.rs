use clap::ValueEnum;
use serde_json::{Value, json};

use super::*;
use crate::analyse::results::tests::load;
use crate::case::examples::{changed, row, timed_out};
use crate::case::{Keys, Metric, Row};

/// A row of case `number`, on the paper's first or second link.
fn paper_row(number: u64, protocol: &str, kex: &str, far: bool, latency: u64) -> Row {
    changed(row(1, latency), |series| {
        series.number = number;
        let (handshake, link) = (&mut series.case.handshake, &mut series.case.link);
        (handshake.protocol, handshake.mutual) = (protocol.parse().unwrap(), false);
        (handshake.kex, handshake.auth) = (kex.into(), kex.into());
        link.rtt_ns = Some(if far { 195_500_000 } else { 30_900_000 });
        link.rate_bps = Some(if far { 10_000_000 } else { 1_000_000_000 });
        link.name = link.description();
    })
}

fn only(columns: &str) -> View {
    View {
        columns: Choice::list(columns),
        ..View::default()
    }
}

fn against(reference: Reference) -> View {
    View {
        compare: Some(reference),
        ..View::default()
    }
}

fn records(view: &View, results: &Results) -> Value {
    serde_json::from_str(&view.table(results, Format::Json)).unwrap()
}

/// The words of the first row that mentions `algorithms`, from there on.
fn cells(view: &View, results: &Results, algorithms: &str) -> String {
    let text = view.table(results, Format::Text);
    let (_, rest) = text.lines().find_map(|l| l.split_once(algorithms)).unwrap();
    Vec::from_iter(rest.split_whitespace()).join(" ")
}

#[test]
fn json_has_the_promised_fields() {
    let results = load(&[row(1, 91_000_000), timed_out(2), row(3, 94_000_000)]).unwrap();
    let table = records(&View::default(), &results);
    let expected = json!({
        "protocol": "kemtls", "kex": "mlkem512", "auth": "mlkem512", "keys": "ephemeral",
        "schedule": "serial", "link": "=Zürich \"lab\"", "rtt_ms": 30.0, "n": 2, "failed": 1,
        "failures": { "timeout": 1 }, "kex_bytes": 1568, "wire_bytes": null,
        "sfin_recv_ms": 94.0, "cfin_sent_ms": 61.0, "variable_time": false,
        "warnings": ["timed_out", "under_floor"],
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(table[0].get(field), Some(value), "{field}");
    }
}

#[test]
fn links_stand_side_by_side_and_handshakes_in_groups() {
    let results = load(&[
        paper_row(1, "optls", "ctidh-512", false, 150_000_000),
        paper_row(2, "kemtls", "mlkem512", false, 93_040_000),
        paper_row(3, "optls", "x25519", false, 62_060_000),
        paper_row(4, "kemtls", "mlkem512", true, 590_000_000),
    ]);
    let table = only("n,sfin").table(&results.unwrap(), Format::Text);
    let expected = "\
Handshakes (times in ms)

                                       30.9 ms, 1000 Mbit/s  195.5 ms, 10 Mbit/s
                                       --------------------  -------------------
                                                       SFIN                 SFIN
Protocol                   Algorithms              n   recv             n   recv
OPTLS (ephemeral, serial)  ctidh-512               1  150.0             -      -
                           x25519                  1   62.1             -      -
KEMTLS                     mlkem512                1   93.0             1  590.0
";
    assert!(table.starts_with(expected), "{table}");
}

/// The expected figures are from Python's `statistics` module, and from tables of the sign test.
#[test]
fn statistics_are_those_of_the_rows() {
    let rows = (1..=20).map(|n| {
        let mut row = row(n, 120_000_000 + n * n * 111_111);
        row.measurements[Metric::Retransmissions] = Some(u64::from(n % 7 == 0));
        row
    });
    let results = load(&Vec::from_iter(rows)).unwrap();
    let view = only("n,sfin,margin,ci,mean,sd,min,p95,p99,max,cfin,sd,retransmissions");
    assert_eq!(
        cells(&view, &results, "mlkem512"),
        "20 132.3 12.8 123.9–145.0 135.9 14.2 120.1 160.1 - 164.4 61.0 0.0 0.10"
    );
    let seconds = View {
        unit: Unit::S,
        ..only("sfin,ci")
    };
    assert_eq!(cells(&seconds, &results, "mlkem512"), "0.132 0.123–0.145");
}

#[test]
fn the_order_of_rows_does_not_matter() {
    let case = |number, kex| paper_row(number, "optls", kex, number > 2, 1);
    let cases = [case(1, "b"), case(2, "a"), case(3, "b"), case(4, "a")];
    let mut rows = Vec::from_iter((0..28).map(|n| Row {
        series: cases[n as usize % 4].series.clone(),
        ..row(n, 90_000_000 + n * n * 77_777)
    }));
    let forward = load(&rows).unwrap();
    rows.reverse();
    let backward = load(&rows).unwrap();
    for &format in Format::value_variants() {
        assert_eq!(backward.table(format), forward.table(format));
    }
}

#[test]
fn extreme_rows_give_no_nan_or_infinity() {
    let extreme = |value| {
        let rows = (1..=7).map(|n| {
            let mut row = paper_row(1, "kemtls", "mlkem512", false, value);
            row.sample = n;
            row.measurements[Metric::CfinSentNs] = Some(value);
            row
        });
        load(&Vec::from_iter(rows)).unwrap()
    };
    for results in [
        extreme(0),
        extreme(u64::MAX),
        load(&[timed_out(1)]).unwrap(),
        load(&[]).unwrap(),
    ] {
        for view in [
            against(Reference::Paper),
            against(Reference::run(extreme(0))),
        ] {
            for &format in Format::value_variants() {
                let table = view.table(&results, format);
                assert!(!table.contains("NaN") && !table.contains("inf"), "{table}");
            }
        }
    }
}

#[test]
fn a_case_that_only_timed_out_shows_bounds() {
    let results = load(&[timed_out(1)]).unwrap();
    assert_eq!(
        cells(&View::default(), &results, "mlkem512"),
        "0 1 > 900.0 > 900.0 > 900.0"
    );
}

#[test]
fn a_variable_time_scheme_is_marked_in_every_format() {
    for (kex, marked) in [
        ("csidh-512", true),
        ("x25519+csidh-512", true),
        ("csidh-df-512", false),
    ] {
        let results = load(&[paper_row(1, "optls", kex, false, 99_000_000)]).unwrap();
        for (format, mark) in [
            (Format::Text, "†"),
            (Format::Markdown, "†"),
            (Format::Latex, "$^\\dagger$"),
        ] {
            let table = results.table(format);
            assert_eq!(table.contains(&format!("{kex}{mark}")), marked, "{table}");
            assert_eq!(table.contains(&format!("{mark} Variable-time")), marked);
        }
        assert_eq!(
            records(&View::default(), &results)[0]["variable_time"],
            marked
        );
        assert_eq!(
            csv_cell(&results.table(Format::Csv), "variable_time"),
            marked.to_string()
        );
        assert_eq!(
            results.warnings().concat().contains("variable-time"),
            marked
        );
    }
}

fn csv_cell(table: &str, column: &str) -> String {
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let place = reader
        .headers()
        .unwrap()
        .iter()
        .position(|name| name == column);
    let records: Vec<_> = reader.records().map(Result::unwrap).collect();
    records[0][place.unwrap()].to_owned()
}

#[test]
fn a_label_stays_text() {
    let label = "=1|<b>&*_[x] \\input{f}%$~-- 漢\x1b";
    let results = load(&[changed(row(1, 1), |series| {
        series.case.link.name = label.into()
    })])
    .unwrap();
    for (format, expected) in [
        (Format::Text, r"=1|<b>&*_[x] \input{f}%$~-- 漢\u{1b}"),
        (
            Format::Markdown,
            r"=1\|&lt;b&gt;&amp;\*\_\[x\] \\input{f}%\$\~-- 漢\\u{1b}",
        ),
        (Format::Csv, r",'=1|<b>&*_[x] \input{f}%$~-- 漢\u{1b},"),
        (
            Format::Latex,
            r"{=1\textbar{}\textless{}b\textgreater{}\&*\_[x] \textbackslash{}input\{f\}\%\$\textasciitilde{}-{}- \ifdefined\Umathchar 漢\else[U+6F22]\fi{}\textbackslash{}u\{1b\}}",
        ),
    ] {
        let table = results.table(format);
        assert!(
            table.contains(expected) && !table.contains('\x1b'),
            "{table}"
        );
    }
}

#[test]
fn the_paper_stands_beside_its_own_cases_only() {
    let optls = |number, keys| {
        let row = paper_row(number, "optls", "ctidh-2048", true, 720_300_000);
        changed(row, |series| series.case.handshake.keys = keys)
    };
    let kemtls = |number| paper_row(number, "kemtls", "mlkem768", true, 597_000_000);
    let results = load(&[
        optls(1, Keys::Reused),
        optls(2, Keys::Ephemeral),
        changed(kemtls(3), |series| series.case.link.mtu = Some(1500)),
        changed(kemtls(4), |series| series.case.link.loss_ppm = Some(1)),
        changed(kemtls(5), |series| series.case.handshake.mutual = true),
    ])
    .unwrap();
    let view = against(Reference::Paper);
    let table = records(&view, &results);
    let published =
        |field: &str| Value::from_iter((0..5).map(|i| table[i]["compare"][field].clone()));
    assert_eq!(
        published("sfin_recv_ms"),
        json!([7203.0, 9882.0, 597.0, null, null])
    );
    assert_eq!(
        published("cfin_sent_ms"),
        json!([7203.0, 9882.0, 400.0, null, null])
    );
    assert_eq!(
        cells(&view, &results, "ctidh-2048"),
        "1568 512 1 720.3 61.0 720.3 61.0 7203 7203 10.0"
    );
    for format in [Format::Text, Format::Markdown, Format::Latex] {
        assert!(view.table(&results, format).contains("(other hardware)"));
    }
    assert_eq!(
        csv_cell(&view.table(&results, Format::Csv), "compare_other_hardware"),
        "true"
    );
    let warnings = view.warnings(&results, Warning::portable).concat();
    assert!(warnings.contains("3 of 5 cases have a counterpart"));
}

#[test]
fn another_run_is_paired_by_settings_and_the_ratio_has_an_interval() {
    let run = |name: &str, step: u64| {
        let rows = (1..=7).map(|n| row(n, (16 + n) * step));
        let rows = rows.map(|row| changed(row, |series| series.case.link.name = name.into()));
        load(&Vec::from_iter(rows)).unwrap()
    };
    let (ours, view) = (
        run("near", 10_000_000),
        against(Reference::run(run("lab", 30_000_000))),
    );
    // 510/230 and 690/170.
    assert_eq!(
        cells(&view, &ours, "mlkem512"),
        "1568 7 200.0 30.0 61.0 7 600.0 61.0 3.00 2.21–4.06"
    );
}

#[test]
fn an_interval_belongs_to_the_percentile_before_it_and_says_so() {
    let rows = (1..=368).map(|n| {
        let mut row = row(n, (200 + n) * 1_000_000);
        row.measurements[Metric::ConnectNs] = Some(n * 1_000_000);
        row
    });
    let results = load(&Vec::from_iter(rows)).unwrap();
    let view = only("p99,ci,margin,mean,margin,handshake");
    assert_eq!(
        cells(&view, &results, "Algorithms"),
        "p99 p99 CI p99 ± mean median ± alone"
    );
    assert_eq!(
        cells(&view, &results, "mlkem512"),
        "565.0 560.0–568.0 5.0 384.5 19.5 200.0"
    );
    let case = &records(&View::default(), &results)[0];
    assert_eq!(
        case["spread"]["sfin_recv_ms"]["p99_ci95"],
        json!([560.0, 568.0])
    );
    assert_eq!(
        [
            &case["handshake_ms"],
            &case["spread"]["handshake_ms"]["max"]
        ],
        [200.0, 200.0]
    );
}

#[test]
fn defaults_and_needless_resends_are_stated_in_every_format_for_people() {
    let mut row = paper_row(1, "kemtls", "mlkem512", false, 99_000_000);
    row.measurements[Metric::Retransmissions] = Some(3);
    let results = load(&[row]).unwrap();
    for format in [Format::Text, Format::Markdown, Format::Latex] {
        let table = against(Reference::Paper).table(&results, format);
        for words in [
            "signed with falcon512",
            "MTU 1500, initcwnd 10, cubic",
            "only late",
            "no speed-up",
        ] {
            assert!(table.contains(words), "{words}: {table}");
        }
    }
}

#[test]
fn a_reused_key_costs_a_tenth_however_few_handshakes_it_served() {
    let rows = [(1, 40_000_000), (2, 0), (3, 60_000_000)].map(|(sample, ns)| {
        let mut row = changed(row(sample, 200_000_000), |series| {
            series.case.handshake.keys = Keys::Reused
        });
        row.measurements[Metric::ClientPregenNs] = Some(ns);
        row
    });
    let results = load(&rows).unwrap();
    assert_eq!(cells(&only("pregen"), &results, "mlkem512"), "5.0 -");
    assert_eq!(
        records(&View::default(), &results)[0]["client_pregen_ms"],
        5.0
    );
}

#[test]
fn records_name_the_other_run_s_emulator_and_a_missing_manifest() {
    let ours = load(&[row(1, 200_000_000)]).unwrap();
    let theirs = changed(row(1, 200_000_000), |series| {
        series.network = "stream".into()
    });
    let view = against(Reference::run(load(&[theirs]).unwrap()));
    let case = &records(&view, &ours)[0];
    assert_eq!(
        (&case["compare"]["network"], &case["run_warnings"]),
        (&json!("stream"), &json!(["no_manifest"]))
    );
    assert!(
        case["compare"]["ratio_note"]
            .to_string()
            .contains("two network back ends")
    );
    assert!(
        view.warnings(&ours, Warning::portable)
            .concat()
            .contains("another network")
    );
}

#[test]
fn the_paper_s_mean_is_set_against_our_mean() {
    let rows = [(1, 600), (2, 600), (3, 2382)].map(|(sample, ms)| Row {
        sample,
        ..paper_row(1, "kemtls", "mlkem768", true, ms * 1_000_000)
    });
    let results = load(&rows).unwrap();
    let view = View {
        compare: Some(Reference::Paper),
        ..only("sfin")
    };
    assert_eq!(cells(&view, &results, "mlkem768"), "600.0 1194.0 597 0.500");
    assert_eq!(
        records(&view, &results)[0]["compare"]["sfin_recv_ratio"],
        0.5
    );
}
