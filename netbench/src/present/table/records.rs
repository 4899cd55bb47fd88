//! The table for programs: one record per case, as JSON or flattened to CSV.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use strum::VariantArray;

use crate::Results;
use crate::analyse::change::Quantity;
use crate::analyse::compare::{Counterpart, Reference};
use crate::analyse::criterion::Criterion;
use crate::analyse::fields::{self, doubt_names, ms, names};
use crate::analyse::stats::{Distribution, Estimate, MEDIAN};
use crate::analyse::summary::Summary;
use crate::analyse::warnings::{Warning, disturbed_attempts};
use crate::case::text::terminal_safe;
use crate::case::{Metric, Nature};

/// The fields that are neither a column of `samples.csv` nor its typical value, with their meanings.
pub(crate) const OTHER_FIELDS: [(&str, &str); 18] = [
    (
        "modelled",
        "Whether any algorithm, time or slowdown is modelled",
    ),
    ("variable_time", "Whether a scheme's timing reveals its key"),
    ("network", "The link's back end"),
    (
        "machine",
        "What keeps this row apart from another of the same case: its emulator, CPU, cores or build",
    ),
    (
        "fallback",
        "`ticket refused` or `early data refused`, in the row of the attempts that fell back",
    ),
    ("backend", "The field arithmetic's back ends"),
    ("n", "Successful attempts"),
    ("failed", "Attempts that failed or timed out"),
    ("failures", "Their number for each cause"),
    (
        "warnings",
        "The case's own: `failures`, `timed_out`, `no_tcp`, `under_floor`, `fell_back`, `overruns`, `late_emulator`, \
        `stalled`, `disturbed`",
    ),
    (
        "server_capacity_per_s",
        "The connections that one core of the server can serve in a second",
    ),
    (
        "server_capacity_low_per_s",
        "The lower end of its interval, from six measurements on",
    ),
    ("server_capacity_high_per_s", "The upper end"),
    (
        "spread",
        "For `sfin_recv_ms`, `cfin_sent_ms`, `first_byte_ms`, `last_byte_ms` and `handshake_ms`: \
        `min`, `max`, `mean`, `sd`, `median_ci95`, `p95`, `p99`, `p95_ci95`, `p99_ci95`. What timeouts hide is null, and `timed_out_ms` is the least that they all took",
    ),
    ("disturbed", "In how many attempts the machine stalled"),
    (
        "run_warnings",
        "Those about whole runs: `debug_build`, `mixed`, `incomplete`, `missing_shards`, \
        `short_shards`, `repeated_shard`, `unreadable`, `torn_row`, `no_manifest`, `removed_columns`, `shared_seed`",
    ),
    (
        "baseline",
        "With `--baseline`: its `name`, `n`, `failed` and `warnings`, and `is_this_row`. For each \
        milestone of `spread`, its median `*_ms`, and this row's time over its own: `*_ratio`, \
        `*_p95_ratio` and `*_p99_ratio`, each with `*_ci95`",
    ),
    (
        "compare",
        "With `--compare`: `source`, `other_hardware`, `statistic`, `n`, `failed`, `kex_bytes`, \
        `auth_bytes`, its `network`, `backend`, `warnings` and `run_warnings`, and `ratio_note`. Then its figure (`*_ms` for a time), that over ours (`*_ratio`) and `*_ratio_ci95`: \
        for those milestones, their `*_p95`, `*_p99` and `*_mean`, the other columns of tables, `server_capacity` and `failed_share`",
    ),
];

/// Those that get a spread and a comparison. TCP's connect says nothing of the handshake.
fn milestones() -> impl Iterator<Item = (&'static str, Metric)> {
    let is_shown =
        |metric: &Metric| metric.nature() == Nature::Milestone && metric.shown().is_some();
    let metrics = Metric::VARIANTS.iter().copied().filter(is_shown);
    (metrics.filter(|&metric| metric != Metric::ConnectNs)).map(|metric| (metric.stem(), metric))
}

/// Record by record, since a tree of them all would take several times the text's memory.
pub(super) fn json(results: &Results, compare: Option<&Reference>) -> String {
    let mut text = String::from("[");
    for record in records(results, compare) {
        text += if text.len() == 1 { "\n  " } else { ",\n  " };
        text += &terminal_safe(&format!("{record:#}")).replace('\n', "\n  ");
    }
    text + if results.cases.is_empty() {
        "]\n"
    } else {
        "\n]\n"
    }
}

pub(super) fn records(
    results: &Results,
    compare: Option<&Reference>,
) -> impl Iterator<Item = Value> {
    let compare = compare.map(|reference| (reference, reference.other_hardware(results)));
    let common = run_warnings(results);
    let ratio_note = compare.map(|(reference, _)| reference.ratio_note(results));
    results.cases.iter().map(move |summary| {
        let mut record = fields::of(summary);
        for (name, metric) in milestones() {
            record["spread"][format!("{name}_ms")] = spread(summary.get(metric));
        }
        record["disturbed"] = json!(disturbed_attempts(summary));
        record["run_warnings"] = common.clone();
        if let Some(baseline) = &summary.baseline {
            record["baseline"] = relative(summary, baseline);
        }
        if let Some((reference, other_hardware)) = compare {
            record["compare"] = comparison(summary, reference, other_hardware);
            record["compare"]["ratio_note"] = json!(ratio_note);
            compare_the_rest(&mut record["compare"], summary, reference);
        }
        record
    })
}

