//! Lets a handshake's bytes pass a congestion window that could never open without them.
//!
//! A peer that lacks them has no keys for the packets of later levels, and acknowledges none of those.
//! If these fill the window, quinn stalls for good: it probes only at levels with packets in flight.

use std::any::Any;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use quinn_proto::RttEstimator;
use quinn_proto::congestion::{Controller, ControllerFactory, ControllerMetrics};

use crate::{HANDSHAKE_DATAGRAM_LEN, lock};

/// A full datagram holds at least so many handshake bytes, beside its header, a token and an ACK frame.
const LEAST_CARGO: usize = 1000;

/// What one connection may send past its window. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Allowance(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// quinn spends them on the lowest level first.
    bytes: u64,
    follows_early_data: bool,
    has_ended: bool,
}

impl Allowance {
    /// The client's later handshake bytes may find the window full of its early data.
    pub fn expect_early_data(&self) {
        lock(&self.0).follows_early_data = true;
    }

    pub fn note_written(&self, handshake_bytes: usize) {
        if lock(&self.0).follows_early_data {
            let datagrams = handshake_bytes.div_ceil(LEAST_CARGO) as u64;
            self.grant(datagrams * u64::from(HANDSHAKE_DATAGRAM_LEN));
        }
    }

    /// For when the handshake is confirmed (RFC 9001, section 4.1.2).
    pub fn end(&self) {
        let mut state = lock(&self.0);
        (state.bytes, state.has_ended) = (0, true);
    }

    pub fn has_ended(&self) -> bool {
        lock(&self.0).has_ended
    }

    fn grant(&self, bytes: u64) {
        let mut state = lock(&self.0);
        if !state.has_ended {
            state.bytes += bytes;
        }
    }

    fn spend(&self, bytes: u64) {
        let mut state = lock(&self.0);
        state.bytes = state.bytes.saturating_sub(bytes);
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
        self.allowance.grant(lost + 1);
        self.inner.on_congestion_event(now, sent, persistent, lost);
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, last_number: u64) {
        self.allowance.spend(bytes);
        self.inner.on_sent(now, bytes, last_number);
    }

    fn window(&self) -> u64 {
        match lock(&self.allowance.0).bytes {
            0 => self.inner.window(),
            _ => u64::MAX,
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
