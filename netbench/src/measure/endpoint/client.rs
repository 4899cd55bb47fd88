//! The client, whose clock is the measurement.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustls::pki_types::ServerName;
use suites::{Logs, Registry, Roots};
use tls_engine::pace::driver_time;
use tls_engine::{Config, Identity, Milestone, PreparedKey, Schedule, Side, Subject, Workers};

use super::check::{CaseChecker, check_address, check_status};
use super::{Adjust, configure, field_backend, verifier, watch_pool};
use crate::case::{Address, Cause, Failure, Handshake, Measurements, Metric};
use crate::measure::transport::{Dial, Stopwatch, within};
use crate::measure::workload::{self, Reply, Statement, Workload};
use crate::stack::{self, Channel, Dialer, Negotiated, Observed};
use crate::{Error, Result};

/// A stranger gets this long to answer after the handshake, and ten times what that took.
const PATIENCE: Duration = Duration::from_secs(3);
/// A ticket that losses held up for longer may seem too old for early data, so that one attempt's
/// bad luck would pass to the next.
const MAX_TICKET_DELAY: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct ClientCredentials<'a> {
    pub server_name: &'a str,
    /// For HTTP's Host.
    pub port: u16,
    pub roots: &'a Roots,
    pub logs: Logs,
    /// For mutual authentication.
    pub identity: Option<Identity>,
    /// The server's intermediate, if that is suppressed.
    pub intermediate: Option<Vec<u8>>,
    /// The server's chain, if the client is to hold it.
    pub cached_chain: Option<Vec<Vec<u8>>>,
    /// The OCSP response that it holds with that chain.
    pub cached_ocsp: Option<Vec<u8>>,
}

pub(crate) struct Client {
    pub config: Arc<Config>,
    dialer: Box<dyn Dialer>,
    pub workers: Workers,
    /// The settings that its hello follows.
    pub case: Handshake,
    pub workload: &'static dyn Workload,
    /// The server's name and port.
    host: (String, u16),
    pub checker: CaseChecker,
    /// The field back end of its CSIDH algorithms, if it has any.
    pub backend: Option<String>,
}

/// One attempt, seen from the client.
pub(crate) struct Attempt {
    pub start: Instant,
    pub observed: Observed,
    pub measurements: Measurements,
    /// Of an exchange that went through.
    pub negotiated: Option<Negotiated>,
    pub http_status: Option<u16>,
    /// That of a netbench server elsewhere.
    pub statement: Option<Statement>,
}

/// Who answers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Peer {
    /// The other end of this process's pair. Its packets are counted, so it is asked nothing more.
    Own,
    /// The same, asked for as little as keeps a connection open until a ticket has come.
    OwnForTicket,
    /// A server elsewhere, which has answered before.
    Known,
    /// Perhaps another program, which would never answer. It is asked for as little as can be.
    Stranger,
}

/// The NIKE key of a cached chain. Whatever is wrong with it is left for the handshake to find.
fn prepare_cached_key(config: &Config, server_name: &str) -> Option<PreparedKey> {
    let chain = config
        .cached
        .chain
        .as_ref()
        .filter(|_| config.schedule == Schedule::Pipelined)?;
    let key = config
        .verifier
        .as_ref()?
        .verify(
            chain,
            config.cached.ocsp.as_deref(),
            Subject::Server(server_name),
        )
        .ok()?;
    PreparedKey::new(&key.algorithm, &key.public).ok()
}

