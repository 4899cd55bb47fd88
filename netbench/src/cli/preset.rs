//! `netbench preset`

use clap::builder::PossibleValuesParser;

use super::print;
use crate::Result;
use crate::store::experiment::PRESETS;

/// Print a built-in experiment's file, to start your own from it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  netbench preset signatures > mine.toml")]
pub(super) struct Args {
    /// The preset.
    #[arg(value_parser = PossibleValuesParser::new(PRESETS.map(|(name, _)| name)))]
    name: String,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let mut named = PRESETS.iter().filter(|(name, _)| *name == args.name);
    named.try_for_each(|(_, text)| print(text))
}
