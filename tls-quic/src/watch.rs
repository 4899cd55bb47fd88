//! Stands between quinn and any session, and tells a [`Watcher`] what passes. It changes only a
//! client's [`early_key`].
//!
//! quinn reports no packets. But each goes through a packet key in the clear.

use std::any::Any;
use std::sync::Arc;

use bytes::BytesMut;
use quinn_proto::crypto::{
    ClientConfig, CryptoError, ExportKeyingMaterialError, HeaderKey, KeyPair, Keys, PacketKey,
    ServerConfig, Session, UnsupportedVersion,
};
use quinn_proto::transport_parameters::TransportParameters;
use quinn_proto::{ConnectError, ConnectionId, Side, TransportError};

use crate::outgoing::early_key;
use crate::recovery::Allowance;
use crate::{Entry, Journal, Level};

pub(crate) struct Watched<T>(pub T, pub Watcher);

#[derive(Clone)]
pub(crate) struct Watcher {
    pub journal: Journal,
    /// Only a client's needs to hear.
    pub allowance: Option<Allowance>,
}

impl Watcher {
    fn packet(&self, number: u64, header: &[u8], payload: &[u8], len: usize, is_ours: bool) {
        self.journal.packet(number, header, payload, len, is_ours);
        if let Some(allowance) = &self.allowance {
            allowance.note_packet(number, header, payload, is_ours);
        }
    }

    fn written(&self, level: Level, bytes: &[u8]) {
        (self.journal).note(|| Entry::HandshakeWritten(level, bytes.to_vec()));
        if let Some(allowance) = &self.allowance {
            allowance.note_written(level, bytes.len());
        }
    }

    fn watch_key(&self, key: Box<dyn PacketKey>) -> Box<dyn PacketKey> {
        Box::new(Watched(key, self.clone()))
    }

    fn watch_pair(&self, keys: KeyPair<Box<dyn PacketKey>>) -> KeyPair<Box<dyn PacketKey>> {
        let [local, remote] = [keys.local, keys.remote].map(|key| self.watch_key(key));
        KeyPair { local, remote }
    }

    fn watch_keys(&self, Keys { header, packet }: Keys) -> Keys {
        let packet = self.watch_pair(packet);
        Keys { header, packet }
    }

    fn watch_session(&self, side: Side, inner: Box<dyn Session>) -> Box<dyn Session> {
        Box::new(WatchedSession {
            side,
            inner,
            watcher: self.clone(),
            level: Level::Initial,
        })
    }
}

impl ClientConfig for Watched<Arc<dyn ClientConfig>> {
    fn start_session(
        self: Arc<Self>,
        version: u32,
        name: &str,
        parameters: &TransportParameters,
    ) -> Result<Box<dyn Session>, ConnectError> {
        let session = Arc::clone(&self.0).start_session(version, name, parameters)?;
        Ok(self.1.watch_session(Side::Client, session))
    }
}

impl ServerConfig for Watched<Arc<dyn ServerConfig>> {
    fn initial_keys(&self, version: u32, id: &ConnectionId) -> Result<Keys, UnsupportedVersion> {
        Ok(self.1.watch_keys(self.0.initial_keys(version, id)?))
    }

    fn retry_tag(&self, version: u32, first_id: &ConnectionId, packet: &[u8]) -> [u8; 16] {
        self.0.retry_tag(version, first_id, packet)
    }

    fn start_session(
        self: Arc<Self>,
        version: u32,
        ours: &TransportParameters,
    ) -> Box<dyn Session> {
        (self.1).watch_session(
            Side::Server,
            Arc::clone(&self.0).start_session(version, ours),
        )
    }
}

impl PacketKey for Watched<Box<dyn PacketKey>> {
    fn encrypt(&self, number: u64, packet: &mut [u8], header_len: usize) {
        let (header, payload) = packet[..packet.len() - self.tag_len()].split_at(header_len);
        self.1.packet(number, header, payload, packet.len(), true);
        self.0.encrypt(number, packet, header_len);
    }

    fn decrypt(&self, number: u64, header: &[u8], body: &mut BytesMut) -> Result<(), CryptoError> {
        let len = header.len() + body.len();
        self.0.decrypt(number, header, body)?;
        self.1.packet(number, header, body, len, false);
        Ok(())
    }

    fn tag_len(&self) -> usize {
        self.0.tag_len()
    }

    fn confidentiality_limit(&self) -> u64 {
        self.0.confidentiality_limit()
    }

    fn integrity_limit(&self) -> u64 {
        self.0.integrity_limit()
    }
}

struct WatchedSession {
    side: Side,
    inner: Box<dyn Session>,
    watcher: Watcher,
    /// Of the handshake bytes that it writes next.
    level: Level,
}

impl Session for WatchedSession {
    fn initial_keys(&self, id: &ConnectionId, side: Side) -> Keys {
        self.watcher.watch_keys(self.inner.initial_keys(id, side))
    }

    fn early_crypto(&self) -> Option<(Box<dyn HeaderKey>, Box<dyn PacketKey>)> {
        let (header, packet) = self.inner.early_crypto()?;
        Some((header, self.watcher.watch_key(early_key(self.side, packet))))
    }

    fn read_handshake(&mut self, bytes: &[u8]) -> Result<bool, TransportError> {
        (self.watcher.journal).note(|| Entry::HandshakeRead(bytes.len()));
        self.inner.read_handshake(bytes)
    }

    fn write_handshake(&mut self, buffer: &mut Vec<u8>) -> Option<Keys> {
        let (start, level) = (buffer.len(), self.level);
        let keys = self.inner.write_handshake(buffer);
        if buffer.len() > start {
            self.watcher.written(level, &buffer[start..]);
        }
        let keys = self.watcher.watch_keys(keys?);
        self.level = match level {
            Level::Initial => Level::Handshake,
            _ => Level::OneRtt,
        };
        Some(keys)
    }

    fn next_1rtt_keys(&mut self) -> Option<KeyPair<Box<dyn PacketKey>>> {
        Some(self.watcher.watch_pair(self.inner.next_1rtt_keys()?))
    }

    fn is_valid_retry(&self, first_id: &ConnectionId, header: &[u8], payload: &[u8]) -> bool {
        let is_valid = self.inner.is_valid_retry(first_id, header, payload);
        if is_valid {
            (self.watcher.journal).packet(0, header, &[], header.len() + payload.len(), false);
        }
        is_valid
    }

    fn handshake_data(&self) -> Option<Box<dyn Any>> {
        self.inner.handshake_data()
    }

    fn peer_identity(&self) -> Option<Box<dyn Any>> {
        self.inner.peer_identity()
    }

    fn early_data_accepted(&self) -> Option<bool> {
        self.inner.early_data_accepted()
    }

    fn is_handshaking(&self) -> bool {
        self.inner.is_handshaking()
    }

    fn transport_parameters(&self) -> Result<Option<TransportParameters>, TransportError> {
        self.inner.transport_parameters()
    }

    fn export_keying_material(
        &self,
        output: &mut [u8],
        label: &[u8],
        context: &[u8],
    ) -> Result<(), ExportKeyingMaterialError> {
        self.inner.export_keying_material(output, label, context)
    }
}