impl Client {
    pub fn new(
        handshake: &Handshake,
        registry: &Registry,
        credentials: ClientCredentials<'_>,
        workers: Workers,
        adjust: Adjust<'_>,
    ) -> Result<Self> {
        let (kex, auth) = (
            registry.get(&handshake.kex)?,
            registry.get(&handshake.auth)?,
        );
        let verifier = verifier(
            handshake,
            registry,
            credentials.roots,
            credentials.logs.clone(),
            credentials.intermediate,
        )?;
        let protocol =
            (handshake.protocol.implementation(registry)).map_err(crate::Error::Refused)?;
        let mut config = Config::client(protocol, kex.clone(), verifier);
        let own_chain = (credentials.identity.as_ref()).map(|own| own.chain().to_vec());
        let checker = CaseChecker::new(registry, credentials.roots, credentials.logs, own_chain);
        let groups = handshake.groups().map(|name| registry.get(name));
        config.groups = groups.collect::<Result<_, _>>()?;
        config.key_shares = handshake.shares().count();
        config.identity = credentials.identity;
        config.cached.chain = credentials.cached_chain;
        if handshake.chain.suppress_intermediate {
            // The cache names a chain by what the server would send.
            (config.cached.chain.iter_mut()).for_each(|chain| chain.truncate(1));
        }
        config.cached.ocsp = credentials.cached_ocsp;
        configure(&mut config, Side::Client, handshake, 1)?;
        config.prepared_keys = Vec::from_iter(prepare_cached_key(&config, credentials.server_name));
        adjust(Side::Client, &mut config)?;
        let (config, name) = (Arc::new(config), credentials.server_name);
        ServerName::try_from(name)
            .map_err(|_| Error::Usage(format!("`{name}` is not a DNS name or an IP address")))?;
        let stack = stack::of(handshake);
        Ok(Self {
            dialer: stack.client(Arc::clone(&config), credentials.roots, name)?,
            config,
            workers,
            case: handshake.clone(),
            workload: workload::of(handshake),
            host: (name.to_owned(), credentials.port),
            checker,
            backend: field_backend(&kex, &auth),
        })
    }

    /// Whether it must fetch a ticket or a token before its next attempt.
    pub fn must_fetch(&self) -> bool {
        self.lacks_ticket()
            || self.case.carriage.address == Address::Token && !self.dialer.has_token()
    }

    pub fn lacks_ticket(&self) -> bool {
        self.case.resumption && !self.dialer.has_ticket()
    }

    pub fn forget_tickets(&self) {
        self.dialer.forget_tickets();
    }

