//! What a server with one socket for all its clients decides before it keeps anything for one.

use std::collections::{HashMap, VecDeque};
use std::io::Cursor;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use bytes::BytesMut;
use quinn_proto::{
    ConnectionId, DatagramEvent, Endpoint, FixedLengthConnectionIdParser, NoneTokenLog,
    ProtectedHeader, ValidationTokenConfig, crypto,
};

use crate::{End, Route, VERSION, Validation, Validator};

/// Finds the datagrams that begin connections, each of which then needs an [`End`] of its own.
///
/// Garbage, an Initial that does not decrypt, one that draws a Retry and a copy of a recent one begin
/// none. It runs no handshake, so it is quick.
pub struct Gate {
    endpoint: Endpoint,
    crypto: Arc<dyn crypto::ServerConfig>,
    validation: Validation,
    /// By the identifier that its client chose: whether a connection was admitted.
    recent: HashMap<ConnectionId, bool>,
    /// The same, oldest first.
    order: VecDeque<ConnectionId>,
    memory: usize,
}

impl Gate {
    /// It remembers the last `memory` connections. The ends must have the same `validator`.
    pub fn new(
        crypto: Arc<dyn crypto::ServerConfig>,
        validator: &Validator,
        memory: usize,
    ) -> Self {
        let route = Route::to((Ipv4Addr::UNSPECIFIED, 0).into());
        let mut config = validator.config(Arc::clone(&crypto), &route, Default::default());
        // A token from an earlier connection serves once, so it is left for the end.
        let mut tokens = ValidationTokenConfig::default();
        tokens.log(Arc::new(NoneTokenLog));
        config.validation_token_config(tokens);
        Self {
            endpoint: Endpoint::new(route.endpoint(), Some(Arc::new(config)), true, None),
            crypto,
            validation: validator.validation,
            recent: HashMap::new(),
            order: VecDeque::new(),
            memory,
        }
    }

    /// Calls `admit` if the datagram begins a connection, and refuses that unless it returns true.
    ///
    /// Returns what to send back, which is shorter: a Retry, a refusal, or the versions that we have.
    pub fn screen(
        &mut self,
        now: Instant,
        peer: SocketAddr,
        datagram: &[u8],
        admit: impl FnOnce() -> bool,
    ) -> Option<Vec<u8>> {
        if !End::may_begin(datagram) {
            return None;
        }
        if datagram[1..5] == VERSION.to_be_bytes() {
            let id = self.first_id(datagram)?;
            if self.recent.get(&id) == Some(&true) {
                return None;
            }
        }
        let mut answer = Vec::new();
        let event = (self.endpoint).handle(now, peer, None, None, datagram.into(), &mut answer);
        let DatagramEvent::NewConnection(incoming) = event? else {
            return Some(answer);
        };
        if self.validation == Validation::ByRetry && !incoming.remote_address_validated() {
            let retry = self.endpoint.retry(incoming, &mut answer);
            let retry = retry.map_err(|it| self.endpoint.ignore(it.into_incoming()));
            return retry.ok().map(|_| answer);
        }
        let id = header(datagram).map(|(id, ..)| id);
        // The rest of a hello that was refused would wait in vain for its beginning.
        if id.is_some_and(|id| !self.recent.contains_key(&id) && self.remember(id, admit())) {
            self.endpoint.ignore(incoming);
            return None;
        }
        let _ = self.endpoint.refuse(incoming, &mut answer);
        Some(answer)
    }

    fn remember(&mut self, id: ConnectionId, is_admitted: bool) -> bool {
        self.recent.insert(id, is_admitted);
        self.order.push_back(id);
        if self.order.len() > self.memory
            && let Some(oldest) = self.order.pop_front()
        {
            self.recent.remove(&oldest);
        }
        is_admitted
    }

    /// The destination of an Initial that decrypts under that destination's keys, as only those of a
    /// client's first flight do (RFC 9001, section 5.2). quinn checks this only as it starts a handshake.
    fn first_id(&self, datagram: &[u8]) -> Option<ConnectionId> {
        /// Header protection takes its sample after the longest packet number.
        const MAX_NUMBER_LEN: usize = 4;
        let (id, number_at, len) = header(datagram)?;
        let keys = self.crypto.initial_keys(VERSION, &id).ok()?;
        if len < MAX_NUMBER_LEN + keys.header.remote.sample_size() {
            return None;
        }
        let mut packet = BytesMut::from(datagram.get(..number_at.checked_add(len)?)?);
        keys.header.remote.decrypt(number_at, &mut packet);
        let header = packet.split_to(number_at + 1 + usize::from(packet[0] & 3));
        let number = (header[number_at..].iter()).fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        let opened = keys.packet.remote.decrypt(number, &header, &mut packet);
        opened.ok().map(|()| id)
    }
}

/// Of an Initial: its destination, where its number starts, and its length from there.
fn header(datagram: &[u8]) -> Option<(ConnectionId, usize, usize)> {
    let (mut cursor, ids) = (
        Cursor::new(datagram.into()),
        FixedLengthConnectionIdParser::new(0),
    );
    match ProtectedHeader::decode(&mut cursor, &ids, &[VERSION], false).ok()? {
        ProtectedHeader::Initial(it) => Some((
            it.dst_cid,
            cursor.position() as usize,
            it.len.try_into().ok()?,
        )),
        _ => None,
    }
}
