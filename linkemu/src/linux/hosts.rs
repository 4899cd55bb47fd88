//! The client and the server as hosts: their devices, addresses and TCP settings.
//!
//! ```text
//! client --veth-- client-side  [the back end]  server-side --veth-- server
//!                 \___________ middle namespace __________/
//! ```

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::fd::AsFd;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use socket2::{Domain, Socket, Type};

use super::namespaces::{Namespaces, Network};
use super::netlink::{Device, Netlink};
use super::{init, sys};
use crate::error::Context;
use crate::{Dialer, End, Error, LinkModel, Process};

pub(super) const CLIENT: Device = Device {
    network: Network::Client,
    name: "client",
    index: 101,
};
pub(super) const SERVER: Device = Device {
    network: Network::Server,
    name: "server",
    index: 102,
};

pub(super) const CLIENT_SIDE: Device = Device {
    network: Network::Middle,
    name: "client-side",
    index: 103,
};
pub(super) const SERVER_SIDE: Device = Device {
    network: Network::Middle,
    name: "server-side",
    index: 104,
};

// From the documentation range of RFC 5737, which no real network routes.
const CLIENT_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);
const SERVER_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 2);

/// How packets cross the middle namespace.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Crossing {
    /// The back end copies frames from one side to the other.
    Copied,
    /// The kernel routes them.
    Routed,
}

pub(super) struct Hosts {
    pub(super) namespaces: Namespaces,
    settings: Settings,
    /// What the socket buffers are sized for.
    window_bytes: AtomicUsize,
}

/// All of a model that the hosts hold. The rest is the back end's.
#[derive(PartialEq)]
struct Settings {
    mtu: u32,
    initcwnd: u32,
    congestion: String,
}

impl Settings {
    fn of(model: &LinkModel) -> Self {
        Self {
            mtu: model.mtu.unwrap_or(1500),
            initcwnd: model.initcwnd.unwrap_or(10),
            congestion: model.congestion.as_deref().unwrap_or("cubic").to_owned(),
        }
    }
}

impl Hosts {
    pub(super) fn create(model: &LinkModel, crossing: Crossing) -> Result<Self, Error> {
        let hosts = Self {
            namespaces: Namespaces::create()?,
            settings: Settings::of(model),
            window_bytes: model.window_bytes().into(),
        };

        hosts
            .configure(model, crossing)
            .map_err(|error| match error {
                // Ubuntu lets anybody create a user namespace, and then denies its capabilities.
                Error::System { ref cause, .. }
                    if matches!(
                        cause.kind(),
                        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
                    ) =>
                {
                    Error::Unavailable {
                        reason: error.to_string(),
                        remedy: "lift the restriction on user namespaces (sysctl \
                        kernel.apparmor_restrict_unprivileged_userns, or a container's read-only \
                        /proc/sys), or for `run` and `trace` use the sim back end",
                    }
                }
                error => error,
            })?;
        // Finds an unknown congestion control now, and not at the first connection.
        hosts.tcp_socket(Network::Client)?;
        Ok(hosts)
    }

    /// Makes them what `create` would make of this model, or returns `false` if it cannot.
    pub(super) fn adapt(&self, model: &LinkModel) -> Result<bool, Error> {
        if self.settings != Settings::of(model) {
            return Ok(false);
        }
        let window = model.window_bytes();
        if self.window_bytes.swap(window, Ordering::Relaxed) != window {
            for host in [CLIENT, SERVER] {
                self.size_buffers(host.network, model)
                    .trying_to("configure TCP")?;
            }
        }
        Ok(true)
    }

    fn configure(&self, model: &LinkModel, crossing: Crossing) -> Result<(), Error> {
        let Settings { mtu, initcwnd, .. } = self.settings;
        for (host, side, address, peer, peer_address) in [
            (CLIENT, CLIENT_SIDE, CLIENT_ADDRESS, SERVER, SERVER_ADDRESS),
            (SERVER, SERVER_SIDE, SERVER_ADDRESS, CLIENT, CLIENT_ADDRESS),
        ] {
            let (mut at_host, mut at_side) = (self.netlink(host)?, self.netlink(side)?);
            at_host
                .create_veth(&self.namespaces, side, mtu)
                .trying_to("create a veth pair (kernel module veth)")?;
            for (device, netlink) in [(host, &mut at_host), (side, &mut at_side)] {
                self.disable_ipv6(device.network)
                    .trying_to("disable IPv6 on the link")?;
                netlink.bring_up().trying_to("bring a veth up")?;
            }
            self.configure_tcp(host.network, model)
                .trying_to("configure TCP")?;
            self.namespaces
                .socket(host.network, Domain::IPV4, Type::DGRAM)
                .and_then(|socket| sys::disable_checksum_offload(socket.as_fd(), host.name))
                .trying_to("turn checksum offload off")?;

            at_host.add_address(address).trying_to("add an address")?;
            let next_hop = if crossing == Crossing::Routed {
                side
            } else {
                peer
            };
            at_host
                .add_route(peer_address, next_hop, initcwnd)
                .trying_to("add a route")?;
            if crossing == Crossing::Routed {
                at_side
                    .add_route(address, host, initcwnd)
                    .trying_to("add a route")?;
                self.namespaces
                    .write(Network::Middle, c"/proc/sys/net/ipv4/ip_forward", "1")
                    .trying_to("enable routing on the link")?;
            }
            for mut netlink in [at_host, at_side] {
                netlink
                    .wait_until_running()
                    .trying_to("get a carrier on a veth")?;
            }
        }
        Ok(())
    }

