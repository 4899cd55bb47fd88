//! The handshake and the link of a new trace. The options are the keys of an experiment file.

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::case::{Case, Keys, LinkSpec, Protocol, Schedule};
use crate::cli::endpoint::algorithm;
use crate::cli::run::{Network, network};
use crate::cli::{Algorithms, FieldBackend, cores};
use crate::experiment::{self, Request, units};
use crate::trace::{Fault, Live, Trace};
use crate::{Error, Result, text};

#[derive(clap::Args)]
#[command(next_help_heading = "A new handshake")]
pub(super) struct LiveArgs {
    /// optls, kemtls, kemtls-pdk, tls or tls-rustls.
    #[arg(long, required_unless_present = "from", value_parser = |typed: &str| text::variant::<Protocol>("protocol", typed))]
    protocol: Option<Protocol>,
    /// The ephemeral key exchange.
    #[arg(long, value_name = "ALGORITHM", required_unless_present = "from")]
    kex: Option<String>,
    /// The certified keys [default: falcon512 for tls and tls-rustls, else --kex].
    #[arg(long, value_name = "ALGORITHM")]
    auth: Option<String>,
    /// The signature on certificates [default: falcon512].
    #[arg(long, value_name = "ALGORITHM")]
    ca: Option<String>,
    /// ephemeral, pregen or reused [default: ephemeral].
    #[arg(long, value_name = "MODE", value_parser = |typed: &str| text::variant::<Keys>("key mode", typed))]
    keys: Option<Keys>,
    /// serial or pipelined [default: pipelined].
    #[arg(long, value_parser = |typed: &str| text::variant::<Schedule>("schedule", typed))]
    schedule: Option<Schedule>,
    /// Send an intermediate certificate with each leaf.
    #[arg(long)]
    chain: bool,
    /// Authenticate the client too.
    #[arg(long)]
    mutual: bool,
    /// The client already holds the server's certificate.
    #[arg(long)]
    cached: bool,
    /// Make one end misbehave: wrong-key, bad-mac or invalid-curve.
    #[arg(long, value_parser = |typed: &str| text::variant::<Fault>("fault", typed))]
    fault: Option<Fault>,
    /// The link's round-trip time.
    #[arg(long, value_name = "TIME", default_value = "30.9ms", value_parser = units::nanoseconds)]
    rtt: u64,
    /// The link's rate, such as 10Mbit [default: unlimited].
    #[arg(long, value_parser = units::bits_per_second)]
    rate: Option<u64>,
    /// The share of packets lost in each direction, such as 5%.
    #[arg(long, value_name = "PERCENT", value_parser = units::parts_per_million)]
    loss: Option<u64>,
    /// How far each one-way delay may vary.
    #[arg(long, value_name = "TIME", value_parser = units::nanoseconds)]
    jitter: Option<u64>,
    /// The largest IP packet [default: 1500].
    #[arg(long, value_name = "BYTES", value_parser = units::count)]
    mtu: Option<u64>,
    /// TCP's initial congestion window [default: 10].
    #[arg(long, value_name = "SEGMENTS", value_parser = units::count)]
    initcwnd: Option<u64>,
    /// TCP's congestion control [default: cubic].
    #[arg(long, value_name = "NAME")]
    congestion: Option<String>,
    /// How the link is emulated: auto, netem, packet or stream.
    #[arg(long, default_value = "auto", value_parser = network)]
    network: Network,
    /// The field arithmetic's back end.
    #[arg(long, default_value = "auto")]
    backend: FieldBackend,
    /// The cores that client and server share, half each [default: all].
    #[arg(long, value_name = "N", value_parser = cores)]
    cores: Option<NonZeroUsize>,
    /// The longest that the attempt may take [default: 600s].
    #[arg(long, value_name = "TIME", value_parser = experiment::timeout)]
    timeout: Option<Duration>,
}

impl LiveArgs {
    pub fn trace(&self, algorithms: Algorithms<'_>, secrets: bool) -> Result<Trace> {
        let mut catalog = algorithms.catalog(self.backend)?;
        let mut find = |option, typed: &Option<String>| {
            typed
                .as_deref()
                .map(|typed| algorithm(&mut catalog, option, typed))
                .transpose()
        };
        let request = Request {
            protocol: self.protocol,
            kex: find("kex", &self.kex)?,
            auth: find("auth", &self.auth)?,
            ca: find("ca", &self.ca)?,
            keys: self.keys,
            schedule: self.schedule,
            chain: self.chain,
            mutual: self.mutual,
            cached: self.cached.then_some(true),
        };
        let conflict = |(setting, cause)| Error::Usage(format!("--{setting}: {cause}"));
        let live = Live {
            case: Case {
                handshake: request.complete(&catalog.registry).map_err(conflict)?,
                link: self.link()?,
            },
            network: self.network.0,
            cores: self.cores,
            timeout: self.timeout.unwrap_or(experiment::DEFAULT_TIMEOUT),
            fault: self.fault,
            secrets,
        };
        live.trace(&catalog.registry)
    }

    fn link(&self) -> Result<LinkSpec> {
        let mut link = LinkSpec {
            name: String::new(),
            rtt_ns: Some(self.rtt),
            rate_bps: self.rate,
            loss_ppm: self.loss.filter(|&loss| loss > 0),
            jitter_ns: self.jitter.filter(|&jitter| jitter > 0),
            mtu: self.mtu,
            initcwnd: self.initcwnd,
            congestion: self.congestion.as_deref().map(str::to_lowercase),
        };
        link.model()
            .validate()
            .map_err(|error| Error::Usage(error.to_string()))?;
        link.name = link.description();
        Ok(link)
    }
}
