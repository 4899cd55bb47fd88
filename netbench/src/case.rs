//! A case is one way to shake hands on one link.

use std::fmt;
use std::time::Duration;

use linkemu::LinkModel;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

/// An enum whose variants have the same kebab-case names in every file and option.
macro_rules! named {
    ($(#[$doc:meta])* enum $name:ident { $($variants:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Display, IntoStaticStr, VariantArray, Serialize, Deserialize)]
        #[strum(serialize_all = "kebab-case")]
        #[serde(rename_all = "kebab-case")]
        pub(crate) enum $name { $($variants)* }
    };
}

named! {
    enum Protocol {
        Optls,
        Kemtls,
        KemtlsPdk,
        Tls,
        /// The control: signed TLS 1.3 on unmodified rustls.
        TlsRustls,
    }
}

named! {
    /// When the ephemeral keys are made.
    enum Keys {
        /// Inside the timed handshake.
        Ephemeral,
        /// Before the clock starts, for one use.
        Pregen,
        /// Before the clock starts, for ten uses.
        Reused,
    }
}

named! {
    /// The order of an endpoint's computations and writes.
    enum Schedule {
        Serial,
        Pipelined,
    }
}

named! {
    /// How an attempt ended.
    enum Outcome {
        Ok,
        Failed,
        Timeout,
    }
}

/// Everything that the two endpoints are told.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Handshake {
    pub protocol: Protocol,
    pub kex: String,
    pub auth: String,
    pub ca: String,
    pub keys: Keys,
    pub schedule: Schedule,
    /// An intermediate certificate is sent with each leaf.
    pub chain: bool,
    /// The client authenticates too.
    pub mutual: bool,
    /// The client already holds the server's certificate.
    pub cached: bool,
}

/// The paper's certificate authority, and the default signature.
pub(crate) const DEFAULT_SIGNATURE: &str = "falcon512";

impl Handshake {
    /// The names of `kex` and `auth`, or of their parts where they are hybrids.
    pub fn algorithms(&self) -> impl Iterator<Item = &str> {
        self.kex.split('+').chain(self.auth.split('+'))
    }

    /// The settings that differ from the paper's, as words for a table.
    pub fn options(&self) -> Vec<String> {
        let flags = [
            (self.chain, "chain"),
            (self.mutual, "mutual"),
            (self.cached, "cached"),
        ];
        let set = flags.into_iter().filter(|(set, _)| *set);
        let ca = (self.ca != DEFAULT_SIGNATURE).then(|| format!("ca={}", self.ca));
        set.map(|(_, word)| word.to_owned()).chain(ca).collect()
    }
}

impl fmt::Display for Handshake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.protocol, self.kex)?;
        if self.auth != self.kex {
            write!(f, "/{}", self.auth)?;
        }
        write!(f, " {} {}", self.keys, self.schedule)?;
        self.options()
            .iter()
            .try_for_each(|option| write!(f, " {option}"))
    }
}

/// The path between the endpoints. Whole numbers only, so that every file stores it exactly.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct LinkSpec {
    /// The user's label, or else the description.
    pub name: String,
    /// `None` on a real network, as are the other settings.
    pub rtt_ns: Option<u64>,
    pub rate_bps: Option<u64>,
    /// Packets lost per million, in each direction.
    pub loss_ppm: Option<u64>,
    pub jitter_ns: Option<u64>,
    pub mtu: Option<u64>,
    pub initcwnd: Option<u64>,
    pub congestion: Option<String>,
}

impl LinkSpec {
    pub fn rtt(&self) -> Duration {
        Duration::from_nanos(self.rtt_ns.unwrap_or(0))
    }

    /// The emulator's form, which has yet to be validated.
    pub fn model(&self) -> LinkModel {
        let narrow = |value: u64| u32::try_from(value).unwrap_or(u32::MAX);
        let mut model = LinkModel::new(self.rtt());
        model.rate = self.rate_bps;
        model.loss = self.loss_ppm.unwrap_or(0) as f64 / 1e6;
        model.jitter = Duration::from_nanos(self.jitter_ns.unwrap_or(0));
        model.mtu = self.mtu.map(narrow);
        model.initcwnd = self.initcwnd.map(narrow);
        model.congestion.clone_from(&self.congestion);
        model
    }

    /// The settings in words: "30.9 ms, 1000 Mbit/s".
    pub fn description(&self) -> String {
        let millionths = |value: u64| value as f64 / 1e6;
        let rate = |bps: u64| match bps {
            1_000_000.. => format!("{} Mbit/s", millionths(bps)),
            1_000.. => format!("{} kbit/s", bps as f64 / 1e3),
            _ => format!("{bps} bit/s"),
        };
        let parts = [
            self.rtt_ns.map(|ns| format!("{} ms", millionths(ns))),
            self.rate_bps.map(rate),
            self.loss_ppm
                .map(|ppm| format!("{}% loss", ppm as f64 / 1e4)),
            self.jitter_ns
                .map(|ns| format!("{} ms jitter", millionths(ns))),
            self.mtu.map(|mtu| format!("MTU {mtu}")),
            self.initcwnd.map(|window| format!("initcwnd {window}")),
            self.congestion.clone(),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for LinkSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let description = self.description();
        if description.is_empty() || description == self.name {
            f.write_str(&self.name)
        } else {
            write!(f, "{} ({description})", self.name)
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Case {
    pub link: LinkSpec,
    pub handshake: Handshake,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.handshake, self.link)
    }
}
