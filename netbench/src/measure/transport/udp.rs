//! The kernel's UDP, on a socket that is connected to its peer.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::task::{Context, Poll, ready};

use linkemu::LinkModel;
use rustix::io::Errno;
use rustix::net::sockopt;
use tls_engine::Side;
use tls_quic::{Congestion, Route};
use tokio::io::ReadBuf;
use tokio::net::UdpSocket;

use super::Socket;
use crate::stack::{Datagrams, Io};

pub(super) struct Udp {
    socket: UdpSocket,
    route: Route,
}

impl Udp {
    /// Within a runtime.
    pub fn new(socket: std::net::UdpSocket, route: Route) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let socket = UdpSocket::from_std(socket)?;
        Ok(Self { socket, route })
    }
}

impl Datagrams for Udp {
    fn route(&self) -> &Route {
        &self.route
    }

    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Vec<u8>>> {
        let mut datagram = Vec::with_capacity(self.route.max_datagram_len.into());
        let mut buffer = ReadBuf::uninit(datagram.spare_capacity_mut());
        loop {
            match ready!(self.socket.poll_recv(cx, &mut buffer)) {
                Err(error) if is_too_large(&error) => {}
                received => return Poll::Ready(received.map(|()| buffer.filled().to_vec())),
            }
        }
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, datagram: &[u8]) -> Poll<io::Result<()>> {
        // The first such error may be a router's, about an earlier datagram.
        for _ in 0..2 {
            match ready!(self.socket.poll_send(cx, datagram)) {
                Err(error) if is_too_large(&error) => {}
                sent => return Poll::Ready(sent.map(drop)),
            }
        }
        Poll::Ready(Ok(()))
    }

    /// Tokio's timers end up to 2 ms late, which would slow a paced transfer on a short link by 5%.
    #[cfg(target_os = "linux")]
    fn timer(&self, clock: &dyn tls_engine::Clock, time: std::time::Duration) -> tls_engine::Timer {
        use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags};
        let start = || {
            let timer =
                rustix::time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
            let once = Itimerspec {
                it_interval: Default::default(),
                it_value: time.try_into().map_err(io::Error::other)?,
            };
            rustix::time::timerfd_settime(&timer, TimerfdTimerFlags::empty(), &once)?;
            // Tokio's safe way to wait until a descriptor is readable.
            tokio::net::unix::pipe::Receiver::from_owned_fd_unchecked(timer)
        };
        match start() {
            Ok(timer) => Box::pin(async move { drop(timer.readable().await) }),
            // No file descriptor is left, and a late timer is better than none.
            Err(_) => clock.timer(time),
        }
    }
}

/// A probe of the MTU that meets this is as good as lost.
pub(crate) fn is_too_large(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::MSGSIZE)
}

/// Asks for room for a whole window each way. Linux grants up to `net.core.rmem_max` and `wmem_max`.
pub(crate) fn enlarge_buffers(socket: &std::net::UdpSocket) -> io::Result<()> {
    const BUFFER_LEN: usize = 4 << 20;
    sockopt::set_socket_recv_buffer_size(socket, BUFFER_LEN)?;
    Ok(sockopt::set_socket_send_buffer_size(socket, BUFFER_LEN)?)
}

impl Socket for Udp {
    fn io(&mut self) -> Io<'_> {
        Io::Datagrams(self)
    }
}

/// The way from one end of our own pair to the other. Its peer has one address on every transport,
/// so that a token from an untimed connection holds.
pub(super) fn own_route(side: Side, link: Option<&LinkModel>) -> Route {
    let peer = IpAddr::V4(Ipv4Addr::new(192, 0, 2, 2 - side as u8));
    let mut route = route_across(link, SocketAddr::new(peer, 443));
    route.is_experiment = true;
    route
}

/// With the link's settings for the transport, or else with the defaults.
pub(crate) fn route_across(link: Option<&LinkModel>, peer: SocketAddr) -> Route {
    /// IPv4 and UDP.
    const HEADERS_LEN: u32 = 28;
    let mut route = Route::to(peer);
    let Some(link) = link else { return route };
    let len = link.mtu.unwrap_or(1500).saturating_sub(HEADERS_LEN);
    route.max_datagram_len = len.try_into().unwrap_or(u16::MAX);
    route.initial_window = link.initcwnd.unwrap_or(route.initial_window);
    route.buffer_len = link.window_bytes().try_into().unwrap_or(u32::MAX);
    if link.congestion.as_deref() == Some("reno") {
        route.congestion = Congestion::NewReno;
    }
    route
}
