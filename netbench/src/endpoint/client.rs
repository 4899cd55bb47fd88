//! The client, whose clock is the measurement.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustls::pki_types::ServerName;
use suites::control::{self, Meter};
use suites::{Registry, Roots, Verifier};
use tls_engine::{Config, Driver, Identity, KeyPool, Side, Workers};
use tokio::net::TcpStream;
use tokio::time::timeout_at;

use super::channel::Channel;
use super::control::Control;
use super::response::{REQUEST, RESPONSE_LEN, Response, Terms};
use super::{Adjust, Observed, configure, engine_protocol, thread_cpu_time};
use crate::case::{Handshake, Protocol};
use crate::samples::{Failure, Measurements, Metric};
use crate::{Error, Result};

pub(crate) struct ClientCredentials<'a> {
    pub server_name: &'a str,
    pub roots: &'a Roots,
    /// For mutual authentication.
    pub identity: Option<Identity>,
    /// The server's chain, if the client is to hold it.
    pub cached_chain: Option<Vec<Vec<u8>>>,
}

pub(crate) struct Client {
    config: Arc<Config>,
    /// Present for `tls-rustls`.
    control: Option<(Arc<rustls::ClientConfig>, Meter)>,
    server_name: ServerName<'static>,
    terms: Terms,
    /// The field back end of its CSIDH algorithms, if it has any.
    pub backend: Option<String>,
}

/// One attempt, seen from the client.
pub(crate) struct Attempt {
    pub start: Instant,
    pub observed: Observed,
    pub measurements: Measurements,
}

impl Client {
    pub fn new(
        handshake: &Handshake,
        registry: &Registry,
        credentials: ClientCredentials<'_>,
    ) -> Result<Self> {
        Self::adjusted(handshake, registry, credentials, &|_, _| Ok(()))
    }

    pub fn adjusted(
        handshake: &Handshake,
        registry: &Registry,
        credentials: ClientCredentials<'_>,
        adjust: Adjust<'_>,
    ) -> Result<Self> {
        let (kex, auth) = (
            registry.get(&handshake.kex)?,
            registry.get(&handshake.auth)?,
        );
        let verifier = Verifier::new(credentials.roots, std::slice::from_ref(&auth));
        let mut config = Config::client(engine_protocol(handshake.protocol), kex.clone(), verifier);
        config.identity = credentials.identity;
        config.cached_chain = credentials.cached_chain;
        configure(&mut config, Side::Client, handshake, 1)?;
        adjust(Side::Client, &mut config)?;
        let control = (handshake.protocol == Protocol::TlsRustls)
            .then(|| control::client_config(&config, credentials.roots))
            .transpose()?;
        let name = credentials.server_name;
        let server_name = ServerName::try_from(name.to_owned())
            .map_err(|_| Error::Usage(format!("`{name}` is not a DNS name or an IP address")))?;
        Ok(Self {
            config: Arc::new(config),
            control: control.map(|(config, meter)| (Arc::new(config), meter)),
            server_name,
            terms: Terms::of(handshake),
            backend: kex.backend().or(auth.backend()),
        })
    }

    pub fn key_pool(&self) -> Option<&KeyPool> {
        self.config.key_pool.as_ref()
    }

