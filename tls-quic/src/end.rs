//! One end of one QUIC connection, with the one stream that its client opens.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::{Bytes, BytesMut};
use quinn_proto::crypto::{self, Session};
use quinn_proto::{
    ClientConfig, ConnectError, Connection, ConnectionError, ConnectionHandle, DatagramEvent, Dir,
    Endpoint, Event, Incoming, ReadError, StreamId, WriteError,
};

use crate::recovery::{Allowance, EarlyProbe};
use crate::watch::{Watched, Watcher};
use crate::{Entry, HANDSHAKE_DATAGRAM_LEN, Journal, Route, Tokens, Validation, Validator};

/// A server that has no connection yet answers no more than these between two transmissions.
const MAX_ANSWERS: usize = 64;

/// One end, without sockets, threads or clocks. It has a quinn endpoint to itself.
///
/// After each input, send what [`poll_transmit`](Self::poll_transmit) gives, and call
/// [`handle_timeout`](Self::handle_timeout) once [`poll_timeout`](Self::poll_timeout) has passed.
/// The handshake computes inside [`client`](Self::client) and [`receive`](Self::receive).
pub struct End {
    endpoint: Endpoint,
    peer: SocketAddr,
    /// `None` at a client.
    validation: Option<Validation>,
    connection: Option<(ConnectionHandle, Connection)>,
    /// Datagrams of the endpoint's own, each with whether it is a Retry.
    answers: Vec<(Vec<u8>, bool)>,
    stream: Option<StreamId>,
    has_stream_ended: bool,
    is_connected: bool,
    allowance: Allowance,
    early_probe: EarlyProbe,
    /// At a client: the handshake has all that it needs of the server.
    is_peer_known: bool,
    was_validated: bool,
    error: Option<ConnectionError>,
    journal: Journal,
}

impl End {
    /// Begins a connection.
    pub fn client(
        crypto: Arc<dyn crypto::ClientConfig>,
        server_name: &str,
        tokens: &Tokens,
        route: &Route,
        journal: Journal,
        now: Instant,
    ) -> Result<Self, ConnectError> {
        journal.begin();
        let mut end = Self::new(
            Endpoint::new(route.endpoint(), None, true, None),
            route,
            journal,
        );
        let watcher = Watcher {
            journal: end.journal.clone(),
            allowance: Some(end.allowance.clone()),
        };
        let mut config = ClientConfig::new(Arc::new(Watched(crypto, watcher)));
        let transport = route.transport(end.allowance.clone());
        (config.transport_config(transport)).token_store(tokens.0.clone());
        end.connection = Some(end.endpoint.connect(now, config, route.peer, server_name)?);
        Ok(end)
    }

    /// Takes the first connection that comes along `route`, and no other.
    pub fn server(
        mut crypto: Arc<dyn crypto::ServerConfig>,
        validator: &Validator,
        route: &Route,
        journal: Journal,
    ) -> Self {
        if journal.begin() {
            let watcher = Watcher {
                journal: journal.clone(),
                allowance: None,
            };
            crypto = Arc::new(Watched(crypto, watcher));
        }
        let allowance = Allowance::default();
        let config = Some(Arc::new(validator.config(crypto, route, allowance.clone())));
        Self {
            allowance,
            validation: Some(validator.validation),
            ..Self::new(
                Endpoint::new(route.endpoint(), config, true, None),
                route,
                journal,
            )
        }
    }

    fn new(endpoint: Endpoint, route: &Route, journal: Journal) -> Self {
        Self {
            endpoint,
            peer: route.peer,
            validation: None,
            connection: None,
            answers: Vec::new(),
            stream: None,
            has_stream_ended: false,
            is_connected: false,
            allowance: Allowance::default(),
            early_probe: EarlyProbe::default(),
            is_peer_known: false,
            was_validated: false,
            error: None,
            journal,
        }
    }

    /// Takes a datagram from the peer's address. One that is of no use is dropped.
    pub fn receive(&mut self, now: Instant, datagram: Vec<u8>) {
        self.journal.date(now);
        let (mark, mut answer) = (mark(&datagram), Vec::new());
        let datagram = BytesMut::from(Bytes::from(datagram));
        let event = (self.endpoint).handle(now, self.peer, None, None, datagram, &mut answer);
        let mut is_retry = false;
        match (event, &mut self.connection) {
            (Some(DatagramEvent::ConnectionEvent(_, event)), Some((_, connection))) => {
                connection.handle_event(event);
            }
            (Some(DatagramEvent::NewConnection(incoming)), _) => {
                is_retry = self.admit(now, incoming, &mut answer);
            }
            _ => {}
        }
        self.journal.datagram(now, mark, false);
        // A stateless reset from us would end no connection, since each endpoint has its own key.
        let is_long = answer.first().is_some_and(|first| first & 0x80 != 0);
        if is_long && self.connection.is_none() && self.answers.len() < MAX_ANSWERS {
            self.answers.push((answer, is_retry));
        }
        self.take_events();
    }

