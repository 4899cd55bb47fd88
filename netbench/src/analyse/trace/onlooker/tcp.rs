//! A handshake in TLS records.

use std::time::{Duration, Instant};

use linkemu::Capture;
use tls_engine::{Alert, Event, HandshakeType, Side};

use super::{Conversation, Pieces, Secrets};
use crate::analyse::trace::contents::APPLICATION_DATA;
use crate::analyse::trace::packets::{dissect, opening};
use crate::case::trace::Time;
use crate::case::{Handshake, Proof};

/// A record's inner content type and tag.
const SEAL_LEN: usize = 1 + 16;
const ALERT_LEN: usize = 2;
/// It closes a connection in good order, as close_notify does.
const USER_CANCELED: Alert = Alert(90);

pub(super) fn read(
    capture: &Capture,
    start: Instant,
    case: &Handshake,
    secrets: &Secrets<'_>,
) -> Conversation {
    let date = |at: Instant| Time(at.saturating_duration_since(start).as_nanos() as u64);
    let (packets, _) = dissect(capture, date);
    let since_start = |at: Option<Time>| at.map(|at| Duration::from_nanos(at.0));
    let mut streams = [Pieces::default(), Pieces::default()];
    for packet in &packets {
        let payload = packet.hex[packet.hex.len() - packet.payload_bytes..].to_vec();
        let sent = since_start(packet.sent_ms).unwrap_or_default();
        (streams[packet.from as usize].0).push((packet.offset, payload, sent));
    }
    let mut conversation = read_streams(&streams, case.protocol.proof, secrets);
    let accepted = opening(&packets, Side::Client).map(|place| &packets[place]);
    conversation.seen.connected = accepted.and_then(|it| since_start(it.received_ms));
    conversation
}

pub(super) fn read_streams(
    streams: &[Pieces; 2],
    proof: Proof,
    secrets: &Secrets<'_>,
) -> Conversation {
    let (mut conversation, mut finished) = (Conversation::default(), None);
    let bytes = streams.each_ref().map(Pieces::joined);
    let seen = &mut conversation.seen;
    for side in [Side::Client, Side::Server] {
        let secret = |epoch| secrets.get(side, epoch);
        for (end, event) in tls_engine::replay(&bytes[side as usize], secrets.suite, secret) {
            match event {
                Event::Sent(message) => {
                    if (side, message.kind) == (Side::Client, HandshakeType::FINISHED) {
                        finished = Some(end);
                    }
                    conversation.messages[side as usize].push(message.bytes.to_vec());
                }
                Event::AlertSent(Alert::CLOSE_NOTIFY | USER_CANCELED) => {}
                Event::AlertSent(alert) => seen.alert = seen.alert.or(Some((side, Some(alert)))),
                _ => {}
            }
        }
    }
    // Without keys, sizes tell: only an empty Certificate or a KEM's ciphertext can come before it.
    let mut sealed = sealed_records(&bytes[0]).filter(|_| finished.is_none());
    let mut ciphertexts = usize::from(proof == Proof::Kem);
    let by_size = sealed.find(|&(len, _)| {
        let is_ciphertext = len != SEAL_LEN + ALERT_LEN && std::mem::take(&mut ciphertexts) > 0;
        len == SEAL_LEN + ALERT_LEN || !is_ciphertext && len >= SEAL_LEN + secrets.finished_len()
    });
    let end = match by_size {
        Some((len, _)) if len == SEAL_LEN + ALERT_LEN => {
            seen.alert = seen.alert.or(Some((Side::Client, None)));
            None
        }
        found => finished.or(found.map(|(_, end)| end)),
    };
    seen.finished = end.and_then(|end| streams[0].sent(end));
    conversation
}

/// The length of each whole encrypted record's body, and where it ends.
fn sealed_records(stream: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let mut rest = stream;
    let records = std::iter::from_fn(move || {
        let (&[kind, _, _, high, low], body) = rest.split_first_chunk()?;
        let len = usize::from(u16::from_be_bytes([high, low]));
        rest = body.get(len..)?;
        Some((kind, len, stream.len() - rest.len()))
    });
    records.filter_map(|(kind, len, end)| (kind == APPLICATION_DATA).then_some((len, end)))
}
