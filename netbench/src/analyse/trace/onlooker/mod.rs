//! What a link's packets tell of a handshake between any two programs.

mod quic;
mod tcp;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use etherparse::{SlicedPacket, TransportSlice};
use linkemu::{Capture, Direction, Frame};
use tls_engine::codec::big_endian;
use tls_engine::{Alert, CipherSuite, Epoch, HandshakeType, Secret, Side};

use crate::analyse::decode::{self, Names, decompressed};
use crate::case::Handshake;

/// The first connection that a client opened.
#[derive(Debug, Default)]
pub(crate) struct Seen {
    /// How many it opened in all, with any probes of QUIC's version.
    pub connections: usize,
    /// From its first packet until TCP was connected. Zero over QUIC.
    pub connected: Option<Duration>,
    /// From its first packet until it first sent its Finished, whether or not that was lost.
    pub finished: Option<Duration>,
    pub hello: Option<ServerHello>,
    /// The server's certificates, if the key log opened them.
    pub chain: Option<Vec<Vec<u8>>>,
    /// The first that tells of an error, with its sender. One that cannot be opened has no name.
    pub alert: Option<(Side, Option<Alert>)>,
    /// QUIC's Retry.
    pub has_retry_packet: bool,
}

#[derive(Debug)]
pub(crate) struct ServerHello {
    pub is_tls_1_3: bool,
    pub group: Option<u16>,
    pub is_resumed: bool,
    /// A HelloRetryRequest came first.
    pub is_retried: bool,
    suite: Option<CipherSuite>,
}

/// What one transport's packets hold.
#[derive(Default)]
struct Conversation {
    /// The client's and the server's, as far as they can be read.
    messages: [Vec<Vec<u8>>; 2],
    seen: Seen,
}

/// A datagram, dated at the client's end.
struct Sighting<'a> {
    from: Side,
    at: Duration,
    payload: &'a [u8],
}

/// The traffic secrets of one connection in an SSLKEYLOGFILE (RFC 9850).
struct Secrets<'a> {
    log: &'a str,
    client_random: String,
    suite: CipherSuite,
}

impl Secrets<'_> {
    fn get(&self, sender: Side, epoch: Epoch) -> Option<Secret> {
        let label = match (epoch, sender) {
            (Epoch::Handshake, Side::Client) => "CLIENT_HANDSHAKE_TRAFFIC_SECRET",
            (Epoch::Handshake, Side::Server) => "SERVER_HANDSHAKE_TRAFFIC_SECRET",
            (Epoch::Application, Side::Client) => "CLIENT_TRAFFIC_SECRET_0",
            (Epoch::Application, Side::Server) => "SERVER_TRAFFIC_SECRET_0",
            _ => return None,
        };
        self.log.lines().find_map(|line| {
            let (random, secret) = line.strip_prefix(label)?.trim().split_once(' ')?;
            let secret = base16ct::mixed::decode_vec(secret).ok()?;
            let fits = secret.len() == self.suite.hash_len();
            (fits && random.eq_ignore_ascii_case(&self.client_random)).then(|| secret.into())
        })
    }

    /// With its header.
    fn finished_len(&self) -> usize {
        4 + self.suite.hash_len()
    }
}

impl Seen {
    /// `capture` must date the client's frames as they leave, and the server's as they arrive.
    pub fn in_capture(mut capture: Capture, case: &Handshake, key_log: &str) -> Self {
        let is_quic = case.carriage.is_quic();
        let opened = |frame: &Frame| {
            let (port, opens, payload) = transport(frame, is_quic)?;
            // A packet of another version only asks which ones the server has.
            let is_probe = is_quic && payload.get(1..5).map(big_endian) != Some(1);
            (opens && frame.direction == Direction::ToServer).then_some((
                port,
                frame.sent?,
                is_probe,
            ))
        };
        let openings = Vec::from_iter(capture.frames.iter().filter_map(opened));
        let Some(&(port, start, _)) = openings.iter().find(|it| !it.2) else {
            return Self::default();
        };
        (capture.frames).retain(|frame| transport(frame, is_quic).is_some_and(|it| it.0 == port));
        let read = |secrets: &Secrets<'_>| match is_quic {
            true => quic::read(&sightings(&capture, start), secrets),
            false => tcp::read(&capture, start, case, secrets),
        };

