//! What happened on a connection. Measurements and traces both read these.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::{Alert, Error, HandshakeType, JobId, JobInfo, Protocol, Secret, Side, lock};

/// Something that happened at one end.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A handshake message was handed to the transport.
    Sent(MessageEvent),
    /// The handshake took up a message. It may have arrived earlier, while a job ran.
    Received(MessageEvent),
    /// The bytes of the next [`BytesSent`](Self::BytesSent), under
    /// [`keep_wire_bytes`](crate::Laboratory::keep_wire_bytes).
    WireBytes(Vec<u8>),
    /// This many bytes were handed to the transport.
    BytesSent(usize),
    /// This many bytes came from the transport.
    BytesReceived(usize),
    /// An alert was handed to the transport.
    AlertSent(Alert),
    /// The peer's alert was read.
    AlertReceived(Alert),
    /// A job's inputs were ready, and it went to the workers.
    JobQueued(JobInfo),
    /// The connection's own thread runs this job in a worker's place, under
    /// [`Config::inline_limit`](crate::Config::inline_limit). Its other events follow as ever.
    JobInline(JobId),
    /// A worker began a job. Only a driver reports this.
    JobStarted(JobInfo),
    /// A worker ended a job. Only a driver reports this.
    JobFinished {
        /// The job.
        job: JobInfo,
        /// The CPU time of the worker's thread.
        cpu_time: Duration,
    },
    /// A second worker ended a spell of [helping](crate::Workers::ask_for_help) with a job.
    #[non_exhaustive]
    JobHelped {
        /// The job.
        job: JobId,
        /// How long the spell was.
        duration: Duration,
        /// The CPU time of that worker's thread, its waits for the first included.
        cpu_time: Duration,
    },
    /// The connection's own thread took up a job's result. Only a driver reports this.
    JobTaken(JobId),
    /// A secret was derived.
    Secret {
        /// Its name in the key schedule, such as `c hs traffic`.
        label: &'static str,
        /// Its label in an SSLKEYLOGFILE, if it has one.
        key_log_label: Option<&'static str>,
        /// Its value, under [`Config::reveal_secrets`](crate::Config::reveal_secrets).
        value: Option<Secret>,
    },
    /// The handshake got this far.
    Milestone(Milestone),
    /// The connection failed.
    Failed(Error),
}

/// A handshake message on the wire.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MessageEvent {
    /// Its type. A HelloRetryRequest is [`HandshakeType::HELLO_RETRY_REQUEST`] here.
    pub kind: HandshakeType,
    /// Its plaintext, with the four-byte header.
    pub bytes: Vec<u8>,
    /// The keys that protect it.
    pub epoch: Epoch,
    /// Where its last record ends in the sender's byte stream. The running sum of
    /// [`Event::BytesReceived`] passes this when the message has arrived.
    pub stream_end: usize,
    pub(crate) own_name: Option<&'static str>,
}

impl MessageEvent {
    /// That of its type, unless [`Event::name_after`] has given it another.
    pub fn name(&self) -> String {
        (self.own_name).map_or_else(|| self.kind.to_string(), str::to_owned)
    }
}

impl Event {
    /// Gives a message that `side` sent or received the [name](Protocol::message_name) that it has in `protocol`.
    pub fn name_after(&mut self, protocol: &dyn Protocol, side: Side) {
        let (sender, message) = match self {
            Self::Sent(message) => (side, message),
            Self::Received(message) => (side.peer(), message),
            _ => return,
        };
        message.own_name = protocol.message_name(sender, message.kind);
    }
}

/// The keys that protect a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Epoch {
    /// None.
    Plaintext,
    /// Keys from the hellos.
    Handshake,
    /// KEMTLS's keys that also depend on the server's long-term key.
    AuthenticatedHandshake,
    /// The keys for application data.
    Application,
    /// The client's key for early data, from a ticket alone.
    Early,
}