    fn configure_tcp(&self, network: Network, model: &LinkModel) -> io::Result<()> {
        let set = |path, value| self.namespaces.write(network, path, value);
        // Or a connection would start from the RTT and the window that earlier ones ended with.
        set(c"/proc/sys/net/ipv4/tcp_no_metrics_save", "1")?;
        // Or closed connections would use up the ports of a fast link.
        set(c"/proc/sys/net/ipv4/tcp_max_tw_buckets", "4096")?;
        self.size_buffers(network, model)
    }

    /// Linux's usual sizes, whatever the host's are, unless they would hold the link back.
    fn size_buffers(&self, network: Network, model: &LinkModel) -> io::Result<()> {
        let set = |path, sizes: String| self.namespaces.write(network, path, &sizes);
        let window = model.window_bytes();
        set(
            c"/proc/sys/net/ipv4/tcp_wmem",
            format!("4096 16384 {window}"),
        )?;
        let [initial, most] = model.receive_buffer_bytes();
        set(
            c"/proc/sys/net/ipv4/tcp_rmem",
            format!("4096 {initial} {most}"),
        )
    }

    /// Router solicitations and the like would use the link's rate and show in its counters.
    fn disable_ipv6(&self, network: Network) -> io::Result<()> {
        match self
            .namespaces
            .write(network, c"/proc/sys/net/ipv6/conf/all/disable_ipv6", "1")
        {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }

    pub(super) fn spawn(&self, end: End, mut command: Command) -> Result<Process, Error> {
        let (host, address, peer) = match end {
            End::Client => (CLIENT, CLIENT_ADDRESS, SERVER_ADDRESS),
            End::Server => (SERVER, SERVER_ADDRESS, CLIENT_ADDRESS),
        };
        self.prepare_for_commands(host, peer)?;
        let mut start = || -> io::Result<Process> {
            let (ours, theirs) = Socket::pair(Domain::UNIX, Type::SEQPACKET, None)?;
            init::contain(
                &mut command,
                self.namespaces.copies(host.network)?,
                theirs.into(),
            );
            Ok(Process::new(command.spawn()?, ours, address))
        };
        start().trying_to("start the command")
    }

    /// Gives a host what other programs expect of one, and what our own sockets set for themselves.
    fn prepare_for_commands(&self, host: Device, peer: Ipv4Addr) -> Result<(), Error> {
        let (network, settings) = (host.network, &self.settings);
        (self.namespaces.map_root()).trying_to("become root in the user namespace")?;
        let (name, index) = ("lo", 1);
        let mut loopback = self.netlink(Device {
            network,
            name,
            index,
        })?;
        loopback.bring_up().trying_to("bring the loopback up")?;
        self.namespaces
            .write(
                network,
                c"/proc/sys/net/ipv4/ip_unprivileged_port_start",
                "0",
            )
            .trying_to("open the low ports")?;
        self.netlink(host)?
            .impose_congestion(peer, settings.initcwnd, &settings.congestion)
            .trying_to("set the route's congestion control")
    }

    pub(super) fn netlink(&self, device: Device) -> Result<Netlink, Error> {
        Netlink::open(&self.namespaces, device).trying_to("open a netlink socket")
    }

    pub(super) fn endpoints(&self) -> Result<(Dialer, TcpListener), Error> {
        let listener = self.tcp_socket(Network::Server)?;
        let address = (listener.bind(&SocketAddr::from((SERVER_ADDRESS, 0)).into()))
            .and_then(|()| listener.listen(1))
            .and_then(|()| listener.local_addr())
            .trying_to("listen on the link")?;
        let port = address.as_socket().map_or(0, |it| it.port());
        Ok((self.dialer(port)?, listener.into()))
    }

    pub(super) fn dialer(&self, port: u16) -> Result<Dialer, Error> {
        let client = self.tcp_socket(Network::Client)?;
        let address = SocketAddr::from((SERVER_ADDRESS, port)).into();
        Ok(Dialer::new(move |timeout: Duration| {
            client.connect_timeout(&address, timeout)?;
            Ok(client.into())
        }))
    }

    pub(super) fn udp_endpoints(&self) -> Result<[UdpSocket; 2], Error> {
        let bound = |host: Device, address| {
            let socket = self
                .namespaces
                .socket(host.network, Domain::IPV4, Type::DGRAM)?;
            // The kernel gives no more than sysctl net.core.rmem_max.
            socket.set_recv_buffer_size(self.window_bytes.load(Ordering::Relaxed))?;
            socket.bind(&SocketAddr::from((address, 0)).into())?;
            io::Result::Ok(UdpSocket::from(socket))
        };
        let open = || {
            let (client, server) = (
                bound(CLIENT, CLIENT_ADDRESS)?,
                bound(SERVER, SERVER_ADDRESS)?,
            );
            client.connect(server.local_addr()?)?;
            server.connect(client.local_addr()?)?;
            io::Result::Ok([client, server])
        };
        open().trying_to("open a UDP socket on the link")
    }

    /// The options are set before `listen` or `connect`: changing from BBR later leaves its pacing
    /// on, and the sysctl for the default algorithm may be closed to us.
    fn tcp_socket(&self, network: Network) -> Result<Socket, Error> {
        let socket = (self.namespaces.socket(network, Domain::IPV4, Type::STREAM))
            .trying_to("open a socket on the link")?;
        socket.set_tcp_nodelay(true).trying_to("set TCP_NODELAY")?;
        socket
            .set_tcp_congestion(self.settings.congestion.as_bytes())
            .map_err(|cause| Error::Unavailable {
                reason: format!(
                    "cannot select congestion control {}: {cause}",
                    self.settings.congestion
                ),
                remedy: "choose one of sysctl net.ipv4.tcp_available_congestion_control, or load \
                    its kernel module",
            })?;
        Ok(socket)
    }
}