        // The hellos say which secrets open the rest.
        let mut secrets = Secrets {
            log: "",
            client_random: String::new(),
            suite: CipherSuite::Aes128GcmSha256,
        };
        let [client, server] = read(&secrets).messages;
        let hello = ServerHello::among(&server);
        let random = client.first().and_then(|it| bodies(it, "random").next());
        secrets.client_random = base16ct::lower::encode_string(random.unwrap_or_default());
        if let Some(suite) = hello.as_ref().and_then(|it| it.suite) {
            (secrets.suite, secrets.log) = (suite, key_log);
        }
        let Conversation { messages, seen } = read(&secrets);
        Self {
            connections: HashSet::<_>::from_iter(openings.iter().map(|it| it.0)).len(),
            hello,
            chain: messages[1].iter().find_map(|it| certificates(it)),
            ..seen
        }
    }
}

impl ServerHello {
    fn among(messages: &[Vec<u8>]) -> Option<Self> {
        let is_hello = |it: &&Vec<u8>| it.first() == Some(&HandshakeType::SERVER_HELLO.0);
        let hellos = Vec::from_iter(messages.iter().filter(is_hello));
        let last = hellos.last()?;
        let code = |name| bodies(last, name).next().map(|it| big_endian(it) as u16);
        let suites = CipherSuite::ALL.iter().copied();
        Some(Self {
            is_tls_1_3: code("version") == Some(0x0304),
            group: code("group"),
            is_resumed: code("selected_identity").is_some(),
            is_retried: hellos.len() > 1,
            suite: { suites }.find(|it| Some(it.code()) == code("cipher_suite")),
        })
    }
}

/// Those of a message's fields of this name.
fn bodies<'a>(message: &'a [u8], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let fields = decode::message(message, &Names::default()).into_iter();
    fields.filter_map(move |field| (field.name == name).then(|| &message[field.body()]))
}

fn certificates(message: &[u8]) -> Option<Vec<Vec<u8>>> {
    let plain = decompressed(message).map_or_else(|| message.to_vec(), |it| it.0);
    (plain.first() == Some(&HandshakeType::CERTIFICATE.0))
        .then(|| Vec::from_iter(bodies(&plain, decode::CERTIFICATE).map(<[u8]>::to_vec)))
}

/// The client's port, whether the frame can open a connection, and its payload.
fn transport(frame: &Frame, is_quic: bool) -> Option<(u16, bool, &[u8])> {
    let (ports, opens, payload) = match SlicedPacket::from_ethernet(&frame.bytes).ok()?.transport? {
        TransportSlice::Tcp(it) if !is_quic => (
            [it.source_port(), it.destination_port()],
            it.syn(),
            it.payload(),
        ),
        TransportSlice::Udp(it) if is_quic => {
            let is_initial = it.payload().first().is_some_and(|it| it & 0xb0 == 0x80);
            (
                [it.source_port(), it.destination_port()],
                is_initial,
                it.payload(),
            )
        }
        _ => return None,
    };
    let is_reply = frame.direction == Direction::ToClient;
    Some((ports[usize::from(is_reply)], opens, payload))
}

/// Of QUIC's datagrams, in the order in which the client met them.
fn sightings(capture: &Capture, start: Instant) -> Vec<Sighting<'_>> {
    let mut all = Vec::from_iter(capture.frames.iter().filter_map(|frame| {
        let (from, at) = match frame.direction {
            Direction::ToServer => (Side::Client, frame.sent),
            Direction::ToClient => (Side::Server, frame.arrived),
        };
        Some(Sighting {
            from,
            at: at?.saturating_duration_since(start),
            payload: transport(frame, true)?.2,
        })
    }));
    all.sort_by_key(|it| it.at);
    all
}

/// The pieces of a byte stream in the order of sending, each with its offset and its time.
#[derive(Default)]
struct Pieces(Vec<(usize, Vec<u8>, Duration)>);

impl Pieces {
    /// Up to the first gap.
    fn joined(&self) -> Vec<u8> {
        let (mut pieces, mut stream) = (Vec::from_iter(&self.0), Vec::new());
        pieces.sort_by_key(|piece| piece.0);
        for (offset, bytes, _) in pieces {
            let known = stream.len().checked_sub(*offset);
            stream.extend(known.and_then(|it| bytes.get(it..)).unwrap_or_default());
        }
        stream
    }

    /// When the last of the first `end` bytes was first sent.
    fn sent(&self, end: usize) -> Option<Duration> {
        let holds = |it: &&(usize, Vec<u8>, _)| it.0 < end && end - it.0 <= it.1.len();
        self.0.iter().find(holds).map(|piece| piece.2)
    }
}
