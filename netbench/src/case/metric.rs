//! A measured value is declared once. Its column, its field and its place in tables follow.

use std::ops::{Index, IndexMut};
use std::time::Duration;

use strum::{EnumCount, EnumMessage, IntoStaticStr, VariantArray};

/// What a metric measures, which decides the statistic that stands for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nature {
    /// A time from the client's start: its median.
    Milestone,
    /// Any other time: its median.
    Duration,
    /// Work done ahead: its mean, over the handshakes that a key serves.
    Amortised,
    /// Its lower median.
    Count,
    /// A count that belongs to the handshake, whatever the link.
    Size,
    /// A count whose median hides its exceptions: its mean.
    Rare,
}

/// How tables for people show a metric.
#[derive(Clone, Copy)]
pub(crate) struct Shown {
    /// The word of `--columns`, which several metrics may share.
    pub choice: &'static str,
    pub heading: [&'static str; 2],
    pub note: &'static str,
    /// The same, in the fewer words that suffice where no case runs over QUIC.
    pub tcp_note: &'static str,
}

/// Each is its meaning, then `Column: Nature`, and for tables `=> choice, heading, note[, tcp_note]`.
/// `#[since = N]` marks one that older formats lack, where it reads as not measured.
macro_rules! metrics {
    ($($(#[doc = $help:literal])+ $(#[since = $format:literal])? $name:ident: $nature:ident
        $(=> $choice:literal, $heading:expr, $note:expr $(, $tcp:expr)?)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount, EnumMessage, IntoStaticStr, VariantArray)]
        #[strum(serialize_all = "snake_case")]
        pub(crate) enum Metric { $($(#[doc = $help])+ $name),* }

        const DECLARED: [(Nature, u64, Option<Shown>); Metric::COUNT] = [$((
            Nature::$nature,
            [$($format,)? 1][0],
            [$(Some(Shown { choice: $choice, heading: $heading, note: $note, tcp_note: [$($tcp,)? $note][0] }),)? None][0],
        )),*];
    };
}

const BYTES: &str = "KEX, Auth: keys, ciphertexts and signatures sent.";
const CPU: &str = "CPU: median CPU time of a connection.";
const PREGEN: &str = "Pregen: mean CPU time of keys made before the clock started, over the \
                      handshakes that they serve: one, or ten if reused.";
const PACKETS: &str =
    "Packets: IP packets, from the client's first to the close; up is to the server.";
const TCP_PACKETS: &str = "Packets: from the SYN to the close; up is to the server.";
const WIRE: &str = "Wire: the handshake in both directions, as TLS records or QUIC packets, without TCP, \
                    UDP and IP. Initial padding: the part of it that only fills QUIC's datagrams to 1200 bytes.";
const RESUMED: &str = "Resumed, Early data: the share of attempts in which the server accepted it.";

metrics! {
    /// TCP is connected; 0 over QUIC, which has no such step
    ConnectNs: Milestone => "connect", ["TCP", "connect"],
        "TCP connect: median time until TCP is connected; 0 over QUIC, which has no such step.",
        "TCP connect: median time until TCP is connected.";
    /// The client has verified the server's Finished
    SfinRecvNs: Milestone => "sfin", ["SFIN", "recv"],
        "SFIN recv: median time from the client's start until the server's Finished is verified.",
        "SFIN recv: median time from connect until the server's Finished is verified.";
    /// The client has written its Finished, and may send
    CfinSentNs: Milestone => "cfin", ["CFIN", "sent"],
        "CFIN sent: median time until the client's Finished is written and it may send.";
    /// The server has verified the client's Finished
    CfinRecvNs: Milestone;
    /// The client has decrypted the response's first byte
    FirstByteNs: Milestone => "first-byte", ["First", "byte"],
        "First byte: median time until the response begins.";
    /// The client has decrypted the response's last byte
    #[since = 2] LastByteNs: Milestone => "last-byte", ["Last", "byte"],
        "Last byte: median time until the whole response has come.";
    /// The client's CPU time: its socket's thread and its jobs
    ClientCpuNs: Duration => "cpu", ["CPU", "client"], CPU;
    /// The same for the server
    ServerCpuNs: Duration => "cpu", ["CPU", "server"], CPU;
    /// The client's CPU time in jobs: key generation, validation, derivation, signing, verification
    ClientJobNs: Duration;
    /// The same for the server
    ServerJobNs: Duration;
    /// How long both ends' running jobs were kept off a core
    JobStallNs: Duration;
    /// The client's CPU time for keys made just before this attempt
    ClientPregenNs: Amortised => "pregen", ["Pregen", "client"], PREGEN;
    /// The same for the server
    ServerPregenNs: Amortised => "pregen", ["Pregen", "server"], PREGEN;
    /// Both key shares
    KexBytes: Size => "bytes", ["", "KEX"], BYTES;
    /// Keys and signatures in the certificates sent, handshake signatures, SCT and OCSP signatures,
    /// and ciphertexts or shares for certified keys, before any compression. MACs are left out.
    AuthBytes: Size => "bytes", ["", "Auth"], BYTES;
    /// The handshake in both directions, without TCP, UDP and IP: its TLS records, or the QUIC packets
    /// that bring new bytes of it, any Retry, and `padding_bytes`
    WireBytes: Count => "wire", ["Wire", "bytes"], WIRE,
        "Wire: the handshake's TLS records, in both directions.";
    /// The client's part of them
    #[since = 2] WireBytesToServer: Count;
    /// IP packets delivered to the server, from the client's first to the last of the close
    PacketsToServer: Count => "packets", ["Packets", "up"], PACKETS, TCP_PACKETS;
    /// The same to the client
    PacketsToClient: Count => "packets", ["Packets", "down"], PACKETS, TCP_PACKETS;
    /// The bytes of those to the server
    IpBytesToServer: Count;
    /// The bytes of those to the client
    IpBytesToClient: Count;
    /// Packets that the link dropped
    PacketsLost: Rare => "lost", ["Lost", "mean"],
        "Lost: packets that the link dropped, per connection.";
    /// Packets of both ends, TCP's or QUIC's, that carried bytes sent before
    Retransmissions: Rare => "retransmissions", ["Retrans.", "mean"],
        "Retrans.: packets that carried bytes sent before, per connection.",
        "Retrans.: segments resent, per connection.";
    /// Packets that the emulator itself lost
    EmulatorOverruns: Count;
    /// How late the emulator's latest delivery was
    EmulatorLateNs: Duration;
    /// The cores of the pair
    Cores: Count;
    /// The client's share of them
    ClientWorkers: Count;
    /// The server's share of them
    ServerWorkers: Count;
    /// The longest that the process stood still, from the start of the clock until the link was idle.
    /// It reads up to 4 ms short.
    #[since = 2] MachineStallNs: Duration;
    /// The part of the client's jobs on a second worker, its spinning included
    #[since = 2] ClientHelperNs: Duration;
    /// The same for the server
    #[since = 2] ServerHelperNs: Duration;
    /// The server's CPU time for this handshake when it never rests: the median of the latest burst on loopback
    #[since = 2] ServerWarmNs: Duration;
    /// 1 if the server accepted the ticket, and 0 if not
    #[since = 2] Resumed: Rare => "resumed", ["Resumed", "share"], RESUMED;
    /// 1 if the server accepted the early data, and 0 if not
    #[since = 2] EarlyDataAccepted: Rare => "resumed", ["Early data", "share"], RESUMED;
    /// The body of an HTTP reply
    #[since = 2] BodyBytes: Count => "body", ["Body", "bytes"], "Body: that of the HTTP reply.";
    /// The part of the wire bytes that only pads QUIC's Initial datagrams to 1200 bytes; empty over TCP
    #[since = 3] PaddingBytes: Count => "wire", ["Initial", "padding"], WIRE;
    /// `server_warm_ns` where it was measured anew in this round, and empty in other rounds
    #[since = 3] ServerBurstNs: Duration;
    /// With a command as an end: 1 if the server's certificates were read and are the row's, and 0 if they are only declared
    #[since = 3] ChainChecked: Count;
    /// The time to the server's Finished, less `connect_ns`
    HandshakeNs: Milestone => "handshake", ["Handshake", "alone"],
        "Handshake: SFIN less TCP's connect, and so SFIN itself over QUIC. It leaves out the round trip \
         that QUIC saves, so it does not compare the two.",
        "Handshake: median time from TCP's connect to the server's Finished. Work that overlaps the \
         connect is not in it.";
    /// The longest of an attempt's three measures of a stall
    WorstStallNs: Duration;
}

impl Metric {
    pub fn nature(self) -> Nature {
        DECLARED[self as usize].0
    }

    /// Whether it has a column. The others are computed by [`Measurements::derive`].
    pub fn is_stored(self) -> bool {
        !matches!(self, Self::HandshakeNs | Self::WorstStallNs)
    }

    /// The first format of run folder that has it.
    pub fn since(self) -> u64 {
        DECLARED[self as usize].1
    }

    /// Its name without a time's unit.
    pub fn stem(self) -> &'static str {
        <&str>::from(self).trim_end_matches("_ns")
    }

    /// What a figure's title calls a milestone.
    pub fn goal(self) -> &'static str {
        match self {
            Self::CfinSentNs => "the client's Finished",
            Self::FirstByteNs => "the response's first byte",
            Self::LastByteNs => "the response's last byte",
            Self::HandshakeNs => "the server's Finished from TCP's connect",
            _ => "the server's Finished",
        }
    }

    pub fn shown(self) -> Option<Shown> {
        DECLARED[self as usize].2
    }
}

/// One value for each metric; `None` where it was not reached or cannot be measured.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Measurements([Option<u64>; Metric::COUNT]);

impl Default for Measurements {
    fn default() -> Self {
        Self([None; Metric::COUNT])
    }
}

impl Measurements {
    pub fn derive(mut self) -> Self {
        use Metric::*;
        let milestones = self[SfinRecvNs].zip(self[ConnectNs]);
        self[HandshakeNs] =
            milestones.and_then(|(finished, connected)| finished.checked_sub(connected));
        self[WorstStallNs] = self[MachineStallNs]
            .max(self[EmulatorLateNs])
            .max(self[JobStallNs]);
        self
    }

    /// Adds to a metric that both ends or both directions contribute to.
    pub fn add(&mut self, metric: Metric, amount: u64) {
        *self[metric].get_or_insert(0) += amount;
    }

    pub fn set_time(&mut self, metric: Metric, time: impl Into<Option<Duration>>) {
        self[metric] = time.into().and_then(|time| time.as_nanos().try_into().ok());
    }
}

impl Index<Metric> for Measurements {
    type Output = Option<u64>;

    fn index(&self, metric: Metric) -> &Option<u64> {
        &self.0[metric as usize]
    }
}

impl IndexMut<Metric> for Measurements {
    fn index_mut(&mut self, metric: Metric) -> &mut Option<u64> {
        &mut self.0[metric as usize]
    }
}
