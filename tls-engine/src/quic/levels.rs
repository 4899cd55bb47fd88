//! QUIC's three streams of handshake bytes, as the carrier of a handshake.

use std::collections::VecDeque;
use std::mem;

use crate::handshake::{Carrier, Keys};
use crate::message::{self, HEADER_LEN, shown_type};
use crate::traffic_key::{TAG_LEN, TrafficKey};
use crate::{CipherSuite, Epoch, Error, Event, HandshakeType, MessageEvent, Secret, Side};

/// Holds one message under KEMTLS's `ahs` keys, for which QUIC has no level. The type is unassigned.
pub const SEALED_MESSAGE: HandshakeType = HandshakeType(253);

/// What protects one level's packets.
#[non_exhaustive]
pub struct Secrets {
    /// The cipher suite.
    pub suite: CipherSuite,
    /// For what we send.
    pub own: Secret,
    /// For what the peer sends.
    pub peer: Secret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Initial,
    Handshake,
    Application,
}

/// One direction.
struct Stream {
    level: Level,
    epoch: Epoch,
    /// By level, until QUIC takes them.
    keys: [Option<Keys>; 3],
    inner_key: Option<TrafficKey>,
    /// The bytes of all levels so far.
    len: usize,
}

pub(super) struct Levels {
    side: Side,
    parameters: Vec<u8>,
    max_message_len: usize,
    inbound: Stream,
    outbound: Stream,
    /// The highest level whose keys QUIC has.
    given: Level,
    unread: Vec<u8>,
    /// By level: the bytes, and the messages in them.
    unwritten: [(Vec<u8>, Vec<MessageEvent>); 3],
    pub early_keys: Option<Keys>,
}

impl Levels {
    pub fn new(side: Side, parameters: Vec<u8>, max_message_len: usize) -> Self {
        Self {
            side,
            parameters,
            max_message_len,
            inbound: Stream::new(),
            outbound: Stream::new(),
            given: Level::Initial,
            unread: Vec::new(),
            unwritten: Default::default(),
            early_keys: None,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        // QUIC does not say at which level they came, but without the keys it was a lower one.
        if self.inbound.level > self.given {
            return Err(Error::PAST_KEY_CHANGE);
        }
        self.unread.extend_from_slice(bytes);
        Ok(())
    }

    /// Takes what is to be sent at QUIC's highest level, and the next level's secrets if both are known.
    pub fn pull(&mut self) -> (Vec<u8>, Vec<MessageEvent>, Option<Secrets>) {
        let (bytes, messages) = mem::take(&mut self.unwritten[self.given as usize]);
        let next = match self.given {
            Level::Initial => Level::Handshake,
            Level::Handshake | Level::Application => Level::Application,
        };
        let own = &mut self.outbound.keys[next as usize];
        let peer = &mut self.inbound.keys[next as usize];
        let pair = (own.is_some() && peer.is_some()).then(|| own.take().zip(peer.take()));
        let secrets = pair.flatten().map(|(own, peer)| {
            self.given = next;
            Secrets {
                suite: own.suite,
                own: own.secret,
                peer: peer.secret,
            }
        });
        (bytes, messages, secrets)
    }

    /// Whether QUIC has both application secrets, or can take them now.
    pub fn has_application_secrets(&self) -> bool {
        let has = |stream: &Stream| stream.keys[Level::Application as usize].is_some();
        self.given == Level::Application || has(&self.inbound) && has(&self.outbound)
    }

    /// The bytes so far: sent, and received.
    pub fn lens(&self) -> [usize; 2] {
        [self.outbound.len, self.inbound.len]
    }

    /// Drops its keys, and all that QUIC has yet to take.
    pub fn clear(&mut self) {
        self.unwritten = Default::default();
        (self.inbound.keys, self.outbound.keys) = Default::default();
        (self.inbound.inner_key, self.outbound.inner_key) = (None, None);
        self.early_keys = None;
    }

    fn read_at(&mut self, level: Level) -> Result<(), Error> {
        self.inbound.level = self.inbound.level.max(level);
        self.check_drained()
    }

    pub fn check_drained(&self) -> Result<(), Error> {
        self.unread
            .is_empty()
            .then_some(())
            .ok_or(Error::PAST_KEY_CHANGE)
    }

    fn open(&mut self, mut framed: Vec<u8>) -> Result<Vec<u8>, Error> {
        let Some(key) = &mut self.inbound.inner_key else {
            return Ok(framed);
        };
        if framed[0] != SEALED_MESSAGE.0 {
            return Err(Error::UnexpectedRecord("a message that is not sealed"));
        }
        let (header, body) = framed.split_at_mut(HEADER_LEN);
        let inner = key.open(header, body)?;
        match message::whole_len(inner, self.max_message_len)? == Some(inner.len()) {
            true => Ok(inner.to_vec()),
            false => Err(Error::Malformed("sealed message")),
        }
    }
}

impl Stream {
    fn new() -> Self {
        Self {
            level: Level::Initial,
            epoch: Epoch::Plaintext,
            keys: Default::default(),
            inner_key: None,
            len: 0,
        }
    }

