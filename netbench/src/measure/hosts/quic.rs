//! A server's connections over QUIC. They share one socket, whose datagrams are sorted by address.

use std::collections::HashMap;
use std::io::{self, ErrorKind, IoSliceMut};
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::slice;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use linkemu::LinkModel;
use quinn_udp::{RecvMeta, Transmit, UdpSocketState};
use tls_quic::Route;
use tokio::io::Interest;
use tokio::net::UdpSocket;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc};

use super::idle::Silence;
use super::serve::{Bounds, Host, Place};
use crate::case::Failure;
use crate::measure::endpoint::Server;
use crate::measure::transport::{Socket, enlarge_buffers, is_too_large, route_across};
use crate::stack::{Datagrams, Io};
use crate::store::link::CLIENT_END;
use crate::{Error, Result};

/// What waits for one connection. Any more datagrams, and any longer ones, are dropped.
const MAX_QUEUED: usize = 256;
const MAX_DATAGRAM_LEN: usize = 1500;
/// For each place, so many past connections are known by their first datagrams.
const MEMORY_PER_PLACE: usize = 16;
/// The queues of ended connections are dropped after so many new ones.
const SWEEP_INTERVAL: usize = 64;

/// Serves until it is dropped. Connections compute on the threads of `workers`, and this runs on
/// another, so that the socket is read meanwhile.
pub(crate) async fn serve_quic(
    server: Server,
    port: Port,
    bounds: Bounds,
    workers: Handle,
    link: Option<LinkModel>,
) -> Result<()> {
    let gate = server.gate(MEMORY_PER_PLACE * bounds.connections);
    let mut gate = gate.map_err(|failure| Error::Refused(failure.detail))?;
    let (host, port) = (Host::new(server, bounds), Arc::new(port));
    let mtu = link.as_ref().and_then(|it| it.mtu).unwrap_or(0);
    let max_len = MAX_DATAGRAM_LEN.max(mtu as usize);
    let mut connections = Connections {
        link,
        host: Arc::clone(&host),
        port: Arc::clone(&port),
        workers,
        waiting: Arc::new(Semaphore::new(bounds.queued_jobs)),
        lingering: Arc::new(Semaphore::new(bounds.connections)),
        queues: HashMap::new(),
        begun: 0,
    };
    let mut buffer = vec![0; 1 << 16];
    loop {
        let (path, datagrams) = match port.receive(&mut buffer).await {
            Ok(received) => received,
            Err(error) => {
                host.pause_after("receive a datagram", error).await;
                continue;
            }
        };
        for datagram in datagrams.filter(|it| it.len() <= max_len) {
            let admit = || {
                let begun = connections.begin(path);
                begun
                    .map_err(|failure| host.report(path.peer, &failure))
                    .is_ok()
            };
            match gate.screen(Instant::now(), path.peer, datagram, admit) {
                // If it cannot be sent, the client asks again.
                Some(answer) => drop(port.try_send(path, &answer)),
                None => connections.deliver(path, datagram),
            }
        }
    }
}

/// A peer's address, and the one of ours that it sends to and expects answers from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Path {
    peer: SocketAddr,
    own: Option<IpAddr>,
}

/// A listening socket, which sends no fragments.
pub(crate) struct Port {
    socket: UdpSocket,
    state: UdpSocketState,
}

impl Port {
    /// Within the runtime that will read it. Returns its address too.
    pub fn bind(address: SocketAddr) -> io::Result<(Self, SocketAddr)> {
        let socket = std::net::UdpSocket::bind(address)?;
        enlarge_buffers(&socket)?;
        let (state, address) = (UdpSocketState::new((&socket).into())?, socket.local_addr()?);
        let socket = UdpSocket::from_std(socket)?;
        Ok((Self { socket, state }, address))
    }

    /// The kernel may hand over several of one peer together.
    async fn receive<'a>(&self, buffer: &'a mut [u8]) -> io::Result<(Path, slice::Chunks<'a, u8>)> {
        let mut meta = [RecvMeta::default()];
        let read = || {
            (self.state).recv(
                (&self.socket).into(),
                &mut [IoSliceMut::new(buffer)],
                &mut meta,
            )
        };
        self.socket.async_io(Interest::READABLE, read).await?;
        let [meta] = meta;
        let path = Path {
            peer: meta.addr,
            own: meta.dst_ip,
        };
        Ok((path, buffer[..meta.len].chunks(meta.stride.max(1))))
    }

    fn try_send(&self, path: Path, datagram: &[u8]) -> io::Result<()> {
        let transmit = Transmit {
            destination: path.peer,
            ecn: None,
            contents: datagram,
            segment_size: None,
            src_ip: path.own,
        };
        let write = || self.state.try_send((&self.socket).into(), &transmit);
        match self.socket.try_io(Interest::WRITABLE, write) {
            Err(error) if is_too_large(&error) => Ok(()),
            sent => sent,
        }
    }
}

