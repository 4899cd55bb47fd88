//! `netbench trace`

mod options;

use std::path::PathBuf;

use self::options::LiveArgs;
use super::report::warn_of_boxes;
use super::{Algorithms, OrAuto, print, tell};
use crate::case::trace::Trace;
use crate::case::{Goal, text};
use crate::measure::runner::{Sample, retrace};
use crate::present::trace::{self, Format, Shown};
use crate::store::output;
use crate::{Error, Result};

/// Show one handshake: what was sent, what each side did meanwhile, and why it took that long.
#[derive(clap::Args)]
#[command(
    override_usage = "netbench trace --protocol <PROTOCOL> --kex <ALGORITHM> [OPTIONS]\n       \
                      netbench trace --from <FILE> [<FILE>] [OPTIONS]\n       \
                      netbench trace --from <RUN> --case <N> --sample <K> [OPTIONS]",
    after_help = "Examples:\n  \
        netbench trace --protocol optls --kex ctidh-512\n  \
        netbench trace --protocol kemtls --kex mlkem512 --fault wrong-key\n  \
        netbench trace --protocol tls --kex mlkem768 --format json --out tls.json --pcap tls.pcapng\n  \
        netbench trace --from optls.json tls.json --format html --out both.html\n  \
        netbench trace --from runs/mine --case 3 --sample slowest --pcap slow.pcapng"
)]
pub(super) struct Args {
    /// Show a saved trace, or two on one time scale, and make no handshake.
    #[arg(long, value_name = "FILE", num_args = 1..=2, conflicts_with_all = ["algorithms", "fault", "network", "backend", "cores", "timeout", "seed"])]
    from: Vec<PathBuf>,
    /// With --sample: --from is the folder of a simulated run with replayed times, and this case's
    /// attempt is made again. The numbers are those of samples.csv.
    #[arg(long, value_name = "N", requires_all = ["from", "sample"])]
    case: Option<u64>,
    /// The attempt's number within --case, or `slowest`.
    #[arg(long, value_name = "K", requires = "case")]
    sample: Option<Sample>,
    /// How to write the trace.
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Where the critical path ends: first-byte, sfin, cfin or last-byte [default: first-byte, or
    /// the metric of the run that kept the trace].
    #[arg(long, value_parser = |typed: &str| text::variant::<Goal>("metric", typed))]
    metric: Option<Goal>,
    /// Write it here, and not to standard output.
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Decode every field beside its bytes, and list the key schedule.
    #[arg(long, short)]
    verbose: bool,
    /// Show the values of the key schedule too.
    #[arg(long)]
    secrets: bool,
    /// Write the packets as pcapng, with the TLS secrets that Wireshark needs.
    #[arg(long, value_name = "FILE")]
    pcap: Option<PathBuf>,
    /// Write the TLS secrets in the SSLKEYLOGFILE format.
    #[arg(long, value_name = "FILE")]
    keylog: Option<PathBuf>,
    #[command(flatten)]
    live: LiveArgs,
}

pub(super) fn run(args: &Args, algorithms: Algorithms<'_>) -> Result<()> {
    let for_wireshark = args.pcap.is_some() || args.keylog.is_some();
    let usage = |cause: &str| Err(Error::Usage(cause.to_owned()));
    let attempt = args.case.zip(args.sample);
    match args.from.len() {
        2.. if attempt.is_some() => return usage("--case and --sample take one run's folder"),
        3.. => return usage("--from takes one trace, or two to compare"),
        2 if for_wireshark => return usage("--pcap and --keylog take one trace, not two"),
        _ => {}
    }
    if args.format == Format::Pdf && args.out.is_none() {
        return usage("a PDF is not text; name its file with --out");
    }
    output::check([&args.out, &args.pcap, &args.keylog], &args.from)?;
    let secrets = args.secrets || for_wireshark;
    let mut traces = match (&args.from[..], attempt) {
        ([], _) => vec![args.live.trace(algorithms, secrets)?],
        ([run], Some(attempt)) => {
            let registry = algorithms.registry(OrAuto(None))?;
            vec![retrace(run, attempt, &registry, secrets)?]
        }
        (files, _) => files
            .iter()
            .map(|file| Trace::read(file).map(Trace::explained_again))
            .collect::<Result<_>>()?,
    };

    let first = &traces[0];
    if !args.from.is_empty() && attempt.is_none() && !traces.iter().any(Trace::holds_secrets) {
        let lack = "the trace was saved without --secrets";
        if args.keylog.is_some() {
            return Err(Error::Refused(format!(
                "there is no key log to write: {lack}"
            )));
        }
        if args.secrets || args.pcap.is_some() {
            tell(&format!(
                "warning: {lack}, so there are none to show or to decrypt with"
            ));
        }
    }
    if let Some(path) = &args.pcap {
        output::write(path, &first.pcapng(), true)?;
        first
            .wireshark_limits()
            .iter()
            .for_each(|limit| tell(&format!("warning: {limit}")));
    }
    if let Some(path) = &args.keylog {
        output::write(path, first.key_log().as_bytes(), true)?;
    }
    if !args.secrets {
        traces.iter_mut().for_each(Trace::forget_secrets);
    }
    // Programs find the paths of a JSON trace in one order, unless they ask for another.
    if args.metric.is_some() || args.format != Format::Json {
        let of_run = traces[0].origin.metric;
        let of_runs = of_run.filter(|_| traces.iter().all(|it| it.origin.metric == of_run));
        let target = args.metric.or(of_runs).unwrap_or_default().into();
        traces.iter_mut().for_each(|trace| trace.follow(target));
    }
    let is_secret = traces.iter().any(Trace::holds_secrets);
    match (trace::show(&traces, args.format, args.verbose)?, &args.out) {
        (Shown::Pdf(file, unprintable), path) => {
            (path.iter()).try_for_each(|path| output::write(path, &file, is_secret))?;
            warn_of_boxes(&unprintable);
        }
        (Shown::Text(text), Some(path)) => output::write(path, text.as_bytes(), is_secret)?,
        (Shown::Text(text), None) if is_secret => {
            output::close_standard_output_to_others().and_then(|()| print(&text))?
        }
        (Shown::Text(text), None) => print(&text)?,
    }

    match traces[0].failures.first() {
        Some(failure) if args.from.is_empty() && traces[0].cause.is_some() => {
            Err(Error::Refused(format!(
                "the handshake failed at the {}: {}",
                failure.side, failure.detail
            )))
        }
        _ => Ok(()),
    }
}
