//! The `netem` back end: the middle namespace routes, with the kernel's emulator on each way out.
//!
//! On the sender's own device, TCP would see that its packets are still queued, and hold back
//! retransmissions that it makes when the bottleneck is elsewhere.

use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use netlink_packet_route::tc::TcStats;
use socket2::{Domain, Socket, Type};

use super::ETHERNET_HEADER_BYTES;
use super::hosts::{CLIENT, CLIENT_SIDE, Crossing, Hosts, SERVER, SERVER_SIDE};
use super::netlink::{Device, Netlink};
use super::tap::Tap;
use super::timing::{enable_dating, lock};
use crate::emulator::Emulator;
use crate::error::Context;
use crate::model::{Bursts, MAX_RATE};
use crate::{Capture, Counters, Dialer, Direction, End, Error, Frame, LinkModel, Process, Traffic};

/// An ordinary user's `PATH` often lacks the `sbin` folders.
const TC_PROGRAMS: [&str; 3] = ["tc", "/usr/sbin/tc", "/sbin/tc"];

pub(crate) struct Netem {
    hosts: Hosts,
    queues: Mutex<[Queue; 2]>,
    /// During a capture, the tap on each direction's receiver. Its socket buffer keeps the frames.
    taps: Mutex<Option<[(Device, Tap); 2]>>,
    /// Keeps the kernel's timestamps on. They start late, and a capture's first frames need them.
    _dating: Socket,
    /// Between looks at a queue that is not empty, since netem does not say when it will be.
    patience: Duration,
}

/// The netem instance of one direction.
struct Queue {
    netlink: Netlink,
    /// The kernel's totals when the counters were last taken.
    taken: TcStats,
}

impl Netem {
    /// Captures what arrives at these: of the client's frames, and of the server's.
    fn tap(&self, [up, down]: [Device; 2]) -> Result<(), Error> {
        let tap = |device| Tap::open(&self.hosts.namespaces, device).map(|tap| (device, tap));
        *lock(&self.taps) = Some([tap(up)?, tap(down)?]);
        Ok(())
    }

    pub(crate) fn open(model: &LinkModel) -> Result<Self, Error> {
        let hosts = Hosts::create(model, Crossing::Routed)?;
        hosts
            .namespaces
            .map_root()
            .trying_to("become root in the user namespace")?;
        let queue = |device, direction| {
            for (place, options) in stages(model, direction) {
                add_netem(&hosts, device, place, &options)?;
            }
            Ok::<_, Error>(Queue {
                netlink: hosts.netlink(device)?,
                taken: TcStats::default(),
            })
        };
        let queues = Mutex::new([
            queue(SERVER_SIDE, Direction::ToServer)?,
            queue(CLIENT_SIDE, Direction::ToClient)?,
        ]);
        let dating = (hosts
            .namespaces
            .socket(CLIENT.network, Domain::IPV4, Type::DGRAM))
        .and_then(|socket| enable_dating(&socket).map(|()| socket))
        .trying_to("switch timestamps on")?;
        Ok(Self {
            _dating: dating,
            patience: model.one_way_delay() / 8,
            hosts,
            queues,
            taps: Mutex::default(),
        })
    }
}

impl Emulator for Netem {
    fn endpoints(&self) -> Result<(Dialer, TcpListener), Error> {
        self.hosts.endpoints()
    }

    fn dialer(&self, port: u16) -> Result<Dialer, Error> {
        self.hosts.dialer(port)
    }

    fn udp_endpoints(&self) -> Result<[UdpSocket; 2], Error> {
        self.hosts.udp_endpoints()
    }

    fn spawn(&self, end: End, command: Command) -> Result<Process, Error> {
        self.hosts.spawn(end, command)
    }

    fn busy_until(&self) -> Result<Option<Instant>, Error> {
        let [to_server, to_client] = &mut *lock(&self.queues);
        let is_busy = to_server.totals()?.qlen > 0 || to_client.totals()?.qlen > 0;
        Ok(is_busy.then(|| Instant::now() + self.patience))
    }

    fn take_counters(&self) -> Result<Counters, Error> {
        let [to_server, to_client] = &mut *lock(&self.queues);
        Ok(Counters {
            to_server: Some(to_server.take_traffic()?),
            to_client: Some(to_client.take_traffic()?),
            lateness: None,
        })
    }

    fn start_capture(&self) -> Result<(), Error> {
        self.tap([SERVER, CLIENT])
    }

    fn start_capture_at_client(&self) -> Result<(), Error> {
        self.tap([CLIENT_SIDE, CLIENT])
    }

