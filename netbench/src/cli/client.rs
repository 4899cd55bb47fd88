//! `netbench client`

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::endpoint::{DEFAULT_ADDRESS, HandshakeArgs, handshake, long_term_identity, resolve};
use super::flags::algorithm;
use super::{Algorithms, tell};
use crate::case::{DEFAULT_SIGNATURE, Handshake, LinkSpec, Value, http_path, text, units};
use crate::measure::cores::Cores;
use crate::measure::endpoint::{ClientCredentials, WEB_GROUPS};
use crate::measure::hosts::{self, ClientRun, FILES_OF_CALLER, ServerChooses, Setup, discover};
use crate::store::experiment;
use crate::store::folder::RunFolder;
use crate::store::link::{self, OpenLink, SERVER_END};
use crate::store::pem::{key_algorithm, read_chain, read_logs, read_ocsp, read_roots};
use crate::{Error, Format, Result};

/// Measure handshakes with `netbench server` or a web server, and write the same run folder as `run`.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:
  netbench client --protocol optls --kex ctidh-512 --roots pki/ca.pem --samples 5
  netbench client --connect localhost:443 --http / --roots /etc/ssl/certs/ca-certificates.crt",
    mut_args = unless_http
)]
pub(super) struct Args {
    #[command(flatten)]
    handshake: HandshakeArgs,
    /// The server. Its name is looked up once, before any clock starts.
    #[arg(long, value_name = "HOST:PORT", default_value = DEFAULT_ADDRESS)]
    connect: String,
    /// The name that the server's certificate must bear [default: the HOST of --connect].
    #[arg(long, value_name = "NAME")]
    server_name: Option<String>,
    /// The root certificates to trust. Those of other algorithms than ours are skipped.
    #[arg(long, value_name = "FILE")]
    roots: PathBuf,
    /// The server sends an intermediate certificate [default: as --cached or --cert has one].
    #[arg(long)]
    chain: bool,
    /// The algorithm of that intermediate; implies --chain [default: whichever it has].
    #[arg(long, value_name = "ALGORITHM")]
    intermediate: Option<String>,
    /// A file with that intermediate, such as the server's certificate file, for a server that leaves
    /// it out; implies --chain and --suppress-intermediate [default: --cached].
    #[arg(long, value_name = "FILE")]
    held_intermediate: Option<PathBuf>,
    /// The public keys of the logs whose SCTs the server's certificate has.
    #[arg(long, value_name = "FILE")]
    logs: Option<PathBuf>,
    /// The fewest of those logs that must have signed it [default: all].
    #[arg(long, value_name = "N", requires = "logs", value_parser = units::count)]
    scts: Option<u64>,
    /// Ask for a stapled OCSP response, and verify it.
    #[arg(long)]
    ocsp: bool,
    /// The server's OCSP response, for a client that holds it with --cached; implies --ocsp.
    #[arg(long, value_name = "FILE", requires = "cached")]
    cached_ocsp: Option<PathBuf>,
    /// The server's certificate file, for a client that already holds it. kemtls-pdk needs it.
    #[arg(long, value_name = "FILE")]
    cached: Option<PathBuf>,
    /// The client's certificate, for mutual authentication.
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// The client's private key.
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// Ask for this path in HTTP/1.1, so that any TLS 1.3 web server will do. --protocol is then
    /// tls by default, and --kex and --auth are as the server chooses.
    #[arg(long, value_name = "PATH", value_parser = sent_path, conflicts_with_all = ["request", "response"])]
    http: Option<Value>,
    /// Keep so many connections open at once, for the latency under load.
    #[arg(long, value_name = "N", default_value = "1", value_parser = super::cores)]
    concurrency: NonZeroUsize,
    /// How many attempts to make.
    #[arg(long, value_name = "N", default_value_t = experiment::DEFAULT_SAMPLES, value_parser = experiment::samples)]
    samples: u64,
    /// The rest between attempts.
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = experiment::duration)]
    pause: Duration,
    /// Give up an attempt after this long [default: 600s].
    #[arg(long, value_name = "TIME", value_parser = experiment::timeout)]
    timeout: Option<Duration>,
    /// The link's name in the table [default: the HOST of --connect, or inside `netbench link`, that link's].
    #[arg(long, value_name = "NAME", value_parser = text::label)]
    link: Option<String>,
    /// The handshake's name in tables and figures [default: its settings in words].
    #[arg(long, value_name = "TEXT", value_parser = text::label)]
    label: Option<String>,
    /// The run folder [default: a new one under runs/].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How to write the table.
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// A fragment is for the browser alone (RFC 9110, section 7.1).
fn sent_path(typed: &str) -> Result<Value, String> {
    http_path(typed.split_once('#').map_or(typed, |(path, _)| path))
}

