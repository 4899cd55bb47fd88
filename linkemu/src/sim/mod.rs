//! A model of Linux's TCP across a link, on a virtual clock.
//!
//! It does no I/O and reads no clock, so the same calls give the same packets on any machine.
//! `docs/links.md` says which kernel it follows, and `docs/measurements.md` how closely.
//!
//! ```
//! use linkemu::{End, LinkModel, sim::Network};
//! use std::time::{Duration, Instant};
//!
//! let (model, start) = (LinkModel::new(Duration::from_millis(100)), Instant::now());
//! let mut network = Network::new(&model, start)?;
//! network.connect();
//! while !network.poll_connected(End::Client)? {
//!     network.advance(network.next_event().ok_or("nothing more will happen")?);
//! }
//! assert_eq!(network.now() - start, model.rtt);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod acks;
mod clock;
mod congestion;
mod connection;
mod cubic;
mod frame;
mod host;
mod hystart;
mod lane;
mod opening;
mod packet;
mod pipe;
mod receiver;
mod rtt;
mod scoreboard;
mod sender;
mod settings;
mod spans;
mod window;

use std::collections::VecDeque;
use std::time::{Duration, Instant};
use std::{fmt, io};

use self::clock::{Nanos, sooner};
use self::host::Host;
use self::lane::{Lane, Load};
use self::pipe::Pipe;

use self::settings::Settings;
use crate::observed::Recording;
use crate::shaper::Shaper;
use crate::{Backend, Capture, Counters, Direction, End, Error, Frame, LinkModel};

/// One TCP connection or one pair of UDP sockets across one link, with both ends.
///
/// Calls take no time, and only [`advance`](Self::advance) moves the clock. An application should
/// read after each event, as a real one would: when it reads decides when TCP acknowledges.
pub struct Network {
    settings: Settings,
    mtu: usize,
    start: Instant,
    now: Instant,
    /// The hosts' clock at the start, and now.
    origin: Nanos,
    time: Nanos,
    /// Each of these is the client's and then the server's.
    hosts: [Host; 2],
    pipes: [Pipe; 2],
    lanes: [Lane; 2],
    datagrams: [VecDeque<Vec<u8>>; 2],
    recording: Option<Recording>,
}

impl Network {
    /// A link on which the server listens. With one seed, it loses the packets that `packet` does.
    ///
    /// `start` is what [`now`](Self::now) returns at first, and decides nothing.
    pub fn new(model: &LinkModel, start: Instant) -> Result<Self, Error> {
        Backend::Sim.check(model)?;
        let (settings, capacity) = (Settings::of(model)?, model.capacity());
        let origin = clock::origin(model.seed);
        Ok(Self {
            settings,
            mtu: model.mtu.unwrap_or(1500) as usize,
            start,
            now: start,
            origin,
            time: origin,
            hosts: [settings; 2].map(Host::new),
            pipes: Default::default(),
            lanes: Shaper::pair(model, start).map(|shaper| Lane::new(shaper, capacity)),
            datagrams: Default::default(),
            recording: None,
        })
    }

    /// The virtual time.
    pub fn now(&self) -> Instant {
        self.now
    }

    /// When the next packet arrives or the next timer fires, if any will.
    pub fn next_event(&self) -> Option<Instant> {
        let timer = sooner(self.hosts[0].next_timer(), self.hosts[1].next_timer());
        let timer = timer.map(|time| self.start + Duration::from_nanos(time - self.origin));
        self.lanes
            .iter()
            .filter_map(Lane::next_due)
            .chain(timer)
            .min()
    }

    /// Runs every event up to and at `to`, which becomes the time unless it is past.
    pub fn advance(&mut self, to: Instant) {
        while let Some(next) = self.next_event().filter(|&next| next <= to) {
            self.set_time(next);
            for end in [End::Client, End::Server] {
                while let Some(load) = self.lanes[peer(end)].deliver(self.now) {
                    match load {
                        Load::Segment(packet) => {
                            self.hosts[end as usize].on_packet(self.time, &packet)
                        }
                        Load::Datagram(payload) => self.datagrams[end as usize].push_back(payload),
                    }
                }
                self.hosts[end as usize].run_timers(self.time);
                self.flush(end);
            }
        }
        self.set_time(to);
    }

    fn set_time(&mut self, to: Instant) {
        if to > self.now {
            self.now = to;
            self.time = self.origin + (to - self.start).as_nanos() as Nanos;
        }
    }