    fn take_capture(&self) -> Result<Capture, Error> {
        let mut capture = Capture::default();
        let taps = lock(&self.taps).take();
        let end = Instant::now();
        for (direction, (device, tap)) in Direction::BOTH.into_iter().zip(taps.iter().flatten()) {
            // The router meets a frame before its queue does.
            let is_entry = device.index == CLIENT_SIDE.index;
            capture.missed += tap.take_overruns()?;
            while let Some((bytes, arrived)) = tap.receive().trying_to("read a captured frame")? {
                capture.frames.push(Frame {
                    direction,
                    sent: is_entry.then_some(arrived),
                    arrived: (!is_entry).then_some(arrived),
                    bytes,
                });
                // Traffic that goes on must not keep us here.
                if arrived > end {
                    break;
                }
            }
        }
        capture
            .frames
            .sort_by_key(|frame| frame.arrived.or(frame.sent));
        Ok(capture)
    }
}

impl Queue {
    fn totals(&mut self) -> Result<TcStats, Error> {
        self.netlink
            .queue_statistics()
            .trying_to("read netem's statistics")
    }

    fn take_traffic(&mut self) -> Result<Traffic, Error> {
        let now = self.totals()?;
        let before = std::mem::replace(&mut self.taken, now);
        let packets = u64::from(now.packets.wrapping_sub(before.packets));
        let headers = packets * ETHERNET_HEADER_BYTES as u64;
        Ok(Traffic {
            packets,
            bytes: now.bytes.wrapping_sub(before.bytes).saturating_sub(headers),
            dropped: now.drops.wrapping_sub(before.drops).into(),
            overruns: 0,
        })
    }
}

fn add_netem(hosts: &Hosts, device: Device, place: &str, options: &str) -> Result<(), Error> {
    let arguments = format!("qdisc add dev {} {place} netem {options}", device.name);
    for program in TC_PROGRAMS {
        let mut command = Command::new(program);
        command.args(arguments.split(' '));
        hosts
            .namespaces
            .confine(device.network, &mut command)
            .trying_to("run tc")?;
        let output = match command.output() {
            // A folder on the `PATH` that we may not search gives the second kind.
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
                continue;
            }
            output => output.trying_to("run tc")?,
        };
        if output.status.success() {
            return Ok(());
        }
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(Error::Unavailable {
            reason: format!("tc cannot add a netem queue: {:?}", complaint.trim()),
            remedy: "load the kernel module sch_netem, or use the packet back end",
        });
    }
    Err(Error::Unavailable {
        reason: "the program tc was not found".into(),
        remedy: "install iproute2, or use the packet back end",
    })
}

/// The place and the options of each netem instance of one direction. An instance's `limit` counts
/// the packets in its delay line too, so a `queue` gets an instance of its own, after the delay.
fn stages(model: &LinkModel, direction: Direction) -> Vec<(&'static str, String)> {
    let microseconds = |time: Duration| time.as_nanos() as f64 / 1000.0;
    let rate = |rate: u64| format!("rate {rate}bit -{ETHERNET_HEADER_BYTES}");
    // There is always a rate, because jitter reorders packets without one.
    let first = |limited: Option<u64>| {
        let options = format!(
            "limit {} delay {}us {}us loss {} {}",
            model.capacity(),
            microseconds(model.one_way_delay()),
            microseconds(model.jitter),
            loss(model),
            rate(limited.unwrap_or(MAX_RATE)),
        );
        ("root handle 1:", options)
    };
    match (model.rate_towards(direction), model.queue) {
        (Some(limited), Some(places)) => {
            // The limit counts the packet that is being sent.
            let options = format!("limit {} {}", places + 1, rate(limited));
            vec![first(None), ("parent 1:1", options)]
        }
        (limited, _) => vec![first(limited)],
    }
}

fn loss(model: &LinkModel) -> String {
    let Some(Bursts { begin, end }) = model.bursts() else {
        return format!("{}%", model.loss * 100.0);
    };
    let [begin, end] = [begin, end].map(|probability| probability.min(1.0) * 100.0);
    // netem always starts in the first of its two states. So that the start is stationary, we draw
    // which of ours that is. The last two numbers are the losses in its second and its first state.
    if fastrand::Rng::with_seed(RandomState::new().hash_one(())).f64() < model.loss {
        format!("gemodel {end}% {begin}% 0% 100%")
    } else {
        format!("gemodel {begin}% {end}% 100% 0%")
    }
}
