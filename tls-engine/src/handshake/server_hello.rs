//! The server's part in negotiation.

use super::proof_share::{self, PROOF_SHARE};
use super::transcript::HelloHash;
use super::{
    Encapsulation, Handshake, KeyExchange, PeerShare, Task, alpn, group_code, is_host_name, random,
};
use crate::codec::{Prefix, Reader};
use crate::config::EarlyKeyPermit;
use crate::message::{
    ClientHello, ExtensionType, Extensions, HEADER_LEN, RETRY_RANDOM, ServerHello, TLS_1_3,
    decode_key_share, encode_key_share, framed_len,
};
use crate::{Algorithm, AlgorithmKind, Error, HandshakeType, KeyPair};

/// What a server has from an acceptable ClientHello.
pub struct Offer {
    /// The two ephemeral keys.
    pub exchange: KeyExchange,
    /// The server's share and the ephemeral secret, whose jobs have been asked for.
    pub encapsulation: Encapsulation,
    /// The ClientHello's extensions.
    pub extensions: Extensions,
    session_id: Vec<u8>,
    retried: bool,
    /// If early data follows that only the certified key would open.
    pub(super) first_data: Option<HelloHash>,
}

impl Handshake {
    /// Receives ClientHello, after a HelloRetryRequest if it had no usable share, and checks that
    /// the client accepts our long-term key.
    pub async fn receive_client_hello(&mut self) -> Result<Offer, Error> {
        self.receive_offer(|_| false).await
    }

    /// `needs_share` tells for which groups a full handshake needs the client's proof share.
    pub(super) async fn receive_offer(
        &mut self,
        needs_share: fn(&Algorithm) -> bool,
    ) -> Result<Offer, Error> {
        let early = self.begin_early_key();
        let mut hello = self.negotiate(false).await?;
        // The permit goes back here: a client that has spoken is bounded by the workers' queue.
        let early_key = early
            .map(|(key, _permit)| key)
            .filter(|_| self.group == self.config.groups[0]);
        self.shared().carrier.note_client_hello();

        let mut lacking = Extensions::default();
        if self.client_share_in(&hello)?.is_none() {
            lacking.set(ExtensionType::KEY_SHARE, |body| {
                body.u16(group_code(&self.group))
            })?;
        }
        if !self.is_resumed()
            && needs_share(&self.group)
            && proof_share::is_promised(&hello.extensions)
        {
            lacking.set(PROOF_SHARE, |_empty| {})?;
        }
        let retried = lacking != Extensions::default();
        if hello.extensions.has(ExtensionType::EARLY_DATA) {
            self.answer_early_data(retried)?;
        }
        let mut first_data = None;
        if retried {
            hello = self.ask_for_shares(&hello, lacking).await?;
        } else {
            first_data = self.consider_first_data(&hello)?;
        }
        let share = self.client_share_in(&hello)?;
        let share = share.ok_or(Error::IllegalParameter("no share in the requested group"))?;
        let mut peer = PeerShare::new(&self.group, share);
        let encapsulation = self.encapsulate_with(early_key, &mut peer, "ES");
        Ok(Offer {
            exchange: KeyExchange {
                own: encapsulation.key(),
                peer,
            },
            encapsulation,
            extensions: hello.extensions,
            session_id: hello.session_id,
            retried,
            first_data,
        })
    }

    /// Sends ServerHello, with the protocol's own `extensions` added, once our share exists.
    pub async fn send_server_hello(
        &mut self,
        offer: &Offer,
        mut extensions: Extensions,
    ) -> Result<(), Error> {
        let share = offer.encapsulation.ciphertext().await;
        extensions.set(ExtensionType::KEY_SHARE, |body| {
            encode_key_share(group_code(&self.group), share, body);
        })?;
        self.shared().counts.kex += share.len();
        self.send_hello(random()?, &offer.session_id, extensions, !offer.retried)
    }

