//! A protocol that is another with a few messages changed.
//!
//! The changes sit between a handshake and its transcript. So the transcript, and every MAC and
//! signature over it, covers the bytes that travel, and the handshake makes all its usual checks on
//! what is restored from them.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::{ExtensionType, Extensions, Flow, Handshake};
use crate::codec::{Prefix, Reader, Writer};
use crate::message::HEADER_LEN;
use crate::{Algorithm, Config, Error, HandshakeType, Protocol, Side, lock};

/// A change's place is added to these, for its new message or its extension of ClientHello.
const FIRST_TYPE: u8 = 0xe0;
const FIRST_EXTENSION: u16 = 0xff40;
const MAX_CHANGES: usize = 16;

/// The encrypted messages that a Finished follows and covers.
const INNER: [HandshakeType; 5] = [
    HandshakeType::ENCRYPTED_EXTENSIONS,
    HandshakeType::CERTIFICATE_REQUEST,
    HandshakeType::CERTIFICATE,
    HandshakeType::CERTIFICATE_VERIFY,
    HandshakeType::KEM_ENCAPSULATION,
];
const SERVER_ONLY: [HandshakeType; 2] = [
    HandshakeType::ENCRYPTED_EXTENSIONS,
    HandshakeType::CERTIFICATE_REQUEST,
];
const HELLOS: [(Side, HandshakeType); 2] = [
    (Side::Client, HandshakeType::CLIENT_HELLO),
    (Side::Server, HandshakeType::SERVER_HELLO),
];

type Step = dyn Fn(&Handshake, &[u8]) -> Result<Vec<u8>, Error> + Send + Sync;

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Rewrite,
    Field,
    Message,
}

#[derive(Clone)]
pub(super) struct Change {
    effect: Effect,
    sender: Side,
    kind: HandshakeType,
    name: &'static str,
    place: u8,
    write: Arc<Step>,
    read: Arc<Step>,
}

impl Change {
    fn is_at(&self, effect: Effect, sender: Side, kind: HandshakeType) -> bool {
        let kind = match kind {
            HandshakeType::COMPRESSED_CERTIFICATE => HandshakeType::CERTIFICATE,
            kind => kind,
        };
        (self.effect, self.sender, self.kind) == (effect, sender, kind)
    }

    fn own_type(&self) -> HandshakeType {
        HandshakeType(FIRST_TYPE.wrapping_add(self.place))
    }

    fn extension(&self) -> ExtensionType {
        ExtensionType(FIRST_EXTENSION + u16::from(self.place), self.name)
    }
}

/// A protocol with some messages rewritten, extended or added. Both ends need the same one.
///
/// Each change names a message by its sender and type, and applies wherever that is sent. Its two
/// functions run on the connection's thread, at the sender and at the receiver. After the hellos,
/// both see the same [`Handshake::transcript_hash`]. An error from either ends the handshake.
#[derive(Clone)]
pub struct Variant {
    base: Arc<dyn Protocol>,
    changes: Arc<[Change]>,
}

impl Variant {
    /// `base`, so far unchanged.
    pub fn of(base: impl Protocol) -> Self {
        Self {
            base: Arc::new(base),
            changes: Arc::default(),
        }
    }

    /// Sends what `encode` makes of a message's body, and calls the message `name`. `decode` must
    /// give the body back. The hellos and Finished cannot be rewritten.
    pub fn rewrite(
        self,
        sender: Side,
        kind: HandshakeType,
        name: &'static str,
        encode: impl Fn(&Handshake, &[u8]) -> Result<Vec<u8>, Error> + Send + Sync + 'static,
        decode: impl Fn(&Handshake, &[u8]) -> Result<Vec<u8>, Error> + Send + Sync + 'static,
    ) -> Self {
        let steps: [Arc<Step>; 2] = [Arc::new(encode), Arc::new(decode)];
        self.with(Effect::Rewrite, sender, kind, name, steps)
    }