    /// On this end's clock.
    pub fn watch(&self, start: Instant) -> Stopwatch<'_> {
        let clock = &*self.config.timing.clock;
        Stopwatch { clock, start }
    }

    /// Fails an attempt that was not one of `case`, and counts only what `case` names.
    pub fn check(&self, attempt: &mut Attempt, case: &Handshake) {
        let (None, Some(negotiated)) = (&attempt.observed.failure, &mut attempt.negotiated) else {
            return;
        };
        let row = &mut attempt.measurements;
        // A resumed handshake sends no certificate either.
        let is_resumed = row[Metric::Resumed] == Some(1);
        negotiated.cached |= is_resumed;
        negotiated.mutual |= is_resumed;
        negotiated.compressed |= is_resumed;
        let verdict = self.checker.check(negotiated, case);
        attempt.observed.failure = verdict
            .and_then(|()| check_status(attempt.http_status, case))
            .err();
        if self.workload.takes_any_server() && !negotiated.cached {
            let unverified = self.checker.unknown_sct_bytes(negotiated);
            row[Metric::AuthBytes] =
                row[Metric::AuthBytes].map(|all| all.saturating_sub(unverified));
        }
    }

    /// Starts the clock, dials, and makes one handshake and one exchange. The caller must
    /// [`check`](Self::check) the result.
    pub async fn call(&self, peer: Peer, limit: Duration, dial: Dial) -> Attempt {
        let mut case = self.case.clone();
        let is_timed = matches!(peer, Peer::Own | Peer::Known);
        if !is_timed {
            (case.workload.request, case.workload.response) = (None, None);
        }
        let request = self.workload.request(&case, &self.host.0, self.host.1);
        let early = case.early_data.then(|| request.early_part());
        let early = early.unwrap_or_default();
        let (clock, mut observed) = (&*self.config.timing.clock, Observed::with_log());
        // The socket outlives a failed handshake, for its count of retransmissions.
        let mut socket = None;
        let slot = &mut socket;
        let io = Box::pin(async move {
            let (slot, (socket, connected)) = (slot, dial.await?);
            let connected = connected.unwrap_or_else(|| clock.now());
            Ok(slot.insert((socket, connected)).0.io())
        });
        let (mut row, mut reply) = (Measurements::default(), Reply::default());
        let pool_has_missed = watch_pool(&self.config);

        let cpu_start = driver_time(clock);
        let watch = self.watch(clock.now());
        let exchange = async {
            let mut opened = (self.dialer.connect(io, &early, &self.workers, &observed)).await?;
            let channel = &mut *opened;
            row[Metric::Resumed] = case.resumption.then_some(channel.is_resumed().into());
            row[Metric::EarlyDataAccepted] =
                case.early_data.then_some(channel.has_early_data().into());
            request.send(channel).await?;
            // A client that writes before the server's Finished may yet wait for long computations.
            let is_answer_due = observed.reached(Milestone::FinishedVerified).is_some();
            let patience =
                (peer == Peer::Stranger && is_answer_due).then(|| PATIENCE + 10 * watch.elapsed());
            let response = self
                .workload
                .receive(channel, &case, watch, patience, &mut row);
            reply = response.await?;
            row.set_time(Metric::LastByteNs, watch.elapsed());
            let bytes = channel.byte_counts();
            row[Metric::KexBytes] = Some(bytes.kex as u64);
            row[Metric::AuthBytes] = Some(bytes.auth as u64);
            row[Metric::WireBytes] = Some(bytes.wire as u64);
            row[Metric::WireBytesToServer] = Some(bytes.wire_to_server as u64);
            let padding = observed
                .packets
                .tally()
                .map(|it| it.padding[0] + it.padding[1]);
            row[Metric::PaddingBytes] = padding.map(|bytes| bytes as u64);
            if pool_has_missed() {
                let detail = "the client had no key ready";
                return Err(Failure::new(Cause::PoolEmpty, detail));
            }
            Ok(opened)
        };
        let result = within(clock, limit, exchange).await;
        observed.driver_cpu = driver_time(clock) - cpu_start;
        let (mut negotiated, mut statement) = (None, None);
        observed.failure = match result.unwrap_or_else(|| Err(Failure::timeout(limit))) {
            Ok(mut channel) => {
                let left = self.leave(&mut *channel, peer, watch, limit).await;
                negotiated = Some(self.with_held_intermediate(channel.negotiated()));
                left.map(|stated| statement = stated).err()
            }
            Err(failure) => Some(failure),
        };

        // An untimed connection may be the one that fetches the first token.
        if is_timed && observed.failure.is_none() {
            let was_retried = observed.packets.tally().is_some_and(|it| it.was_retried);
            let address = case.carriage.address;
            observed.failure = check_address(address, reply.was_validated, was_retried).err();
        }

        // The server issues its ticket once it has our Finished.
        let finished = observed.reached(Milestone::FinishedSent);
        let may_be_late = finished.is_some_and(|sent| clock.now() - sent > MAX_TICKET_DELAY);
        if peer == Peer::Own && case.early_data && may_be_late {
            self.dialer.forget_tickets();
        }
        let start = watch.start;
        let since_start = |milestone| observed.reached(milestone).map(|instant| instant - start);
        row.set_time(Metric::SfinRecvNs, since_start(Milestone::FinishedVerified));
        row.set_time(Metric::CfinSentNs, since_start(Milestone::FinishedSent));
        if let Some((socket, connected)) = socket {
            // QUIC has no handshake before ours.
            let connected = if case.carriage.is_quic() {
                start
            } else {
                connected
            };
            row.set_time(Metric::ConnectNs, connected - start);
            observed.retransmissions = socket.retransmissions();
        }
        Attempt {
            start,
            observed,
            measurements: row,
            negotiated,
            http_status: reply.http_status,
            statement,
        }
    }

    /// Completes a lone leaf as the verifier has.
    fn with_held_intermediate(&self, mut negotiated: Negotiated) -> Negotiated {
        let held = self
            .config
            .verifier
            .iter()
            .flat_map(|it| it.intermediates());
        if negotiated.chain.len() == 1 {
            negotiated.chain.extend(held.cloned());
            negotiated.suppressed = negotiated.chain.len() > 1;
        }
        negotiated
    }

    /// Closes a connection whose exchange is over, with a statement from a server elsewhere.
    async fn leave(
        &self,
        channel: &mut dyn Channel,
        peer: Peer,
        watch: Stopwatch<'_>,
        limit: Duration,
    ) -> Result<Option<Statement>, Failure> {
        let mut left = watch.left(limit);
        if matches!(peer, Peer::Known | Peer::Stranger) {
            let answer = within(watch.clock, left, self.workload.ask_statement(channel)).await;
            if let Some(statement) = answer.ok_or_else(|| Failure::timeout(limit))?? {
                return Ok(Some(statement));
            }
            left = left.min(PATIENCE);
        }
        let goodbye = async {
            channel.close().await?;
            channel.receive(&mut [0]).await
        };
        // A failure here is of no account.
        within(watch.clock, left, goodbye).await;
        Ok(None)
    }
}
