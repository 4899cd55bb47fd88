//! The server's half of a measured connection.

use std::sync::Arc;

use suites::{Registry, Roots, Verifier, control};
use tls_engine::{Config, Identity, KeyPool, Side, Workers};
use tokio::io::{AsyncRead, AsyncWrite};

use super::channel::Channel;
use super::control::Control;
use super::response::{REQUEST, Response, Terms};
use super::{Adjust, Observed, configure, engine_protocol};
use crate::Result;
use crate::case::{Handshake, Protocol};
use crate::samples::Failure;

pub(crate) struct ServerSetup<'a> {
    pub identity: Identity,
    /// For mutual authentication.
    pub client_roots: Option<&'a Roots>,
    /// For how many handshakes to hold keys ready, if the key mode has a pool.
    pub pool_size: usize,
    pub workers: Workers,
    pub worker_count: usize,
}

pub(crate) struct Server {
    config: Arc<Config>,
    /// Present for `tls-rustls`.
    control: Option<Arc<rustls::ServerConfig>>,
    terms: Terms,
    workers: Workers,
    worker_count: u16,
}

impl Server {
    pub fn new(handshake: &Handshake, registry: &Registry, setup: ServerSetup<'_>) -> Result<Self> {
        Self::adjusted(handshake, registry, setup, &|_, _| Ok(()))
    }

    pub fn adjusted(
        handshake: &Handshake,
        registry: &Registry,
        setup: ServerSetup<'_>,
        adjust: Adjust<'_>,
    ) -> Result<Self> {
        let (kex, auth) = (
            registry.get(&handshake.kex)?,
            registry.get(&handshake.auth)?,
        );
        let mut config = Config::server(engine_protocol(handshake.protocol), kex, setup.identity);
        if let Some(roots) = setup.client_roots {
            config.verifier = Some(Verifier::new(roots, &[auth]));
        }
        configure(&mut config, Side::Server, handshake, setup.pool_size)?;
        adjust(Side::Server, &mut config)?;
        let control = (handshake.protocol == Protocol::TlsRustls)
            .then(|| control::server_config(&config, setup.client_roots))
            .transpose()?;
        Ok(Self {
            config: Arc::new(config),
            control: control.map(Arc::new),
            terms: Terms::of(handshake),
            workers: setup.workers,
            worker_count: setup.worker_count.try_into().unwrap_or(u16::MAX),
        })
    }

    pub fn key_pool(&self) -> Option<&KeyPool> {
        self.config.key_pool.as_ref()
    }

    /// Serves a connection that has just been accepted. Dropping the future cancels its queued jobs.
    pub async fn serve(
        &self,
        io: impl AsyncRead + AsyncWrite + Unpin,
        observed: &mut Observed,
    ) -> Result<(), Failure> {
        let misses = || self.key_pool().map(KeyPool::misses);
        let misses_before = misses();
        let mut channel = match &self.control {
            None => {
                let driver = observed.driver(&self.workers);
                Channel::Engine(Box::new(driver.accept(Arc::clone(&self.config), io).await?))
            }
            Some(control) => {
                let tls = rustls::ServerConnection::new(Arc::clone(control))?;
                Channel::Control(Box::new(Control::handshake(tls, io, observed).await?))
            }
        };
        let mut request = [0; REQUEST.len()];
        channel.receive_all(&mut request).await?;
        if request != *REQUEST {
            return Err(Failure::new("bad_request", "the request is not netbench's"));
        }
        let response = Response {
            secret: channel.exported_secret()?,
            terms: self.terms,
            // Another connection's miss counts too: the pool was empty at some time during this one.
            pool_missed: misses() != misses_before,
            workers: self.worker_count,
        };
        channel.send(&response.encode()).await?;
        channel.wait_for_close().await;
        channel.close().await;
        Ok(())
    }
}
