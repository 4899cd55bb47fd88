//! Attempts of which one end, or both, is another program.

mod check;
mod files;
mod program;

use std::time::{Duration, Instant};

use linkemu::{Backend, Link};
use suites::Registry;
use tls_engine::Side;

pub(super) use self::files::Files;
use self::files::PORT;
use self::program::Program;
use super::attempt::with_remote;
use super::commands::{GRACE, Listening, TURN, await_listener, ending};
use super::endpoint::{Client, ClientCredentials, Peer};
use super::pair::Pair;
use super::pki::SERVER_NAME;
use super::transport::{Emulated, Transport, path_of};
use crate::Result;
use crate::analyse::trace::Seen;
use crate::case::{Cause, Failure, Handshake, LinkSpec, Measurements, Metric};
use crate::store::link::{self, HandOver};

const LISTEN_LIMIT: Duration = Duration::from_secs(10);
/// The link's counts, which cannot be parted among several connections.
const TRAFFIC: [Metric; 5] = [
    Metric::PacketsToServer,
    Metric::PacketsToClient,
    Metric::IpBytesToServer,
    Metric::IpBytesToClient,
    Metric::PacketsLost,
];

/// What one job's attempts of a handshake need.
#[derive(Clone, Copy)]
pub(super) struct Setup<'a> {
    pub case: &'a Handshake,
    pub registry: &'a Registry,
    pub files: &'a Files,
    pub pair: &'a Pair,
    pub job: usize,
    pub limit: Duration,
}

/// A link with a server that listens on it. No process is left once it is dropped.
pub(super) struct Served {
    server: Program,
    /// Unless that is a command too.
    client: Option<Client>,
    link: Link,
    _hand_over: HandOver,
}

pub(super) struct Outcome {
    pub measurements: Measurements,
    pub failure: Option<Failure>,
    /// For the next attempt, if nothing of this one is left on its link.
    pub served: Option<Served>,
}

fn failed(detail: String) -> Failure {
    Failure::new(Cause::Command, detail)
}

impl Served {
    /// The outer error is the harness's own.
    pub fn start(
        setup: Setup<'_>,
        spec: &LinkSpec,
        network: Backend,
    ) -> Result<Result<Self, Failure>> {
        let link = Link::open(network, &spec.model())?;
        // By this, `netbench server` fits its flights to the link, as in a pair.
        let _hand_over = link::hand_over(spec, network, 0, setup.files.folder())?;
        let command = || {
            let mut command = setup.files.server(setup.case, setup.limit);
            command.env(link::VARIABLE, _hand_over.folder.path());
            command
        };
        let mut server = Program::start(&link, Side::Server, command)?;
        let cause = match await_listener(&mut server.process, LISTEN_LIMIT, |_| None)? {
            Listening::Yes | Listening::Signalled(_) => {
                let client = (setup.case.foreign.has_server_alone())
                    .then(|| own_client(setup, &link))
                    .transpose()?;
                return Ok(Ok(Self {
                    server,
                    client,
                    link,
                    _hand_over,
                }));
            }
            Listening::Ended(status) => format!("{} before it listened", ending(status)),
            Listening::TimedOut => format!(
                "did not listen within {LISTEN_LIMIT:?} on $NETBENCH_HOST, or on every address"
            ),
        };
        let detail = format!("the server's command {cause}{}", server.last_words());
        Ok(Err(failed(detail)))
    }

    /// A server may end after any connection.
    pub fn still_listens(&mut self) -> Result<bool> {
        Ok(!self.server.process.has_ended()? && self.server.process.listens()?)
    }