    /// Returns whether its `answer` is a Retry.
    fn admit(&mut self, now: Instant, incoming: Incoming, answer: &mut Vec<u8>) -> bool {
        if self.connection.is_some() || self.error.is_some() {
            self.endpoint.ignore(incoming);
            return false;
        }
        self.was_validated = incoming.remote_address_validated();
        if self.validation == Some(Validation::ByRetry) && !self.was_validated {
            let retry = self.endpoint.retry(incoming, answer);
            return (retry.map_err(|it| self.endpoint.ignore(it.into_incoming()))).is_ok();
        }
        match self.endpoint.accept(incoming, now, answer, None) {
            Ok(connection) => self.connection = Some(connection),
            // It has no answer for a packet that does not decrypt, which anyone may have sent.
            Err(refusal) => self.error = refusal.response.and(Some(refusal.cause)),
        }
        false
    }

    fn take_events(&mut self) {
        let Some((handle, connection)) = &mut self.connection else {
            return;
        };
        while let Some(event) = connection.poll_endpoint_events() {
            if let Some(event) = self.endpoint.handle_event(*handle, event) {
                connection.handle_event(event);
            }
        }
        while let Some(event) = connection.poll() {
            match event {
                Event::HandshakeDataReady => self.is_peer_known = true,
                Event::Connected => {
                    self.is_connected = true;
                    let early_data = connection.accepted_0rtt();
                    self.journal.note(|| Entry::Connected { early_data });
                    // quinn forgets the stream of early data that the server has refused.
                    if connection.side().is_client() && !connection.accepted_0rtt() {
                        self.stream = None;
                    }
                }
                Event::ConnectionLost { reason } => self.error = Some(reason),
                _ => {}
            }
        }
        if self.is_connected
            && !self.allowance.has_ended()
            && (connection.side().is_server() || connection.stats().frame_rx.handshake_done > 0)
        {
            self.allowance.end();
        }
    }

    /// The next datagram to send.
    pub fn poll_transmit(&mut self, now: Instant) -> Option<Vec<u8>> {
        self.journal.date(now);
        let datagram = match &mut self.connection {
            Some((_, connection)) if self.answers.is_empty() => {
                let mut datagram = Vec::new();
                if connection.poll_transmit(now, 1, &mut datagram).is_none() {
                    self.journal.pause(now, || Entry::Idle {
                        window: connection.congestion_state().metrics().congestion_window as usize,
                        datagram_len: connection.current_mtu().into(),
                        was_validated: self.was_validated,
                    });
                    self.early_probe.set(now, connection, &self.allowance);
                    // It may have failed in making a packet.
                    self.take_events();
                    return None;
                }
                self.early_probe.due = None;
                datagram
            }
            _ => {
                let (answer, is_retry) = self.answers.pop()?;
                if is_retry {
                    self.journal.retry(answer.len());
                }
                answer
            }
        };
        self.journal.datagram(now, mark(&datagram), true);
        Some(datagram)
    }

    /// When it next has something to do by itself.
    pub fn poll_timeout(&mut self) -> Option<Instant> {
        let quinn = self.connection.as_mut()?.1.poll_timeout();
        quinn.into_iter().chain(self.early_probe.due).min()
    }

    /// Does what is due.
    pub fn handle_timeout(&mut self, now: Instant) {
        if self.poll_timeout().is_some_and(|due| due <= now)
            && let Some((_, connection)) = &mut self.connection
        {
            self.journal.note(|| Entry::Timer);
            connection.handle_timeout(now);
            if self.early_probe.due.is_some_and(|due| due <= now) {
                self.early_probe.send(connection, &self.allowance);
            }
            self.take_events();
        }
    }

    /// Whether a client has begun a connection with this server, or this is a client.
    pub fn has_connection(&self) -> bool {
        self.connection.is_some()
    }

    /// Whether the handshake lets this end write. A client may write early data before.
    pub fn is_open(&self) -> bool {
        self.is_connected || self.validation.is_some() && self.has_early_data()
    }

