//! The two byte streams of a connection, as messages, alerts and application data.

use std::collections::VecDeque;
use std::mem;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::flight::{Flight, Part};
use super::record::{self, ContentType, Record};
use crate::message::{shown_type, whole_len};
use crate::traffic_key::{TrafficKey, epoch_of};
use crate::{Alert, Epoch, Error, Event, HandshakeType, MessageEvent, Milestone, Path, Side};

/// So much early data is skipped, with its records' headers and tags, even if we allow none.
/// Tickets commonly allow 16 KiB.
const SKIPPED_EARLY_DATA_LEN: usize = 24 << 10;
/// RFC 8446, section 5 sets no limit, but each costs work.
const MAX_CHANGE_CIPHER_SPECS: usize = 32;

/// What the peer sent.
pub(crate) enum Incoming {
    Message(MessageEvent),
    Data(Vec<u8>),
    Alert(Alert),
}

/// Opens records only as they are asked for, since a message can change the key of the next.
#[derive(Default)]
pub(crate) struct Inbound {
    key: Option<TrafficKey>,
    unopened: VecDeque<u8>,
    /// Handshake bytes that are not yet a whole message, or not yet asked for.
    fragments: Vec<u8>,
    pub(crate) opened_len: usize,
    peer_encrypts: bool,
    change_cipher_specs_left: usize,
    /// How much more may be skipped, while the client may be sending early data.
    early_data_left: Option<usize>,
    /// The size of the records that carried handshake messages or ChangeCipherSpec.
    pub(crate) handshake_len: usize,
}

impl Inbound {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.unopened.extend(bytes);
    }

    pub(crate) fn buffered_len(&self) -> usize {
        self.unopened.len()
    }

    pub(crate) fn is_drained(&self) -> bool {
        self.unopened.is_empty() && self.fragments.is_empty()
    }

    /// Drops ChangeCipherSpec from now until the peer's Finished (RFC 8446, section 5).
    pub(crate) fn allow_change_cipher_spec(&mut self) {
        self.change_cipher_specs_left = MAX_CHANGE_CIPHER_SPECS;
    }

    /// Skips encrypted records up to the first that opens, or up to a second ClientHello
    /// (RFC 8446, section 4.2.10).
    pub(crate) fn skip_early_data(&mut self, allowed_len: usize) {
        self.early_data_left = Some(allowed_len.max(SKIPPED_EARLY_DATA_LEN));
    }

    pub(crate) fn stop_skipping(&mut self) {
        self.early_data_left = None;
    }

    pub(crate) fn set_key(&mut self, key: TrafficKey) -> Result<(), Error> {
        self.check_aligned()?;
        self.key = Some(key);
        Ok(())
    }

    pub(crate) fn update_key(&mut self) -> Result<(), Error> {
        self.check_aligned()?;
        self.key.as_mut().map_or(Ok(()), TrafficKey::update)
    }

    fn check_aligned(&self) -> Result<(), Error> {
        if self.fragments.is_empty() {
            return Ok(());
        }
        Err(Error::PAST_KEY_CHANGE)
    }

    pub(crate) fn next(&mut self, max_message_len: usize) -> Result<Option<Incoming>, Error> {
        loop {
            if let Some(message) = self.take_message(max_message_len)? {
                return Ok(Some(Incoming::Message(message)));
            }
            let input = self.unopened.make_contiguous();
            let early = self.early_data_left.zip(record::encrypted_len(input));
            if early.is_some_and(|(_, len)| input.len() < len) {
                return Ok(None);
            }
            let opened = record::open(self.key.as_mut(), input);
            if let Some((left, len)) = early
                && (self.key.is_none() || matches!(opened, Err(Error::BadRecordMac)))
            {
                let too_much = Error::UnexpectedRecord("too much early data");
                self.early_data_left = Some(left.checked_sub(len).ok_or(too_much)?);
                self.consume(len);
                continue;
            }
            let Some(record) = opened? else {
                return Ok(None);
            };
            self.consume(record.wire_len);
            if record.content != ContentType::ChangeCipherSpec {
                self.early_data_left = None;
            }
            if let Some(incoming) = self.accept(record)? {
                return Ok(Some(incoming));
            }
        }
    }

    fn consume(&mut self, len: usize) {
        self.unopened.drain(..len);
        self.opened_len += len;
    }

    fn take_message(&mut self, limit: usize) -> Result<Option<MessageEvent>, Error> {
        let Some(len) = whole_len(&self.fragments, limit)? else {
            return Ok(None);
        };
        let bytes = match len == self.fragments.len() {
            true => mem::take(&mut self.fragments),
            false => self.fragments.drain(..len).collect(),
        };
        Ok(Some(MessageEvent {
            own_name: None,
            kind: shown_type(&bytes),
            bytes,
            epoch: epoch_of(self.key.as_ref()),
            stream_end: self.opened_len,
        }))
    }

    fn accept(&mut self, record: Record) -> Result<Option<Incoming>, Error> {
        let refuse = |what| Err(Error::UnexpectedRecord(what));
        self.peer_encrypts |= record.encrypted && epoch_of(self.key.as_ref()) != Epoch::Early;
        match record.content {
            ContentType::Handshake if self.key.is_some() && !record.encrypted => {
                refuse("an unencrypted handshake record")
            }
            ContentType::Handshake | ContentType::Alert if record.payload.is_empty() => {
                refuse("an empty record")
            }
            ContentType::Handshake => {
                self.handshake_len += record.wire_len;
                match self.fragments.is_empty() {
                    true => self.fragments = record.payload,
                    false => self.fragments.extend(record.payload),
                }
                Ok(None)
            }
            // A peer that fails before it has our handshake key can only say so in the clear.
            ContentType::Alert if self.peer_encrypts && !record.encrypted => {
                refuse("an unencrypted alert")
            }
            ContentType::Alert => match record.payload[..] {
                // Any other alert is a failure already, and names a better cause.
                [_level, alert] if Alert(alert).is_closure() && !self.fragments.is_empty() => {
                    refuse("a closure alert inside a handshake message")
                }
                [_level, description] => Ok(Some(Incoming::Alert(Alert(description)))),
                _ => Err(Error::Malformed("alert")),
            },
            _ if !self.fragments.is_empty() => refuse("a record inside a handshake message"),
            ContentType::ChangeCipherSpec => {
                let allowed = self.change_cipher_specs_left > 0
                    && !record.encrypted
                    && epoch_of(self.key.as_ref()) != Epoch::Application;
                if !allowed || record.payload != [1] {
                    return refuse("a stray ChangeCipherSpec");
                }
                self.change_cipher_specs_left -= 1;
                self.handshake_len += record.wire_len;
                Ok(None)
            }
            ContentType::ApplicationData => Ok(Some(Incoming::Data(record.payload))),
        }
    }
}

