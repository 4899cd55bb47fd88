//! `netbench nike list`

use csidh::Parameters;
use serde_json::{Value, json};

use crate::Result;
use crate::cli::print;
use crate::listing::{Format, render, rounded};

/// List the built-in schemes.
#[derive(clap::Args)]
#[command(after_help = "Example: netbench nike list --format json")]
pub(super) struct Args {
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// The NIST level that the papers claim for a prime of this size, and what the claim assumes. The
/// larger sizes follow table 1 of "Optimizations and practicality of high-security CSIDH".
fn claim(prime_bits: u64) -> (u32, &'static str) {
    const AGGRESSIVE: &str = "quantum depth up to 2^60";
    const CONSERVATIVE: &str = "quantum depth up to 2^80";
    match prime_bits {
        ..2040 => (1, "costly oracle calls; disputed"),
        2040..4090 => (1, AGGRESSIVE),
        4090..5110 => (1, CONSERVATIVE),
        5110..6140 => (2, AGGRESSIVE),
        6140..8190 => (2, CONSERVATIVE),
        8190..9210 => (3, AGGRESSIVE),
        9210.. => (3, CONSERVATIVE),
    }
}

fn record(parameters: Parameters) -> Value {
    let (level, assumption) = claim(parameters.prime_bits());
    json!({
        "scheme": parameters.name(),
        "prime_bits": parameters.prime_bits(),
        "public_bytes": parameters.public_key_len(),
        "log2_keys": rounded(parameters.log2_keys(), 3),
        "claimed_level": level,
        "assumption": assumption,
        "constant_time": parameters.is_constant_time(),
        "deterministic": parameters.is_deterministic(),
        "dummy_free": parameters.is_dummy_free(),
    })
}

pub(super) fn run(args: &Args) -> Result<()> {
    let records = Parameters::builtin_names().map(|name| Parameters::builtin(name).map(record));
    let records = records.collect::<csidh::Result<Vec<_>>>()?;
    print(&render(&records, args.format))
}
