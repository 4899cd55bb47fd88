//! The steps from which handshakes are written.
//!
//! Each side of a [`Protocol`](crate::Protocol) is an `async` function that reads like its message diagram. It is a
//! coroutine, not a task of any runtime: its [`Connection`](crate::Connection) resumes it after
//! every input, and it may await nothing but the steps here. Methods that return a [`Task`] only
//! ask for a job; the [`Schedule`] decides when that starts, and when sent messages leave.
//!
//! A handshake deals in messages and in secrets by epoch. It knows no records, segments or clock.
//!
//! A [`Variant`] changes single messages of any protocol.
//! One that differs from TLS 1.3 only in its CertificateVerify needs no more than an
//! [`Authentication`]. Any other gains resumption through [`Handshake::allow_resumption`].

mod alpn;
mod carrier;
mod certificates;
mod client_hello;
mod exchange;
mod first_contact;
mod keys;
mod parameters;
mod proof_share;
mod psk;
pub mod resumed;
mod server_hello;
pub mod tls13;
mod transcript;
mod variant;

use std::future::poll_fn;
use std::ops::RangeInclusive;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;

pub(crate) use self::carrier::{Carrier, Keys, Shared};
pub use self::certificates::CertificateRequest;
pub use self::client_hello::{Answer, ClientShare};
pub use self::exchange::{Encapsulation, KeyExchange, PeerShare};
pub use self::first_contact::AcceptedData;
use self::first_contact::FirstData;
pub use self::keys::{FinishedVerified, Stage, TrafficSecret};
use self::psk::Psk;
pub use self::server_hello::Offer;
pub use self::tls13::Authentication;
use self::transcript::Transcript;
use self::variant::Change;
pub use self::variant::Variant;
use crate::cipher::random;
use crate::codec::{Reader, Writer};
pub use crate::job::Task;
use crate::message;
pub use crate::message::{ExtensionType, Extensions, decode_empty_context};
use crate::tickets::{Resumable, Session};
use crate::{
    Algorithm, CertifiedKey, CipherSuite, Config, Error, Event, HandshakeType, Identity, JobId,
    JobInfo, JobKind, Milestone, Schedule, Secret, Side, Tickets, lock,
};

/// One side of a handshake in progress.
pub type Flow = Pin<Box<dyn Future<Output = Result<Established, Error>> + Send>>;

/// A complete handshake. Only [`Handshake::finish`] makes one.
pub struct Established {
    pub(crate) suite: CipherSuite,
    pub(crate) group: Algorithm,
    pub(crate) exporter: Secret,
    pub(crate) peer: Option<CertifiedKey>,
    pub(crate) resumable: Option<Resumable>,
}

impl Established {
    /// RFC 8446, section 7.5.
    pub(crate) fn export(&self, label: &[u8], context: &[u8], len: usize) -> Result<Secret, Error> {
        let (suite, exporter) = (self.suite, &self.exporter);
        let empty = &suite.constants().empty_hash;
        let secret = suite.expand_label(exporter, label, empty, suite.hash_len())?;
        suite.expand_label(&secret, b"exporter", &suite.hash(context), len)
    }

    /// The NewSessionTicket that this end owes, if any.
    pub(crate) fn issue_ticket(
        &self,
        config: &Config,
        side: Side,
    ) -> Result<Option<Vec<u8>>, Error> {
        let Some(resumable) = self.resumable.as_ref().filter(|_| side == Side::Server) else {
            return Ok(None);
        };
        let limit = config.early_data_limit(resumable.session.scope.is_over_quic);
        let mut message = resumable.issue(limit)?;
        if let Some((fault, message)) = config.lab.fault.as_ref().zip(message.as_mut()) {
            fault.apply(HandshakeType::NEW_SESSION_TICKET, message);
        }
        Ok(message)
    }
}

