//! The settings of quinn that follow from the path. The others are quinn's defaults.

use std::net::SocketAddr;
use std::sync::Arc;

use quinn_proto::congestion::{CubicConfig, NewRenoConfig};
use quinn_proto::{EndpointConfig, MtuDiscoveryConfig, TransportConfig};

use crate::VERSION;
use crate::recovery::{Allowance, Factory, RecoveryFactory};

/// The size of a full datagram until MTU discovery has found more (RFC 9000, section 14).
pub const HANDSHAKE_DATAGRAM_LEN: u16 = 1200;
const MAX_DATAGRAM_LEN: u16 = 65_507;
/// An HTTP/3 peer opens so many, and gives up if it may not.
const UNIDIRECTIONAL_STREAMS: u32 = 3;

/// A congestion controller of quinn's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Congestion {
    /// RFC 8312.
    Cubic,
    /// RFC 9002.
    NewReno,
}

/// The way to a peer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Route {
    /// Where its datagrams come from. A server's tokens are bound to this.
    pub peer: SocketAddr,
    /// The largest that MTU discovery tries. The default is 1452, which fits Ethernet with IPv6.
    pub max_datagram_len: u16,
    /// In datagrams of 1200 bytes. The default is 10, and the least is 2.
    pub initial_window: u32,
    /// The default is CUBIC.
    pub congestion: Congestion,
    /// The most bytes that are held for each of sending, receiving and the handshake. The default is
    /// 4 MiB, as in Linux's TCP.
    pub buffer_len: u32,
    /// In its place, the most handshake bytes that are held because they came out of order.
    pub max_unread_handshake: Option<usize>,
    /// Only our own peer is on it, and connections should repeat exactly. quinn's draws are then
    /// fixed, so its tokens can be forged, and serve any number of times.
    pub is_experiment: bool,
}

impl Route {
    /// With the defaults.
    pub fn to(peer: SocketAddr) -> Self {
        Self {
            peer,
            max_datagram_len: 1452,
            initial_window: 10,
            congestion: Congestion::Cubic,
            buffer_len: 4 << 20,
            max_unread_handshake: None,
            is_experiment: false,
        }
    }

    fn max_datagram_len(&self) -> u16 {
        (self.max_datagram_len).clamp(HANDSHAKE_DATAGRAM_LEN, MAX_DATAGRAM_LEN)
    }

    pub(crate) fn endpoint(&self) -> Arc<EndpointConfig> {
        let mut config = EndpointConfig::default();
        config
            .supported_versions(vec![VERSION])
            // Wireshark would not take such packets for QUIC's.
            .grease_quic_bit(false)
            .rng_seed(self.is_experiment.then_some([0; 32]))
            .max_udp_payload_size(self.max_datagram_len())
            .expect("it is within quinn's bounds");
        Arc::new(config)
    }

    pub(crate) fn transport(&self, allowance: Allowance) -> Arc<TransportConfig> {
        let window = u64::from(self.initial_window.max(2)) * u64::from(HANDSHAKE_DATAGRAM_LEN);
        let mut discovery = MtuDiscoveryConfig::default();
        discovery.upper_bound(self.max_datagram_len());
        let controller: Factory = match self.congestion {
            Congestion::Cubic => Arc::new(CubicConfig::default().initial_window(window).clone()),
            Congestion::NewReno => {
                Arc::new(NewRenoConfig::default().initial_window(window).clone())
            }
        };
        let mut config = TransportConfig::default();
        config
            .congestion_controller_factory(Arc::new(RecoveryFactory(controller, allowance)))
            .mtu_discovery_config(Some(discovery))
            // The caller has its own limits.
            .max_idle_timeout(None)
            .max_concurrent_bidi_streams(1u32.into())
            .max_concurrent_uni_streams(UNIDIRECTIONAL_STREAMS.into())
            .datagram_receive_buffer_size(None)
            .crypto_buffer_size(
                self.max_unread_handshake
                    .unwrap_or(self.buffer_len as usize),
            )
            .stream_receive_window(self.buffer_len.into())
            .receive_window(self.buffer_len.into())
            .send_window(self.buffer_len.into());
        Arc::new(config)
    }
}