/// Bytes, with the events that come true when they leave.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) bytes: Vec<u8>,
    pub(crate) events: Vec<Event>,
}

/// Holds messages back until a flush, so that those under one key share records.
#[derive(Default)]
pub(crate) struct Outbound {
    key: Option<TrafficKey>,
    max_record_len: usize,
    unsealed: Vec<Vec<u8>>,
    held: Batch,
    flushed: Batch,
    sealed_len: usize,
    flight: Flight,
    /// The size of the messages that will complete the flight, if the protocol has said.
    pub(crate) rest: Option<RangeInclusive<usize>>,
    /// The size of the records that carry handshake messages or ChangeCipherSpec.
    pub(crate) handshake_len: usize,
}

impl Outbound {
    pub(crate) fn new(max_record_len: usize) -> Self {
        Self {
            max_record_len,
            ..Self::default()
        }
    }

    pub(crate) fn set_key(&mut self, key: TrafficKey) -> Result<(), Error> {
        self.seal_messages()?;
        self.key = Some(key);
        Ok(())
    }

    pub(crate) fn update_key(&mut self) -> Result<(), Error> {
        self.seal_messages()?;
        self.key.as_mut().map_or(Ok(()), TrafficKey::update)
    }

    /// Goes back to plaintext. No message may be waiting.
    pub(crate) fn take_key(&mut self) -> Option<TrafficKey> {
        self.key.take()
    }

    pub(crate) fn key_is_worn_out(&self) -> bool {
        self.key.as_ref().is_some_and(TrafficKey::is_worn_out)
    }

    pub(crate) fn message(&mut self, framed: Vec<u8>) {
        self.rest = None;
        if !framed.is_empty() {
            self.unsealed.push(framed);
        }
    }

