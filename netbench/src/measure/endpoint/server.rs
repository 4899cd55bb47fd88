//! The server's half of a measured connection.

use std::sync::Arc;

use suites::{Logs, Registry, Roots};
use tls_engine::{Config, Identity, Side, Workers};
use tls_quic::Gate;

use super::{Adjust, configure, field_backend, verifier, watch_pool};
use crate::Result;
use crate::case::{Failure, Handshake};
use crate::measure::workload::{self, Responder, Statement};
use crate::stack::{self, Io, Listener, Observed};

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
    pub config: Arc<Config>,
    listener: Box<dyn Listener>,
    case: Handshake,
    statement: Statement,
    pub workers: Workers,
    worker_count: u16,
}

impl Server {
    pub fn new(
        handshake: &Handshake,
        registry: &Registry,
        setup: ServerSetup<'_>,
        adjust: Adjust<'_>,
    ) -> Result<Self> {
        let (kex, auth) = (
            registry.get(&handshake.kex)?,
            registry.get(&handshake.auth)?,
        );
        let identity = match handshake.chain.suppress_intermediate {
            true => suites::leaf_alone(setup.identity)?,
            false => setup.identity,
        };
        let protocol =
            (handshake.protocol.implementation(registry)).map_err(crate::Error::Refused)?;
        let mut config = Config::server(protocol, kex.clone(), identity);
        if let Some(roots) = setup.client_roots {
            config.verifier = Some(verifier(handshake, registry, roots, Logs::default(), None)?);
        }
        configure(&mut config, Side::Server, handshake, setup.pool_size)?;
        adjust(Side::Server, &mut config)?;
        let (config, stack) = (Arc::new(config), stack::of(handshake));
        Ok(Self {
            listener: stack.server(Arc::clone(&config), setup.client_roots)?,
            config,
            case: handshake.clone(),
            statement: Statement {
                stack: handshake.protocol.stack.to_string(),
                backend: field_backend(&kex, &auth),
            },
            workers: setup.workers,
            worker_count: setup.worker_count.try_into().unwrap_or(u16::MAX),
        })
    }

    /// Over QUIC: what finds its connections, and remembers the last `memory` of them.
    pub fn gate(&self, memory: usize) -> Result<Gate, Failure> {
        self.listener.gate(memory)
    }

    /// Serves a connection that has just been accepted. Dropping the future cancels its queued jobs.
    pub async fn serve(&self, io: Io<'_>, observed: &Observed) -> Result<(), Failure> {
        let pool_has_missed = &watch_pool(&self.config);
        let mut channel = self.listener.accept(io, &self.workers, observed).await?;
        let mut first = [0];
        channel.receive_all(&mut first).await?;
        let responder = Responder {
            case: &self.case,
            config: &self.config,
            statement: &self.statement,
            workers: self.worker_count,
            pool_has_missed,
        };
        let workload = workload::beginning_with(first[0]);
        workload.serve(&mut *channel, first[0], &responder).await
    }
}
