//! `netbench server`

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use tls_engine::{Config, KeyPool, Workers};
use tokio::net::TcpListener;
use tokio::runtime::Builder;

use super::endpoint::{DEFAULT_ADDRESS, HandshakeArgs, handshake, long_term_identity, resolve};
use super::{Algorithms, print};
use crate::measure::cores::Cores;
use crate::measure::endpoint::{Server, ServerSetup, fill};
use crate::measure::hosts::{self, Bounds, Port};
use crate::measure::transport::{path_of, socket_for};
use crate::store::experiment;
use crate::store::link::OpenLink;
use crate::store::pem::{read_ocsp, read_roots};
use crate::{Error, Result};

/// Serve `netbench client`, and over TCP HTTP/1.1 clients, until interrupted. GET /N gives N bytes.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  netbench server --protocol optls --kex ctidh-512 \
                        --cert pki/server.pem --key pki/server.key"
)]
pub(super) struct Args {
    #[command(flatten)]
    handshake: HandshakeArgs,
    /// The server's certificate, followed by any intermediates.
    #[arg(long, value_name = "FILE")]
    cert: PathBuf,
    /// The server's private key.
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// An OCSP response in DER, to staple for the clients that ask for one.
    #[arg(long, value_name = "FILE")]
    ocsp: Option<PathBuf>,
    /// Require a client certificate that leads to one of these roots.
    #[arg(long, value_name = "FILE")]
    client_roots: Option<PathBuf>,
    /// Where to listen. Port 0 takes a free one.
    #[arg(long, value_name = "HOST:PORT", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Keys to hold ready with --keys pregen or reused. They are refilled in the background.
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..))]
    pool: u16,
    /// Connections beyond these are closed at once.
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = value_parser!(u16).range(1..))]
    max_connections: u16,
    /// A handshake whose computation would wait behind more than these fails.
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u16).range(4..))]
    max_queued_jobs: u16,
    /// Close a connection that has been silent in both directions for this long.
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = experiment::timeout)]
    idle_timeout: Duration,
    /// Close any connection after this long.
    #[arg(long, value_name = "TIME", default_value = "120s", value_parser = experiment::timeout)]
    timeout: Duration,
}

pub(super) fn run(args: &Args, algorithms: Algorithms<'_>) -> Result<()> {
    let (asked, catalog) = args.handshake.request(algorithms)?;
    let mut identity = long_term_identity(&args.cert, &args.key, &catalog.registry)?;
    if let Some(path) = &args.ocsp {
        let stapled = suites::staple(identity, read_ocsp(path)?);
        identity = stapled.map_err(|cause| Error::damaged(path, None, cause))?;
    }
    let client_roots = (args.client_roots.as_deref())
        .map(|path| read_roots(path, tls_engine::Side::Client))
        .transpose()?;
    let truths = [
        ("chain", identity.chain().len() > 1),
        ("mutual", client_roots.is_some()),
    ];
    let handshake = handshake(&catalog, asked, Some(identity.key().algorithm()), &truths)?;
    let address = resolve(&args.listen)?[0];
    let link = OpenLink::around_us()?.map(|it| it.spec.model());
    let is_quic = handshake.carriage.is_quic();
    if !is_quic {
        hosts::reserve_files("--max-connections", args.max_connections.into(), 1)?;
    }

    let worker_count = Cores::new(args.handshake.cores).server_workers();
    let start = || {
        // Every stack computes on these threads: the engine its quick jobs, and the others all.
        let runtime = Builder::new_multi_thread()
            .worker_threads(worker_count)
            .enable_all()
            .build()?;
        Ok((
            runtime,
            Workers::bounded(worker_count, args.max_queued_jobs.into())?,
        ))
    };
    let (runtime, workers) = start().map_err(Error::io("start the server's threads"))?;
    let setup = ServerSetup {
        identity,
        client_roots: client_roots.as_ref(),
        pool_size: args.pool.into(),
        workers,
        worker_count,
    };
    let adjust = |_, config: &mut Config| {
        config.path = link.as_ref().map_or(config.path, path_of);
        Ok(())
    };
    let server = Server::new(&handshake, &catalog.registry, setup, &adjust)?;
    fill(&server.config)?;
    let refill = server
        .config
        .key_pool
        .as_ref()
        .map(KeyPool::refill_in_background);
    let _refill = refill
        .transpose()
        .map_err(Error::io("start refilling the key pool"))?;

    let bounds = Bounds {
        connections: args.max_connections.into(),
        queued_jobs: args.max_queued_jobs.into(),
        idle: args.idle_timeout,
        lifetime: args.timeout,
    };
    let cannot_listen = Error::io(format!("listen on {address}"));
    let announce = |address| print(&format!("listening on {address}\n"));
    if is_quic {
        let reader = Builder::new_current_thread().enable_all().build();
        let reader = reader.map_err(Error::io("start the server's threads"))?;
        return reader.block_on(async {
            let (port, address) = Port::bind(address).map_err(cannot_listen)?;
            announce(address)?;
            hosts::serve_quic(server, port, bounds, runtime.handle().clone(), link).await
        });
    }
    runtime.block_on(async {
        let (listener, address) = listen(address).map_err(cannot_listen)?;
        announce(address)?;
        // On the runtime's own thread, so that no accepted connection waits for a second wake-up.
        let served = tokio::spawn(hosts::serve_tcp(server, listener, bounds)).await;
        served.map_err(|error| Error::Refused(format!("the server stopped: {error}")))
    })
}

fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = socket_for(address)?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    let listener = socket.listen(1024)?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}
