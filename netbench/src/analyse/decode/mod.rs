//! Names every byte of a handshake message. Any bytes will do: what does not parse is marked so.

mod chain;
mod codec;
mod names;
mod ocsp;
mod quic;
mod tls;
mod x509;

use std::ops::Range;

use serde::Serialize;
use tls_engine::codec::big_endian;

pub(crate) use self::chain::{CERTIFICATE, ChainPart, chain_parts, decompressed};
pub(crate) use self::names::Names;
pub(crate) use self::tls::{KEY_EXCHANGE, NIKE_SHARE};

/// A part of a message. Its name is ours; its value may hold the peer's text.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Field {
    /// The fields inside it follow it, one level deeper.
    pub depth: usize,
    pub name: &'static str,
    pub value: String,
    pub offset: usize,
    pub bytes: usize,
    /// The size of its tag and length prefix.
    #[serde(skip)]
    header: usize,
    #[serde(skip)]
    is_leaf: bool,
}

impl Field {
    pub fn body(&self) -> Range<usize> {
        self.offset + self.header..self.offset + self.bytes
    }

    /// The bytes that no field inside it shows: its header, and then the body of a leaf.
    pub fn own(&self) -> [Range<usize>; 2] {
        let body = self.body();
        let shown_end = if self.is_leaf { body.end } else { body.start };
        [self.offset..body.start, body.start..shown_end]
    }
}

/// The fields of a message in order. Their [`own`](Field::own) bytes are the message, each once.
pub(crate) fn message(bytes: &[u8], names: &Names) -> Vec<Field> {
    let mut decoder = Decoder {
        bytes,
        unread: 0..bytes.len(),
        depth: 0,
        fields: Vec::new(),
        names,
    };
    decoder.whole(tls::message);
    decoder.fields
}

/// Each step returns `None`, having read nothing, if the bytes do not fit it.
struct Decoder<'a> {
    bytes: &'a [u8],
    /// What is left of the innermost field.
    unread: Range<usize>,
    depth: usize,
    fields: Vec<Field>,
    names: &'a Names,
}

impl<'a> Decoder<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.unread.clone()]
    }

    /// The big-endian integer of `width` bytes that starts `skip` bytes ahead.
    fn peek(&self, skip: usize, width: usize) -> Option<usize> {
        self.rest().get(skip..skip + width).map(big_endian)
    }

    /// A field without inner fields. `show` gets its body.
    fn leaf(
        &mut self,
        name: &'static str,
        header: usize,
        len: usize,
        show: impl FnOnce(&'a [u8]) -> String,
    ) -> Option<()> {
        let body = self.rest().get(header..header.checked_add(len)?)?;
        self.fields.push(Field {
            depth: self.depth,
            name,
            value: show(body),
            offset: self.unread.start,
            bytes: header + len,
            header,
            is_leaf: true,
        });
        self.unread.start += header + len;
        Some(())
    }

    /// A field whose body `inner` decodes. A failure inside does not spread beyond it.
    fn group(
        &mut self,
        name: &'static str,
        value: String,
        header: usize,
        len: usize,
        inner: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.leaf(name, header, len, |_| value)?;
        let field = self.fields.last_mut()?;
        field.is_leaf = false;
        let after = std::mem::replace(&mut self.unread, field.body());
        self.depth += 1;
        self.whole(inner);
        self.depth -= 1;
        self.unread = after;
        Some(())
    }

    fn whole(&mut self, decode: impl FnOnce(&mut Self) -> Option<()>) {
        decode(self);
        if !self.unread.is_empty() {
            self.remainder("undecoded");
        }
    }

    fn remainder(&mut self, name: &'static str) -> Option<()> {
        self.leaf(name, 0, self.unread.len(), |body| size(body.len()))
    }

    /// Decodes items up to the end of the innermost field. Each must take at least one byte.
    fn each(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        while !self.unread.is_empty() {
            item(self)?;
        }
        Some(())
    }
}

fn size(len: usize) -> String {
    match len {
        0 => "empty".to_owned(),
        1 => "1 byte".to_owned(),
        _ => format!("{len} bytes"),
    }
}
