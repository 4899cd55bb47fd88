//! The table for programs.

use serde_json::{Value, json};
use strum::VariantArray;

use crate::Results;
use crate::results::Summary;
use crate::samples::Metric;
use crate::stats::Distribution;

pub(super) fn render(results: &Results) -> String {
    let cases: Value = results.cases.iter().map(case).collect();
    format!("{cases:#}\n")
}

/// Rounded to the nanosecond, which is all that was measured.
fn ms(ns: f64) -> f64 {
    ns.round() / 1e6
}

fn whole_ms(ns: u64) -> f64 {
    ms(ns as f64)
}

fn case(summary: &Summary) -> Value {
    let link = &summary.case.link;
    let mut object = json!(summary.case.handshake);
    let names = |names: &std::collections::BTreeSet<String>| {
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    for (field, value) in [
        ("link", json!(link.name)),
        ("rtt_ms", json!(link.rtt_ns.map(whole_ms))),
        ("rate_bps", json!(link.rate_bps)),
        ("loss_ppm", json!(link.loss_ppm)),
        ("jitter_ms", json!(link.jitter_ns.map(whole_ms))),
        ("mtu", json!(link.mtu)),
        ("initcwnd", json!(link.initcwnd)),
        ("congestion", json!(link.congestion)),
        ("network", json!(names(&summary.networks))),
        ("backend", json!(names(&summary.backends))),
        ("n", json!(summary.succeeded)),
        ("failed", json!(summary.failed())),
        ("failures", json!(summary.failures)),
    ] {
        object[field] = value;
    }
    for &metric in Metric::VARIANTS {
        let name: &str = metric.into();
        match name.strip_suffix("_ns") {
            Some(time) => object[format!("{time}_ms")] = json!(summary.typical(metric).map(ms)),
            None => object[name] = json!(summary.get(metric).map(Distribution::lower_median)),
        }
    }
    object["spread"] = json!({
        "sfin_recv_ms": summary.get(Metric::SfinRecvNs).map(spread),
        "cfin_sent_ms": summary.get(Metric::CfinSentNs).map(spread),
        "first_byte_ms": summary.get(Metric::FirstByteNs).map(spread),
    });
    object
}

fn spread(times: &Distribution) -> Value {
    json!({
        "min": whole_ms(times.min()),
        "max": whole_ms(times.max()),
        "mean": ms(times.mean()),
        "sd": times.deviation().map(ms),
        "median_ci95": times.median_interval().map(|(low, high)| [low, high].map(whole_ms)),
        "p95": times.percentile(95).map(whole_ms),
        "p99": times.percentile(99).map(whole_ms),
    })
}
