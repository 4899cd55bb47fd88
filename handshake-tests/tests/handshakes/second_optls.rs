//! OPTLS written a second time, on unmodified rustls, from docs/protocols.md.
//!
//! It shares only the NIKE and the issuers' signature algorithms with ours. Its group, signer and
//! verifier are one object, which serves one connection.

use std::sync::{Arc, OnceLock};

use handshake_tests::{AUTHORITY, Pair};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{ActiveKeyExchange, CryptoProvider, SharedSecret, SupportedKxGroup};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::sign::{CertifiedKey, Signer, SigningKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, Error, NamedGroup,
    RootCertStore, ServerConfig, SignatureAlgorithm, SignatureScheme,
};
use tls_engine::{Alert, Identity, KeyPair, Schedule, Side};

use crate::refusals::lose_static_key;
use crate::rustls_interop::Mixed;
use crate::support::{expand_label, hmac};

#[derive(Debug)]
struct State {
    group: u16,
    scheme: u16,
    identity: Identity,
    ephemeral: KeyPair,
    peer_share: OnceLock<Vec<u8>>,
}

#[derive(Clone, Copy, Debug)]
struct Second(&'static State);

fn nike(own: &KeyPair, peer: &[u8]) -> Vec<u8> {
    let peer = own.algorithm().validate(peer).unwrap();
    peer.derive(own.secret()).unwrap().to_vec()
}

/// rustls hands over the whole content of a signature, which ends in the transcript hash.
fn mac(static_secret: &[u8], content: &[u8]) -> Vec<u8> {
    let key = expand_label(&hmac(&[0; 32], static_secret), "finished", &[]);
    hmac(&key, &content[content.len() - 32..])
}

fn roots() -> Arc<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add(AUTHORITY.chain()[0].clone().into()).unwrap();
    Arc::new(roots)
}

impl Second {
    fn new(identity: &Identity, (group, scheme): (u16, u16)) -> Self {
        Self(Box::leak(Box::new(State {
            group,
            scheme,
            identity: identity.clone(),
            ephemeral: identity.key().algorithm().generate().unwrap(),
            peer_share: OnceLock::new(),
        })))
    }

    fn provider(self) -> Arc<CryptoProvider> {
        Arc::new(suites::control::provider(vec![Box::leak(Box::new(self))]))
    }

    fn resolver(self) -> Arc<SingleCertAndKey> {
        let chain = self.0.identity.chain().iter().cloned().map(Into::into);
        Arc::new(CertifiedKey::new(chain.collect(), Arc::new(self)).into())
    }

    fn client(self) -> ClientConfig {
        ClientConfig::builder_with_provider(self.provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self))
            .with_client_cert_resolver(self.resolver())
    }

    fn server(self, mutual: bool) -> ServerConfig {
        let builder = ServerConfig::builder_with_provider(self.provider())
            .with_safe_default_protocol_versions()
            .unwrap();
        match mutual {
            true => builder.with_client_cert_verifier(Arc::new(self)),
            false => builder.with_no_client_auth(),
        }
        .with_cert_resolver(self.resolver())
    }

    fn check(
        self,
        content: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key_info = ParsedCertificate::try_from(leaf)?.subject_public_key_info();
        let key = &key_info[key_info.len() - self.0.ephemeral.public().len()..];
        let expected = mac(&nike(&self.0.ephemeral, key), content);
        if signed.scheme != self.scheme() || signed.signature() != expected {
            return Err(CertificateError::BadSignature.into());
        }
        Ok(HandshakeSignatureValid::assertion())
    }
}

impl SupportedKxGroup for Second {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        Ok(Box::new(*self))
    }

    fn name(&self) -> NamedGroup {
        self.0.group.into()
    }
}

impl ActiveKeyExchange for Second {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        self.0.peer_share.set(peer.to_vec()).unwrap();
        Ok(nike(&self.0.ephemeral, peer).into())
    }

    fn pub_key(&self) -> &[u8] {
        self.0.ephemeral.public()
    }

    fn group(&self) -> NamedGroup {
        self.name()
    }
}

impl SigningKey for Second {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered
            .contains(&self.scheme())
            .then(|| Box::new(*self) as _)
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::Unknown(0xff)
    }
}

impl Signer for Second {
    fn sign(&self, content: &[u8]) -> Result<Vec<u8>, Error> {
        let share = self.0.peer_share.get().unwrap();
        Ok(mac(&nike(self.0.identity.key(), share), content))
    }

    fn scheme(&self) -> SignatureScheme {
        self.0.scheme.into()
    }
}

/// The methods that rustls's two verifier traits have in common.
macro_rules! check_certificate_verify {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer<'_>,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(CertificateError::BadSignature.into())
        }

        fn verify_tls13_signature(
            &self,
            content: &[u8],
            leaf: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            self.check(content, leaf, signed)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![self.scheme()]
        }
    };
}

impl ServerCertVerifier for Second {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let stock = WebPkiServerVerifier::builder_with_provider(roots(), self.provider());
        stock
            .build()
            .unwrap()
            .verify_server_cert(leaf, issuers, name, ocsp, now)
    }

    check_certificate_verify!();
}

impl ClientCertVerifier for Second {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        let stock = WebPkiClientVerifier::builder_with_provider(roots(), self.provider());
        stock
            .build()
            .unwrap()
            .verify_client_cert(leaf, issuers, now)
    }

    check_certificate_verify!();
}

/// `pair` is mutual, and the server's side of it decides whether the handshake is.
fn join(pair: &Pair, our_side: Side, codes: (u16, u16)) -> Mixed {
    let second =
        |config: &tls_engine::Config| Second::new(config.identity.as_ref().unwrap(), codes);
    let mutual = pair.server.verifier.is_some();
    match our_side {
        Side::Client => Mixed::our_client(&pair.client, second(&pair.server).server(mutual)),
        Side::Server => Mixed::our_server(&pair.server, second(&pair.client).client()),
    }
}

const X25519: (u16, u16) = (0x001d, 0xff03);

#[test]
fn both_roles_both_schedules_and_both_kinds_of_authentication() {
    for schedule in [Schedule::Serial, Schedule::Pipelined] {
        for (side, mutual) in [Side::Client, Side::Server]
            .into_iter()
            .flat_map(|s| [(s, false), (s, true)])
        {
            let mut pair = Pair::optls().mutual().schedule(schedule);
            pair.server.verifier.take_if(|_| !mutual);
            let mut mixed = join(&pair, side, X25519);
            mixed.assert_agreement();
            assert_eq!(mixed.ours.peer().is_some(), mutual || side == Side::Client);
        }
    }
}

#[test]
fn each_catches_the_other_with_a_wrong_static_key() {
    for our_side in [Side::Client, Side::Server] {
        for impostor in [Side::Client, Side::Server] {
            let mut pair = Pair::optls().mutual();
            lose_static_key(pair.side(impostor));
            let mut mixed = join(&pair, our_side, X25519);
            assert!(mixed.settle().is_err());
            let expected = match impostor == our_side {
                true => tls_engine::Error::AlertReceived(Alert::DECRYPT_ERROR),
                false => tls_engine::Error::BadCertificateVerify,
            };
            assert_eq!(mixed.ours.error(), Some(&expected));
        }
    }
}

#[test]
fn both_roles_with_csidh() {
    let mut pair = Pair::new(optls::Optls, "ctidh-512", "ctidh-512").mutual();
    pair.server.verifier = None;
    for side in [Side::Client, Side::Server] {
        join(&pair, side, (0xfe14, 0xff14)).assert_agreement();
    }
}