    /// Whether a client has a key for early data, or a server has accepted some.
    pub fn may_send_early_data(&self) -> bool {
        self.connection
            .as_ref()
            .is_some_and(|(_, it)| it.has_0rtt())
    }

    /// Whether the server has accepted early data.
    pub fn has_early_data(&self) -> bool {
        match self.validation {
            Some(_) => self.may_send_early_data(),
            None => (self.connection.as_ref()).is_some_and(|(_, it)| it.accepted_0rtt()),
        }
    }

    /// At a server: whether a Retry or a token validated the client's address before the handshake.
    pub fn was_validated(&self) -> bool {
        self.was_validated
    }

    /// Why the connection has ended, unless this end closed it.
    pub fn error(&self) -> Option<&ConnectionError> {
        self.error.as_ref()
    }

    /// Its handshake.
    pub fn session(&self) -> Option<&dyn Session> {
        Some(self.connection.as_ref()?.1.crypto_session())
    }

    /// The stream, once this end may use it.
    fn stream(&mut self) -> Option<(&mut Connection, StreamId)> {
        let may_use = self.is_open() || self.may_send_early_data();
        let (_, connection) = self.connection.as_mut().filter(|_| may_use)?;
        self.stream = self.stream.or_else(|| match self.validation {
            Some(_) => connection.streams().accept(Dir::Bi),
            None => connection.streams().open(Dir::Bi),
        });
        Some((connection, self.stream?))
    }

    /// Takes as much as there is room for, which may be nothing. `None` if the stream has ended.
    pub fn write(&mut self, data: &[u8]) -> Option<usize> {
        let Some((connection, stream)) = self.stream() else {
            return Some(0);
        };
        match connection.send_stream(stream).write(data) {
            Ok(len) => {
                self.journal.note(|| Entry::Written(len));
                Some(len)
            }
            Err(WriteError::Blocked) => Some(0),
            Err(_) => None,
        }
    }

    /// Moves data into `buffer` and returns its length: `Some(0)` once the stream has ended or has
    /// been reset, and `None` if more input is needed. A client reads nothing before it has verified
    /// the server's Finished, and what a server reads before the client's is early data.
    pub fn read(&mut self, buffer: &mut [u8]) -> Option<usize> {
        if self.has_stream_ended {
            return Some(0);
        }
        let may_read = self.is_open() && (self.is_peer_known || self.validation.is_some());
        let (connection, stream) = self.stream().filter(|_| may_read)?;
        let mut stream = connection.recv_stream(stream);
        let (mut chunks, mut len) = (stream.read(true).ok()?, 0);
        let has_ended = loop {
            match chunks.next(buffer.len() - len) {
                Ok(Some(chunk)) => {
                    buffer[len..][..chunk.bytes.len()].copy_from_slice(&chunk.bytes);
                    len += chunk.bytes.len();
                    if len == buffer.len() {
                        break false;
                    }
                }
                Err(ReadError::Blocked) => break false,
                Ok(None) | Err(ReadError::Reset(_)) => break true,
            }
        };
        // The caller transmits before it waits.
        let _ = chunks.finalize();
        self.has_stream_ended = has_ended;
        (len > 0 || has_ended).then_some(len)
    }

    /// Whether [`read`](Self::read) has reached the end.
    pub fn has_stream_ended(&self) -> bool {
        self.has_stream_ended
    }

    /// Ends what this end writes. The peer may go on.
    pub fn finish(&mut self) {
        if let Some((connection, stream)) = self.stream() {
            // It fails only if it has ended already.
            let _ = connection.send_stream(stream).finish();
        }
    }

    /// Moves to the next 1-RTT keys, unless the handshake or an update is under way. quinn also does
    /// so by itself.
    pub fn update_keys(&mut self) {
        if let Some((_, connection)) = &mut self.connection {
            connection.force_key_update();
        }
    }

    /// Ends the connection at once. One more datagram tells the peer.
    pub fn close(&mut self, now: Instant) {
        if let Some((_, connection)) = &mut self.connection {
            connection.close(now, 0u32.into(), Bytes::new());
        }
    }

    /// Whether a datagram from a new address could begin a connection.
    pub fn may_begin(datagram: &[u8]) -> bool {
        datagram.len() >= HANDSHAKE_DATAGRAM_LEN.into() && datagram[0] & 0xb0 == 0x80
    }
}

/// A datagram's length and its last bytes.
fn mark(datagram: &[u8]) -> (usize, [u8; 8]) {
    (
        datagram.len(),
        datagram.last_chunk().copied().unwrap_or_default(),
    )
}
