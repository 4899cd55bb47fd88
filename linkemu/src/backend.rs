use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::{Error, Link, LinkModel};

/// A way of emulating a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The kernel's `netem`, between network namespaces. Needs `sch_netem` and iproute2.
    Netem,
    /// A thread that forwards Ethernet frames between network namespaces.
    Packet,
    /// A relay on loopback that models delay and rate only, and works everywhere.
    Stream,
}

impl Backend {
    /// Every back end, in the order that [`auto`](Self::auto) tries them.
    pub const ALL: &[Self] = &[Self::Netem, Self::Packet, Self::Stream];

    /// The first back end that works on this machine.
    pub fn auto() -> Result<Self, Error> {
        [Self::Netem, Self::Packet]
            .into_iter()
            .find(|backend| backend.probe().is_ok())
            .map_or_else(|| Self::Stream.probe().map(|()| Self::Stream), Ok)
    }

    /// Sends a byte over a trial link and back. The error says why the back end does not work here.
    pub fn probe(self) -> Result<(), Error> {
        let link = Link::open(self, &LinkModel::new(Duration::ZERO))?;
        link.round_trips(1).map(drop)
    }

    /// Checks that `model` is valid and that this back end can model all of it. Opens nothing.
    pub fn check(self, model: &LinkModel) -> Result<(), Error> {
        model.validate()?;
        match model.packet_level_setting() {
            Some(feature) if !self.carries_packets() => Err(Error::Unsupported {
                backend: self,
                feature,
            }),
            _ => Ok(()),
        }
    }

    /// Whether the kernel's TCP runs across the link. If not, there is no congestion window, and
    /// there are no packets to count, capture or retransmit.
    pub fn carries_packets(self) -> bool {
        self != Self::Stream
    }

    /// The name that [`FromStr`] reads.
    pub fn name(self) -> &'static str {
        match self {
            Self::Netem => "netem",
            Self::Packet => "packet",
            Self::Stream => "stream",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL
            .iter()
            .copied()
            .find(|backend| backend.name().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| Error::UnknownBackend(name.to_owned()))
    }
}
