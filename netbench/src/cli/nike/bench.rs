//! `netbench nike bench`

use std::time::Instant;

use csidh::{Counters, Evaluator, Scheme};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::listing::{Format, rounded, show};
use super::{FieldBackend, refused, scheme};
use crate::Result;
use crate::cli::tell;
use crate::stats::Distribution;

/// Time each operation on one thread, with fresh keys, and count its work.
#[derive(clap::Args)]
#[command(after_help = "Example: netbench nike bench --scheme ctidh-2048 dctidh-2048-194 --runs 5")]
pub(super) struct Args {
    /// Names from `nike list`, or parameter files. They take turns, so that drift hits all alike.
    #[arg(long, value_name = "S", required = true, num_args = 1.., value_delimiter = ',')]
    scheme: Vec<String>,
    /// How often to run each operation.
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    runs: u32,
    /// Time sets of so many actions from one curve: one by one, and sharing what they can. The set
    /// is public for a variable-time scheme, and otherwise private.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=Evaluator::MAX_SET as i64))]
    set: Option<u16>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// The nanoseconds and the work of one step.
type Step = (u64, Counters);

/// Each operation is a range of a run's steps: making a key, validating it, acting on the result,
/// and an action alone.
type Operation = (&'static str, std::ops::Range<usize>);

const OPERATIONS: &[Operation] = &[
    ("keygen", 0..1),
    ("action", 3..4),
    ("validate", 1..2),
    ("derive", 1..3),
];

/// The steps of a run with `--set`.
const SET_OPERATIONS: &[Operation] = &[("actions", 0..1), ("action-set", 1..2)];

fn timed<T>(
    evaluator: &mut Evaluator<'_>,
    step: impl FnOnce(&mut Evaluator<'_>) -> csidh::Result<T>,
) -> csidh::Result<(T, Step)> {
    let start = Instant::now();
    let value = step(evaluator)?;
    Ok((
        value,
        (start.elapsed().as_nanos() as u64, evaluator.take_counters()),
    ))
}

fn run_once(scheme: &Scheme) -> csidh::Result<Vec<Step>> {
    let (ours, mut evaluator) = (scheme.generate_secret_key()?, scheme.evaluator());
    let (sent, keygen) = timed(&mut evaluator, |evaluator| {
        let theirs = evaluator.generate_secret_key()?;
        evaluator.public_key(&theirs)
    })?;
    let (peer, validate) = timed(&mut evaluator, |evaluator| {
        evaluator.validate(sent.as_bytes())
    })?;
    let (_, rest) = timed(&mut evaluator, |evaluator| evaluator.derive(&ours, &peer))?;
    // Validation clears the cofactor from a key's points. An action alone must include that.
    let action = match scheme.parameters().is_deterministic() {
        true => timed(&mut evaluator, |evaluator| evaluator.derive(&ours, &sent))?.1,
        false => rest,
    };
    Ok(vec![keygen, validate, rest, action])
}

fn run_set(scheme: &Scheme, size: u16) -> csidh::Result<Vec<Step>> {
    let from = scheme.generate_secret_key()?.public_key()?;
    let keys = (0..size).map(|_| scheme.generate_secret_key());
    let (keys, mut evaluator) = (keys.collect::<csidh::Result<Vec<_>>>()?, scheme.evaluator());
    let (_, together) = timed(&mut evaluator, |evaluator| {
        match scheme.parameters().is_constant_time() {
            true => evaluator.act_on_private_set(&keys, Some(&from)),
            false => evaluator.act_on_public_set_var(&keys, Some(&from)),
        }
    })?;
    let (_, apart) = timed(&mut evaluator, |evaluator| {
        keys.iter()
            .try_for_each(|key| evaluator.derive(key, &from).map(drop))
    })?;
    Ok(vec![apart, together])
}

fn record(scheme: &Scheme, operation: &str, runs: &[&[Step]]) -> Option<Value> {
    let times = runs
        .iter()
        .map(|steps| steps.iter().map(|(time, _)| time).sum());
    let times = Distribution::new(times.collect())?;
    let mean = |count: fn(&Counters) -> u64| {
        let steps = runs.iter().copied().flatten();
        steps
            .map(|(_, counters)| count(counters) as f64)
            .sum::<f64>()
            / runs.len() as f64
    };
    let whole = |count| mean(count).round() as u64;
    let parameters = scheme.parameters();
    Some(json!({
        "scheme": parameters.name(),
        "backend": scheme.backend().name(),
        "operation": operation,
        "log2_keys": rounded(parameters.log2_keys(), 3),
        "constant_time": parameters.is_constant_time(),
        "runs": runs.len(),
        "min_ms": rounded(times.min() as f64 / 1e6, 3),
        "median_ms": rounded(times.median() / 1e6, 3),
        "mul": whole(|counters| counters.mul),
        "sqr": whole(|counters| counters.sqr),
        "add": whole(|counters| counters.add),
        "reductions": whole(|counters| counters.reductions),
        "gcds": whole(|counters| counters.gcds),
        "lane_occupancy": rounded(mean(|c| c.mul + c.sqr) / mean(|c| c.lanes).max(1.0), 3),
    }))
}

pub(super) fn run(args: &Args, backend: FieldBackend) -> Result<()> {
    let schemes = args.scheme.iter().map(|typed| scheme(typed, backend));
    let schemes = schemes.collect::<Result<Vec<_>>>()?;
    if cfg!(debug_assertions) {
        tell("warning: this debug build checks every bound, so it is slow; build with --release");
    }
    let progress = ProgressBar::new(u64::from(args.runs) * schemes.len() as u64);
    if let Ok(style) = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left") {
        progress.set_style(style);
    }
    let mut measured = vec![Vec::new(); schemes.len()];
    for _ in 0..args.runs {
        for (scheme, runs) in schemes.iter().zip(&mut measured) {
            let steps = args
                .set
                .map_or_else(|| run_once(scheme), |size| run_set(scheme, size));
            runs.push(steps.map_err(refused)?);
            progress.inc(1);
        }
    }
    progress.finish_and_clear();
    let operations = args.set.map_or(OPERATIONS, |_| SET_OPERATIONS);
    let records = schemes.iter().zip(&measured).flat_map(|(scheme, runs)| {
        operations.iter().filter_map(move |(operation, steps)| {
            record(
                scheme,
                operation,
                &Vec::from_iter(runs.iter().map(|run| &run[steps.clone()])),
            )
        })
    });
    show(&Vec::from_iter(records), args.format)
}