/// What became of a client's early data. Unless it was accepted, the server has read none of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EarlyData {
    /// There was none, or no ticket that admits it.
    #[default]
    NotSent,
    /// The server has yet to answer.
    Sent,
    /// The server reads it.
    Accepted,
    /// The server skips it.
    Refused,
}

/// A point in the handshake, seen from one end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Milestone {
    /// The transport is open. Only a driver reports this.
    #[serde(rename = "connected")]
    TransportConnected,
    /// Our Finished was handed to the transport.
    FinishedSent,
    /// The peer's Finished was verified.
    FinishedVerified,
    /// Only the holder of the certified key can read what we now send, but it may be absent.
    PeerImplicitlyAuthenticated,
    /// The holder of the certified key took part in this handshake.
    PeerExplicitlyAuthenticated,
    /// Nothing of the handshake is left to do at this end.
    HandshakeComplete,
    /// The first byte of application data was decrypted.
    FirstDataReceived,
}

/// The size of a handshake in both directions, counted from the messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ByteCounts {
    /// The key shares.
    pub kex: usize,
    /// The keys and signatures in certificates, handshake signatures and ciphertexts to long-term
    /// keys. MACs are left out.
    pub auth: usize,
    /// The records that carry the handshake, with their headers and tags.
    pub wire: usize,
    /// The part of `wire` that the client sent.
    pub wire_to_server: usize,
}

/// An event and when it happened.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TimedEvent {
    /// When.
    pub at: Instant,
    /// What.
    pub event: Event,
}

/// Of one end in a handshake and a short exchange.
const USUAL_EVENTS: usize = 64;

/// The events of one connection, which outlive its failure. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct EventLog(Arc<Mutex<Entries>>);

#[derive(Debug, Default)]
struct Entries {
    events: Vec<TimedEvent>,
    /// How many more bytes have their events kept, if that is limited: written, and read.
    room: Option<[usize; 2]>,
}

impl EventLog {
    /// An empty log.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty log that a long transfer does not fill. It keeps the events of writes, and those of
    /// reads, until each have passed `bytes`.
    pub fn bounded(bytes: usize) -> Self {
        let (events, room) = (Vec::with_capacity(USUAL_EVENTS), Some([bytes; 2]));
        Self(Arc::new(Mutex::new(Entries { events, room })))
    }

    /// A copy of the events so far, in order of time.
    pub fn events(&self) -> Vec<TimedEvent> {
        let mut events = lock(&self.0).events.clone();
        events.sort_by_key(|timed| timed.at);
        events
    }

    /// Shows the events so far in the order in which they were logged, without copying them.
    /// `read` must not use this log.
    pub fn read<T>(&self, read: impl FnOnce(&[TimedEvent]) -> T) -> T {
        read(&lock(&self.0).events)
    }

    /// When a milestone was reached.
    pub fn milestone(&self, milestone: Milestone) -> Option<Instant> {
        lock(&self.0)
            .events
            .iter()
            .find(|timed| matches!(timed.event, Event::Milestone(reached) if reached == milestone))
            .map(|timed| timed.at)
    }

    pub(crate) fn push(&self, at: Instant, event: Event) {
        self.extend(at, [event]);
    }

    pub(crate) fn extend(&self, at: Instant, events: impl IntoIterator<Item = Event>) {
        let mut entries = lock(&self.0);
        events.into_iter().for_each(|event| entries.push(at, event));
    }
}

impl Entries {
    fn push(&mut self, at: Instant, event: Event) {
        let traffic = match event {
            Event::WireBytes(_) => Some((0, 0)),
            Event::BytesSent(len) => Some((0, len)),
            Event::BytesReceived(len) => Some((1, len)),
            _ => None,
        };
        if let Some((room, (direction, len))) = self.room.as_mut().zip(traffic) {
            if room[direction] == 0 {
                return;
            }
            room[direction] = room[direction].saturating_sub(len);
        }
        self.events.push(TimedEvent { at, event });
    }
}
