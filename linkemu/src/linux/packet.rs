//! The `packet` back end: a thread carries frames between two veth pairs, and applies the model.

use std::net::{TcpListener, UdpSocket};
use std::process::Command;
use std::time::Instant;

use super::forwarder::Served;
use super::hosts::{CLIENT_SIDE, Crossing, Hosts, SERVER_SIDE};
use super::tap::Tap;
use super::wire::Wire;
use crate::emulator::Emulator;
use crate::error::Context;
use crate::{Capture, Counters, Dialer, End, Error, LinkModel, Process};

pub(crate) struct Packet {
    served: Served,
    hosts: Hosts,
}

impl Packet {
    pub(crate) fn open(model: &LinkModel) -> Result<Self, Error> {
        let hosts = Hosts::create(model, Crossing::Copied)?;
        let tap = |device| Tap::open(&hosts.namespaces, device);
        let wire = Wire::new([tap(CLIENT_SIDE)?, tap(SERVER_SIDE)?], model);
        let served = Served::new(wire).trying_to("start forwarding")?;
        Ok(Self { served, hosts })
    }

    /// Fails once the wire is no longer served.
    fn wire(&self) -> Result<&Wire, Error> {
        let wire = &*self.served.wire;
        wire.check_health().map(|()| wire)
    }
}

impl Emulator for Packet {
    fn endpoints(&self) -> Result<(Dialer, TcpListener), Error> {
        self.wire()?;
        self.hosts.endpoints()
    }

    fn dialer(&self, port: u16) -> Result<Dialer, Error> {
        self.hosts.dialer(port)
    }

    fn udp_endpoints(&self) -> Result<[UdpSocket; 2], Error> {
        self.wire()?;
        self.hosts.udp_endpoints()
    }

    fn spawn(&self, end: End, command: Command) -> Result<Process, Error> {
        self.hosts.spawn(end, command)
    }

    fn busy_until(&self) -> Result<Option<Instant>, Error> {
        Ok(self.wire()?.busy_until())
    }

    fn renew(&self, model: &LinkModel) -> Result<bool, Error> {
        if !self.hosts.adapt(model)? {
            return Ok(false);
        }
        self.served.wire.renew(model).map(|()| true)
    }

    fn reseed(&self, seed: u64) {
        self.served.wire.reseed(seed);
    }

    fn take_counters(&self) -> Result<Counters, Error> {
        self.wire()?.take_counters()
    }

    fn start_capture(&self) -> Result<(), Error> {
        self.served.wire.start_capture();
        Ok(())
    }

    fn take_capture(&self) -> Result<Capture, Error> {
        Ok(self.wire()?.take_capture())
    }
}
