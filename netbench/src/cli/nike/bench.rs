//! `netbench nike bench`

use csidh::{Evaluator, Scheme};
use serde_json::{Value, json};

use super::{FieldBackend, scheme};
use crate::Result;
use crate::cli::{print, runs, warn_of_debug_build};
use crate::listing::{Format, render, rounded};
use crate::stopwatch::{self, Lap, Laps};

/// Time each operation on one thread, with fresh keys, and count its work.
#[derive(clap::Args)]
#[command(after_help = "Example: netbench nike bench --scheme ctidh-2048 dctidh-2048-194 --runs 5")]
pub(super) struct Args {
    /// Names from `nike list`, or parameter files. They take turns, so that drift hits all alike.
    #[arg(long, value_name = "S", required = true, num_args = 1.., value_delimiter = ',')]
    scheme: Vec<String>,
    /// How often to run each operation.
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = runs())]
    runs: u32,
    /// Time sets of so many actions from one curve: one by one, and sharing what they can. The set
    /// is public for a variable-time scheme, and otherwise private.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=Evaluator::MAX_SET as i64))]
    set: Option<u16>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

fn record(scheme: &Scheme, operation: &str, laps: &Laps) -> Value {
    let whole = |count| laps.mean(count).round() as u64;
    let parameters = scheme.parameters();
    json!({
        "scheme": parameters.name(),
        "backend": scheme.backend().name(),
        "operation": operation,
        "log2_keys": rounded(parameters.log2_keys(), 3),
        "constant_time": parameters.is_constant_time(),
        "runs": laps.0.len(),
        "min_ms": rounded(laps.min_ms(), 3),
        "median_ms": rounded(laps.median_ms(), 3),
        "mul": whole(|counters| counters.mul),
        "sqr": whole(|counters| counters.sqr),
        "add": whole(|counters| counters.add),
        "reductions": whole(|counters| counters.reductions),
        "gcds": whole(|counters| counters.gcds),
        "lane_occupancy": rounded(laps.mean(|c| c.mul + c.sqr) / laps.mean(|c| c.lanes).max(1.0), 3),
    })
}

fn measure<const N: usize>(
    schemes: &[Scheme],
    runs: u32,
    operations: [&str; N],
    once: impl Fn(&Scheme) -> csidh::Result<[Lap; N]>,
) -> Result<Vec<Value>> {
    let measured = stopwatch::alternate(schemes, runs, once)?;
    let records = schemes.iter().zip(&measured).flat_map(|(scheme, all)| {
        let named = operations.iter().zip(all);
        named.map(move |(operation, laps)| record(scheme, operation, laps))
    });
    Ok(records.collect())
}

pub(super) fn run(args: &Args, backend: FieldBackend) -> Result<()> {
    let schemes = args.scheme.iter().map(|typed| scheme(typed, backend));
    let schemes = schemes.collect::<Result<Vec<_>>>()?;
    warn_of_debug_build();
    let records = match args.set {
        None => measure(
            &schemes,
            args.runs,
            stopwatch::EXCHANGE,
            stopwatch::exchange,
        ),
        Some(size) => measure(&schemes, args.runs, stopwatch::SET, |scheme| {
            stopwatch::set(scheme, size)
        }),
    }?;
    print(&render(&records, args.format))
}