    /// Puts on the link what this end has sent.
    fn flush(&mut self, end: End) {
        let (own, direction) = (end as usize, Direction::BOTH[end as usize]);
        for packet in self.hosts[own].packets.drain(..) {
            let arrived = self.lanes[own].admit(self.now, Load::Segment(packet));
            if let Some(recording) = &mut self.recording {
                let payload = self.pipes[own].to_vec(packet.payload());
                recording.add(Frame {
                    direction,
                    sent: Some(self.now),
                    arrived,
                    bytes: frame::encode(&packet, &payload, direction, &self.settings),
                });
            }
        }
    }

    /// Sends the client's SYN.
    pub fn connect(&mut self) {
        self.hosts[End::Client as usize].connect(self.time);
        self.flush(End::Client);
    }

    /// Whether `connect` or `accept` would have returned. Fails once TCP has given up.
    pub fn poll_connected(&self, end: End) -> io::Result<bool> {
        self.hosts[end as usize].poll_connected()
    }

    /// Writes as to a socket that does not block, and has `TCP_NODELAY`.
    pub fn write(&mut self, end: End, bytes: &[u8]) -> io::Result<usize> {
        let (host, pipe) = (&self.hosts[end as usize], &mut self.pipes[end as usize]);
        let ([to_send, _], [_, to_read]) = (host.needs(), self.hosts[peer(end)].needs());
        pipe.forget_until(to_send.min(to_read));
        let count = self.hosts[end as usize].write(self.time, bytes, pipe)?;
        self.flush(end);
        Ok(count)
    }

    /// Reads as from a socket that does not block. Returns 0 after the peer's FIN.
    pub fn read(&mut self, end: End, into: &mut [u8]) -> io::Result<usize> {
        let count = self.hosts[end as usize].read(self.time, into, &self.pipes[peer(end)])?;
        self.flush(end);
        Ok(count)
    }

    /// Ends this end's writing: a FIN follows its data.
    pub fn shutdown(&mut self, end: End) {
        self.hosts[end as usize].shutdown(self.time);
        self.flush(end);
    }

    /// Closes this end's socket. Data that it has not read, or that comes later, draws a reset.
    pub fn close(&mut self, end: End) {
        self.hosts[end as usize].close(self.time);
        self.flush(end);
    }

    /// Sends a UDP datagram. One past the MTU is dropped, as by a socket that may not fragment.
    pub fn send_datagram(&mut self, end: End, payload: &[u8]) {
        let (load, direction) = (
            Load::Datagram(payload.to_vec()),
            Direction::BOTH[end as usize],
        );
        if load.ip_bytes() > self.mtu {
            return;
        }
        let arrived = self.lanes[end as usize].admit(self.now, load);
        if let Some(recording) = &mut self.recording {
            recording.add(Frame {
                direction,
                sent: Some(self.now),
                arrived,
                bytes: frame::encode_datagram(payload, direction),
            });
        }
    }

    /// Whether a datagram has come and waits to be received.
    pub fn has_datagram(&self, end: End) -> bool {
        !self.datagrams[end as usize].is_empty()
    }

    /// The oldest datagram that waits.
    pub fn receive_datagram(&mut self, end: End) -> Option<Vec<u8>> {
        self.datagrams[end as usize].pop_front()
    }

    /// Whether nothing is on the link. TCP may yet resend something.
    pub fn is_idle(&self) -> bool {
        self.lanes.iter().all(|lane| lane.next_due().is_none())
    }

    /// How many segments this end has resent, SYNs included.
    pub fn retransmissions(&self, end: End) -> u32 {
        self.hosts[end as usize].retransmissions()
    }

    /// The packets so far. There is no lateness.
    pub fn counters(&self) -> Counters {
        Counters {
            to_server: Some(self.lanes[0].traffic),
            to_client: Some(self.lanes[1].traffic),
            lateness: None,
        }
    }

    /// Starts making frames of the packets, and discards any made so far.
    pub fn start_capture(&mut self) {
        self.recording = Some(Recording::default());
    }

    /// Ends the capture and returns it, without the frames that are still in flight.
    pub fn take_capture(&mut self) -> Capture {
        let mut capture = self.recording.take().unwrap_or_default().finish();
        (capture.frames).retain(|frame| frame.arrived.is_none_or(|it| it <= self.now));
        capture
    }
}

fn peer(end: End) -> usize {
    1 - end as usize
}

impl fmt::Debug for Network {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Network")
            .field("elapsed", &(self.now - self.start))
            .finish_non_exhaustive()
    }
}