    /// Sends EncryptedExtensions.
    pub fn send_encrypted_extensions(&mut self, extensions: &Extensions) -> Result<(), Error> {
        let kind = HandshakeType::ENCRYPTED_EXTENSIONS;
        let extensions = self.with_answers(extensions)?;
        self.send(kind, |body| extensions.encode(body))
    }

    pub(super) fn encrypted_extensions_len(&self, extensions: &Extensions) -> Result<usize, Error> {
        let extensions = self.with_answers(extensions)?;
        framed_len(|body| extensions.encode(body))
    }

    fn with_answers(&self, extensions: &Extensions) -> Result<Extensions, Error> {
        let mut extensions = extensions.clone();
        alpn::list(self.shared().alpn.as_slice(), &mut extensions)?;
        self.add_parameters(&mut extensions)?;
        Ok(extensions)
    }

    /// The size of EncryptedExtensions and of any CertificateRequest, for
    /// [`announce`](Self::announce).
    pub fn server_parameters_len(&self, extensions: &Extensions) -> Result<usize, Error> {
        let request = self.certificate_request(Extensions::default())?;
        let request_len = request.map_or(0, |body| HEADER_LEN + body.len());
        Ok(self.encrypted_extensions_len(extensions)? + request_len)
    }

    /// A NIKE share does not depend on the client's, so it can be begun before ClientHello.
    fn begin_early_key(&self) -> Option<(Task<KeyPair>, EarlyKeyPermit)> {
        // A pooled key is taken only later, so that silent peers cannot drain the pool.
        let pool = self.config.pool_for(&self.group);
        let pooled = pool.is_some_and(|pool| pool.available() > 0);
        if pooled || !self.is_pipelined() || self.group.kind() != AlgorithmKind::Nike {
            return None;
        }
        let permit = self.config.early_key_permit()?;
        Some((self.ephemeral_key(&self.group), permit))
    }

    /// Receives a ClientHello, and chooses the suite, the group, the application protocol and the ticket.
    async fn negotiate(&mut self, is_second: bool) -> Result<ClientHello, Error> {
        let kind = HandshakeType::CLIENT_HELLO;
        let hello = self.receive(kind, ClientHello::decode).await?;
        let extensions = &hello.extensions;
        let versions = extensions.get(ExtensionType::SUPPORTED_VERSIONS, |body| {
            body.list(Prefix::U8, Reader::u16)
        })?;
        if !versions.unwrap_or_default().contains(&TLS_1_3) {
            return Err(Error::ProtocolVersion);
        }
        if hello.compression_methods != [0] {
            return Err(Error::IllegalParameter("a compression method"));
        }
        check_resumption(extensions)?;
        self.check_hello_fields(extensions)?;
        let server_name = extensions.get(ExtensionType::SERVER_NAME, decode_server_name)?;
        self.shared().server_name = server_name;

        let mut suites = self.config.cipher_suites.iter();
        self.suite = *suites
            .find(|suite| hello.cipher_suites.contains(&suite.code()))
            .ok_or(Error::NoCommonCipherSuite)?;

        let supported = extensions.code_points(ExtensionType::SUPPORTED_GROUPS)?;
        let shares = key_shares(&hello)?;
        self.shared().counts.kex += shares.iter().map(|(_, share)| share.len()).sum::<usize>();
        self.count_proof_share(extensions);
        self.note_ocsp_request(extensions)?;
        self.choose_compression(extensions)?;
        // A group with a share saves a round trip; among equals, the first is our favourite.
        let groups = self.config.groups.iter();
        self.group = groups
            .filter(|group| supported.contains(&group_code(group)))
            .min_by_key(|group| shares.iter().all(|(code, _)| *code != group_code(group)))
            .ok_or(Error::NoCommonGroup)?
            .clone();

        self.choose_alpn(extensions)?;
        self.take_parameters(extensions)?;
        self.redeem_ticket(extensions, is_second)?;
        if !self.is_resumed() {
            let schemes = extensions.code_points(ExtensionType::SIGNATURE_ALGORITHMS)?;
            self.identity_among(&schemes)
                .ok_or(Error::NoCommonAuthentication)?;
        }
        Ok(hello)
    }