/// A handshake's transcript, and its access to the connection.
pub struct Handshake {
    side: Side,
    config: Arc<Config>,
    shared: Arc<Mutex<Shared>>,
    /// Whether a server's client has asked for an OCSP response.
    ocsp_requested: bool,
    /// The algorithm in which our chain goes, if the peer has offered one of ours.
    compressor: Option<&'static dyn crate::Compressor>,
    /// The suite and group are the configuration's favourites until the hellos settle them.
    suite: CipherSuite,
    group: Algorithm,
    /// A client's ClientHello extensions, which bound what the server may answer.
    offered: Extensions,
    transcript: Transcript,
    /// What a [`Variant`] does to messages on their way to and from the transcript.
    changes: Arc<[Change]>,
    /// The fields and messages that it has added, by name.
    additions: Mutex<Vec<(&'static str, Vec<u8>)>>,
    /// A message that has been looked at, and is not yet in the transcript.
    peeked: Option<Vec<u8>>,
    psk: Option<Psk>,
    /// What a client will send behind its ClientHello, under its ticket.
    early_data: Option<Vec<u8>>,
    /// The same, without one.
    first_data: Option<FirstData>,
    tickets: Option<Tickets>,
    /// Whether the client resumes sessions in a way that both ends know.
    wants_ticket: bool,
    resumption_secret: Option<Secret>,
}

impl Handshake {
    /// `config` has passed [`Config::check`].
    pub(crate) fn new(side: Side, config: Arc<Config>, shared: Arc<Mutex<Shared>>) -> Self {
        Self {
            side,
            ocsp_requested: false,
            compressor: None,
            suite: config.cipher_suites[0],
            group: config.groups[0].clone(),
            wants_ticket: side == Side::Client && config.tickets.is_some(),
            tickets: config.dated_tickets(),
            config,
            shared,
            offered: Extensions::default(),
            transcript: Transcript::default(),
            changes: Arc::default(),
            additions: Mutex::default(),
            peeked: None,
            psk: None,
            early_data: None,
            first_data: None,
            resumption_secret: None,
        }
    }

    /// Begins this end's side of the protocol. Only a client has `early_data`, which is empty
    /// where QUIC carries it.
    pub(crate) fn start(mut self, early_data: Option<&[u8]>) -> Flow {
        let protocol = Arc::clone(&self.config.protocol);
        if self.side == Side::Server {
            return protocol.server(self);
        }
        self.take_ticket(early_data);
        self.keep_first_data(early_data);
        protocol.client(self)
    }