    /// Returns the level of the epoch.
    fn enter(&mut self, keys: Keys, given: Level) -> Result<Level, Error> {
        (self.epoch, self.inner_key) = (keys.epoch, None);
        let level = match keys.epoch {
            Epoch::Application => Level::Application,
            Epoch::AuthenticatedHandshake => {
                self.inner_key = Some(TrafficKey::new(keys.suite, keys.epoch, keys.secret)?);
                return Ok(Level::Handshake);
            }
            _ => Level::Handshake,
        };
        self.keys[level as usize] = (level > given).then_some(keys);
        Ok(level)
    }
}

impl Carrier for Levels {
    fn send(&mut self, message: Vec<u8>) -> Result<(), Error> {
        let bytes = match &mut self.outbound.inner_key {
            Some(key) => {
                let mut sealed = message::frame(SEALED_MESSAGE, |body| {
                    body.bytes(&message);
                    body.bytes(&[0; TAG_LEN]);
                })?;
                sealed.truncate(sealed.len() - TAG_LEN);
                key.seal(&mut sealed, 0..HEADER_LEN)?;
                sealed
            }
            None => message.clone(),
        };
        // A server drops the Handshake level once it has the client's Finished.
        let level = match self.side {
            Side::Server => self.outbound.level.max(self.inbound.level),
            Side::Client => self.outbound.level,
        };
        self.outbound.len += bytes.len();
        let (unwritten, messages) = &mut self.unwritten[level as usize];
        unwritten.extend(bytes);
        messages.push(MessageEvent {
            own_name: None,
            kind: shown_type(&message),
            bytes: message,
            epoch: self.outbound.epoch,
            stream_end: self.outbound.len,
        });
        Ok(())
    }

    fn receive(&mut self, events: &mut VecDeque<Event>) -> Result<Option<Vec<u8>>, Error> {
        let overhead = usize::from(self.inbound.inner_key.is_some()) * (HEADER_LEN + TAG_LEN);
        let Some(len) = message::whole_len(&self.unread, self.max_message_len + overhead)? else {
            return Ok(None);
        };
        self.inbound.len += len;
        let framed = self.unread.drain(..len).collect();
        let bytes = self.open(framed)?;
        events.push_back(Event::Received(MessageEvent {
            own_name: None,
            kind: shown_type(&bytes),
            bytes: bytes.clone(),
            epoch: self.inbound.epoch,
            stream_end: self.inbound.len,
        }));
        Ok(Some(bytes))
    }

    fn write_under(&mut self, keys: Keys) -> Result<(), Error> {
        self.outbound.level = self.outbound.enter(keys, self.given)?;
        match (self.side, self.outbound.level) {
            // Whatever the server has yet to say comes in 1-RTT packets.
            (Side::Client, Level::Application) => self.read_at(Level::Application),
            _ => Ok(()),
        }
    }

    fn read_under(&mut self, keys: Keys) -> Result<(), Error> {
        if keys.epoch == Epoch::Early {
            self.early_keys = Some(keys);
            return Ok(());
        }
        // Bytes may wait behind a change that is not QUIC's: a sealed message, or a ticket.
        let stays =
            keys.epoch == Epoch::AuthenticatedHandshake || self.inbound.level == Level::Application;
        let level = self.inbound.enter(keys, self.given)?;
        match stays {
            true => Ok(()),
            false => self.read_at(level),
        }
    }

    fn parameters(&self) -> Option<&[u8]> {
        Some(&self.parameters)
    }

    fn foresee(&mut self, keys: Keys) {
        self.inbound.keys[Level::Application as usize] = Some(keys);
    }

    fn note_compatibility_mode(&mut self) -> Result<(), Error> {
        Err(Error::SESSION_ID_OVER_QUIC)
    }

    fn send_early_data(&mut self, keys: Keys, _: &[u8]) -> Result<(), Error> {
        self.early_keys = Some(keys);
        Ok(())
    }

    fn settle_early_data(&mut self, _: bool) -> Result<(), Error> {
        self.early_keys = None;
        Ok(())
    }
}
