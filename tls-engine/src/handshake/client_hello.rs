//! The client's part in negotiation.

use std::net::IpAddr;

use super::proof_share::{self, PROOF_SHARE, ProofShare};
use super::{Handshake, KeyExchange, PeerShare, Task, alpn, group_code, random};
use crate::codec::{Prefix, Reader};
use crate::message::{
    ClientHello, ExtensionType, Extensions, RETRY_RANDOM, ServerHello, TLS_1_3, decode_key_share,
    encode_key_share,
};
use crate::{Algorithm, EarlyData, Error, HandshakeType, KeyPair, Secret};

const EXTENSION_HEADER_LEN: usize = 4;

/// The keys that a client sends first.
#[non_exhaustive]
pub struct ClientShare {
    /// Its favourite group.
    pub group: Algorithm,
    /// Its key pair in that group.
    pub key: Task<KeyPair>,
    /// The other [`key_shares`](crate::Config::key_shares).
    spares: Vec<Share>,
}

type Share = (Algorithm, Task<KeyPair>);

impl ClientShare {
    /// The one in `group` if there is one, and else the favourite.
    pub(super) fn nearest(&self, group: &Algorithm) -> Share {
        let spare = self.spares.iter().find(|(spare, _)| spare == group);
        (spare.cloned()).unwrap_or_else(|| (self.group.clone(), self.key.clone()))
    }
}

/// What a client has from the ServerHello.
#[non_exhaustive]
pub struct Answer {
    /// The two ephemeral keys.
    pub exchange: KeyExchange,
    /// Their secret, whose jobs have been asked for.
    pub secret: Task<Secret>,
    /// The ServerHello's extensions.
    pub extensions: Extensions,
    /// The share that a HelloRetryRequest asked for.
    pub(super) proof_share: Option<ProofShare>,
}

impl Handshake {
    /// Begins the client's ephemeral keys.
    pub fn client_share(&self) -> ClientShare {
        let (group, key) = self.begin_share(&self.group);
        let spares = self.config.groups[1..self.config.key_shares].iter();
        let spares = spares.map(|group| self.begin_share(group)).collect();
        ClientShare { group, key, spares }
    }

    fn begin_share(&self, group: &Algorithm) -> Share {
        (group.clone(), self.ephemeral_key(group))
    }

    /// Sends ClientHello with the protocol's own `extensions` added, follows a HelloRetryRequest,
    /// and receives ServerHello, which may answer the extensions in `answers`.
    pub async fn exchange_hellos(
        &mut self,
        share: ClientShare,
        extensions: Extensions,
        answers: &[ExtensionType],
    ) -> Result<Answer, Error> {
        let mut hello = self.client_hello(extensions)?;
        let mut shares = share.spares;
        shares.insert(0, (share.group, share.key));
        self.offer_shares(&mut hello, &shares).await?;
        self.send_early_data()?;
        self.shared().carrier.note_client_hello();
        let mut unsent = self.begin_first_data().await?;
        let first_hello_len = self.transcript.len();
        let mut reply = self.receive_reply(&hello).await?;

        let mut proof_share = None;
        if reply.random == RETRY_RANDOM {
            unsent = None;
            self.fold_first_hello(first_hello_len)?;
            if self.follow_retry(&mut hello, &reply.extensions)? {
                shares = vec![self.begin_share(&self.group)];
            }
            if reply.extensions.has(PROOF_SHARE) {
                proof_share = self.begin_proof_share();
            }
            if let Some(share) = &proof_share {
                self.add_proof_share(share, &mut hello.extensions).await?;
            }
            self.revise_offer(&mut hello)?;
            self.offer_shares(&mut hello, &shares).await?;
            let suite = self.suite;
            reply = self.receive_reply(&hello).await?;
            if reply.random == RETRY_RANDOM {
                return Err(Error::UnexpectedMessage(HandshakeType::HELLO_RETRY_REQUEST));
            }
            if self.suite != suite {
                return Err(Error::IllegalParameter("a second choice of cipher suite"));
            }
        }

        let usual = [
            ExtensionType::SUPPORTED_VERSIONS,
            ExtensionType::KEY_SHARE,
            ExtensionType::PRE_SHARED_KEY,
        ];
        let extensions = reply.extensions;
        extensions.check_answers(&hello.extensions, &[&usual, answers].concat())?;
        let (group, share) = extensions.require(ExtensionType::KEY_SHARE, decode_key_share)?;
        let taken = shares.into_iter().find(|(own, _)| group_code(own) == group);
        let (group, key) = taken.ok_or(Error::IllegalParameter("a key share in another group"))?;
        self.group = group;
        self.shared().counts.kex += share.len();
        self.read_verdict(&extensions)?;
        self.offered = hello.extensions;
        let mut peer = PeerShare::new(&self.group, share);
        let secret = self.decapsulate(&key, &mut peer, "ES");
        if let Some(unsent) = unsent {
            self.send_first_data(unsent).await?;
        }
        Ok(Answer {
            secret,
            exchange: KeyExchange {
                own: Some(key),
                peer,
            },
            extensions,
            proof_share,
        })
    }