    /// Which end this is.
    pub fn side(&self) -> Side {
        self.side
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The cipher suite, once the hellos have settled it.
    pub fn suite(&self) -> CipherSuite {
        self.suite
    }

    /// The key exchange, once the hellos have settled it.
    pub(crate) fn group(&self) -> &Algorithm {
        &self.group
    }

    /// Our certificate and key.
    pub fn identity(&self) -> Result<Identity, Error> {
        let missing = Error::Misuse("this end has no certificate");
        self.config.identity.clone().ok_or(missing)
    }

    /// The hash of every message sent or received so far.
    pub fn transcript_hash(&self) -> Vec<u8> {
        self.transcript.hash(self.suite)
    }

    /// Sends a message under the current key.
    pub fn send(
        &mut self,
        kind: HandshakeType,
        body: impl FnOnce(&mut Writer),
    ) -> Result<(), Error> {
        let message = self.frame(kind, body)?;
        match self.changes.is_empty() {
            true => self.send_framed(message),
            false => self.send_changed(kind, &message),
        }
    }

    fn frame(&self, kind: HandshakeType, body: impl FnOnce(&mut Writer)) -> Result<Vec<u8>, Error> {
        message::frame(kind, |writer| {
            body(writer);
            if !self.config.allow_models {
                writer.keep_to_standard();
            }
        })
    }

    fn send_framed(&mut self, mut message: Vec<u8>) -> Result<(), Error> {
        self.transcript.add(&message);
        if let Some(fault) = &self.config.lab.fault {
            fault.apply(message::shown_type(&message), &mut message);
        }
        self.shared().carrier.send(message)
    }

    /// Says how many bytes of encrypted messages, with their headers, will complete this flight
    /// under one key. It holds until the next [`send`](Self::send). Without it, what has been sent
    /// leaves early only ahead of a derivation that outlasts a round trip.
    pub fn announce(&self, rest: RangeInclusive<usize>) {
        self.shared().carrier.announce(rest);
    }

    /// Waits for the next message, which must be of this type, and parses its body.
    pub async fn receive<T>(
        &mut self,
        kind: HandshakeType,
        parse: impl FnOnce(&mut Reader<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let message = self.expect_message(kind).await?;
        let value = self.parse_restored(kind, &message, parse)?;
        self.transcript.add(&message);
        self.receive_added(kind).await?;
        Ok(value)
    }

    async fn expect_message(&mut self, kind: HandshakeType) -> Result<Vec<u8>, Error> {
        let message = self.next_message().await?;
        if message[0] != kind.0 {
            return Err(Error::UnexpectedMessage(HandshakeType(message[0])));
        }
        Ok(message)
    }

    /// Waits for the next message and tells its type, leaving it to be received.
    pub async fn peek(&mut self) -> Result<HandshakeType, Error> {
        let message = self.next_message().await?;
        Ok(HandshakeType(self.peeked.insert(message)[0]))
    }

    async fn next_message(&mut self) -> Result<Vec<u8>, Error> {
        if let Some(message) = self.peeked.take() {
            return Ok(message);
        }
        poll_fn(|_| {
            let shared = &mut *lock(&self.shared);
            let message = shared.carrier.receive(&mut shared.events).transpose();
            message.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// Asks for a job, which starts after the jobs of `inputs` have ended.
    pub fn spawn<T: Send + Sync + 'static>(
        &self,
        kind: JobKind,
        purpose: &'static str,
        algorithm: Option<&Algorithm>,
        inputs: &[Option<JobId>],
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Task<T> {
        let describe = |id| JobInfo {
            id,
            kind,
            purpose,
            algorithm: algorithm.cloned(),
            inputs: inputs.iter().flatten().copied().collect(),
        };
        self.shared().jobs.add(describe, work)
    }

    /// Adds a signature or ciphertext to [`ByteCounts::auth`](crate::ByteCounts::auth).
    pub fn count_auth_bytes(&self, bytes: &[u8]) {
        self.shared().counts.auth += bytes.len();
    }

    /// Records that the server has accepted the client's cached certificate.
    pub fn note_cached_certificate(&self) {
        self.shared().used_cached_certificate = true;
    }

    /// Records that the keys now depend on the peer's certified key.
    pub fn note_implicit_authentication(&self) {
        self.reach(Milestone::PeerImplicitlyAuthenticated);
    }

    /// Lets the application write before the handshake is complete. Our application key must be
    /// installed.
    pub fn allow_writing(&self) {
        self.shared().writable = true;
    }

    /// Ends the handshake. `peer` is the key that the peer's Finished authenticates, if any.
    pub fn finish(
        mut self,
        _finished: FinishedVerified,
        exporter: Secret,
        peer: Option<CertifiedKey>,
    ) -> Established {
        let secret = self.resumption_secret.take();
        let resumable = (secret.zip(self.tickets.clone())).map(|(secret, tickets)| {
            let resumed = self.psk.as_ref().map(|psk| &*psk.ticket.session);
            let (scope, shared) = (self.scope(), self.shared());
            let session = Session {
                scope,
                suite: self.suite,
                alpn: shared.alpn.clone(),
                server_parameters: (shared.peer_parameters.clone())
                    .filter(|_| self.side == Side::Client),
                peer: peer.clone(),
                authenticated: tickets.authenticated(resumed),
            };
            Resumable {
                tickets,
                session: Arc::new(session),
                secret,
            }
        });
        Established {
            resumable,
            suite: self.suite,
            group: self.group,
            exporter,
            peer,
        }
    }

    fn is_pipelined(&self) -> bool {
        self.config.schedule == Schedule::Pipelined
    }

    fn reach(&self, milestone: Milestone) {
        self.shared().events.push_back(Event::Milestone(milestone));
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        lock(&self.shared)
    }

    /// Replaces the first ClientHello, the transcript's first `len` bytes, by its hash, as a
    /// HelloRetryRequest demands (RFC 8446, section 4.4.1).
    fn fold_first_hello(&mut self, len: usize) -> Result<(), Error> {
        let hash = self.suite.hash(&self.transcript[..len]);
        let folded = message::frame(HandshakeType::MESSAGE_HASH, |body| body.bytes(&hash))?;
        self.transcript.replace_start(len, folded);
        Ok(())
    }
}

/// SHA-256, by which cached certificates are named whatever the cipher suite.
pub fn fingerprint(bytes: &[u8]) -> Vec<u8> {
    CipherSuite::Aes128GcmSha256.hash(bytes)
}

/// The name that a client asks for.
pub(crate) fn host_name(server_name: &str) -> Result<String, Error> {
    let name = server_name.strip_suffix('.').unwrap_or(server_name);
    match is_host_name(name.as_bytes()) {
        true => Ok(name.to_owned()),
        false => Err(Error::Config(format!(
            "{server_name:?} is neither a DNS name nor an IP address"
        ))),
    }
}

/// Whether this has the length and characters of a DNS name or an IP address.
fn is_host_name(name: &[u8]) -> bool {
    let allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"-._:".contains(byte);
    (1..=253).contains(&name.len()) && name.iter().all(allowed)
}

/// The code point of a group that has passed [`Config::check`].
fn group_code(group: &Algorithm) -> u16 {
    group.identifiers().group.unwrap_or_default()
}