    /// Ends any message but Finished with what `write` makes, behind a length of three bytes. In
    /// ClientHello, which a ticket's binder must end, it is an extension with a header of four.
    pub fn add_field(
        self,
        sender: Side,
        kind: HandshakeType,
        name: &'static str,
        write: impl Fn(&Handshake) -> Result<Vec<u8>, Error> + Send + Sync + 'static,
        check: impl Fn(&Handshake, &[u8]) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Self {
        let steps = addition(name, write, check);
        self.with(Effect::Field, sender, kind, name, steps)
    }

    /// Sends a new message, with the body that `write` makes, right after another and under its
    /// keys. It cannot follow a hello or Finished.
    pub fn add_message(
        self,
        sender: Side,
        after: HandshakeType,
        name: &'static str,
        write: impl Fn(&Handshake) -> Result<Vec<u8>, Error> + Send + Sync + 'static,
        check: impl Fn(&Handshake, &[u8]) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Self {
        let steps = addition(name, write, check);
        self.with(Effect::Message, sender, after, name, steps)
    }

    fn with(
        mut self,
        effect: Effect,
        sender: Side,
        kind: HandshakeType,
        name: &'static str,
        [write, read]: [Arc<Step>; 2],
    ) -> Self {
        let change = Change {
            effect,
            sender,
            kind,
            name,
            place: self.changes.len() as u8,
            write,
            read,
        };
        self.changes = self.changes.iter().cloned().chain([change]).collect();
        self
    }

    fn fault(&self, change: &Change, config: &Config) -> Option<String> {
        let Change { sender, kind, .. } = *change;
        let is_hello = change.effect == Effect::Field && HELLOS.contains(&(sender, kind));
        let rewrites = |it: &&Change| it.is_at(Effect::Rewrite, sender, kind);
        Some(match change.effect {
            _ if self.changes.len() > MAX_CHANGES => format!("the limit is {MAX_CHANGES} changes"),
            _ if !INNER.contains(&kind) && !is_hello => format!(
                "the {sender}'s {kind} cannot be changed so; choose among {INNER:?}, or add a field to a hello"
            ),
            _ if sender == Side::Client && SERVER_ONLY.contains(&kind) => {
                format!("a client never sends {kind}; use Side::Server")
            }
            _ if self.changes.iter().filter(rewrites).count() > 1 => {
                format!("the {sender}'s {kind} is rewritten twice")
            }
            Effect::Rewrite
                if kind == HandshakeType::CERTIFICATE && !config.compression.is_empty() =>
            {
                "a rewritten Certificate cannot also be compressed".to_owned()
            }
            _ => return None,
        })
    }

    fn start(&self, mut hs: Handshake, run: impl FnOnce(Handshake) -> Flow) -> Flow {
        if !hs.changes.is_empty() {
            let nested = Error::Misuse("a variant of a variant; make all changes to one");
            return Box::pin(std::future::ready(Err(nested)));
        }
        hs.changes = Arc::clone(&self.changes);
        run(hs)
    }
}

fn addition(
    name: &'static str,
    write: impl Fn(&Handshake) -> Result<Vec<u8>, Error> + Send + Sync + 'static,
    check: impl Fn(&Handshake, &[u8]) -> Result<(), Error> + Send + Sync + 'static,
) -> [Arc<Step>; 2] {
    [
        Arc::new(move |hs, _| write(hs).inspect(|bytes| hs.keep_addition(name, bytes))),
        Arc::new(move |hs, bytes| {
            check(hs, bytes)?;
            hs.keep_addition(name, bytes);
            Ok(Vec::new())
        }),
    ]
}

impl fmt::Debug for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.changes.iter().map(|it| it.name));
        write!(f, "{:?} with {names:?}", self.base)
    }
}

impl Protocol for Variant {
    fn name(&self) -> &'static str {
        self.base.name()
    }

    fn scheme(&self, key: &Algorithm) -> Option<u16> {
        self.base.scheme(key)
    }

    fn check(&self, config: &Config, side: Side) -> Result<(), Error> {
        for change in &*self.changes {
            if let Some(fault) = self.fault(change, config) {
                return Err(Error::Config(format!("{}: {fault}", change.name)));
            }
        }
        self.base.check(config, side)
    }

    fn has_first_contact_data(&self) -> bool {
        self.base.has_first_contact_data()
    }

    fn message_name(&self, sender: Side, kind: HandshakeType) -> Option<&'static str> {
        let own = self.changes.iter().find(|it| match it.effect {
            Effect::Message => it.own_type() == kind,
            _ => it.is_at(Effect::Rewrite, sender, kind),
        });
        (own.map(|it| it.name)).or_else(|| self.base.message_name(sender, kind))
    }

    fn client(&self, handshake: Handshake) -> Flow {
        self.start(handshake, |hs| self.base.client(hs))
    }

    fn server(&self, handshake: Handshake) -> Flow {
        self.start(handshake, |hs| self.base.server(hs))
    }
}

