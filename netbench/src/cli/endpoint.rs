//! What `server` and `client` have in common: the handshake's options, and PEM files.

use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::Path;

use suites::{Description, Registry, Roots, pem};
use tls_engine::{Algorithm, Identity};
use zeroize::Zeroizing;

use super::{Algorithms, FieldBackend, warn_of_weakness};
use crate::case::{Handshake, Keys, Protocol, Schedule};
use crate::experiment::{Catalog, Request};
use crate::{Error, Result, text};

pub(super) const DEFAULT_ADDRESS: &str = "127.0.0.1:4433";

/// Both ends must be given the same.
#[derive(clap::Args)]
pub(super) struct HandshakeArgs {
    /// optls, kemtls, kemtls-pdk, tls or tls-rustls.
    #[arg(long, value_parser = |typed: &str| text::variant::<Protocol>("protocol", typed))]
    protocol: Protocol,
    /// The ephemeral key exchange.
    #[arg(long, value_name = "ALGORITHM")]
    kex: String,
    /// The algorithm of the certified keys [default: that of --cert or --cached; else falcon512
    /// for tls and tls-rustls, and --kex for the others].
    #[arg(long, value_name = "ALGORITHM")]
    auth: Option<String>,
    /// ephemeral, pregen or reused [default: ephemeral].
    #[arg(long, value_name = "MODE", value_parser = |typed: &str| text::variant::<Keys>("key mode", typed))]
    keys: Option<Keys>,
    /// serial or pipelined [default: pipelined].
    #[arg(long, value_parser = |typed: &str| text::variant::<Schedule>("schedule", typed))]
    schedule: Option<Schedule>,
    /// The field arithmetic: auto, or one that `netbench doctor` lists.
    #[arg(long, default_value = "auto")]
    backend: FieldBackend,
    /// The cores of the pair that this end stands in for; it computes on half [default: all here].
    #[arg(long, value_name = "N", value_parser = super::cores)]
    pub cores: Option<NonZeroUsize>,
}

impl HandshakeArgs {
    /// The options, and a catalog that knows their parameter files, as certificates need.
    pub fn request(&self, algorithms: Algorithms<'_>) -> Result<(Request, Catalog)> {
        let mut catalog = algorithms.catalog(self.backend)?;
        let auth = self.auth.as_deref();
        let request = Request {
            protocol: Some(self.protocol),
            kex: Some(algorithm(&mut catalog, "kex", &self.kex)?),
            auth: auth
                .map(|name| algorithm(&mut catalog, "auth", name))
                .transpose()?,
            keys: self.keys,
            schedule: self.schedule,
            ..Request::default()
        };
        Ok((request, catalog))
    }
}

/// Completes the options with what the certificates have shown.
pub(super) fn handshake(registry: &Registry, asked: Request, shown: Request) -> Result<Handshake> {
    if let (Some(asked), Some(held)) = (&asked.auth, &shown.auth)
        && asked != held
    {
        let cause = format!("--auth is {asked}, but the certificate holds a key of {held}");
        return Err(Error::Usage(cause));
    }
    let request = Request {
        protocol: asked.protocol,
        kex: asked.kex,
        auth: asked.auth.or(shown.auth),
        keys: asked.keys,
        schedule: asked.schedule,
        ..shown
    };
    let conflict = |(setting, cause)| Error::Usage(format!("{setting}: {cause}"));
    request.complete(registry).map_err(conflict)
}

pub(super) fn algorithm(catalog: &mut Catalog, option: &str, typed: &str) -> Result<Algorithm> {
    let known = catalog.files.clone();
    let found = catalog.find(typed);
    let new = catalog
        .files
        .iter()
        .filter(|(path, _)| !known.contains_key(*path));
    new.for_each(|(_, parameters)| warn_of_weakness(parameters));
    found.map_err(|cause| Error::Usage(format!("--{option}: {cause}")))
}

/// The address of `HOST:PORT`. IPv4 comes first, so that both ends pick alike.
pub(super) fn resolve(address: &str) -> Result<SocketAddr> {
    let found = address.to_socket_addrs().map_err(|error| {
        Error::Usage(format!(
            "{} is not a known HOST:PORT: {error}",
            text::quoted(address)
        ))
    })?;
    let none = || Error::Usage(format!("{} has no address", text::quoted(address)));
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(none)
}

fn read_pem<T>(path: &Path, decode: impl FnOnce(&str) -> Result<T, suites::Error>) -> Result<T> {
    let text = Zeroizing::new(text::read(path, pem::MAX_LEN as u64)?);
    decode(&text).map_err(|cause| Error::damaged(path, None, cause))
}

pub(super) fn read_chain(path: &Path) -> Result<Vec<Vec<u8>>> {
    read_pem(path, pem::decode_chain)
}

pub(super) fn read_roots(path: &Path) -> Result<Roots> {
    read_pem(path, |text| Roots::new(pem::decode_chain(text)?))
}

pub(super) fn read_identity(chain: &Path, key: &Path, registry: &Registry) -> Result<Identity> {
    let key = read_pem(key, |text| match pem::decode_key(text, registry) {
        Err(unknown @ suites::Error::UnknownAlgorithm(_)) => Err(suites::Error::Unsuitable(
            format!("{unknown}; give its parameter file with --auth"),
        )),
        key => key,
    })?;
    read_pem(chain, |text| {
        suites::identity(pem::decode_chain(text)?, key)
    })
}

/// The algorithm of the key in the first of these certificates.
pub(super) fn key_algorithm(certificates: &[Vec<u8>], registry: &Registry) -> Result<Algorithm> {
    let Description { key_algorithm, .. } = suites::describe(&certificates[0], registry)?;
    Ok(registry.get(&key_algorithm)?)
}
