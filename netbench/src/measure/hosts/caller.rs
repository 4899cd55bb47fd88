//! A client with its threads, which makes one connection at a time to a server elsewhere.

use std::net::SocketAddr;
use std::time::Duration;

use linkemu::LinkModel;
use suites::Registry;
use tls_engine::{Config, Workers};
use tokio::runtime::Builder;

use super::advice::explain;
use crate::case::{Cause, Failure, Handshake};
use crate::measure::attempt::with_remote;
use crate::measure::endpoint::{Adjust, Attempt, Client, ClientCredentials, Peer};
use crate::measure::transport::{Real, path_of};
use crate::{Error, Result};

/// Its runtime's three, its socket, and QUIC's timer.
pub(crate) const FILES_OF_CALLER: u64 = 5;

/// What all callers of one command have in common.
pub(crate) struct Setup<'a> {
    pub registry: &'a Registry,
    pub credentials: ClientCredentials<'a>,
    pub timeout: Duration,
    /// The workers of each.
    pub workers: usize,
    /// The emulated link that leads to the server, if one does.
    pub link: Option<LinkModel>,
}

pub(super) struct Caller {
    pub client: Client,
    pub network: Real,
    timeout: Duration,
}

impl Caller {
    pub fn new(
        setup: &Setup<'_>,
        offer: &Handshake,
        address: SocketAddr,
        adjust: Adjust<'_>,
    ) -> Result<Self> {
        let start = || {
            let runtime = Builder::new_current_thread().enable_all().build()?;
            Ok((runtime, Workers::new(setup.workers)?))
        };
        let (runtime, workers) = start().map_err(Error::io("start the client's threads"))?;
        let credentials = setup.credentials.clone();
        let adjust = |side, config: &mut Config| {
            config.path = setup.link.as_ref().map_or(config.path, path_of);
            adjust(side, config)
        };
        Ok(Self {
            client: Client::new(offer, setup.registry, credentials, workers, &adjust)?,
            network: Real {
                address,
                runtime,
                link: setup.link.clone(),
            },
            timeout: setup.timeout,
        })
    }

    /// Makes one connection. An error is the harness's own; a failure is in the attempt.
    pub fn call(&self, peer: Peer) -> Result<Attempt> {
        let mut attempt = with_remote(&self.network, &self.client, peer, self.timeout)?;
        explain(&mut attempt, peer, &self.client);
        Ok(attempt)
    }

    /// Makes untimed connections for the ticket or token that it lacks, and says why if none comes.
    pub fn fetch(&self) -> Result<Option<Failure>> {
        let mut failure = None;
        for _ in 0..self.fetches() {
            if failure.is_none() && self.client.must_fetch() {
                failure = self.call(Peer::Stranger)?.observed.failure;
            }
        }
        Ok(self.client.must_fetch().then(|| match failure {
            Some(Failure { cause, detail, .. }) => {
                let lacking = if self.client.lacks_ticket() {
                    "ticket"
                } else {
                    "token"
                };
                let detail = format!(
                    "the connection that was to fetch a {lacking} failed: {cause}: {detail}"
                );
                Failure::new(Cause::NoTicket, detail)
            }
            None if self.client.lacks_ticket() => no_ticket(),
            None => Failure::new(
                Cause::NoTicket,
                "the server issued no token for --address token",
            ),
        }))
    }

    /// Over QUIC, an exchange may end without a ticket or a token whose packet was lost.
    fn fetches(&self) -> u32 {
        if self.client.case.carriage.is_quic() {
            5
        } else {
            1
        }
    }
}

pub(super) const TICKETS_OFF: &str = "turn its resumption on (--resumption, for `netbench server`), \
                                      or leave out --resumption and --early-data";

pub(super) fn no_ticket() -> Failure {
    Failure::new(
        Cause::NoTicket,
        format!("the server issued no ticket; {TICKETS_OFF}"),
    )
}