    /// Starts the clock, polls `connect`, and makes one handshake and one exchange.
    ///
    /// `connect` also says when it succeeded, which this thread may be too busy to see.
    pub async fn attempt(
        &self,
        workers: &Workers,
        limit: Duration,
        connect: impl Future<Output = io::Result<(TcpStream, Instant)>>,
    ) -> Attempt {
        let mut observed = Observed::with_log();
        let driver = observed.driver(workers);
        // The socket outlives a failed handshake, for its count of retransmissions.
        let mut socket = None;
        let slot = &mut socket;
        let transport = async move {
            let slot = slot;
            Ok(&mut slot.insert(connect.await?).0)
        };
        let mut row = Measurements::default();

        let misses = || self.key_pool().map(KeyPool::misses);
        let misses_before = misses();

        let cpu_start = thread_cpu_time();
        let start = Instant::now();
        let deadline = (start + limit).into();
        let exchange = async {
            let mut channel = self.shake_hands(&driver, transport, &mut observed).await?;
            self.exchange(&mut channel, start, &mut row).await?;
            if misses() != misses_before {
                return Err(Failure::new("pool_empty", "the client had no key ready"));
            }
            Ok(channel)
        };
        let result = timeout_at(deadline, exchange).await;
        observed.driver_cpu = thread_cpu_time() - cpu_start;
        observed.failure = match result.unwrap_or_else(|_| Err(Failure::timeout(limit))) {
            Ok(mut channel) => {
                let goodbye = async {
                    channel.close().await;
                    channel.wait_for_close().await;
                };
                let _ = timeout_at(deadline, goodbye).await;
                None
            }
            Err(failure) => Some(failure),
        };

        if let Some((_, meter)) = &self.control {
            // Also after a failure, so that the next attempt starts from zero.
            let (kex, auth) = meter.take();
            if observed.failure.is_none() {
                row[Metric::KexBytes] = Some(kex as u64);
                row[Metric::AuthBytes] = Some(auth as u64);
            }
        }
        let since_start = |instant: Option<Instant>| instant.map(|instant| instant - start);
        row.set_time(
            Metric::SfinRecvNs,
            since_start(observed.finished_verified()),
        );
        row.set_time(Metric::CfinSentNs, since_start(observed.finished_sent()));
        if let Some((socket, connected)) = socket {
            row.set_time(Metric::ConnectNs, connected - start);
            observed.retransmissions = linkemu::retransmissions(&socket).ok();
        }
        Attempt {
            start,
            observed,
            measurements: row,
        }
    }

    async fn shake_hands<'a>(
        &self,
        driver: &Driver,
        transport: impl Future<Output = io::Result<&'a mut TcpStream>>,
        observed: &mut Observed,
    ) -> Result<Channel<&'a mut TcpStream>, Failure> {
        let Some((control, _)) = &self.control else {
            let name = self.server_name.to_str();
            let stream = driver.connect(Arc::clone(&self.config), &name, transport);
            return Ok(Channel::Engine(Box::new(stream.await?)));
        };
        // Like the engine, the control makes its key while TCP connects.
        let (io, tls) = tokio::join!(biased; transport, async {
            observed.control.observe(|| rustls::ClientConnection::new(Arc::clone(control), self.server_name.clone()))
        });
        let control = Control::handshake(tls?, io?, observed).await?;
        Ok(Channel::Control(Box::new(control)))
    }

    async fn exchange(
        &self,
        channel: &mut Channel<&mut TcpStream>,
        start: Instant,
        row: &mut Measurements,
    ) -> Result<(), Failure> {
        channel.send(REQUEST).await?;
        let mut bytes = [0; RESPONSE_LEN];
        channel.receive_all(&mut bytes[..1]).await?;
        row.set_time(Metric::FirstByteNs, start.elapsed());
        channel.receive_all(&mut bytes[1..]).await?;

        let response = Response::decode(&bytes)
            .ok_or_else(|| Failure::new("bad_response", "the server's response does not parse"))?;
        row[Metric::ServerWorkers] = Some(response.workers.into());
        response.check(&channel.exported_secret()?, self.terms)?;
        match channel {
            Channel::Engine(stream) => {
                let connection = stream.connection();
                if self.config.cached_chain.is_some() && !connection.used_cached_certificate() {
                    let detail = "the server did not accept the cached certificate";
                    return Err(Failure::new("cache_missed", detail));
                }
                let bytes = connection.byte_counts();
                row[Metric::KexBytes] = Some(bytes.kex as u64);
                row[Metric::AuthBytes] = Some(bytes.auth as u64);
                row[Metric::WireBytes] = Some(bytes.wire as u64);
            }
            Channel::Control(control) => {
                row[Metric::WireBytes] = Some(control.handshake_bytes as u64);
            }
        }
        Ok(())
    }
}