impl Handshake {
    /// What a [`Variant`]'s field or message of this name held, once it was sent or has passed its
    /// check. The peer is not yet authenticated.
    pub fn addition(&self, name: &str) -> Result<Vec<u8>, Error> {
        let additions = lock(&self.additions);
        // After a HelloRetryRequest, the second hello's counts.
        let last = additions.iter().rfind(|(own, _)| *own == name);
        (last.map(|(_, bytes)| bytes.clone()))
            .ok_or(Error::Misuse("no field or message of that name has passed"))
    }

    fn keep_addition(&self, name: &'static str, bytes: &[u8]) {
        lock(&self.additions).push((name, bytes.to_vec()));
    }

    fn changes_at(
        &self,
        effect: Effect,
        sender: Side,
        kind: HandshakeType,
    ) -> impl Iterator<Item = &Change> {
        (self.changes.iter()).filter(move |it| it.is_at(effect, sender, kind))
    }

    fn trailing_fields(&self, sender: Side, kind: HandshakeType) -> impl Iterator<Item = &Change> {
        (self.changes_at(Effect::Field, sender, kind))
            .filter(move |_| kind != HandshakeType::CLIENT_HELLO)
    }

    fn hello_fields(&self) -> impl Iterator<Item = &Change> {
        self.changes_at(Effect::Field, Side::Client, HandshakeType::CLIENT_HELLO)
    }

    pub(super) fn write_hello_fields(&self, extensions: &mut Extensions) -> Result<(), Error> {
        self.hello_fields().try_for_each(|field| {
            let bytes = (field.write)(self, &[])?;
            extensions.set(field.extension(), |body| body.bytes(&bytes))
        })
    }

    pub(super) fn check_hello_fields(&self, extensions: &Extensions) -> Result<(), Error> {
        self.hello_fields().try_for_each(|field| {
            let bytes = extensions.require(field.extension(), Reader::rest)?;
            (field.read)(self, bytes).map(drop)
        })
    }

    /// Sends a framed message as the changes have it, and then those that they add.
    pub(super) fn send_changed(
        &mut self,
        kind: HandshakeType,
        message: &[u8],
    ) -> Result<(), Error> {
        let mut body = message[HEADER_LEN..].to_vec();
        for field in self.trailing_fields(self.side, kind) {
            let bytes = (field.write)(self, &[])?;
            body.extend(Writer::build(|it| it.vector(Prefix::U24, &bytes))?);
        }
        for rewrite in self.changes_at(Effect::Rewrite, self.side, kind) {
            body = (rewrite.write)(self, &body)?;
        }
        self.send_framed(self.frame(kind, |it| it.bytes(&body))?)?;
        for added in Vec::from_iter(self.changes_at(Effect::Message, self.side, kind).cloned()) {
            let body = (added.write)(self, &[])?;
            self.send_framed(self.frame(added.own_type(), |it| it.bytes(&body))?)?;
        }
        Ok(())
    }

    /// Parses the peer's message as it was before the changes, and checks its added fields.
    pub(super) fn parse_restored<T>(
        &self,
        kind: HandshakeType,
        message: &[u8],
        parse: impl FnOnce(&mut Reader<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (peer, mut body) = (self.side.peer(), Cow::from(&message[HEADER_LEN..]));
        for rewrite in self.changes_at(Effect::Rewrite, peer, kind) {
            body = (rewrite.read)(self, &body)?.into();
        }
        Reader::parse(&body, kind.name().unwrap_or("handshake message"), |body| {
            let value = parse(body)?;
            for field in self.trailing_fields(peer, kind) {
                (field.read)(self, body.vector(Prefix::U24)?)?;
            }
            Ok(value)
        })
    }

    /// Receives and checks the messages that the changes add after this one.
    pub(super) async fn receive_added(&mut self, kind: HandshakeType) -> Result<(), Error> {
        let added = self.changes_at(Effect::Message, self.side.peer(), kind);
        for added in Vec::from_iter(added.cloned()) {
            let message = self.expect_message(added.own_type()).await?;
            (added.read)(self, &message[HEADER_LEN..])?;
            self.transcript.add(&message);
        }
        Ok(())
    }
}
