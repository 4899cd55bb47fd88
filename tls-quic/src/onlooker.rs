//! Reads the handshake of a connection between any two programs, from its datagrams.

use bytes::BytesMut;
use quinn_proto::ConnectionId;
use quinn_proto::crypto::Keys;
use tls_engine::codec::big_endian;
use tls_engine::{CipherSuite, Side};

use crate::frames::{self, Frame};
use crate::{Level, VERSION, keys};

const MAX_ID_LEN: usize = 20;
/// The packet number at its longest, and the sample of header protection (RFC 9001, section 5.4.2).
const MIN_BODY_LEN: usize = 4 + 16;

/// It opens Initial packets, whose keys are public, and with their secrets Handshake packets.
#[derive(Default)]
pub struct Onlooker {
    initial: Option<Keys>,
    handshake: Option<Keys>,
    /// By sender, of Initial and of Handshake packets.
    next_numbers: [[u64; 2]; 2],
}

/// A packet, as far as it can be read.
#[derive(Debug)]
#[non_exhaustive]
pub struct Glimpse {
    /// Its kind.
    pub level: Level,
    /// The length of its number, frames and tag, if it has a long header.
    pub body_len: usize,
    /// The offset and the bytes of each CRYPTO frame.
    pub crypto: Vec<(u64, Vec<u8>)>,
    /// The alert with which it closes the connection.
    pub alert: Option<u8>,
}

impl Onlooker {
    /// With the client's and the server's handshake traffic secret.
    pub fn with_secrets(suite: CipherSuite, client: &[u8], server: &[u8]) -> Self {
        Self {
            handshake: Some(keys::pair(suite, client, server)),
            ..Self::default()
        }
    }

    /// The packets of the next datagram, up to the first that is not of QUIC version 1.
    pub fn read(&mut self, sender: Side, mut datagram: &[u8]) -> Vec<Glimpse> {
        Vec::from_iter(std::iter::from_fn(|| self.packet(sender, &mut datagram)))
    }

    fn packet(&mut self, sender: Side, rest: &mut &[u8]) -> Option<Glimpse> {
        let whole = std::mem::take(rest);
        // Some stacks fill a datagram with zeros.
        whole.iter().find(|&&byte| byte != 0)?;
        let mut glimpse = Glimpse {
            level: Level::of(whole[0]),
            body_len: 0,
            crypto: Vec::new(),
            alert: None,
        };
        if glimpse.level == Level::OneRtt {
            return Some(glimpse);
        }
        let mut input = whole[1..].strip_prefix(&VERSION.to_be_bytes())?;
        let mut id = || {
            let len = usize::from(*input.split_off_first()?);
            input.split_off(..len).filter(|_| len <= MAX_ID_LEN)
        };
        let (destination, _source) = (id()?, id()?);
        match glimpse.level {
            Level::Retry => {
                // The keys will follow from the client's new destination.
                self.initial = None;
                return Some(glimpse);
            }
            Level::Initial => {
                let token_len = frames::number(&mut input)?;
                frames::skip(&mut input, token_len)?;
            }
            _ => {}
        }
        glimpse.body_len = usize::try_from(frames::number(&mut input)?).ok()?;
        let number_start = whole.len() - input.len();
        let packet;
        (packet, *rest) = whole.split_at_checked(number_start.checked_add(glimpse.body_len)?)?;

        let mut payload = self.open(sender, glimpse.level, packet, number_start);
        if payload.is_none() && (sender, glimpse.level) == (Side::Client, Level::Initial) {
            let keys = keys::initial(&ConnectionId::new(destination), Side::Client);
            self.initial = Some(keys);
            payload = self.open(sender, glimpse.level, packet, number_start);
        }
        let payload = payload.unwrap_or_default();
        let mut unread = &payload[..];
        while let Some(frame) = frames::read_one(&mut unread) {
            match frame {
                Frame::Crypto(range) => {
                    let end = payload.len() - unread.len();
                    let bytes = &payload[end - (range.end - range.start) as usize..end];
                    glimpse.crypto.push((range.start, bytes.to_vec()));
                }
                Frame::Alert(alert) => glimpse.alert = Some(alert),
                _ => {}
            }
        }
        Some(glimpse)
    }

    fn open(&mut self, sender: Side, level: Level, packet: &[u8], at: usize) -> Option<BytesMut> {
        let (keys, space) = match level {
            _ if packet.len() < at + MIN_BODY_LEN => return None,
            Level::Initial => (self.initial.as_ref()?, 0),
            Level::Handshake => (self.handshake.as_ref()?, 1),
            _ => return None,
        };
        let (header_key, key) = match sender {
            Side::Client => (&keys.header.local, &keys.packet.local),
            Side::Server => (&keys.header.remote, &keys.packet.remote),
        };
        let mut header = BytesMut::from(packet);
        header_key.decrypt(at, &mut header);
        let mut body = header.split_off(at + 1 + usize::from(header[0] & 3));
        let next = &mut self.next_numbers[sender as usize][space];
        let number = expand(&header[at..], *next);
        key.decrypt(number, &header, &mut body).ok()?;
        *next = (*next).max(number + 1);
        Some(body)
    }
}

/// The packet number with these last bytes that is nearest to `next` (RFC 9000, appendix A.3).
fn expand(last_bytes: &[u8], next: u64) -> u64 {
    let window = 1 << (8 * last_bytes.len());
    let least = (next + 1).saturating_sub(window / 2);
    least + (big_endian(last_bytes) as u64).wrapping_sub(least) % window
}

#[test]
fn packet_numbers_expand_as_in_the_standard() {
    assert_eq!(expand(&[0x9b, 0x32], 0xa82f_30eb), 0xa82f_9b32);
    assert_eq!([expand(&[200], 0), expand(&[1], 255)], [200, 257]);
}

#[test]
fn a_packet_cut_anywhere_is_not_read() {
    let mut packet = vec![0xc0, 0, 0, 0, 1, 2, 7, 7, 0, 0, 30];
    packet.extend([1; 30]);
    let read = |len| Onlooker::default().read(Side::Client, &packet[..len]).len();
    assert!((0..packet.len()).all(|len| read(len) == 0));
    assert_eq!(read(packet.len()), 1);
}
