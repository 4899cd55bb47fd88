//! The presentation language of RFC 8446, section 3: integers and length-prefixed vectors.

use crate::Error;

/// The width of a vector's length prefix.
#[derive(Clone, Copy, Debug)]
pub enum Prefix {
    /// One byte.
    U8 = 1,
    /// Two bytes.
    U16 = 2,
    /// Three bytes.
    U24 = 3,
}

/// In place of a two-byte length, it says that a three-byte one follows. See [`Writer::long`].
const ESCAPE: usize = 0xffff;

/// A cursor that cannot read past its slice. Every failure is [`Error::Malformed`].
#[derive(Debug)]
pub struct Reader<'a> {
    rest: &'a [u8],
    what: &'static str,
}

impl<'a> Reader<'a> {
    /// Runs `parse` over `bytes`, which it must use up. `what` names them in errors.
    pub fn parse<T>(
        bytes: &'a [u8],
        what: &'static str,
        parse: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut reader = Self { rest: bytes, what };
        let value = parse(&mut reader)?;
        if !reader.is_empty() {
            return Err(reader.malformed());
        }
        Ok(value)
    }

    /// Whether everything has been read.
    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// Takes all that is left.
    pub fn rest(&mut self) -> Result<&'a [u8], Error> {
        self.take(self.rest.len())
    }

    /// Reads `len` bytes.
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Error> {
        let (taken, rest) = self.rest.split_at_checked(len).ok_or(self.malformed())?;
        self.rest = rest;
        Ok(taken)
    }

    /// Reads a fixed number of bytes.
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        self.take(N)?.try_into().map_err(|_| self.malformed())
    }

    /// Reads one byte.
    pub fn u8(&mut self) -> Result<u8, Error> {
        self.array().map(u8::from_be_bytes)
    }

    /// Reads a big-endian integer.
    pub fn u16(&mut self) -> Result<u16, Error> {
        self.array().map(u16::from_be_bytes)
    }

    pub(crate) fn u32(&mut self) -> Result<u32, Error> {
        self.array().map(u32::from_be_bytes)
    }

    /// Reads a vector of bytes, which may be empty.
    pub fn vector(&mut self, prefix: Prefix) -> Result<&'a [u8], Error> {
        let len = big_endian(self.take(prefix as usize)?);
        self.take(len)
    }

    /// Reads a vector of at least one byte.
    pub fn nonempty_vector(&mut self, prefix: Prefix) -> Result<&'a [u8], Error> {
        match self.vector(prefix)? {
            [] => Err(self.malformed()),
            bytes => Ok(bytes),
        }
    }

    /// Reads a vector of at least one byte, as [`Writer::long`] writes it.
    pub fn long(&mut self) -> Result<&'a [u8], Error> {
        match self.long_or_empty()? {
            [] => Err(self.malformed()),
            bytes => Ok(bytes),
        }
    }

    pub(crate) fn long_or_empty(&mut self) -> Result<&'a [u8], Error> {
        match self.u16()?.into() {
            ESCAPE => match self.vector(Prefix::U24)? {
                bytes if bytes.len() < ESCAPE => Err(self.malformed()),
                bytes => Ok(bytes),
            },
            len => self.take(len),
        }
    }

    /// Reads a vector of items. `item` must consume at least one byte.
    pub fn list<T>(
        &mut self,
        prefix: Prefix,
        item: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let bytes = self.vector(prefix)?;
        self.items(bytes, item)
    }

    pub(crate) fn long_list<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let bytes = self.long_or_empty()?;
        self.items(bytes, item)
    }

    fn items<T>(
        &self,
        bytes: &'a [u8],
        mut item: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        Self::parse(bytes, self.what, |list| {
            let mut items = Vec::new();
            while !list.is_empty() {
                items.push(item(list)?);
            }
            Ok(items)
        })
    }

    pub(crate) fn malformed(&self) -> Error {
        Error::Malformed(self.what)
    }
}

/// The value of an integer that is no wider than `usize`.
pub fn big_endian(bytes: &[u8]) -> usize {
    bytes
        .iter()
        .fold(0, |value, &byte| value << 8 | usize::from(byte))
}

/// The counterpart of [`Reader`].
#[derive(Debug)]
pub struct Writer {
    bytes: Vec<u8>,
    overflowed: bool,
    escaped: bool,
}

impl Writer {
    /// Returns what `write` wrote, or [`Error::TooLongToSend`] if a vector outgrew its prefix.
    pub fn build(write: impl FnOnce(&mut Self)) -> Result<Vec<u8>, Error> {
        let mut writer = Self {
            // Most messages fit, and growing from nothing would move them four times.
            bytes: Vec::with_capacity(128),
            overflowed: false,
            escaped: false,
        };
        write(&mut writer);
        if writer.overflowed {
            return Err(Error::TooLongToSend);
        }
        Ok(writer.bytes)
    }

    /// Appends bytes as they are.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Appends one byte.
    pub fn u8(&mut self, value: u8) {
        self.bytes.push(value);
    }

    /// Appends a big-endian integer.
    pub fn u16(&mut self, value: u16) {
        self.bytes(&value.to_be_bytes());
    }

    pub(crate) fn u32(&mut self, value: u32) {
        self.bytes(&value.to_be_bytes());
    }

    /// Appends bytes after their length.
    pub fn vector(&mut self, prefix: Prefix, bytes: &[u8]) {
        self.nested(prefix, |writer| writer.bytes(bytes));
    }

    /// Appends what `write` writes, after its length.
    pub fn nested(&mut self, prefix: Prefix, write: impl FnOnce(&mut Self)) {
        let width = prefix as usize;
        let start = self.bytes.len() + width;
        self.bytes.resize(start, 0);
        write(self);
        let len = (self.bytes.len() - start) as u64;
        self.overflowed |= len >> (8 * width) != 0;
        self.bytes[start - width..start].copy_from_slice(&len.to_be_bytes()[8 - width..]);
    }

    /// Appends a key, ciphertext or signature after a two-byte length, or from 65,535 bytes on
    /// after `ff ff` and a three-byte one.
    ///
    /// No standard has the second form. Only an end that [allows models](crate::Config::allow_models)
    /// sends it, and no message within the default limit can hold it.
    pub fn long(&mut self, bytes: &[u8]) {
        self.nested_long(|writer| writer.bytes(bytes));
    }

    pub(crate) fn nested_long(&mut self, write: impl FnOnce(&mut Self)) {
        let start = self.bytes.len();
        self.nested(Prefix::U24, write);
        if big_endian(&self.bytes[start..start + 3]) < ESCAPE {
            self.bytes.remove(start);
        } else {
            self.bytes.splice(start..start, [0xff; 2]);
            self.escaped = true;
        }
    }

    /// Counts a [long](Self::long) field that needed its second form as too long.
    pub(crate) fn keep_to_standard(&mut self) {
        self.overflowed |= self.escaped;
    }

    pub(crate) fn u16_list(&mut self, prefix: Prefix, values: impl IntoIterator<Item = u16>) {
        self.nested(prefix, |list| {
            values.into_iter().for_each(|value| list.u16(value));
        });
    }
}
