//! The interface between a link and its back end.

use std::net::{TcpListener, TcpStream, UdpSocket};
use std::time::{Duration, Instant};
use std::{fmt, io};

use crate::{Capture, Counters, Error, LinkModel};

/// What a back end provides. The methods are documented on [`Link`](crate::Link).
pub(crate) trait Emulator: Send + Sync {
    fn endpoints(&self) -> Result<(Dialer, TcpListener), Error>;
    fn dialer(&self, port: u16) -> Result<Dialer, Error>;
    fn udp_endpoints(&self) -> Result<[UdpSocket; 2], Error>;
    /// `None` if nothing is in flight, or else when it is worth asking again.
    fn busy_until(&self) -> Result<Option<Instant>, Error>;
    fn renew(&self, _: &LinkModel) -> Result<bool, Error> {
        Ok(false)
    }
    #[cfg(target_os = "linux")]
    fn spawn(
        &self,
        end: crate::End,
        command: std::process::Command,
    ) -> Result<crate::Process, Error>;
    fn reseed(&self, _: u64) {}
    fn take_counters(&self) -> Result<Counters, Error>;
    fn start_capture(&self) -> Result<(), Error>;
    fn start_capture_at_client(&self) -> Result<(), Error> {
        self.start_capture()
    }
    fn take_capture(&self) -> Result<Capture, Error>;
}

/// The client's end of a connection that has not begun.
pub struct Dialer(Box<dyn FnOnce(Duration) -> io::Result<TcpStream> + Send + Sync>);

impl Dialer {
    #[cfg(target_os = "linux")]
    pub(crate) fn new(
        connect: impl FnOnce(Duration) -> io::Result<TcpStream> + Send + Sync + 'static,
    ) -> Self {
        Self(Box::new(connect))
    }

    /// Sends the SYN, and blocks for one round trip. The server can accept half a round trip later.
    pub fn connect(self, timeout: Duration) -> io::Result<TcpStream> {
        self.0(timeout)
    }
}

impl fmt::Debug for Dialer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Dialer").finish_non_exhaustive()
    }
}
