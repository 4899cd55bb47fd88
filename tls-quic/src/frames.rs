//! Reads the frames of a decrypted packet, to count and show them (RFC 9000, section 19).

#[cfg(test)]
mod tests;

use std::ops::Range;

use bytes::Buf;
use quinn_proto::VarInt;
use quinn_proto::coding::Codec;

/// What a frame says, as far as a measurement cares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frame {
    /// So many bytes of PADDING.
    Padding(usize),
    /// The numbers of the packets that it acknowledges, highest first.
    Ack(Vec<Range<u64>>),
    /// These bytes of its level's handshake data.
    Crypto(Range<u64>),
    /// These bytes of a stream, and whether they end it.
    Stream(Range<u64>, bool),
    /// A CONNECTION_CLOSE that stands for this alert of TLS (RFC 9001, section 4.8).
    Alert(u8),
    /// The name of any other.
    Other(&'static str),
}

/// The frames up to the first that does not parse.
pub(crate) fn read(mut payload: &[u8]) -> impl Iterator<Item = Frame> {
    std::iter::from_fn(move || read_one(&mut payload))
}

fn leading_zeros(bytes: &[u8]) -> usize {
    let (words, _) = bytes.as_chunks::<16>();
    let whole = 16 * words.iter().take_while(|&&word| word == [0; 16]).count();
    whole + bytes[whole..].iter().take_while(|&&byte| byte == 0).count()
}

pub(crate) fn read_one(input: &mut &[u8]) -> Option<Frame> {
    let zeros = leading_zeros(input);
    if zeros > 0 {
        input.advance(zeros);
        return Some(Frame::Padding(zeros));
    }
    // With so many numbers, and then so many bytes; `None` if the last number says how many.
    let (name, numbers, bytes) = match number(input)? {
        kind @ (0x02 | 0x03) => return read_ack(input, kind == 0x03),
        0x06 => {
            let (offset, len) = (number(input)?, number(input)?);
            return skip(input, len).map(|()| Frame::Crypto(offset..offset + len));
        }
        kind @ 0x08..=0x0f => return read_stream(input, kind),
        0x18 => {
            let [_sequence, _retire, id_len] = [number(input), number(input), number(input)];
            return skip(input, id_len? + 16).map(|()| Frame::Other("NEW_CONNECTION_ID"));
        }
        0x1c => {
            let [code, _frame, reason_len] = [number(input)?, number(input)?, number(input)?];
            return skip(input, reason_len).map(|()| match code {
                0x100..0x200 => Frame::Alert(code as u8),
                _ => Frame::Other("CONNECTION_CLOSE"),
            });
        }
        0x01 => ("PING", 0, Some(0)),
        0x04 => ("RESET_STREAM", 3, Some(0)),
        0x05 => ("STOP_SENDING", 2, Some(0)),
        0x07 => ("NEW_TOKEN", 1, None),
        0x10 => ("MAX_DATA", 1, Some(0)),
        0x11 => ("MAX_STREAM_DATA", 2, Some(0)),
        0x12 | 0x13 => ("MAX_STREAMS", 1, Some(0)),
        0x14 => ("DATA_BLOCKED", 1, Some(0)),
        0x15 => ("STREAM_DATA_BLOCKED", 2, Some(0)),
        0x16 | 0x17 => ("STREAMS_BLOCKED", 1, Some(0)),
        0x19 => ("RETIRE_CONNECTION_ID", 1, Some(0)),
        0x1a => ("PATH_CHALLENGE", 0, Some(8)),
        0x1b => ("PATH_RESPONSE", 0, Some(8)),
        0x1d => ("CONNECTION_CLOSE", 2, None),
        0x1e => ("HANDSHAKE_DONE", 0, Some(0)),
        // Of draft-ietf-quic-ack-frequency, which quinn speaks.
        0x1f => ("IMMEDIATE_ACK", 0, Some(0)),
        0xaf => ("ACK_FREQUENCY", 4, Some(0)),
        _ => return None,
    };
    let last = (0..numbers).try_fold(0, |_, _| number(input))?;
    skip(input, bytes.unwrap_or(last)).map(|()| Frame::Other(name))
}

fn read_ack(input: &mut &[u8], has_ecn: bool) -> Option<Frame> {
    let [largest, _delay, gaps] = [number(input)?, number(input)?, number(input)?];
    let (mut ranges, mut last) = (Vec::new(), largest);
    loop {
        let first = last.checked_sub(number(input)?)?;
        ranges.push(first..last + 1);
        if ranges.len() as u64 > gaps {
            break;
        }
        last = first.checked_sub(number(input)? + 2)?;
    }
    (0..3 * u8::from(has_ecn)).try_for_each(|_| number(input).map(drop))?;
    Some(Frame::Ack(ranges))
}

fn read_stream(input: &mut &[u8], kind: u64) -> Option<Frame> {
    let [ends, has_len, has_offset] = [1, 2, 4].map(|bit| kind & bit != 0);
    let _stream = number(input)?;
    let offset = if has_offset { number(input)? } else { 0 };
    let len = if has_len {
        number(input)?
    } else {
        input.len() as u64
    };
    skip(input, len).map(|()| Frame::Stream(offset..offset + len, ends))
}

/// Below 2^62, so that the sum of two fits.
pub(crate) fn number(input: &mut &[u8]) -> Option<u64> {
    VarInt::decode(input).ok().map(u64::from)
}

pub(crate) fn skip(input: &mut &[u8], len: u64) -> Option<()> {
    input.split_off(..usize::try_from(len).ok()?).map(drop)
}
