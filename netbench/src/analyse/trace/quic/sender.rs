//! Why quinn sent nothing, or sent a probe. It does not say, so its accounts are kept again here.
//!
//! Before each datagram, `Connection::poll_transmit` of quinn-proto 0.11 checks the amplification
//! limit, then the window, then its pacer. Flow control acts earlier, on the application's write.

use std::collections::BTreeMap;

use tls_quic::{Datagram, Entry, Frame, HANDSHAKE_DATAGRAM_LEN, Level, Packet};

use crate::case::trace::{Side, Time};

/// RFC 9000, section 8.1.
const AMPLIFICATION: usize = 3;
/// RFC 9002, section 6.1.1.
const PACKET_THRESHOLD: u64 = 3;

/// What an entry of the journal means.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Insight {
    None,
    /// It paused, and this kept it from sending more.
    Held(Hold),
    /// It sent this on a probe timeout.
    Probe,
    /// It learnt that the datagram of this entry, and none later, had arrived.
    Acknowledged(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hold {
    Amplification,
    Window,
    Pacing,
    /// It had nothing new, or the answer depends on whether a timer has declared a packet lost.
    Unknown,
}

pub(super) fn insights(side: Side, journal: &[(Time, Entry)]) -> Vec<Insight> {
    let mut sender = Sender {
        is_server: side == Side::Server,
        ..Sender::default()
    };
    let insights = journal.iter().enumerate().map(|(index, (_, entry))| {
        match entry {
            Entry::Sent(datagram) => return sender.send(index, datagram),
            Entry::Received(datagram) => {
                // What a datagram caused follows it in the journal.
                let mut caused = (journal[index + 1..].iter().map(|(_, it)| it))
                    .take_while(|it| !matches!(it, Entry::Received(_) | Entry::Idle { .. }));
                sender.is_connected |= caused.any(|it| matches!(it, Entry::Connected { .. }));
                return sender.receive(datagram);
            }
            &Entry::Idle {
                window,
                datagram_len,
                was_validated,
            } => {
                sender.is_validated |= was_validated;
                (sender.room, sender.has_heard) = (window.saturating_sub(datagram_len), false);
                return Insight::Held(sender.hold());
            }
            Entry::HandshakeWritten(level, bytes) => {
                sender.written[space(*level)] += bytes.len() as u64;
            }
            Entry::Written(len) => sender.written[PAYLOAD] += *len as u64,
            Entry::Connected { .. } if sender.is_server => sender.discard(Level::Handshake),
            Entry::Connected { early_data: false } => {
                sender.discard(Level::ZeroRtt);
                (sender.written[PAYLOAD], sender.reach[PAYLOAD]) = (0, 0);
            }
            Entry::Timer => sender.has_timed_out = true,
            Entry::Connected { .. } | Entry::HandshakeRead(_) => {}
        }
        Insight::None
    });
    insights.collect()
}

/// Follows the three spaces' handshake bytes.
const PAYLOAD: usize = 3;

#[derive(Default)]
struct Sender<'a> {
    is_server: bool,
    is_connected: bool,
    is_validated: bool,
    /// The bytes of the connection's datagrams.
    sent: usize,
    received: usize,
    spaces: [Space<'a>; 3],
    /// A datagram may leave while fewer bytes are in flight.
    room: usize,
    /// Whether a datagram has come, and whether a timer has run out, since its last pause.
    has_heard: bool,
    has_timed_out: bool,
    /// Since then, it has resent handshake bytes that it knew were lost.
    is_repairing: bool,
    written: [u64; 4],
    reach: [u64; 4],
}

/// One space of packet numbers.
#[derive(Default)]
struct Space<'a> {
    /// The packets that may be in flight, with their entries.
    packets: BTreeMap<u64, (&'a Packet, usize)>,
    bytes: usize,
    /// No packet from this number on is acknowledged, so none can have been declared lost.
    unheard: u64,
}

impl<'a> Sender<'a> {
    fn hold(&mut self) -> Hold {
        (self.has_timed_out, self.is_repairing) = (false, false);
        let most: usize = self.spaces.iter().map(|space| space.bytes).sum();
        let has_more = self
            .written
            .iter()
            .zip(self.reach)
            .any(|(all, sent)| *all > sent);
        if self.is_server && !self.is_validated && self.sent >= AMPLIFICATION * self.received {
            Hold::Amplification
        } else if self.least_in_flight() >= self.room {
            Hold::Window
        } else if most < self.room && has_more {
            Hold::Pacing
        } else {
            Hold::Unknown
        }
    }

    fn least_in_flight(&self) -> usize {
        let certain = |space: &Space| {
            let doubtful = space.packets.range(..space.unheard);
            space.bytes - doubtful.map(|(_, (packet, _))| packet.len).sum::<usize>()
        };
        self.spaces.iter().map(certain).sum()
    }

    fn send(&mut self, entry: usize, datagram: &'a Datagram) -> Insight {
        // Only a probe of the MTU, which is larger, a probe for loss and a repair may exceed the window.
        let is_small = datagram.len <= HANDSHAKE_DATAGRAM_LEN.into();
        let is_past_window =
            self.has_timed_out && !self.has_heard && self.least_in_flight() >= self.room;
        let mut is_probe = false;
        for packet in &datagram.packets {
            match packet.level {
                Level::Retry => return Insight::None,
                Level::Handshake if !self.is_server => self.discard(Level::Initial),
                _ => {}
            }
            let index = space(packet.level);
            let is_early_copy = packet.is_resent && self.spaces[index].resend(packet);
            self.is_repairing |= packet.is_resent && !is_early_copy && index < space(Level::OneRtt);
            is_probe |= is_early_copy;
            for frame in &packet.frames {
                let (reach, end) = match frame {
                    Frame::Crypto(range) => (&mut self.reach[index], range.end),
                    Frame::Stream(range, _) => (&mut self.reach[PAYLOAD], range.end),
                    Frame::Other("PING" | "IMMEDIATE_ACK") => {
                        is_probe = true;
                        continue;
                    }
                    _ => continue,
                };
                *reach = end.max(*reach);
                is_probe |= is_past_window && !self.is_repairing;
            }
            // Padding is in flight too (RFC 9002, section 2).
            if !packet.frames.iter().all(|it| matches!(it, Frame::Ack(_))) {
                let space = &mut self.spaces[index];
                space.packets.insert(packet.number, (packet, entry));
                space.bytes += packet.len;
            }
        }
        self.sent += datagram.len;
        match is_probe && is_small {
            true => Insight::Probe,
            false => Insight::None,
        }
    }

    fn receive(&mut self, datagram: &Datagram) -> Insight {
        self.has_heard = true;
        // A connection begins with the first datagram that can be decrypted.
        if self.received > 0 || !datagram.packets.is_empty() {
            self.received += datagram.len;
        }
        let mut newest = None;
        for packet in &datagram.packets {
            match packet.level {
                Level::Retry => (self.spaces, self.reach) = Default::default(),
                Level::OneRtt if !self.is_connected => continue,
                Level::Handshake if self.is_server => {
                    self.is_validated = true;
                    self.discard(Level::Initial);
                }
                _ => {}
            }
            for frame in &packet.frames {
                match frame {
                    Frame::Ack(ranges) => {
                        newest = newest.max(self.spaces[space(packet.level)].acknowledge(ranges));
                    }
                    Frame::Other("HANDSHAKE_DONE") => self.discard(Level::Handshake),
                    _ => {}
                }
            }
        }
        newest.map_or(Insight::None, Insight::Acknowledged)
    }

    fn discard(&mut self, level: Level) {
        self.spaces[space(level)] = Space::default();
    }
}

impl Space<'_> {
    /// Returns the entry of the newest packet that it had not heard of.
    fn acknowledge(&mut self, ranges: &[std::ops::Range<u64>]) -> Option<usize> {
        let mut newest = None;
        for range in ranges {
            self.unheard = self.unheard.max(range.end);
            newest = newest.max(self.remove(range.clone()));
        }
        self.remove(0..self.unheard.saturating_sub(PACKET_THRESHOLD));
        newest
    }

    /// Whether `packet` repeats one that cannot have been declared lost, as only a probe does.
    fn resend(&mut self, packet: &Packet) -> bool {
        let overlap = |pair: (&Frame, &Frame)| match pair {
            (Frame::Crypto(a), Frame::Crypto(b)) | (Frame::Stream(a, _), Frame::Stream(b, _)) => {
                a.start < b.end && b.start < a.end
            }
            _ => false,
        };
        let is_copy = |old: &Packet| {
            (old.frames.iter()).any(|a| packet.frames.iter().any(|b| overlap((a, b))))
        };
        let copy = self.packets.values().rfind(|(old, _)| is_copy(old));
        let Some(number) = copy.map(|(old, _)| old.number) else {
            return false;
        };
        if number < self.unheard {
            self.remove(number..number + 1);
        }
        number >= self.unheard
    }

    fn remove(&mut self, numbers: std::ops::Range<u64>) -> Option<usize> {
        let mut newest = None;
        while let Some((&number, &(packet, entry))) = self.packets.range(numbers.clone()).next() {
            self.packets.remove(&number);
            (self.bytes, newest) = (self.bytes - packet.len, Some(entry));
        }
        newest
    }
}

fn space(level: Level) -> usize {
    match level {
        Level::Initial | Level::Retry => 0,
        Level::Handshake => 1,
        Level::ZeroRtt | Level::OneRtt => 2,
    }
}