    fn client_share_in<'a>(&self, hello: &'a ClientHello) -> Result<Option<&'a [u8]>, Error> {
        let mut shares = key_shares(hello)?.into_iter();
        let found = shares.find(|(code, _)| *code == group_code(&self.group));
        Ok(found.map(|(_, share)| share))
    }

    /// Sends HelloRetryRequest, and returns the second ClientHello.
    async fn ask_for_shares(
        &mut self,
        first: &ClientHello,
        lacking: Extensions,
    ) -> Result<ClientHello, Error> {
        let (suite, group) = (self.suite, self.group.clone());
        self.fold_first_hello(self.transcript.len())?;
        self.send_hello(RETRY_RANDOM, &first.session_id, lacking, true)?;
        let second = self.negotiate(true).await?;
        if self.suite != suite || self.group != group || !repeats(first, &second)? {
            return Err(Error::IllegalParameter("a changed second ClientHello"));
        }
        Ok(second)
    }

    fn send_hello(
        &mut self,
        random: [u8; 32],
        session_id: &[u8],
        mut extensions: Extensions,
        is_first_message: bool,
    ) -> Result<(), Error> {
        extensions.set(ExtensionType::SUPPORTED_VERSIONS, |body| body.u16(TLS_1_3))?;
        let hello = ServerHello {
            random,
            session_id: session_id.to_vec(),
            cipher_suite: self.suite.code(),
            compression_method: 0,
            extensions,
        };
        self.send(HandshakeType::SERVER_HELLO, |body| hello.encode(body))?;
        // A session ID asks for middlebox compatibility.
        if is_first_message && !session_id.is_empty() {
            self.shared().carrier.note_compatibility_mode()?;
        }
        Ok(())
    }
}

/// Whether a second ClientHello leaves alone the fields that identify it, and offers no early data
/// (RFC 8446, section 4.1.2).
fn repeats(first: &ClientHello, second: &ClientHello) -> Result<bool, Error> {
    let name = |hello: &ClientHello| {
        let extensions = &hello.extensions;
        extensions.get(ExtensionType::SERVER_NAME, decode_server_name)
    };
    Ok(first.random == second.random
        && first.session_id == second.session_id
        && first.cipher_suites == second.cipher_suites
        && name(first)? == name(second)?
        && !second.extensions.has(ExtensionType::EARLY_DATA))
}

/// An offer to resume must be well formed even if it is declined (RFC 8446, sections 4.2.9 to 4.2.11).
fn check_resumption(extensions: &Extensions) -> Result<(), Error> {
    extensions.get(ExtensionType::EARLY_DATA, |_empty| Ok(()))?;
    if !extensions.has(ExtensionType::PRE_SHARED_KEY) {
        return Ok(());
    }
    if !extensions.ends_with(ExtensionType::PRE_SHARED_KEY) {
        return Err(Error::IllegalParameter("an extension after pre_shared_key"));
    }
    extensions.require(ExtensionType::PSK_KEY_EXCHANGE_MODES, |body| {
        body.nonempty_vector(Prefix::U8).map(drop)
    })
}

fn key_shares(hello: &ClientHello) -> Result<Vec<(u16, &[u8])>, Error> {
    hello.extensions.require(ExtensionType::KEY_SHARE, |body| {
        body.long_list(decode_key_share)
    })
}

fn decode_server_name(body: &mut Reader<'_>) -> Result<String, Error> {
    let names = body.list(Prefix::U16, |entry| {
        Ok((entry.u8()?, entry.vector(Prefix::U16)?))
    })?;
    match names[..] {
        [(0, name)] if is_host_name(name) => Ok(String::from_utf8_lossy(name).into_owned()),
        _ => Err(Error::IllegalParameter(
            "a server name that is no host name",
        )),
    }
}
