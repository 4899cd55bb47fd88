//! CSIDH as a key exchange group in unmodified rustls, on loopback. The server signs as usual.
//!
//! ```text
//! cargo run --release -p suites --example rustls_csidh -- x25519+ctidh-2048
//! ```

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection, StreamOwned,
};
use suites::{Authority, Registry, control};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> Result<()> {
    let registry = Registry::default();
    let name = std::env::args().nth(1);
    let nike = registry.get(name.as_deref().unwrap_or("ctidh-512"))?;

    // The group also fits in the `kx_groups` of any other provider.
    let group = control::key_exchange(&nike)?;
    let provider = Arc::new(control::provider(vec![group]));

    let ecdsa = registry.get("ecdsa-p256")?;
    let authority = Authority::root("Example CA", &ecdsa)?;
    let identity = authority.issue(&["localhost"], ecdsa.generate()?)?;
    let chain = identity.chain().iter().cloned().map(Into::into).collect();
    let key = PrivatePkcs8KeyDer::from(identity.key().secret().to_vec());
    let server = ServerConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key.into())?;

    let mut roots = RootCertStore::empty();
    roots.add(authority.chain()[0].clone().into())?;
    let client = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();

    let listener = TcpListener::bind("127.0.0.1:0")?;
    let socket = TcpStream::connect(listener.local_addr()?)?;
    let serving = thread::spawn(move || -> Result<()> {
        let connection = ServerConnection::new(Arc::new(server))?;
        let mut stream = StreamOwned::new(connection, listener.accept()?.0);
        stream.write_all(b"hello over rustls")?;
        stream.conn.send_close_notify();
        Ok(stream.flush()?)
    });

    let connection = ClientConnection::new(Arc::new(client), "localhost".try_into()?)?;
    let mut stream = StreamOwned::new(connection, socket);
    let mut greeting = String::new();
    stream.read_to_string(&mut greeting)?;
    serving.join().map_err(|_| "the server panicked")??;

    let negotiated = stream.conn.negotiated_key_exchange_group();
    assert_eq!(negotiated.map(|group| group.name()), Some(group.name()));
    println!(
        "{greeting}, with {nike} as group {:#06x}",
        u16::from(group.name())
    );
    Ok(())
}
