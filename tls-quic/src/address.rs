//! How a server learns that its client's address is not forged (RFC 9000, section 8.1).

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use quinn_proto::crypto::{self, HandshakeTokenKey};
use quinn_proto::{
    BloomTokenLog, ServerConfig, TimeSource, TokenLog, TokenMemoryCache, TokenReuseError,
    TokenStore, ValidationTokenConfig,
};
use ring::hkdf;
use ring::rand::{self, SystemRandom};
use tls_engine::{Clock, CryptoError, Error};

use crate::Route;
use crate::recovery::Allowance;

const TOKEN_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// When a server validates an address. Until then it sends at most three times what it has received.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Validation {
    /// By the client's first Handshake packet.
    InHandshake,
    /// By a Retry, before it begins the handshake.
    ByRetry,
    /// By a token from an earlier connection, or else in the handshake. Each connection brings one.
    ByToken,
}

/// What a server's connections share in order to validate addresses.
pub struct Validator {
    pub(crate) validation: Validation,
    key: Arc<dyn HandshakeTokenKey>,
    spent: Arc<BloomTokenLog>,
    dates: Arc<Dates>,
}

impl Validator {
    /// Its tokens age by `clock`.
    pub fn new(validation: Validation, clock: Arc<dyn Clock>) -> Result<Self, Error> {
        let key = rand::generate::<[u8; 32]>(&SystemRandom::new())
            .map_err(|_| CryptoError::Failed("the system's random source failed".to_owned()))?;
        Ok(Self {
            validation,
            key: Arc::new(hkdf::Prk::new_less_safe(hkdf::HKDF_SHA256, &key.expose())),
            spent: Arc::default(),
            dates: Arc::new(Dates(clock)),
        })
    }

    pub(crate) fn config(
        &self,
        crypto: Arc<dyn crypto::ServerConfig>,
        route: &Route,
        allowance: Allowance,
    ) -> ServerConfig {
        let mut tokens = ValidationTokenConfig::default();
        tokens
            .lifetime(TOKEN_LIFETIME)
            .sent((self.validation == Validation::ByToken).into())
            .log(match route.is_experiment {
                true => Arc::new(NeverSpent),
                false => self.spent.clone(),
            });
        let mut config = ServerConfig::new(crypto, Arc::clone(&self.key));
        config
            .transport_config(route.transport(allowance))
            .validation_token_config(tokens)
            .time_source(self.dates.clone())
            .migration(false);
        if route.is_experiment {
            // Else an attempt that losses hold up for 15 s would count as failed, and not as slow.
            config.retry_token_lifetime(TOKEN_LIFETIME);
        }
        config
    }
}

struct Dates(Arc<dyn Clock>);

impl TimeSource for Dates {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.0.date()
    }
}

/// With fixed draws, all tokens have one nonce.
struct NeverSpent;

impl TokenLog for NeverSpent {
    fn check_and_insert(&self, _: u128, _: SystemTime, _: Duration) -> Result<(), TokenReuseError> {
        Ok(())
    }
}

/// A client's tokens. Each serves one connection. Clones share them.
#[derive(Clone, Default)]
pub struct Tokens(pub(crate) Arc<TokenMemoryCache>);

impl Tokens {
    /// Whether the next connection to this server will bring one.
    pub fn has_one(&self, server_name: &str) -> bool {
        let token = self.0.take(server_name);
        token.map(|it| self.0.insert(server_name, it)).is_some()
    }

    /// Drops those of this server.
    pub fn forget(&self, server_name: &str) {
        while self.0.take(server_name).is_some() {}
    }
}