    /// Receives EncryptedExtensions.
    pub async fn receive_encrypted_extensions(&mut self) -> Result<Extensions, Error> {
        let kind = HandshakeType::ENCRYPTED_EXTENSIONS;
        let extensions = self.receive(kind, Extensions::decode).await?;
        let allowed = [
            ExtensionType::SERVER_NAME,
            ExtensionType::SUPPORTED_GROUPS,
            ExtensionType::CACHED_INFO,
            ExtensionType::ALPN,
            ExtensionType::EARLY_DATA,
            ExtensionType::QUIC_TRANSPORT_PARAMETERS,
        ];
        extensions.check_answers(&self.offered, &allowed)?;
        extensions.get(ExtensionType::SERVER_NAME, |_empty| Ok(()))?;
        let accepted = extensions.get(ExtensionType::EARLY_DATA, |_empty| Ok(()))?;
        if accepted.is_some() && self.shared().early_data != EarlyData::Sent {
            return Err(Error::IllegalParameter(
                "an acceptance of early data without its ticket",
            ));
        }
        self.adopt_alpn(&extensions)?;
        self.take_parameters(&extensions)?;
        if !self.is_resumed() {
            self.settle_first_data(accepted.is_some())?;
        }
        Ok(extensions)
    }

    fn client_hello(&self, mut extensions: Extensions) -> Result<ClientHello, Error> {
        let server_name = self.shared().server_name.clone();
        // RFC 6066 allows no address as a server name.
        if let Some(name) = server_name.filter(|name| name.parse::<IpAddr>().is_err()) {
            extensions.set(ExtensionType::SERVER_NAME, |body| {
                body.nested(Prefix::U16, |list| {
                    list.u8(0);
                    list.vector(Prefix::U16, name.as_bytes());
                });
            })?;
        }
        extensions.set(ExtensionType::SUPPORTED_VERSIONS, |body| {
            body.u16_list(Prefix::U8, [TLS_1_3]);
        })?;
        extensions.set(ExtensionType::SUPPORTED_GROUPS, |body| {
            body.u16_list(Prefix::U16, self.config.groups.iter().map(group_code));
        })?;
        self.write_hello_fields(&mut extensions)?;
        self.request_ocsp(&mut extensions)?;
        self.offer_compression(&mut extensions)?;
        self.list_accepted_schemes(&mut extensions)?;
        alpn::list(&self.config.alpn, &mut extensions)?;
        self.add_parameters(&mut extensions)?;
        self.offer_resumption(&mut extensions)?;
        self.announce_first_data(&mut extensions)?;
        if let Some(len) = self.config.hello_padding.checked_sub(EXTENSION_HEADER_LEN) {
            extensions.set(ExtensionType::PADDING, |body| body.bytes(&vec![0; len]))?;
        }
        let suites = self.config.cipher_suites.iter();
        Ok(ClientHello {
            random: random()?,
            session_id: Vec::new(),
            cipher_suites: suites.map(|suite| suite.code()).collect(),
            compression_methods: vec![0],
            extensions,
        })
    }

    async fn offer_shares(
        &mut self,
        hello: &mut ClientHello,
        shares: &[Share],
    ) -> Result<(), Error> {
        let mut entries = Vec::new();
        for (group, key) in shares {
            entries.push((group_code(group), key.wait().await.public()));
        }
        hello.extensions.set(ExtensionType::KEY_SHARE, |body| {
            body.nested_long(|list| {
                for (group, share) in &entries {
                    encode_key_share(*group, share, list);
                }
            });
        })?;
        self.shared().counts.kex += entries.iter().map(|(_, share)| share.len()).sum::<usize>();
        self.count_proof_share(&hello.extensions);
        self.offer_ticket(hello)?;
        self.send(HandshakeType::CLIENT_HELLO, |body| hello.encode(body))
    }

    /// Receives a ServerHello or HelloRetryRequest, and adopts its cipher suite.
    async fn receive_reply(&mut self, hello: &ClientHello) -> Result<ServerHello, Error> {
        let kind = HandshakeType::SERVER_HELLO;
        let reply = self.receive(kind, ServerHello::decode).await?;
        let extensions = &reply.extensions;
        match extensions.get(ExtensionType::SUPPORTED_VERSIONS, Reader::u16)? {
            Some(TLS_1_3) => {}
            Some(_) => return Err(Error::IllegalParameter("a version that was not offered")),
            None => return Err(Error::ProtocolVersion),
        }
        if reply.session_id != hello.session_id || reply.compression_method != 0 {
            return Err(Error::IllegalParameter("a session ID or compression"));
        }
        let mut suites = self.config.cipher_suites.iter();
        self.suite = *suites
            .find(|suite| suite.code() == reply.cipher_suite)
            .ok_or(Error::IllegalParameter("a suite that was not offered"))?;
        Ok(reply)
    }

    /// Changes `hello` and the group as asked, and tells whether the group changed.
    fn follow_retry(&mut self, hello: &mut ClientHello, retry: &Extensions) -> Result<bool, Error> {
        let allowed = [
            ExtensionType::SUPPORTED_VERSIONS,
            ExtensionType::KEY_SHARE,
            ExtensionType::COOKIE,
            PROOF_SHARE,
        ];
        retry.check_answers(&hello.extensions, &allowed)?;
        let cookie = retry.get(ExtensionType::COOKIE, |body| {
            body.nonempty_vector(Prefix::U16)
        })?;
        if let Some(cookie) = cookie {
            let echo = &mut hello.extensions;
            echo.set(ExtensionType::COOKIE, |body| {
                body.vector(Prefix::U16, cookie);
            })?;
        }
        let pointless = Error::IllegalParameter("a HelloRetryRequest that cannot be followed");
        let wants_share = retry.get(PROOF_SHARE, |_empty| Ok(()))?.is_some();
        if wants_share && !proof_share::is_promised(&hello.extensions) {
            return Err(pointless);
        }
        let Some(code) = retry.get(ExtensionType::KEY_SHARE, Reader::u16)? else {
            return (cookie.is_some() || wants_share)
                .then_some(false)
                .ok_or(pointless);
        };
        let mut unsent = self.config.groups.iter().skip(self.config.key_shares);
        let group = unsent.find(|group| group_code(group) == code);
        self.group = group.ok_or(pointless)?.clone();
        Ok(true)
    }
}
