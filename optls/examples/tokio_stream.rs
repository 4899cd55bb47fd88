//! An OPTLS echo server and its client on loopback, with CTIDH-512 or the NIKE that is named.
//!
//! ```text
//! cargo run --release -p optls --example tokio_stream -- ctidh-2048
//! ```

use std::error::Error;
use std::io;
use std::sync::Arc;

use optls::Optls;
use suites::{Authority, Registry, Verifier};
use tls_engine::{Config, Driver, KeyPool, Workers};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let registry = Registry::default();
    let name = std::env::args().nth(1);
    let nike = registry.get(name.as_deref().unwrap_or("ctidh-512"))?;

    // The server's certificate holds a NIKE key, so the handshake needs no signature.
    let authority = Authority::root("Example CA", &registry.get("falcon512")?)?;
    let identity = authority.issue(&["localhost"], nike.generate()?)?;
    let verifier = Verifier::new(&authority.roots(), std::slice::from_ref(&nike));
    let client = Config::client(Optls, nike.clone(), verifier);
    let mut server = Config::server(Optls, nike.clone(), identity);

    // Single-use keys, made ahead of the handshakes that need them.
    let pool = KeyPool::new(nike, 2, 1);
    let _refill = pool.refill_in_background()?;
    server.key_pool = Some(pool);

    let driver = Driver::new(Workers::new(2)?);
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let serve = async {
        let (socket, _) = listener.accept().await?;
        let stream = driver.accept(Arc::new(server), no_delay(socket)?).await?;
        let (mut reader, mut writer) = tokio::io::split(stream);
        tokio::io::copy(&mut reader, &mut writer).await?;
        writer.shutdown().await
    };
    let ask = async {
        // The client generates its key while this connects.
        let socket = async { no_delay(TcpStream::connect(listener.local_addr()?).await?) };
        let mut stream = driver
            .connect(Arc::new(client), "localhost", socket)
            .await?;
        stream.write_all(b"hello over OPTLS").await?;
        stream.shutdown().await?;
        let mut echo = String::new();
        stream.read_to_string(&mut echo).await?;
        Ok((echo, stream.connection().byte_counts()))
    };

    let ((), (echo, bytes)) = tokio::try_join!(serve, ask)?;
    assert_eq!(echo, "hello over OPTLS");
    println!("{echo}: {} KEX bytes, {} Auth bytes", bytes.kex, bytes.auth);
    Ok(())
}

/// With Nagle's algorithm, each part of a pipelined flight would wait a round trip.
fn no_delay(socket: TcpStream) -> io::Result<TcpStream> {
    socket.set_nodelay(true)?;
    Ok(socket)
}
