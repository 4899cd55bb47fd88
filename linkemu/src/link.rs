use std::fmt;
use std::io::{self, Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::fd::AsFd;
use std::thread;
use std::time::{Duration, Instant};

use socket2::SockRef;

use crate::emulator::{Dialer, Emulator};
use crate::error::Context;
use crate::{Backend, Capture, Counters, Error, LinkModel};

/// An emulated link between one client and one server.
///
/// Its connections share its rate and its counters. Separate links share neither, though one thread
/// may forward for many. Dropping it cuts its connections, which may just fall silent.
pub struct Link {
    backend: Backend,
    model: LinkModel,
    emulator: Box<dyn Emulator>,
}

impl Link {
    /// Makes a link, or refuses: it never leaves out a part of the model.
    ///
    /// The first `packet` or `netem` link forks an idle child process, which later ones share if
    /// they are opened on the same CPUs. It ends with the last of them, or with this process.
    /// Writing to memory is slower for the first time after a fork, so open links early and keep them.
    pub fn open(backend: Backend, model: &LinkModel) -> Result<Self, Error> {
        backend.check(model)?;
        let emulator = emulator(backend, model)?;
        Ok(Self {
            backend,
            model: model.clone(),
            emulator,
        })
    }

    /// The back end that emulates this link.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The model that it follows.
    pub fn model(&self) -> &LinkModel {
        &self.model
    }

    /// Prepares both ends of one connection, and sends nothing. Call it before the clock starts.
    ///
    /// The listener has a port of its own, so it never yields the remains of an earlier attempt.
    /// Both sockets will be blocking, with `TCP_NODELAY` and the model's congestion control.
    pub fn endpoints(&self) -> Result<(Dialer, TcpListener), Error> {
        self.emulator.endpoints()
    }

    /// Prepares the client's end of a connection to a [command](Self::spawn) that listens on `port`.
    pub fn dialer(&self, port: u16) -> Result<Dialer, Error> {
        self.emulator.dialer(port)
    }

    /// The client's and the server's UDP socket, each connected to the other.
    ///
    /// Keep both until the link has [settled](Self::settle), or a late datagram draws an ICMP error.
    /// One whose reader falls behind may drop datagrams, which [`overflows`] counts.
    pub fn udp_endpoints(&self) -> Result<[UdpSocket; 2], Error> {
        self.emulator.udp_endpoints()
    }

    /// Starts a command on one end of the link.
    ///
    /// It has our user and our files, and a network of its own: a loopback, and a route to the other
    /// end. Its TCP has the model's initial window and congestion control. Do not `renew` the link
    /// while it runs.
    #[cfg(target_os = "linux")]
    pub fn spawn(
        &self,
        end: crate::End,
        command: std::process::Command,
    ) -> Result<crate::Process, Error> {
        self.emulator.spawn(end, command)
    }

    /// Waits until nothing is in flight, and returns `false` if `timeout` passes first.
    ///
    /// Call it after closing a connection, so that its last packets neither delay the next one nor
    /// count towards it. It does not wait for TCP to resend a packet that was lost.
    pub fn settle(&self, timeout: Duration) -> Result<bool, Error> {
        const PAUSE: Duration = Duration::from_millis(1);
        let start = Instant::now();
        // One look could fall between a packet's arrival and the kernel's answer to it.
        let mut was_idle = false;
        loop {
            let left = timeout.saturating_sub(start.elapsed());
            let busy_until = self.emulator.busy_until()?;
            let wait = match busy_until {
                None if was_idle => return Ok(true),
                None => Duration::ZERO,
                Some(_) if left.is_zero() => return Ok(false),
                Some(then) => then.saturating_duration_since(Instant::now()).min(left),
            };
            was_idle = busy_until.is_none();
            thread::sleep(wait + PAUSE);
        }
    }

    /// Makes this link as good as a new one with `model`, at far less cost than opening one.
    /// Returns `false`, and changes nothing, unless the back end is `packet` and `mtu`, `initcwnd`
    /// and `congestion` stay as they are.
    ///
    /// Close its sockets first. Frames in flight, counters and any capture are discarded. What the
    /// kernel still sends for earlier connections passes outside the model: it is not delayed, lost,
    /// counted or captured, and takes none of the rate and none of the seed's draws.
    pub fn renew(&mut self, model: &LinkModel) -> Result<bool, Error> {
        self.backend.check(model)?;
        let is_renewed = self.emulator.renew(model)?;
        if is_renewed {
            self.model = model.clone();
        }
        Ok(is_renewed)
    }

    /// Makes the next packets' loss, jitter and point in any recordings those of a new link with this
    /// seed, and counts them from 1 again. Only `packet` has a seed.
    pub fn reseed(&self, seed: u64) {
        self.emulator.reseed(seed);
    }

    /// Returns the counters and resets them. Fails if the emulator itself has failed.
    pub fn take_counters(&self) -> Result<Counters, Error> {
        self.emulator.take_counters()
    }

    /// Starts keeping frames, and discards any kept so far.
    pub fn start_capture(&self) -> Result<(), Error> {
        self.emulator.start_capture()
    }

    /// As [`start_capture`](Self::start_capture), but every back end keeps all the client's frames,
    /// lost ones too, and tells when they were sent. `netem` then does not tell of their arrival.
    pub fn start_capture_at_client(&self) -> Result<(), Error> {
        self.emulator.start_capture_at_client()
    }

    /// Ends the capture and returns it, without the frames that are still in flight.
    pub fn take_capture(&self) -> Result<Capture, Error> {
        self.emulator.take_capture()
    }

    /// Times `count` echoes of one byte on a new connection.
    ///
    /// A perfect link would take its `rtt`, plus the time for two packets of 53 bytes at its rate.
    pub fn round_trips(&self, count: usize) -> Result<Vec<Duration>, Error> {
        let (dialer, listener) = self.endpoints()?;
        let patience = Duration::from_secs(30) + 4 * self.model.slowest_rtt();
        let measure = || {
            let mut client = dialer.connect(patience)?;
            SockRef::from(&listener).set_read_timeout(Some(patience))?;
            let (mut server, _) = listener.accept()?;
            client.set_read_timeout(Some(patience))?;
            server.set_read_timeout(Some(patience))?;
            let echo = |_| {
                let start = Instant::now();
                client.write_all(&[0])?;
                server.read_exact(&mut [0])?;
                server.write_all(&[0])?;
                client.read_exact(&mut [0])?;
                Ok(start.elapsed())
            };
            (0..count).map(echo).collect::<io::Result<_>>()
        };
        measure().trying_to("echo a byte over the link")
    }
}

#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn emulator(backend: Backend, model: &LinkModel) -> Result<Box<dyn Emulator>, Error> {
    match backend {
        Backend::Sim => Err(Error::Unsupported {
            backend,
            feature: "real sockets or commands",
        }),
        #[cfg(target_os = "linux")]
        Backend::Packet => Ok(Box::new(crate::linux::Packet::open(model)?)),
        #[cfg(target_os = "linux")]
        Backend::Netem => Ok(Box::new(crate::linux::Netem::open(model)?)),
        #[cfg(not(target_os = "linux"))]
        Backend::Packet | Backend::Netem => Err(Error::Unavailable {
            reason: format!("the {backend} back end needs Linux"),
            remedy: "for `run` and `trace`, use the sim back end",
        }),
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Link")
            .field("backend", &self.backend)
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}

/// How many segments this TCP socket has retransmitted, SYNs included. Linux only.
pub fn retransmissions(socket: &impl AsFd) -> io::Result<u32> {
    #[cfg(target_os = "linux")]
    return crate::linux::sys::retransmissions(socket.as_fd());
    #[cfg(not(target_os = "linux"))]
    {
        let _ = socket;
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// How many datagrams this UDP socket had no room for. Linux only.
pub fn overflows(socket: &UdpSocket) -> io::Result<u32> {
    #[cfg(target_os = "linux")]
    return crate::linux::sys::overflows(socket.as_fd());
    #[cfg(not(target_os = "linux"))]
    {
        let _ = socket;
        Err(io::ErrorKind::Unsupported.into())
    }
}