    pub fn attempt(mut self, setup: Setup<'_>, seed: u64) -> Result<Outcome> {
        self.link.reseed(seed);
        let (mut measurements, mut failure, is_clean) = match &self.client {
            Some(client) => self.call(setup, client)?,
            None => self.run_client(setup)?,
        };
        setup.pair.crew.cores.record(&mut measurements);
        if let Some(status) = self.server.process.status()?.filter(|it| !it.success()) {
            let symptom = failure.map(|it| format!("; {}", it.detail));
            let (ending, symptom) = (ending(status), symptom.unwrap_or_default());
            failure = Some(failed(format!("the server's command {ending}{symptom}")));
        }
        let mut served = Some(self);
        if let Some(failure) = &mut failure {
            failure
                .detail
                .extend(served.take().map(|it| it.server.last_words()));
        }
        Ok(Outcome {
            measurements,
            failure,
            served: served.filter(|it| is_clean && it.link.model().burst.is_none()),
        })
    }

    /// Waits for the last packets, enters the link's counts, and returns whether it is as new.
    fn settle(&self, setup: Setup<'_>, row: &mut Measurements) -> Result<bool> {
        let limit = 2 * self.link.model().slowest_rtt() + GRACE;
        Emulated::new(&self.link, &setup.pair.threads).settle(limit, row)
    }

    /// Our client measures.
    fn call(&self, setup: Setup<'_>, client: &Client) -> Result<Made> {
        let transport = Emulated::new(&self.link, &setup.pair.threads).with_port(PORT);
        let mut attempt = with_remote(&transport, client, Peer::Known, setup.limit)?;
        let is_clean = self.settle(setup, &mut attempt.measurements)?;
        let failure = check::call(client, &mut attempt, setup.files.chain(setup.case)).err();
        Ok((attempt.measurements, failure, is_clean))
    }

    /// The client's command runs, and the packets measure.
    fn run_client(&mut self, setup: Setup<'_>) -> Result<Made> {
        let (case, files) = (setup.case, setup.files);
        self.link.take_counters()?;
        self.link.start_capture_at_client()?;
        let mut client =
            Program::start(&self.link, Side::Client, || files.client(case, setup.job))?;
        let (start, mut failed_at) = (Instant::now(), None);
        let status = loop {
            let has_failed = self
                .server
                .process
                .status()?
                .is_some_and(|it| !it.success());
            let is_alone =
                has_failed && failed_at.get_or_insert_with(Instant::now).elapsed() > GRACE;
            match client.process.status()? {
                None if !is_alone && start.elapsed() < setup.limit => std::thread::sleep(TURN),
                status => break status,
            }
        };
        let (last_words, mut row) = (client.last_words(), Measurements::default());
        let is_clean = self.settle(setup, &mut row)?;
        let key_log = files.take_key_log(setup.job);
        let seen = Seen::in_capture(self.link.take_capture()?, case, &key_log);
        if seen.connections > 1 {
            TRAFFIC.into_iter().for_each(|metric| row[metric] = None);
        }
        row.set_time(Metric::ConnectNs, seen.connected);
        let verdict = check::packets(&seen, status, setup);
        if verdict.is_ok() {
            row.set_time(Metric::CfinSentNs, seen.finished);
            row[Metric::ChainChecked] = Some(seen.chain.is_some().into());
        }
        let failure = verdict.err().map(|failure| Failure {
            detail: failure.detail + &last_words,
            ..failure
        });
        Ok((row, failure, is_clean))
    }
}

/// A row, and whether its link is as new.
type Made = (Measurements, Option<Failure>, bool);

fn own_client(setup: Setup<'_>, link: &Link) -> Result<Client> {
    let (issuer, crew) = (setup.files.issuer(setup.case), &setup.pair.crew);
    let credentials = ClientCredentials {
        server_name: SERVER_NAME,
        port: PORT,
        roots: &issuer.roots,
        logs: issuer.logs.clone(),
        identity: None,
        intermediate: None,
        cached_chain: None,
        cached_ocsp: None,
    };
    let workers = crew.client_workers.clone();
    Client::new(
        setup.case,
        setup.registry,
        credentials,
        workers,
        &|side, config| {
            config.path = path_of(link.model());
            crew.cores.fit(side, config);
            Ok(())
        },
    )
}
