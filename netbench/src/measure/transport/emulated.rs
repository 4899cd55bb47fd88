//! The kernel's TCP or UDP across an emulated link, in real time.

use std::cell::OnceCell;
use std::future::poll_fn;
use std::io;
use std::net::UdpSocket;
use std::panic::resume_unwind;
use std::time::{Duration, Instant};

use linkemu::{Link, LinkModel};
use tls_engine::{Path, Side};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::task::spawn_blocking;

use super::udp::{Udp, own_route};
use super::{Dial, Sockets, Transport, record_traffic};
use crate::case::{Measurements, Metric};
use crate::{Error, Result};

pub(crate) struct Emulated<'a> {
    link: &'a Link,
    threads: &'a Threads,
    /// Open until the link has settled.
    udp: OnceCell<[UdpSocket; 2]>,
    /// That of a server that is another program.
    port: Option<u16>,
}

impl<'a> Emulated<'a> {
    pub fn new(link: &'a Link, threads: &'a Threads) -> Self {
        let udp = OnceCell::new();
        Self {
            link,
            threads,
            udp,
            port: None,
        }
    }

    /// Its streams go to a command that listens on the server's end.
    pub fn with_port(self, port: u16) -> Self {
        Self {
            port: Some(port),
            ..self
        }
    }
}

/// One for each end's socket, and one that dials.
pub(crate) struct Threads {
    client: Runtime,
    server: Runtime,
}

impl Threads {
    pub fn start() -> io::Result<Self> {
        Ok(Self {
            client: Builder::new_current_thread()
                .max_blocking_threads(1)
                .thread_keep_alive(Duration::from_secs(24 * 3600))
                .enable_all()
                .build()?,
            server: Builder::new_multi_thread()
                .worker_threads(1)
                .enable_all()
                .build()?,
        })
    }

    pub(super) fn sockets(
        &self,
        connect: impl FnOnce() -> io::Result<std::net::TcpStream> + Send + 'static,
        listener: std::net::TcpListener,
    ) -> Result<Sockets> {
        let _context = self.server.enter();
        let listener = (listener.set_nonblocking(true))
            .and_then(|()| TcpListener::from_std(listener))
            .map_err(Error::io("listen on the link"))?;
        Ok(Sockets {
            dial: dial(connect),
            // An async block would close the listener as it ends, on the clock.
            accept: Some(Box::pin(poll_fn(move |cx| {
                (listener.poll_accept(cx)).map_ok(|(socket, _)| Box::new(socket) as _)
            }))),
        })
    }

    /// From the client's socket and the server's, which are connected.
    pub(super) fn udp_sockets(
        &self,
        [client, server]: &[UdpSocket; 2],
        link: Option<&LinkModel>,
    ) -> Result<Sockets> {
        let adopt = |runtime: &Runtime, socket: &UdpSocket, side| {
            let _context = runtime.enter();
            let socket = socket
                .try_clone()
                .and_then(|it| Udp::new(it, own_route(side, link)));
            socket.map_err(Error::io("open a UDP socket"))
        };
        let server = adopt(&self.server, server, Side::Server)?;
        Ok(Sockets::ready(
            adopt(&self.client, client, Side::Client)?,
            Some(server),
        ))
    }

    pub(super) fn run<C, S: Send + 'static>(
        &self,
        client: impl Future<Output = C>,
        server: impl Future<Output = S> + Send + 'static,
    ) -> (C, S) {
        let server = self.server.spawn(server);
        self.client.block_on(async {
            // The thread that dials must exist before the clock starts.
            let _ = spawn_blocking(|| ()).await;
            let (client, server) = (client.await, server.await);
            // A dial that has timed out must be over too, or its SYN could pass for the next attempt's.
            let _ = spawn_blocking(|| ()).await;
            let server = server.unwrap_or_else(|error| resume_unwind(error.into_panic()));
            (client, server)
        })
    }
}

fn dial(connect: impl FnOnce() -> io::Result<std::net::TcpStream> + Send + 'static) -> Dial {
    let dial = move || Ok::<_, io::Error>((connect()?, Instant::now()));
    Box::pin(async move {
        let (socket, connected) = spawn_blocking(dial).await??;
        socket.set_nonblocking(true)?;
        Ok((Box::new(TcpStream::from_std(socket)?) as _, Some(connected)))
    })
}

impl Transport for Emulated<'_> {
    fn open_datagrams(&self) -> Result<Sockets> {
        let sockets = self.link.udp_endpoints()?;
        self.link.take_counters()?;
        (self.threads).udp_sockets(self.udp.get_or_init(|| sockets), self.link())
    }

    fn open_stream(&self, patience: Duration) -> Result<Sockets> {
        if let Some(port) = self.port {
            let dialer = self.link.dialer(port)?;
            self.link.take_counters()?;
            let dial = dial(move || dialer.connect(patience));
            return Ok(Sockets { dial, accept: None });
        }
        let (dialer, listener) = self.link.endpoints()?;
        self.link.take_counters()?;
        (self.threads).sockets(move || dialer.connect(patience), listener)
    }

    fn run<C, S: Send + 'static>(
        &self,
        client: impl Future<Output = C>,
        server: impl Future<Output = S> + Send + 'static,
    ) -> (C, S) {
        self.threads.run(client, server)
    }

    fn link(&self) -> Option<&LinkModel> {
        Some(self.link.model())
    }

    fn settle(&self, limit: Duration, row: &mut Measurements) -> Result<bool> {
        let settled = self.link.settle(limit)?;
        let counters = self.link.take_counters()?;
        record_traffic(&counters, row);
        for traffic in [counters.to_server, counters.to_client].iter().flatten() {
            row.add(Metric::EmulatorOverruns, traffic.overruns);
        }
        for socket in self.udp.get().into_iter().flatten() {
            let dropped = linkemu::overflows(socket).unwrap_or(0);
            row.add(Metric::EmulatorOverruns, dropped.into());
        }
        row.set_time(
            Metric::EmulatorLateNs,
            counters.lateness.map(|late| late.max),
        );
        // The kernel goes on resending a lost packet after its socket is closed.
        Ok(settled && row[Metric::PacketsLost].is_none_or(|lost| lost == 0))
    }
}

/// The link as the engine needs to know it, whose defaults are the emulator's.
pub(crate) fn path_of(link: &LinkModel) -> Path {
    /// IPv4, and TCP with timestamps.
    const HEADERS_LEN: usize = 52;
    let mut path = Path::default();
    path.rtt = link.mean_rtt() + 2 * link.jitter;
    if let Some(mtu) = link.mtu {
        path.segment_len = (mtu as usize).saturating_sub(HEADERS_LEN);
    }
    if let Some(segments) = link.initcwnd {
        path.initial_window = segments as usize;
    }
    path
}
