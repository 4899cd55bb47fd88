//! A QUIC connection, from both ends' journals. They date every datagram on every back end.

mod datagrams;
mod listing;
mod sender;
mod waits;

use std::ops::Range;
use std::time::Instant;

use linkemu::Capture;
use tls_engine::{Error, Event};
use tls_quic::Entry;

use self::datagrams::{End, Journal};
use self::waits::Flight;
use super::network::{Network, Prefix, Stream, Traffic};
use crate::case::LinkSpec;
use crate::case::trace::{Alert, Hex, Side, Step, Time, Trace, Write};

pub(super) struct Connection {
    ends: [End; 2],
    /// Each end's messages, with where they end in its handshake.
    messages: [Vec<(String, usize)>; 2],
}

impl Connection {
    /// Adds the alerts to the `events`, since QUIC sends them itself.
    pub fn new(
        journals: [Journal; 2],
        events: &mut [Vec<(Time, Event)>; 2],
        capture: &Capture,
        link: &LinkSpec,
        date: impl Fn(Instant) -> Time,
    ) -> Self {
        let ends = datagrams::join(journals, capture, link, date);
        for side in Side::BOTH {
            let (own, events) = (&ends[side as usize], &mut events[side as usize]);
            let sent = own.alerts().next();
            events.extend(sent.map(|(sent, alert)| (sent.at, Event::AlertSent(alert))));
            let mut peers = ends[side.peer() as usize].alerts();
            let taken = peers.find_map(|(sent, alert)| Some((own.time(sent.taken?), alert)));
            if !(events.iter()).any(|(_, event)| matches!(event, Event::Failed(_))) {
                events.extend(taken.map(|(at, it)| (at, Event::Failed(Error::AlertReceived(it)))));
            }
            events.sort_by_key(|(at, _)| *at);
        }
        let messages = events.each_ref().map(|events| {
            Vec::from_iter(events.iter().filter_map(|(_, event)| match event {
                Event::Sent(message) => Some((message.name(), message.stream_end)),
                _ => None,
            }))
        });
        Self { ends, messages }
    }

    fn end(&self, side: Side) -> &End {
        &self.ends[side as usize]
    }

    fn arrival(&self, from: Side, bytes: Prefix) -> Option<Time> {
        self.end(from).completing(bytes)?.arrived
    }

    /// A journal lacks the last writes of a long one.
    fn whole_payload(&self, trace: &Trace, from: Side) -> Prefix {
        let written: usize = self.end(from).writes().map(|(_, len)| len).sum();
        Stream::Payload.up_to(written.max(trace.payload_bytes(from) as usize))
    }

    /// The entry of the write that `bytes` set out from. Early data that more had to follow after
    /// the handshake held nothing up.
    fn write_of(&self, from: Side, bytes: Prefix) -> Option<usize> {
        let end = self.end(from);
        if bytes.stream == Stream::Payload {
            let mut writes = end.writes().map(|(entry, _)| entry);
            let later = writes.clone().find(|&entry| !end.is_early(entry));
            return later.or_else(|| writes.next());
        }
        let mut sum = 0;
        end.journal.iter().position(|(_, entry)| {
            if let Entry::HandshakeWritten(_, written) = entry {
                sum += written.len();
            }
            sum >= bytes.end
        })
    }
}

impl Traffic for Connection {
    fn delivery(&self, from: Side, end: usize) -> Option<Time> {
        self.arrival(from, Stream::Handshake.up_to(end))
    }

    fn describe(&self, trace: &mut Trace) {
        (trace.packets, trace.packets_missed) = listing::packets(&self.ends, &self.messages);
        for from in Side::BOTH {
            let end = self.end(from);
            let write = end.writes().next().map(|(entry, _)| Write {
                from,
                sent_ms: end.time(entry),
                received_ms: self.arrival(from, self.whole_payload(trace, from)),
                application_data: true,
                hex: Hex::default(),
            });
            trace.writes.extend(write);
            let alert = end.alerts().next().map(|(sent, alert)| Alert {
                from,
                name: alert.to_string(),
                sent_ms: sent.at,
                received_ms: end.alerts().find_map(|(sent, _)| sent.arrived),
            });
            trace.alerts.extend(alert);
        }
    }

    fn network<'a>(&'a self, trace: &'a Trace) -> Box<dyn Network + 'a> {
        Box::new(Quic {
            connection: self,
            trace,
        })
    }
}

struct Quic<'a> {
    connection: &'a Connection,
    trace: &'a Trace,
}

impl Network for Quic<'_> {
    fn connection(&self, _: Range<Time>) -> Vec<Step> {
        Vec::new()
    }

    fn flight(
        &self,
        from: Side,
        name: &str,
        bytes: Option<Prefix>,
        span: Range<Time>,
    ) -> Vec<Step> {
        let ends = [from, from.peer()].map(|side| self.connection.end(side));
        let bytes = bytes.and_then(|it| Some((it, self.connection.write_of(from, it)?)));
        Flight::new(self.trace, ends, name, span).explain(bytes)
    }

    fn payload_written(&self, from: Side) -> Option<Time> {
        let entry = self.connection.write_of(from, Stream::Payload.up_to(1))?;
        Some(self.connection.end(from).time(entry))
    }

    fn payload(&self, from: Side, is_whole: bool, _: Time) -> (Option<Prefix>, Option<Time>) {
        let bytes = match is_whole {
            true => self.connection.whole_payload(self.trace, from),
            false => Stream::Payload.up_to(1),
        };
        (Some(bytes), self.connection.arrival(from, bytes))
    }
}
