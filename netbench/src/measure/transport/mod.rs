//! What carries an attempt: its sockets, the threads or the loop that run its ends, and its counters.
//!
//! Above this, time is read and waited for only on the clock of an end's configuration.

mod clock;
mod emulated;
mod loopback;
mod memory;
mod real;
mod simulated;
mod udp;

use std::future::ready;
use std::io;
use std::pin::Pin;
use std::time::{Duration, Instant};

use linkemu::{Counters, LinkModel};
use tls_engine::Side;
use tokio::net::TcpStream;

pub(crate) use self::clock::{Stopwatch, within};
pub(crate) use self::emulated::{Emulated, Threads, path_of};
pub(crate) use self::loopback::Loopback;
pub(crate) use self::memory::Memory;
pub(crate) use self::real::{Real, socket_for, udp_socket_to};
pub(crate) use self::simulated::{Simulated, Simulator};
pub(crate) use self::udp::{enlarge_buffers, is_too_large, route_across};
use super::affinity::on_both_halves;
use crate::Result;
use crate::case::{Measurements, Metric, TransportName};
use crate::stack::Io;

pub(crate) trait Transport {
    /// Prepares one connection, and sends nothing. A dial may give up after `patience`.
    fn open(&self, name: TransportName, patience: Duration) -> Result<Sockets> {
        match name {
            TransportName::Tcp => self.open_stream(patience),
            TransportName::Quic => self.open_datagrams(),
        }
    }

    fn open_stream(&self, patience: Duration) -> Result<Sockets>;

    fn open_datagrams(&self) -> Result<Sockets>;

    /// Runs both ends until they have finished.
    fn run<C, S: Send + 'static>(
        &self,
        client: impl Future<Output = C>,
        server: impl Future<Output = S> + Send + 'static,
    ) -> (C, S);

    /// Does work off the clock for the client and for the server, where each computes.
    fn at_each_end<T: Send>(&self, work: impl Fn(Side) -> T + Sync) -> [T; 2] {
        on_both_halves(work)
    }

    /// The link between the ends, if it is ours.
    fn link(&self) -> Option<&LinkModel> {
        None
    }

    /// Waits up to `limit` for the connection's last packets, and enters what it counted. Returns
    /// whether none is left.
    fn settle(&self, _limit: Duration, _: &mut Measurements) -> Result<bool> {
        Ok(true)
    }
}

/// Enters the packets that a link has counted.
fn record_traffic(counters: &Counters, row: &mut Measurements) {
    use Metric::{IpBytesToClient, IpBytesToServer, PacketsToClient, PacketsToServer};
    for (traffic, packets, bytes) in [
        (counters.to_server, PacketsToServer, IpBytesToServer),
        (counters.to_client, PacketsToClient, IpBytesToClient),
    ] {
        let Some(traffic) = traffic else { continue };
        row.add(packets, traffic.packets);
        row.add(bytes, traffic.bytes);
        row.add(Metric::PacketsLost, traffic.dropped);
    }
}

/// The ends of a connection that has not begun.
pub(crate) struct Sockets {
    pub dial: Dial,
    /// `None` if the server is elsewhere.
    pub accept: Option<Accept>,
}

impl Sockets {
    /// Of ends that need not connect.
    fn ready<S: Socket + 'static>(client: S, server: Option<S>) -> Self {
        Self {
            dial: Box::pin(ready(Ok((Box::new(client) as _, None)))),
            accept: server.map(|it| Box::pin(ready(Ok(Box::new(it) as Box<dyn Socket>))) as Accept),
        }
    }
}

/// With the time of connecting, if the client's thread may have been too busy to see that.
pub(crate) type Dial = Pending<(Box<dyn Socket>, Option<Instant>)>;
pub(crate) type Accept = Pending<Box<dyn Socket>>;
type Pending<T> = Pin<Box<dyn Future<Output = io::Result<T>> + Send>>;

pub(crate) trait Socket: Send {
    fn io(&mut self) -> Io<'_>;

    /// Those of the kernel's TCP, or of its model.
    fn retransmissions(&self) -> Option<u32> {
        None
    }
}

impl Socket for TcpStream {
    fn io(&mut self) -> Io<'_> {
        Io::Stream(self)
    }

    fn retransmissions(&self) -> Option<u32> {
        linkemu::retransmissions(self).ok()
    }
}
