//! The packets of `packet` and `netem`, read back from captures.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::time::Instant;

use linkemu::{Backend, Direction, Error, Frame, Link, LinkModel, retransmissions};
use socket2::SockRef;

use crate::{BACKENDS, MS, PATIENCE, connect, transfer};

fn backends() -> impl Iterator<Item = Backend> {
    BACKENDS
        .iter()
        .copied()
        .filter(|backend| backend.carries_packets())
}

fn links(rtt_ms: u32, change: impl FnOnce(&mut LinkModel)) -> impl Iterator<Item = Link> {
    let mut model = LinkModel::new(rtt_ms * MS);
    change(&mut model);
    backends().map(move |backend| Link::open(backend, &model).unwrap())
}

/// The fields of a frame that the tests look at (RFC 791, RFC 9293).
struct Segment {
    frame: Frame,
    ip_bytes: usize,
    identification: u16,
    sequence: u32,
    flags: u8,
    payload_bytes: usize,
    /// Where Linux puts the timestamp echo of a segment that is no SYN.
    echoed_timestamp: Option<[u8; 4]>,
}

impl Segment {
    /// Fails on anything but TCP over IPv4 with a right checksum.
    fn parse(frame: Frame) -> Self {
        let word = |bytes: &[u8]| u16::from_be_bytes([bytes[0], *bytes.get(1).unwrap_or(&0)]);
        let (ip, tcp) = (&frame.bytes[14..34], &frame.bytes[34..]);
        assert_eq!((word(&frame.bytes[12..]), ip[0], ip[9]), (0x0800, 0x45, 6));
        let words = ip[12..].chunks(2).chain(tcp.chunks(2));
        let sum: usize = words.map(|bytes| usize::from(word(bytes))).sum();
        assert_eq!((sum + 6 + tcp.len()) % 0xffff, 0, "wrong TCP checksum");
        Self {
            ip_bytes: word(&ip[2..]).into(),
            identification: word(&ip[4..]),
            sequence: u32::from_be_bytes(tcp[4..8].try_into().unwrap()),
            flags: tcp[13],
            payload_bytes: tcp.len() - 4 * usize::from(tcp[12] >> 4),
            echoed_timestamp: tcp.get(28..32).map(|bytes| bytes.try_into().unwrap()),
            frame,
        }
    }
}

fn captured(link: &Link) -> Vec<Segment> {
    assert!(link.settle(PATIENCE).unwrap());
    let capture = link.take_capture().unwrap();
    assert_eq!(capture.missed, 0);
    capture.frames.into_iter().map(Segment::parse).collect()
}

/// The segments that carry `length` bytes in one direction of a new connection.
fn data_segments(link: &Link, direction: Direction, length: usize) -> Vec<Segment> {
    let (client, server) = connect(link);
    assert!(link.settle(PATIENCE).unwrap());
    link.start_capture().unwrap();
    match direction {
        Direction::ToServer => transfer(&client, &server, length),
        Direction::ToClient => transfer(&server, &client, length),
    }
    let mut segments = captured(link);
    segments.retain(|segment| segment.frame.direction == direction && segment.payload_bytes > 1);
    segments
}

#[test]
fn counters_and_capture_describe_the_connection_and_nothing_else() {
    for (link, unused) in links(20, |_| {}).zip(links(20, |_| {})) {
        link.start_capture().unwrap();
        let start = Instant::now();
        let (client, server) = connect(&link);
        transfer(&server, &client, 5000);
        drop((client, server));
        let segments = captured(&link);

        const SYN_AND_ACK: u8 = 0x12;
        assert_eq!(segments[0].flags & SYN_AND_ACK, 0x02);
        assert_eq!(segments[0].frame.direction, Direction::ToServer);
        for Segment { frame, .. } in &segments {
            assert_eq!(frame.sent.is_some(), link.backend() == Backend::Packet);
            let earliest = frame.sent.unwrap_or(start) + 10 * MS;
            assert!(
                (earliest..Instant::now()).contains(&frame.arrived.unwrap()),
                "{link:?}"
            );
        }

        let counters = link.take_counters().unwrap();
        for (direction, traffic, payload) in [
            (Direction::ToServer, counters.to_server.unwrap(), 1),
            (Direction::ToClient, counters.to_client.unwrap(), 5000),
        ] {
            let own = || {
                segments
                    .iter()
                    .filter(|segment| segment.frame.direction == direction)
            };
            assert!(own().map(|segment| segment.payload_bytes).sum::<usize>() >= payload);
            assert_eq!(traffic.packets, own().count() as u64);
            assert_eq!(
                traffic.bytes,
                own().map(|segment| segment.ip_bytes as u64).sum()
            );
            assert_eq!((traffic.dropped, traffic.overruns), (0, 0));
        }
        for counters in [
            link.take_counters().unwrap(),
            unused.take_counters().unwrap(),
        ] {
            assert_eq!(counters.to_server, Some(Default::default()));
            assert_eq!(counters.to_client, Some(Default::default()));
        }
    }
}