fn unless_http(flag: clap::Arg) -> clap::Arg {
    match flag.get_id().as_str() {
        "protocol" | "kex" => flag.required(false).required_unless_present("http"),
        _ => flag,
    }
}

/// The one certificate of an authority in this file.
fn held_intermediate(path: Option<&Path>, registry: &suites::Registry) -> Result<Vec<u8>> {
    let cause = "a suppressed intermediate is not sent; give it as --held-intermediate";
    let path = path.ok_or_else(|| Error::Usage(cause.to_owned()))?;
    let mut found = read_chain(path)?;
    found.retain(|der| suites::describe(der, registry).is_ok_and(|it| it.is_authority));
    let [only] = found.try_into().map_err(|found: Vec<_>| {
        Error::Usage(format!(
            "{} has {} certificates of authorities; give a file whose only one is the server's intermediate",
            path.display(),
            found.len()
        ))
    })?;
    Ok(only)
}

/// The link of the `netbench link` around us, if the way to the server crosses it.
fn emulator(addresses: &[SocketAddr], handshake: &Handshake) -> Result<Option<OpenLink>> {
    let Some(link) = OpenLink::around_us()? else {
        return Ok(None);
    };
    if !addresses.iter().all(|&it| link.leads_to(it)) {
        tell(&format!(
            "warning: the way to {} does not cross the emulated link, which leads from the client's end to {SERVER_END}; the rows leave it out",
            addresses[0]
        ));
        return Ok(None);
    }
    if link.spec.drop_to_server.is_some() || link.spec.drop_to_client.is_some() {
        return Err(Error::Refused(format!(
            "rows count scripted losses in each attempt, and this link counts them once, from its start; \
             use `netbench run`, or unset {} for rows without the link",
            link::VARIABLE
        )));
    }
    match handshake.carriage.link_conflicts(&link.spec).first() {
        Some((key, cause)) => Err(Error::Usage(format!("the link's --{key}: {cause}"))),
        None => Ok(Some(link)),
    }
}