    pub(crate) fn change_cipher_spec(&mut self) -> Result<(), Error> {
        self.seal_messages()?;
        self.handshake_len += self.seal(ContentType::ChangeCipherSpec, &[1])?;
        Ok(())
    }

    pub(crate) fn data(&mut self, data: &[u8]) -> Result<(), Error> {
        self.held.bytes.reserve(self.wire_len(data.len(), true));
        for chunk in data.chunks(self.max_record_len) {
            self.seal(ContentType::ApplicationData, chunk)?;
        }
        self.flush()
    }

    /// Sends an alert in place of the messages that are not yet sealed.
    pub(crate) fn alert(&mut self, alert: Alert) -> Result<(), Error> {
        self.unsealed.clear();
        let level = if alert == Alert::CLOSE_NOTIFY { 1 } else { 2 };
        self.seal(ContentType::Alert, &[level, alert.0])?;
        self.held.events.push(Event::AlertSent(alert));
        self.flush()
    }

    /// Lets the end of a flight leave.
    pub(crate) fn flush(&mut self) -> Result<(), Error> {
        if self.is_holding() || self.flight.is_begun() {
            self.flight.end();
        }
        self.release()
    }

    /// Lets part of a flight leave, unless that could cost a round trip. The rest will take `pause`.
    pub(crate) fn flush_early(
        &mut self,
        path: &Path,
        side: Side,
        pause: Duration,
    ) -> Result<(), Error> {
        if !self.is_holding() {
            return Ok(());
        }
        if self.rest == Some(0..=0) {
            return self.flush();
        }
        let unsealed = self.unsealed.iter().map(Vec::len).sum();
        let encrypted = self.key.is_some();
        let sealed = |len: &usize| self.wire_len(*len, true);
        let part = Part {
            len: self.held.bytes.len() + self.wire_len(unsealed, encrypted),
            overhead: usize::from(encrypted && unsealed > 0) * record::overhead(true),
            rest: (self.rest.as_ref()).map(|rest| sealed(rest.start())..=sealed(rest.end())),
        };
        // What is acknowledged before the rest is ready takes none of its window.
        if pause > path.rtt || self.flight.has_room_for(&part, path, side) {
            self.flight.add(&part, path);
            self.release()?;
        }
        Ok(())
    }

    fn is_holding(&self) -> bool {
        !(self.unsealed.is_empty() && self.held.bytes.is_empty())
    }

    /// The size of the records for `len` bytes of messages.
    fn wire_len(&self, len: usize, encrypted: bool) -> usize {
        len + len.div_ceil(self.max_record_len) * record::overhead(encrypted)
    }

    fn release(&mut self) -> Result<(), Error> {
        self.seal_messages()?;
        if self.flushed.bytes.is_empty() && self.flushed.events.is_empty() {
            mem::swap(&mut self.flushed, &mut self.held);
        }
        self.flushed.bytes.append(&mut self.held.bytes);
        self.flushed.events.append(&mut self.held.events);
        Ok(())
    }

    pub(crate) fn take_flushed(&mut self) -> Option<Batch> {
        (!self.flushed.bytes.is_empty()).then(|| mem::take(&mut self.flushed))
    }

    fn seal_messages(&mut self) -> Result<(), Error> {
        let messages = mem::take(&mut self.unsealed);
        let mut record_ends = Vec::new();
        for chunk in messages.concat().chunks(self.max_record_len) {
            self.handshake_len += self.seal(ContentType::Handshake, chunk)?;
            record_ends.push(self.sealed_len);
        }
        let mut offset = 0;
        for bytes in messages {
            offset += bytes.len();
            let kind = shown_type(&bytes);
            self.held.events.push(Event::Sent(MessageEvent {
                own_name: None,
                kind,
                bytes,
                epoch: epoch_of(self.key.as_ref()),
                stream_end: record_ends[(offset - 1) / self.max_record_len],
            }));
            if kind == HandshakeType::FINISHED {
                let sent = Event::Milestone(Milestone::FinishedSent);
                self.held.events.push(sent);
            }
        }
        Ok(())
    }

    /// Returns the size of the record.
    fn seal(&mut self, content: ContentType, payload: &[u8]) -> Result<usize, Error> {
        let before = self.held.bytes.len();
        record::seal_into(&mut self.held.bytes, self.key.as_mut(), content, payload)?;
        let len = self.held.bytes.len() - before;
        self.sealed_len += len;
        Ok(len)
    }
}
