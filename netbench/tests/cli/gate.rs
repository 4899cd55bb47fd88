//! `table --compare` beyond the median, and `--fail-above`.

use serde_json::json;

use crate::Scratch;
use crate::known_times::{Case, case, run_of, with};

const GATE: &str = "table s.csv --compare old.csv --fail-above 5%";

fn runs(old: &[Case], new: &[Case], samples: u64) -> Scratch {
    let old = Vec::from_iter(old.iter().map(|it| with(it.clone(), "run", "old")));
    let scratch = run_of(new, samples);
    scratch.write("old.csv", &run_of(&old, samples).read("s.csv"));
    scratch
}

fn costing(ms: u64, cpu_ms: u64, wire: u64) -> Case {
    let case = with(case("A", "tls", ms), "wire_bytes", wire);
    let case = with(case, "server_pregen_ns", 0);
    with(case, "server_cpu_ns", cpu_ms * 1_000_000)
}

#[test]
fn any_chosen_column_is_compared_in_every_format() {
    let scratch = runs(&[costing(1000, 4, 3000)], &[costing(2000, 5, 2000)], 100);
    let line = "table s.csv --compare old.csv";
    for format in ["text", "markdown", "latex"] {
        let table = scratch.succeed(&format!(
            "{line} --columns p95,cpu,wire,capacity --format {format}"
        ));
        let table = table.replace("--", "–");
        // The 95th of 100 values, whose interval is from the 90th to the last.
        for cell in [
            "1094.0",
            "0.522",
            "0.518–0.527",
            "0.800–0.800",
            "1.50–1.50",
            "1.25",
        ] {
            assert!(table.contains(cell), "{cell}: {table}");
        }
    }
    let theirs = &scratch.table(line)[0]["compare"];
    for (field, value) in [
        ("first_byte_p95_ms", json!(1094.0)),
        ("first_byte_mean_ms", json!(1049.5)),
        ("first_byte_p99_ratio_ci95", json!(null)),
        ("server_cpu_ratio", json!(0.8)),
        ("wire_bytes", json!(3000)),
        ("wire_bytes_ratio_ci95", json!([1.5, 1.5])),
        ("server_capacity_ratio", json!(1.25)),
        ("failed_share", json!(0.0)),
    ] {
        assert_eq!(theirs.get(field), Some(&value), "{field}");
    }
    assert!(
        scratch
            .succeed(&format!("{line} --format csv"))
            .contains("compare_wire_bytes_ratio_ci95_low")
    );
}

#[test]
fn the_gate_prints_the_table_and_names_what_is_worse() {
    let scratch = runs(&[costing(997, 4, 3000)], &[costing(1147, 5, 2000)], 7);
    let ran = scratch.run(GATE);
    assert_eq!(ran.code, Some(1));
    assert_eq!(ran.stdout, scratch.succeed("table s.csv --compare old.csv"));
    for (options, code, words) in [
        (
            "",
            1,
            "fails: A on near (30 ms, 1 Mbit/s): First byte went from 1000.0 to 1150.0 ms, 15% worse (14.35% to 15.65%)",
        ),
        (
            "--columns capacity --format json",
            1,
            "Server per s went from 250 to 200, 20% worse\n",
        ),
        (
            "--columns wire",
            0,
            "the gate passes: nothing is clearly worse by 5% (cases: 1, checks: 2)",
        ),
        ("--columns wire,max", 0, "not checked: First byte max"),
        (
            "--columns wire,p95",
            2,
            "First byte p95 needs 86 values in each run",
        ),
        ("--columns wire,body", 2, "Body bytes: empty in every case"),
        ("--columns n", 2, "no column has an interval"),
    ] {
        scratch.fail(&format!("{GATE} {options}"), code, words);
    }
    scratch.fail(
        "table s.csv --compare old.csv --fail-above 15%",
        0,
        "may be chance or drift",
    );
    scratch.fail(
        "table old.csv --compare s.csv --fail-above 0%",
        0,
        "the gate passes",
    );
    scratch.fail(
        "table s.csv --compare s.csv --fail-above 5%",
        0,
        "the same attempts",
    );
    scratch.fail(
        "table s.csv --compare paper --fail-above 5%",
        2,
        "the paper gives none",
    );
    scratch.fail("table s.csv --fail-above 5%", 2, "--compare");
}

#[test]
fn a_case_without_a_counterpart_on_either_side_fails_unless_it_is_left_out() {
    let [a, b, c] = [("A", "tls"), ("B", "kemtls"), ("C", "optls")].map(|it| case(it.0, it.1, 500));
    let scratch = runs(&[a.clone(), b], &[a, c], 7);
    scratch.fail(
        GATE,
        1,
        "fails: B on near (30 ms, 1 Mbit/s): only in the other run",
    );
    scratch.fail(
        GATE,
        1,
        "fails: C on near (30 ms, 1 Mbit/s): not in the other run",
    );
    scratch.fail(&format!("{GATE} --where label=A"), 0, "the gate passes");
    scratch.fail(
        &format!("{GATE} --where link=near --where label=A --where label=C"),
        1,
        "fails in 1 of",
    );
}

#[test]
fn attempts_that_now_fail_and_a_column_that_is_gone_do_not_pass() {
    let sound = [case("A", "tls", 500)];
    let scratch = runs(&sound, &sound, 30);
    scratch.edit_rows(30, &[("wire_bytes", "")]);
    scratch.fail(
        &format!("{GATE} --columns wire"),
        2,
        "Wire bytes is empty in this run alone",
    );
    scratch.edit_rows(10, &[("outcome", "failed"), ("cause", "io")]);
    scratch.fail(GATE, 1, "Failed went from 0 of 30 to 10 of 30");
}

#[test]
fn a_refused_ticket_is_no_missing_case_but_many_are_a_change() {
    let resumed = [with(
        with(case("A", "tls", 500), "resumption", true),
        "resumed",
        1,
    )];
    let scratch = runs(&resumed, &resumed, 30);
    scratch.edit_rows(1, &[("resumed", "0")]);
    scratch.fail(GATE, 0, "the gate passes");
    scratch.fail(
        "table old.csv --compare s.csv --fail-above 5%",
        0,
        "the gate passes",
    );
    scratch.edit_rows(10, &[("resumed", "0")]);
    scratch.fail(GATE, 1, "Fell back went from 0 of 30 to 10 of 30");
    scratch.edit_rows(30, &[("resumed", "0")]);
    scratch.fail(GATE, 1, "only in the other run");
}