/// The names of the warnings that are about whole runs, and so about every case.
fn run_warnings(results: &Results) -> Value {
    let warnings = results.warnings.iter().map(Warning::itself);
    let common = warnings.filter(|it| {
        !matches!(
            it,
            Warning::Case(..) | Warning::VariableTime(_) | Warning::Copies(_)
        )
    });
    BTreeSet::from_iter(
        common
            .map(<&str>::from)
            .chain(results.unknown_machine.then_some("no_manifest")),
    )
    .into_iter()
    .collect()
}

fn spread(times: Option<&Distribution>) -> Value {
    let exact = |time: Option<Estimate>| time?.exact().map(ms);
    let percentile = |percent| exact(times?.estimate(percent));
    let interval = |percent| Some(times?.interval(percent)?.map(ms));
    let first_timeout = times.filter(|it| it.observed() < it.count());
    json!({
        "min": exact(times.map(Distribution::min)),
        "max": exact(times.map(Distribution::max)),
        "mean": times.and_then(Distribution::mean).map(ms),
        "sd": times.and_then(Distribution::deviation).map(ms),
        "median_ci95": interval(50),
        "p95": percentile(95),
        "p99": percentile(99),
        "p95_ci95": interval(95),
        "p99_ci95": interval(99),
        "timed_out_ms": first_timeout.map(|it| ms(it.nth(it.observed() + 1).value)),
    })
}

fn relative(ours: &Summary, baseline: &Summary) -> Value {
    let mut object = json!({
        "name": baseline.name(),
        "is_this_row": ours.is_baseline(),
        "n": baseline.succeeded,
        "failed": baseline.failed(),
        "warnings": doubt_names(baseline),
    });
    for (name, goal) in milestones() {
        object[format!("{name}_ms")] = json!(baseline.typical(goal).map(ms));
        for (statistic, percent) in [("", MEDIAN), ("_p95", 95), ("_p99", 99)] {
            let ratio = Criterion { goal, percent }.over_baseline(ours);
            add_ratio(&mut object, &format!("{name}{statistic}"), ratio);
        }
    }
    object
}

/// It has the same fields for every case: without a counterpart, its figures are null.
fn comparison(ours: &Summary, reference: &Reference, other_hardware: Option<bool>) -> Value {
    let theirs = reference.find(&ours.case);
    let theirs = theirs.as_ref();
    let measured = theirs.and_then(Counterpart::measured);
    let (source, statistic) = match reference {
        Reference::Paper => ("paper", "mean"),
        Reference::Run { .. } => ("run", "median"),
    };
    let mut object = json!({
        "source": source,
        "other_hardware": other_hardware,
        "statistic": statistic,
        "n": measured.map(|summary| summary.succeeded),
        "failed": measured.map(Summary::failed),
        "kex_bytes": theirs.and_then(|theirs| theirs.count(Metric::KexBytes)),
        "auth_bytes": theirs.and_then(|theirs| theirs.count(Metric::AuthBytes)),
    });
    for (name, metric) in milestones() {
        let time = theirs.and_then(|theirs| theirs.time(metric));
        let by = match reference {
            Reference::Paper => Quantity::Mean(metric),
            Reference::Run { .. } => Quantity::typical(metric),
        };
        let ratio = theirs.and_then(|theirs| theirs.ratio(ours, by));
        object[format!("{name}_ms")] = json!(time.map(ms));
        add_ratio(&mut object, name, ratio);
    }
    object["network"] = json!(measured.map(|theirs| &theirs.network));
    object["backend"] = json!(measured.and_then(|theirs| names(&theirs.backends)));
    object["warnings"] = json!(measured.map(doubt_names));
    object["run_warnings"] = match reference {
        Reference::Paper => Value::Null,
        Reference::Run { results, .. } => run_warnings(results),
    };
    object
}

/// All that tables can compare, beyond the milestones' medians.
fn compare_the_rest(object: &mut Value, ours: &Summary, reference: &Reference) {
    let theirs = reference.find(&ours.case);
    let mut add = |name: &str, unit: &str, quantity: Quantity| {
        let figure = theirs.as_ref().and_then(|it| it.figure(quantity)?.exact());
        object[format!("{name}{unit}")] = match quantity {
            _ if quantity.is_time() => json!(figure.map(ms)),
            Quantity::Quantile(..) => json!(figure.map(|count| count as u64)),
            _ => json!(figure),
        };
        add_ratio(
            object,
            name,
            theirs.as_ref().and_then(|it| it.ratio(ours, quantity)),
        );
    };
    for &metric in Metric::VARIANTS.iter().filter(|it| it.shown().is_some()) {
        let (name, typical) = (metric.stem(), Quantity::typical(metric));
        if milestones().any(|(_, it)| it == metric) {
            for percent in [95, 99] {
                add(
                    &format!("{name}_p{percent}"),
                    "_ms",
                    Quantity::Quantile(metric, percent),
                );
            }
            add(&format!("{name}_mean"), "_ms", Quantity::Mean(metric));
        } else if metric.nature() == Nature::Rare {
            add(&format!("{name}_mean"), "", typical);
        } else {
            add(name, if typical.is_time() { "_ms" } else { "" }, typical);
        }
    }
    add("server_capacity", "_per_s", Quantity::Capacity);
    add("failed_share", "", Quantity::Failures);
}

fn add_ratio(object: &mut Value, name: &str, ratio: Option<Estimate>) {
    object[format!("{name}_ratio")] = json!(ratio.and_then(Estimate::exact));
    object[format!("{name}_ratio_ci95")] = json!(ratio.and_then(|it| it.interval));
}