#[test]
fn the_mtu_is_the_size_of_full_packets() {
    for (mtu, expected) in [(None, 1500), (Some(256), 256), (Some(9000), 9000)] {
        for link in links(1, |model| model.mtu = mtu) {
            let segments = data_segments(&link, Direction::ToClient, 20_000);
            assert_eq!(
                segments.iter().map(|segment| segment.ip_bytes).max(),
                Some(expected)
            );
        }
    }
}

/// How many segments a new connection sends before it hears of their arrival.
fn first_flight(link: &Link, direction: Direction) -> usize {
    let segments = data_segments(link, direction, 40 * 1448);
    // Later flights echo the timestamp of a later acknowledgement.
    let sequences: HashSet<_> = (segments.iter())
        .filter(|segment| segment.echoed_timestamp == segments[0].echoed_timestamp)
        .map(|segment| segment.sequence)
        .collect();
    sequences.len()
}

#[test]
fn the_first_flight_is_the_initial_window_on_later_connections_too() {
    for (initcwnd, window) in [(None, 10), (Some(3), 3), (Some(30), 30)] {
        for link in links(30, |model| model.initcwnd = initcwnd) {
            for direction in [
                Direction::ToClient,
                Direction::ToServer,
                Direction::ToClient,
            ] {
                // A stall can add a loss probe to a flight, or let an acknowledgement cut it short.
                let mut flights = Vec::new();
                while flights.last() != Some(&window) {
                    assert!(flights.len() < 20, "{link:?}: {flights:?}");
                    flights.push(first_flight(&link, direction));
                }
            }
        }
    }
}

#[test]
fn jitter_keeps_packets_in_order() {
    for link in links(20, |model| model.jitter = 10 * MS) {
        let segments = data_segments(&link, Direction::ToClient, 60_000);
        let captured_bytes: usize = segments.iter().map(|segment| segment.payload_bytes).sum();
        assert!(captured_bytes >= 60_000, "{link:?}: {captured_bytes}");
        // Linux numbers a socket's packets as it sends them, retransmissions included.
        let first = segments[0].identification;
        let order = Vec::from_iter(segments.iter().map(|segment| {
            let number = segment.identification.wrapping_sub(first);
            (number, segment.frame.arrived.unwrap())
        }));
        assert!(
            order.is_sorted_by_key(|(number, _)| number),
            "{link:?}: {order:?}"
        );
        assert!(
            order.is_sorted_by_key(|(_, arrived)| arrived),
            "{link:?}: {order:?}"
        );
    }
}

#[test]
fn loss_is_counted_and_repaired() {
    for link in links(1, |model| (model.loss, model.mtu) = (0.05, Some(256))) {
        let (client, server) = connect(&link);
        // None of 500 packets is lost once in 10^11 runs.
        transfer(&server, &client, 500 * 204);
        assert!(link.take_counters().unwrap().to_client.unwrap().dropped > 0);
        assert!(retransmissions(&server).unwrap() > 0);
        // The client sent only its SYN and one byte, so this is not some other field.
        assert!(retransmissions(&client).unwrap() < 10);
    }
}

#[test]
fn total_loss_delivers_nothing() {
    for link in links(1, |model| model.loss = 1.0) {
        link.start_capture().unwrap();
        let (dialer, _listener) = link.endpoints().unwrap();
        assert_eq!(
            dialer.connect(50 * MS).unwrap_err().kind(),
            ErrorKind::TimedOut
        );
        let segments = captured(&link);
        let traffic = link.take_counters().unwrap().to_server.unwrap();
        assert!(
            traffic.packets == 0 && traffic.dropped > 0,
            "{link:?}: {traffic:?}"
        );
        assert!(
            segments
                .iter()
                .all(|segment| segment.frame.arrived.is_none())
        );
        if link.backend() == Backend::Packet {
            assert_eq!(segments.len() as u64, traffic.dropped);
        }
    }
}

#[test]
fn both_ends_use_the_chosen_congestion_control() {
    for (chosen, expected) in [(None, "cubic\0"), (Some("reno"), "reno\0")] {
        for link in links(1, |model| model.congestion = chosen.map(String::from)) {
            for socket in <[_; 2]>::from(connect(&link)) {
                let name = SockRef::from(&socket).tcp_congestion().unwrap();
                assert!(name.starts_with(expected.as_bytes()), "{link:?}: {name:?}");
            }
        }
    }
}

#[test]
fn an_unknown_congestion_control_is_refused_at_once() {
    let mut model = LinkModel::new(MS);
    model.congestion = Some("cubik".into());
    for backend in backends() {
        let error = Link::open(backend, &model).unwrap_err();
        assert!(matches!(&error, Error::Unavailable { reason, .. } if reason.contains("cubik")));
    }
}
