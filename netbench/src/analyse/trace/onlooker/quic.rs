//! A handshake in QUIC's packets.

use std::time::Duration;

use tls_engine::codec::big_endian;
use tls_engine::{Alert, Epoch, HandshakeType, Side};
use tls_quic::{Level, Onlooker};

use super::{Conversation, Pieces, Secrets, Sighting};

/// The least that a packet's number, a CRYPTO frame's header and the tag add to a message.
const FRAMING_LEN: usize = 1 + 3 + 16;

/// What the outside of a datagram shows.
#[derive(Clone, Copy)]
pub(super) struct Outline {
    pub from: Side,
    pub at: Duration,
    /// It has a Handshake packet with room for a Finished, which may be padding.
    pub has_room: bool,
    pub has_short_header: bool,
}

pub(super) fn read(datagrams: &[Sighting<'_>], secrets: &Secrets<'_>) -> Conversation {
    let sides = [Side::Client, Side::Server];
    let mut onlooker = match sides.map(|side| secrets.get(side, Epoch::Handshake)) {
        [Some(client), Some(server)] => Onlooker::with_secrets(secrets.suite, &client, &server),
        _ => Onlooker::default(),
    };
    let (mut conversation, mut outlines) = (Conversation::default(), Vec::new());
    let seen = &mut conversation.seen;
    // By sender, of Initial and of Handshake packets.
    let mut streams: [[Pieces; 2]; 2] = Default::default();
    for &Sighting { from, at, payload } in datagrams {
        let packets = onlooker.read(from, payload);
        let has = |level, len| (packets.iter()).any(|it| it.level == level && it.body_len >= len);
        seen.has_retry_packet |= has(Level::Retry, 0);
        outlines.push(Outline {
            from,
            at,
            has_room: has(Level::Handshake, FRAMING_LEN + secrets.finished_len()),
            has_short_header: has(Level::OneRtt, 0),
        });
        for packet in packets {
            seen.alert = (seen.alert).or(packet.alert.map(|it| (from, Some(Alert(it)))));
            let stream = &mut streams[from as usize][usize::from(packet.level != Level::Initial)];
            let pieces = packet.crypto.into_iter();
            (stream.0).extend(pieces.map(|(offset, bytes)| (offset as usize, bytes, at)));
        }
    }
    for side in sides {
        for pieces in &streams[side as usize] {
            let (bytes, mut start) = (pieces.joined(), 0);
            while let Some(len) = bytes.get(start + 1..start + 4).map(big_endian)
                && let Some(message) = bytes.get(start..start + 4 + len)
            {
                start += message.len();
                if (side, message[0]) == (Side::Client, HandshakeType::FINISHED.0) {
                    seen.finished = pieces.sent(start);
                }
                conversation.messages[side as usize].push(message.to_vec());
            }
        }
    }
    seen.finished = seen.finished.or_else(|| finished_by_size(&outlines));
    seen.connected = Some(Duration::ZERO);
    conversation
}

/// A client can send a short header only once it has made its Finished. That is thus in the last
/// packet with room before one, unless it waited so long that this may be a copy.
pub(super) fn finished_by_size(datagrams: &[Outline]) -> Option<Duration> {
    let is_ours = |it: &Outline| it.from == Side::Client;
    let first_short = (datagrams.iter()).position(|it| is_ours(it) && it.has_short_header)?;
    let roomy = (0..=first_short).filter(|&at| is_ours(&datagrams[at]) && datagrams[at].has_room);
    let roomy = Vec::from_iter(roomy);
    let last = *roomy.last()?;
    let is_certain = roomy.len() == 1 || datagrams[last..first_short].iter().all(is_ours);
    is_certain.then_some(datagrams[last].at)
}
