//! Everything that the two endpoints are told, and which settings fit together.

use std::fmt;

use super::apart::{Apart, Fallback};
use super::carriage::Carriage;
use super::chain::{Chain, DEFAULT_SIGNATURE};
use super::compute::Compute;
use super::foreign::Foreign;
use super::hello::Hello;
use super::protocol::{Proof, Protocol};
use super::setting::{Key, Kind, Settings, Value, fields, settings};
use super::text::{named, names};
use super::workload::Workload;

/// The order of columns, and of the words in a name. Any other setting follows these.
#[rustfmt::skip]
const COLUMNS: [&str; 38] = [
    "protocol", "kex", "auth", "ca", "keys", "schedule", "transport", "address", "chain", "mutual", "cached", "intermediate",
    "scts", "sct", "ocsp", "padding", "compression", "suppress_intermediate",
    "client_slowdown", "server_slowdown", "client_cpu", "server_cpu",
    "client_calibration", "server_calibration", "request", "response",
    "resumption", "early_data", "key_shares", "hello_padding", "label", "http", "http_status", "concurrency", "models", "replayed",
    "server_command", "client_command",
];

settings! {
    /// A `[[handshake]]` table, and a row of a comparison.
    struct Handshake {
        /// The protocol, and any control that carries it
        protocol: Protocol = Key::new("protocol", Kind::Choice("protocol", Protocol::names))
            .required("optls").aliases(Protocol::ALIASES).also(Protocol::read_outside).on_hosts(),
        /// The ephemeral key exchange
        kex: String = Key::new("kex", Kind::Algorithm).required("ctidh-2048").on_hosts(),
        /// The certified keys [default: that of a certificate given; else falcon512 where the
        /// protocol signs, and --kex where it does not]
        auth: String = Key::new("auth", Kind::Algorithm).on_hosts(),
        /// When the ephemeral keys are made
        keys: Keys = Key::new("keys", Kind::Choice("key mode", names::<Keys>)).on_hosts(),
        /// The order of an end's computations and writes
        schedule: Schedule = Key::new("schedule", Kind::Choice("schedule", names::<Schedule>))
            .on_hosts(),
        /// Authenticate the client too
        mutual: bool = Key::new("mutual", Kind::Truth).words("mutual"),
        /// The client already holds the server's certificate
        cached: bool = Key::new("cached", Kind::Truth).words("cached"),
        /// The timed connection resumes an earlier one, with a fresh key exchange
        #[since = 2]
        resumption: bool = Key::new("resumption", Kind::Truth).words("resumed").on_hosts().deniable(),
        /// The request goes in the first flight; implies --resumption, unless that is set to false
        #[since = 2]
        early_data: bool = Key::new("early_data", Kind::Truth).words("early data").on_hosts(),
        /// The handshake's name in tables and figures, of up to 100 characters [default: its settings in words]
        #[since = 2]
        label: Option<String> = Key::new("label", Kind::Label("label")),
    }
    parts {
        carriage: Carriage,
        chain: Chain,
        workload: Workload,
        hello: Hello,
        compute: Compute,
        foreign: Foreign,
    } in order COLUMNS
    besides {
        /// Tables fill it, so that unlike rows of one case are not pooled.
        apart: Apart,
    }
}

named! { "kebab-case",
    #[derive(Default)]
    enum Keys {
        /// Inside the timed handshake.
        #[default]
        Ephemeral,
        /// Before the clock starts, for one use.
        Pregen,
        /// Before the clock starts, for ten uses.
        Reused,
    }
}

named! { "kebab-case",
    #[derive(Default)]
    enum Schedule {
        Serial,
        #[default]
        Pipelined,
    }
}

impl Keys {
    /// The handshakes that one key serves. The paper restarts its endpoints after ten.
    pub fn uses(self) -> usize {
        if self == Self::Reused { 10 } else { 1 }
    }
}

