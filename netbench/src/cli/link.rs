//! `netbench link`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use linkemu::{Backend, Counters, Link};

use super::Network;
use super::flags::Flags;
use crate::case::LinkSpec;
use crate::measure::commands::{Commands, Signals};
use crate::measure::progress::tell;
use crate::present::trace::pcap;
use crate::store::{experiment, link, output, recorded};
use crate::{Error, Result};

/// Run any two commands on the two ends of an emulated link.
///
/// The server's end is 192.0.2.2. The second command starts once the server listens, by TCP or UDP,
/// and its exit status is ours. `netbench client` records the link in its rows.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    netbench link --profile 3g --server 'python3 -m http.server 80' -- curl http://192.0.2.2/\n  \
    netbench link --rtt 50ms --loss 3% --pcap lossy.pcapng --server ./serve -- ./fetch 192.0.2.2")]
pub(super) struct Args {
    /// The server's command, for /bin/sh. Its output goes to standard error.
    #[arg(long, value_name = "COMMAND")]
    server: String,
    /// The client's program and its arguments.
    #[arg(last = true, required = true, value_name = "COMMAND")]
    client: Vec<OsString>,
    /// The longest that the server may take to listen.
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = experiment::timeout)]
    listen_timeout: Duration,
    /// Write the packets as pcapng, as the client's end saw them.
    #[arg(long, value_name = "FILE")]
    pcap: Option<PathBuf>,
    /// How the link is emulated: auto, netem or packet.
    #[arg(long, default_value = "auto")]
    network: Network,
    /// The seed of loss, jitter and the point in a recording, on packet [default: random].
    #[arg(long, value_parser = experiment::seed)]
    seed: Option<u64>,
    #[command(flatten, next_help_heading = "The link")]
    link: Flags<LinkSpec, false>,
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let signals = Signals::catch()?;
    let mut spec =
        (args.link.0.clone().complete()).map_err(|error| Error::Usage(error.to_string()))?;
    recorded::read(std::slice::from_mut(&mut spec), Path::new(""))?;
    let inputs = Vec::from_iter(spec.files().into_iter().flatten().map(PathBuf::from));
    output::check([&args.pcap, &None, &None], &inputs)?;
    let mut model = spec.model();
    model.seed = args.seed.unwrap_or_else(|| fastrand::u64(..));
    let backend = match args.network.0 {
        Some(backend) => backend,
        // Only it captures lost packets, and when each was sent.
        None if args.pcap.is_some() && Backend::Packet.probe().is_ok() => Backend::Packet,
        // If `packet` does not work either, its refusal says why.
        None => (Backend::auto_for([&model]).ok())
            .filter(|backend| *backend != Backend::Sim)
            .unwrap_or(Backend::Packet),
    };
    let link = Link::open(backend, &model)?;
    if args.pcap.is_some() {
        link.start_capture()?;
    }
    let hand_over = link::hand_over(&spec, backend, model.seed, &std::env::temp_dir())?;
    let commands = Commands {
        environment: &[(link::VARIABLE, hand_over.folder.path())],
        server: &args.server,
        program: &args.client[0],
        arguments: &args.client[1..],
        listen_timeout: args.listen_timeout,
    };
    let outcome = commands.run(&link, &signals);

    let counters = link.take_counters()?;
    let has_carried = counters
        .to_server
        .is_some_and(|it| it != Default::default());
    if outcome.is_ok() || has_carried {
        let has_draws = backend == Backend::Packet && model.has_draws();
        let seed = has_draws.then(|| format!(", seed {}", model.seed));
        tell(&format!(
            "link: {spec}, on {backend}{}",
            seed.unwrap_or_default()
        ));
        report(&counters);
        if let Some(path) = &args.pcap {
            save_capture(&link, &spec, path)?;
        }
    }
    outcome.map(ExitCode::from)
}

fn report(counters: &Counters) {
    for (end, traffic) in [
        ("server", counters.to_server),
        ("client", counters.to_client),
    ] {
        let traffic = traffic.unwrap_or_default();
        tell(&format!(
            "to the {end}: {} packets, {} bytes, {} lost",
            traffic.packets, traffic.bytes, traffic.dropped
        ));
        if traffic.overruns > 0 {
            tell(&format!(
                "warning: the emulator itself lost {} more; use a lower rate, or raise net.core.rmem_max",
                traffic.overruns
            ));
        }
    }
    if let Some(lateness) = counters.lateness {
        let [mean, worst] = [lateness.mean, lateness.max].map(|time| 1e3 * time.as_secs_f64());
        tell(&format!(
            "lateness: mean {mean:.2} ms, worst {worst:.2} ms; {} of {} packets over 1 ms",
            lateness.late, lateness.deliveries
        ));
    }
}

fn save_capture(link: &Link, spec: &LinkSpec, path: &Path) -> Result<()> {
    let capture = link.take_capture()?;
    if capture.missed > 0 {
        let missed = capture.missed;
        tell(&format!(
            "warning: the capture was full, and lacks {missed} packets"
        ));
    }
    let comment = format!("netbench link: {spec}.");
    output::write(path, &pcap::of_capture(&comment, &capture), true)
}