struct Connections {
    host: Arc<Host>,
    port: Arc<Port>,
    workers: Handle,
    /// The emulated link that the server is on, if any.
    link: Option<LinkModel>,
    /// Places for those that no thread has taken up yet.
    waiting: Arc<Semaphore>,
    /// Places for those that are over but for the client's close, which is sent only once.
    lingering: Arc<Semaphore>,
    /// A client may use a port again before we know that its last connection is over. Each one then
    /// gets all datagrams, and picks out its own; ending the older would let a forged Initial do so.
    queues: HashMap<Path, Vec<mpsc::Sender<Vec<u8>>>>,
    begun: usize,
}

impl Connections {
    fn begin(&mut self, path: Path) -> Result<(), Failure> {
        let host = Arc::clone(&self.host);
        let place = host.take_place()?;
        let turn = Arc::clone(&self.waiting).try_acquire_owned();
        let turn = turn.map_err(|_| tls_engine::Error::Overloaded)?;
        let (queue, inbox) = mpsc::channel(MAX_QUEUED);
        let has_crossed = path.peer.ip().to_canonical() == CLIENT_END;
        let mut route = route_across(self.link.as_ref().filter(|_| has_crossed), path.peer);
        route.max_unread_handshake = Some(2 * host.server.config.max_message_len);
        let connection = Connection {
            route,
            path,
            port: Arc::clone(&self.port),
            inbox,
            writable: None,
            silence: Silence::new(host.bounds.idle),
            has_answered: false,
            place,
            lingering: Arc::clone(&self.lingering),
        };
        self.workers.spawn(async move {
            drop(turn);
            host.attend(path.peer, connection).await;
        });
        self.queues.entry(path).or_default().push(queue);
        self.begun += 1;
        if self.begun.is_multiple_of(SWEEP_INTERVAL) {
            self.queues.retain(|_, queues| {
                queues.retain(|queue| !queue.is_closed());
                !queues.is_empty()
            });
        }
        Ok(())
    }

    fn deliver(&self, path: Path, datagram: &[u8]) {
        let queues = self.queues.get(&path).into_iter().flatten();
        for room in queues.filter_map(|queue| queue.try_reserve().ok()) {
            room.send(datagram.to_vec());
        }
    }
}

/// One connection's share of the socket.
struct Connection {
    route: Route,
    path: Path,
    port: Arc<Port>,
    inbox: mpsc::Receiver<Vec<u8>>,
    /// Each has its own wait for room, since the socket's `poll_send_ready` wakes only one.
    writable: Option<Pin<Box<dyn Future<Output = io::Result<()>> + Send>>>,
    silence: Silence,
    /// Whether it has sent since it last received.
    has_answered: bool,
    place: Place,
    lingering: Arc<Semaphore>,
}

impl Datagrams for Connection {
    fn route(&self) -> &Route {
        &self.route
    }

    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Vec<u8>>> {
        let stopped = || io::Error::other("the server has stopped");
        let received = self.inbox.poll_recv(cx).map(|it| it.ok_or_else(stopped));
        self.has_answered &= received.is_pending();
        self.silence.watch(cx, received)
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, datagram: &[u8]) -> Poll<io::Result<()>> {
        // Probes of a client that has gone do not break the silence (RFC 9000, section 10.1).
        if !std::mem::replace(&mut self.has_answered, true) {
            self.silence.restart();
        }
        loop {
            match self.port.try_send(self.path, datagram) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                sent => return Poll::Ready(sent),
            }
            let port = Arc::clone(&self.port);
            let wait = || Box::pin(async move { port.socket.writable().await }) as _;
            let room = ready!(self.writable.get_or_insert_with(wait).as_mut().poll(cx));
            self.writable = None;
            room?;
        }
    }

    fn note_lingering(&mut self) {
        if let Ok(place) = Arc::clone(&self.lingering).try_acquire_owned() {
            self.place = place;
        }
    }
}

impl Socket for Connection {
    fn io(&mut self) -> Io<'_> {
        Io::Datagrams(self)
    }
}
