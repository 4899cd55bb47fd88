//! Keeps a handshake going where quinn alone would stall.
//!
//! A peer that lacks handshake bytes has no keys for later levels' packets, and acknowledges none.
//! If those fill the window, quinn never sends the bytes: it probes only at levels with packets in flight.

use std::any::Any;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use quinn_proto::congestion::{Controller, ControllerFactory, ControllerMetrics};
use quinn_proto::{Connection, RttEstimator};

use crate::{Frame, Level, frames, lock};

/// Bounds what a server that never confirms the handshake can draw past the window.
const MAX_ANSWERS: u32 = 16;

/// What one connection may send past its window. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Allowance(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// For what was lost. quinn spends them on the lowest level first.
    bytes: u64,
    /// A client's, at the Initial and Handshake levels. A server's leave before any later packet.
    flights: [Flight; 2],
    has_sent_data: bool,
    /// To the server's probes.
    answers: u32,
    has_ended: bool,
}

/// The handshake bytes of one level.
#[derive(Default)]
struct Flight {
    written: u64,
    sent: u64,
    /// The number of the last packet that held any, until that or a later one is acknowledged.
    awaited: Option<u64>,
}

impl State {
    fn flight(&mut self, level: Level) -> Option<&mut Flight> {
        match level {
            Level::Initial => Some(&mut self.flights[0]),
            Level::Handshake => Some(&mut self.flights[1]),
            _ => None,
        }
    }

    fn is_open(&self) -> bool {
        let is_stalled = |it: &Flight| it.sent < it.written && it.awaited.is_none();
        !self.has_ended
            && (self.bytes > 0 || self.has_sent_data && self.flights.iter().any(is_stalled))
    }
}

impl Allowance {
    pub fn note_written(&self, level: Level, len: usize) {
        if let Some(flight) = lock(&self.0).flight(level) {
            flight.written += len as u64;
        }
    }

    pub fn note_packet(&self, number: u64, header: &[u8], payload: &[u8], is_ours: bool) {
        let mut state = lock(&self.0);
        if state.has_ended {
            return;
        }
        let level = Level::of(header[0]);
        if is_ours && level == Level::Handshake {
            // RFC 9001, section 4.9.1.
            state.flights[0] = Flight::default();
        }
        let Some(flight) = state.flight(level) else {
            state.has_sent_data |= is_ours;
            // HANDSHAKE_DONE may be lost. quinn's ACK, which would show that, waits for the window.
            let is_probe = |it| matches!(it, Frame::Other("PING" | "IMMEDIATE_ACK"));
            if !is_ours && state.answers < MAX_ANSWERS && frames::read(payload).any(is_probe) {
                state.answers += 1;
                state.bytes += 1;
            }
            return;
        };
        for frame in frames::read(payload) {
            match frame {
                Frame::Crypto(bytes) if is_ours => {
                    (flight.sent, flight.awaited) = (flight.sent.max(bytes.end), Some(number));
                }
                Frame::Ack(numbers) if !is_ours => {
                    (flight.awaited).take_if(|last| numbers.iter().any(|it| it.end > *last));
                }
                _ => {}
            }
        }
    }

    /// For when the handshake is confirmed (RFC 9001, section 4.1.2).
    pub fn end(&self) {
        lock(&self.0).has_ended = true;
    }

    pub fn has_ended(&self) -> bool {
        lock(&self.0).has_ended
    }
}

pub(crate) type Factory = Arc<dyn ControllerFactory + Send + Sync>;

pub(crate) struct RecoveryFactory(pub Factory, pub Allowance);

impl ControllerFactory for RecoveryFactory {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        Box::new(Recovery {
            inner: Arc::clone(&self.0).build(now, mtu),
            allowance: self.1.clone(),
        })
    }
}

struct Recovery {
    inner: Box<dyn Controller>,
    allowance: Allowance,
}

impl Controller for Recovery {
    fn on_congestion_event(&mut self, now: Instant, sent: Instant, persistent: bool, lost: u64) {
        // One byte more admits one datagram more: a new ACK frame can push the last bytes out.
        lock(&self.allowance.0).bytes += lost + 1;
        self.inner.on_congestion_event(now, sent, persistent, lost);
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, last_number: u64) {
        let mut state = lock(&self.allowance.0);
        state.bytes = state.bytes.saturating_sub(bytes);
        self.inner.on_sent(now, bytes, last_number);
    }

    fn window(&self) -> u64 {
        match lock(&self.allowance.0).is_open() {
            true => u64::MAX,
            false => self.inner.window(),
        }
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, idle: bool, rtt: &RttEstimator) {
        self.inner.on_ack(now, sent, bytes, idle, rtt);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, idle: bool, largest: Option<u64>) {
        self.inner.on_end_acks(now, in_flight, idle, largest);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.inner.on_mtu_update(mtu);
    }

    fn metrics(&self) -> ControllerMetrics {
        self.inner.metrics()
    }

    fn initial_window(&self) -> u64 {
        self.inner.initial_window()
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self {
            inner: self.inner.clone_box(),
            allowance: self.allowance.clone(),
        })
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

/// The probe timeout of a client with only early data in flight, for which quinn sets none. Its
/// server may be at the amplification limit, and wait to hear from it (RFC 9002, section 6.2.2.1).
#[derive(Default)]
pub(crate) struct EarlyProbe {
    pub due: Option<Instant>,
    sent: u32,
}

impl EarlyProbe {
    /// For when the connection has nothing more to send.
    pub fn set(&mut self, now: Instant, connection: &Connection, allowance: &Allowance) {
        let state = lock(&allowance.0);
        let is_needed = connection.is_handshaking()
            && state.has_sent_data
            && state.flights.iter().all(|it| it.awaited.is_none());
        let timeout = (3 * connection.rtt()).max(Duration::from_millis(1));
        let due = self.due.unwrap_or(now + timeout * (1 << self.sent.min(16)));
        self.due = is_needed.then_some(due);
    }

    pub fn send(&mut self, connection: &mut Connection, allowance: &Allowance) {
        (self.due, self.sent) = (None, self.sent + 1);
        lock(&allowance.0).bytes += 1;
        connection.ping();
    }
}
