//! The kernel's TCP or UDP to a server elsewhere.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use linkemu::LinkModel;
use tokio::net::TcpSocket;
use tokio::runtime::Runtime;

use super::udp::{Udp, enlarge_buffers, route_across};
use super::{Sockets, Transport};
use crate::{Error, Result};

pub(crate) struct Real {
    pub address: SocketAddr,
    pub runtime: Runtime,
    /// The emulated link that leads there, if one does.
    pub link: Option<LinkModel>,
}

impl Transport for Real {
    fn open_datagrams(&self) -> Result<Sockets> {
        let open = || {
            let _context = self.runtime.enter();
            Udp::new(
                udp_socket_to(self.address)?,
                route_across(self.link.as_ref(), self.address),
            )
        };
        Ok(Sockets::ready(
            open().map_err(Error::io("make a socket"))?,
            None,
        ))
    }

    fn open_stream(&self, _: Duration) -> Result<Sockets> {
        let address = self.address;
        let socket = socket_for(address).map_err(Error::io("make a socket"))?;
        let dial = async move { Ok((Box::new(socket.connect(address).await?) as _, None)) };
        Ok(Sockets {
            dial: Box::pin(dial),
            accept: None,
        })
    }

    fn run<C, S: Send + 'static>(
        &self,
        client: impl Future<Output = C>,
        server: impl Future<Output = S> + Send + 'static,
    ) -> (C, S) {
        (self.runtime).block_on(async { tokio::join!(client, server) })
    }
}

/// A socket of this address's family. With Nagle's algorithm, a second write would cost a round trip.
pub(crate) fn socket_for(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4(),
        SocketAddr::V6(_) => TcpSocket::new_v6(),
    }?;
    socket.set_nodelay(true)?;
    Ok(socket)
}

/// From a port of its own. Its buffer holds what comes while its thread computes.
pub(crate) fn udp_socket_to(address: SocketAddr) -> io::Result<UdpSocket> {
    let any = match address {
        SocketAddr::V4(_) => IpAddr::from(Ipv4Addr::UNSPECIFIED),
        SocketAddr::V6(_) => IpAddr::from(Ipv6Addr::UNSPECIFIED),
    };
    let socket = UdpSocket::bind((any, 0))?;
    enlarge_buffers(&socket)?;
    // A probe of the MTU would pass in fragments.
    #[cfg(target_os = "linux")]
    {
        use rustix::net::sockopt::{self, Ipv4PathMtuDiscovery, Ipv6PathMtuDiscovery};
        sockopt::set_ip_mtu_discover(&socket, Ipv4PathMtuDiscovery::DO)?;
        if address.is_ipv6() {
            sockopt::set_ipv6_mtu_discover(&socket, Ipv6PathMtuDiscovery::DO)?;
        }
    }
    socket.connect(address)?;
    Ok(socket)
}
