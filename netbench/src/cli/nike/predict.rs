//! `netbench nike predict`

use csidh::Scheme;
use serde_json::{Value, json};

use super::{FieldBackend, scheme};
use crate::Result;
use crate::cli::print;
use crate::listing::{Format, render, rounded};

/// Predict an action's work and time without running it. Only one field product is timed.
#[derive(clap::Args)]
#[command(after_help = "Example: netbench nike predict --scheme oayt-512 dctidh-2048-194")]
pub(super) struct Args {
    /// Names from `nike list`, or parameter files.
    #[arg(long, value_name = "S", required = true, num_args = 1.., value_delimiter = ',')]
    scheme: Vec<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

fn records(scheme: &Scheme) -> [Value; 4] {
    let prediction = scheme.predict_action();
    let product_ms = scheme.time_product().as_secs_f64() * 1e3;
    let parts = [
        ("outer multiplications", prediction.outer_multiplications),
        ("inner multiplications", prediction.inner_multiplications),
        ("isogenies", prediction.isogenies),
        ("action", prediction.total),
    ];
    parts.map(|(part, work)| {
        json!({
            "scheme": scheme.parameters().name(),
            "backend": scheme.backend().name(),
            "constant_time": scheme.parameters().is_constant_time(),
            "part": part,
            "exact": scheme.parameters().is_deterministic(),
            "mul": work.mul.round() as u64,
            "sqr": work.sqr.round() as u64,
            "add": work.add.round() as u64,
            "cost": work.cost.round() as u64,
            "predicted_ms": rounded(work.cost * product_ms, 2),
        })
    })
}

pub(super) fn run(args: &Args, backend: FieldBackend) -> Result<()> {
    let schemes = args.scheme.iter().map(|typed| scheme(typed, backend));
    let schemes = schemes.collect::<Result<Vec<_>>>()?;
    let records = Vec::from_iter(schemes.iter().flat_map(records));
    print(&render(&records, args.format))
}