/// What a fair rival has too: the same transport, certificates and payloads, and the same CPUs.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Terms<'a> {
    carriage: &'a Carriage,
    chain: Chain,
    workload: Workload,
    slowdowns: [Option<u64>; 2],
    calibrations: [Option<&'a str>; 2],
    options: [bool; 4],
    /// The spare shares, whether they draw a retry, and the padding.
    hello: (Vec<&'a str>, bool, Option<u64>),
    pub machine: &'a str,
    fallback: Option<Fallback>,
}

fields!(Word: Protocol, Keys, Schedule);

impl Handshake {
    /// The names of `kex` and `auth`, or of their parts where they are hybrids.
    pub fn algorithms(&self) -> impl Iterator<Item = &str> {
        self.kex.split('+').chain(self.auth.split('+'))
    }

    /// Those, and the same of its spare shares.
    fn exchanged_algorithms(&self) -> impl Iterator<Item = &str> {
        (self.algorithms()).chain(self.spare_shares().flat_map(|name| name.split('+')))
    }

    /// Each algorithm that it names, with hybrids whole.
    pub fn whole_algorithms(&self) -> impl Iterator<Item = &str> {
        let own = [&self.kex, &self.auth].into_iter();
        (own.chain(self.chain.signers()).map(String::as_str)).chain(self.spare_shares())
    }

    /// The parts of those.
    pub fn every_algorithm(&self) -> impl Iterator<Item = &str> {
        self.whole_algorithms().flat_map(|name| name.split('+'))
    }

    /// Those that are not declared.
    pub fn real_algorithms(&self) -> impl Iterator<Item = &str> {
        (self.every_algorithm()).filter(|name| self.compute.models.get(name).is_none())
    }

    /// `kex`, and `auth` if that is another: "mlkem512/falcon512". A signature alone would pass for
    /// that of the whole chain, so another `ca` is named here unless the options name it.
    pub fn algorithm_words(&self) -> String {
        let (kex, auth, ca) = (&self.kex, &self.auth, &self.chain.ca);
        let signs = self.protocol.proof == Proof::Signature;
        match auth == kex {
            true => kex.clone(),
            false if signs && auth != ca && ca == DEFAULT_SIGNATURE => {
                format!("{kex}/{auth} ca={ca}")
            }
            false => format!("{kex}/{auth}"),
        }
    }

    /// The settings that differ from the paper's, as words for a table. Those with values go last.
    pub fn options(&self) -> Vec<String> {
        let chain = self.chain.briefly();
        let mut words = Self {
            chain,
            ..self.clone()
        }
        .words();
        words.sort_by_key(|word| word.contains('='));
        words
    }

    pub fn terms(&self) -> Terms<'_> {
        // Every field is named, so that a new one must be placed on one side or the other.
        #[rustfmt::skip]
        let Self {
            carriage, chain, workload, compute, apart, mutual, cached, resumption, early_data,
            protocol: _, kex: _, auth: _, keys: _, schedule: _, label: _, foreign: _,
            hello: Hello { key_shares: _, hello_padding },
        } = self;
        Terms {
            carriage,
            chain: chain.briefly(),
            workload: Workload {
                http_status: None,
                ..workload.clone()
            },
            slowdowns: [
                compute.client_slowdown_permille,
                compute.server_slowdown_permille,
            ],
            calibrations: compute.calibrations(),
            options: [*mutual, *cached, *resumption, *early_data],
            hello: (
                self.spare_shares().collect(),
                self.is_retried(),
                *hello_padding,
            ),
            machine: &apart.machine,
            fallback: apart.fallback,
        }
    }

    /// Whether the two differ at most in their labels, their carriage, and the schedule that it forces.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        let is_forced = self.carriage.transport != other.carriage.transport;
        let carried_alike = Self {
            carriage: other.carriage.clone(),
            schedule: if is_forced {
                other.schedule
            } else {
                self.schedule
            },
            label: other.label.clone(),
            ..self.clone()
        };
        carried_alike == *other
    }

    /// Whether any algorithm, time or slowdown is modelled.
    pub fn is_modelled(&self) -> bool {
        self.compute.has_modelled_algorithms() || self.compute.is_slowed()
    }

    /// Whether its key exchange and authentication wait in place of computing.
    pub fn only_waits(&self) -> bool {
        let models = &self.compute.models;
        self.compute.is_replayed()
            || self
                .exchanged_algorithms()
                .all(|name| models.get(name).is_some())
    }

    /// Whether its early data goes under the cached certificate's key, and not a ticket's.
    pub fn has_first_contact_data(&self) -> bool {
        self.early_data && !self.resumption
    }

    /// Whether a NIKE share travels beside a KEM's, for authentication alone.
    pub fn has_proof_share(&self) -> bool {
        self.protocol.proof == Proof::Nike && self.auth != self.kex
    }

    /// Whether its time to the response's last byte says more than its handshake does.
    pub fn has_workload(&self) -> bool {
        self.workload.sizes() != [None; 2]
            || self.resumption
            || self.early_data
            || self.workload.http.is_some()
    }

    /// The round trips before the server's Finished can arrive, with TCP's connect or a Retry. Flights
    /// past a window or the amplification limit take more.
    pub fn round_trips(&self) -> u64 {
        let own = match self.resumption {
            true => 1,
            false => self.protocol.round_trips[usize::from(self.mutual)],
        };
        self.carriage.opening_round_trips() + u64::from(self.is_retried()) + own
    }

    /// "tls mlkem512/falcon512 ephemeral pipelined chain"
    pub fn description(&self) -> String {
        let (protocol, algorithms) = (self.protocol, self.algorithm_words());
        let options = String::from_iter(self.options().iter().map(|word| format!(" {word}")));
        format!(
            "{protocol} {algorithms} {} {}{options}",
            self.keys, self.schedule
        )
    }
}

impl fmt::Display for Handshake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.label.iter()).try_for_each(|label| write!(f, "{label}: "))?;
        f.write_str(&self.description())?;
        f.write_str(if self.is_modelled() {
            " (modelled)"
        } else {
            ""
        })
    }
}
