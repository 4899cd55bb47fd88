//! Lets a handshake's lost bytes leave again, though the congestion window is full.
//!
//! A peer that lacks them has no keys for the packets that followed, and acknowledges none of those.
//! If they fill the window, quinn never resends: it probes only at levels with packets in flight.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use quinn_proto::RttEstimator;
use quinn_proto::congestion::{Controller, ControllerFactory, ControllerMetrics};

/// Whether one connection's handshake is confirmed (RFC 9001, section 4.1.2). Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Confirmation(Arc<AtomicBool>);

impl Confirmation {
    pub fn is_given(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn give(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub(crate) type Factory = Arc<dyn ControllerFactory + Send + Sync>;

pub(crate) struct RecoveryFactory(pub Factory, pub Confirmation);

impl ControllerFactory for RecoveryFactory {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        Box::new(Recovery {
            inner: Arc::clone(&self.0).build(now, mtu),
            confirmation: self.1.clone(),
            owed: 0,
        })
    }
}

struct Recovery {
    inner: Box<dyn Controller>,
    confirmation: Confirmation,
    /// Bytes that may pass the window. quinn spends them on the lowest level first.
    owed: u64,
}

impl Controller for Recovery {
    fn on_congestion_event(&mut self, now: Instant, sent: Instant, persistent: bool, lost: u64) {
        if !self.confirmation.is_given() {
            // One byte more admits one datagram more: a new ACK frame can push the last bytes out.
            self.owed += lost + 1;
        }
        self.inner.on_congestion_event(now, sent, persistent, lost);
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, last_number: u64) {
        self.owed = self.owed.saturating_sub(bytes);
        self.inner.on_sent(now, bytes, last_number);
    }

    fn window(&self) -> u64 {
        match self.owed > 0 && !self.confirmation.is_given() {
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
            confirmation: self.confirmation.clone(),
            owed: self.owed,
        })
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