pub(super) fn run(args: &Args, algorithms: Algorithms<'_>) -> Result<()> {
    if args.ocsp && args.cached.is_some() && args.cached_ocsp.is_none() {
        let cause = "a cached certificate is not sent, nor its OCSP response; give --cached-ocsp";
        return Err(Error::Usage(cause.to_owned()));
    }
    let (mut asked, mut catalog) = args.handshake.request(algorithms)?;
    let open = ServerChooses {
        kex: !asked.has("kex") && !asked.has("key_shares"),
        auth: !asked.has("auth") && args.cached.is_none(),
    };
    for (key, default) in [("protocol", "tls"), ("kex", WEB_GROUPS[0])] {
        if !asked.has(key) {
            asked = asked.with(key, Value::Word(default.to_owned()));
        }
    }
    let concurrency = args.concurrency.get().min(args.samples as usize);
    let several = (concurrency > 1).then_some(Value::Number(concurrency as u64));
    asked = asked.with("concurrency", several.unwrap_or(Value::Absent));
    asked = asked.with(
        "label",
        args.label.clone().map_or(Value::Absent, Value::Word),
    );
    asked = asked.with("http", args.http.clone().unwrap_or(Value::Absent));
    if let Some(typed) = &args.intermediate {
        let found = algorithm(&mut catalog, "intermediate", typed)?;
        asked = asked.with("intermediate", Value::Word(found.name().to_owned()));
    }
    let logs = args.logs.as_deref().map(read_logs).transpose()?;
    let logs = logs.unwrap_or_default();
    if let Some(first) = logs.algorithms().next() {
        let count = args.scts.unwrap_or(logs.keys().len() as u64);
        let count = (count > 0).then_some(Value::Number(count));
        asked = asked.with("scts", count.unwrap_or(Value::Absent));
        asked = asked.with("sct", Value::Word(first.to_owned()));
    }
    let registry = &catalog.registry;
    let roots = read_roots(&args.roots, tls_engine::Side::Server)?;
    let cached_chain = args.cached.as_deref().map(read_chain).transpose()?;
    let identity = (args.cert.as_deref().zip(args.key.as_deref()))
        .map(|(chain, key)| long_term_identity(chain, key, registry))
        .transpose()?;
    let known_chain = (cached_chain.as_deref()).or(identity.as_ref().map(|own| own.chain()));
    let held = match (
        args.cached.as_deref().zip(cached_chain.as_deref()),
        &identity,
    ) {
        (Some((path, chain)), _) => Some(key_algorithm(path, chain, registry)?),
        (None, own) => own.as_ref().map(|own| own.key().algorithm().clone()),
    };
    if args.held_intermediate.is_some() {
        asked = asked.with("suppress_intermediate", Value::Truth(true));
    }
    let source = args.held_intermediate.as_deref().or(args.cached.as_deref());
    let intermediate = (asked.settings.chain.suppress_intermediate)
        .then(|| held_intermediate(source, registry))
        .transpose()?;
    // It stands in until the server has shown its chain.
    let ca = roots.algorithms().find(|name| registry.get(name).is_ok());
    let ca = ca.unwrap_or(DEFAULT_SIGNATURE);
    let asked = asked.with("ca", Value::Word(ca.to_owned()));
    let truths = [
        (
            "chain",
            args.chain
                || args.intermediate.is_some()
                || intermediate.is_some()
                || known_chain.is_some_and(|chain| chain.len() > 1),
        ),
        ("ocsp", args.ocsp || args.cached_ocsp.is_some()),
        ("mutual", identity.is_some()),
        ("cached", cached_chain.is_some()),
    ];
    let handshake = handshake(&catalog, asked, held.as_ref(), &truths)?;

    let addresses = resolve(&args.connect)?;
    let host = args.connect.rsplit_once(':').map_or("", |(host, _)| host);
    let host = host.trim_matches(['[', ']']);
    let credentials = ClientCredentials {
        server_name: args.server_name.as_deref().unwrap_or(host),
        port: addresses[0].port(),
        roots: &roots,
        logs,
        identity,
        intermediate,
        cached_chain,
        cached_ocsp: args.cached_ocsp.as_deref().map(read_ocsp).transpose()?,
    };
    let emulator = emulator(&addresses, &handshake)?;
    let real = || LinkSpec {
        name: host.to_owned(),
        ..LinkSpec::default()
    };
    let mut link = emulator.as_ref().map_or_else(real, |it| it.spec.clone());
    link.name = args.link.clone().unwrap_or(link.name);
    let cores = Cores::new(args.handshake.cores);
    let setup = Setup {
        registry,
        credentials,
        link: emulator.as_ref().map(|it| it.spec.model()),
        timeout: args.timeout.unwrap_or(experiment::DEFAULT_TIMEOUT),
        workers: (cores.client_workers() / concurrency).max(1),
    };
    let run = ClientRun {
        link,
        emulator,
        samples: args.samples,
        concurrency,
        pause: args.pause,
        cores,
    };
    let out = args.out.as_deref();
    out.map_or(Ok(()), RunFolder::check_free)?;
    hosts::reserve_files("--concurrency", concurrency, FILES_OF_CALLER)?;
    let found = discover(&setup, &handshake, open, &addresses)?;
    let folder = run.run(&setup, found, &catalog, out)?;
    super::run::conclude(&folder, args.format, Default::default())
}
