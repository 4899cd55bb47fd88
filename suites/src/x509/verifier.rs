use std::sync::Arc;

use rustls::pki_types::{CertificateDer, ServerName, TrustAnchor, UnixTime};
use tls_engine::{Algorithm, CertificateError, CertificateVerifier, CertifiedKey, Side, Subject};
use webpki::{EndEntityCert, anchor_from_trusted_cert};
use x509_cert::der::{self, AnyRef, Decode, Tag};
use x509_cert::ext::pkix::{KeyUsage, KeyUsages, SubjectAltName};
use x509_cert::spki::SubjectPublicKeyInfoOwned;
use x509_cert::{Certificate, TbsCertificate};

use super::modelled::ModelledPaths;
use super::{
    Logs, auth_bytes, certified_key, leaf_usage, limits, ocsp, parse, parse_chain, self_signed,
    signer_name,
};
use crate::Error;
use crate::algorithms::{Listing, SIGNATURES, SignatureSuite, is_key_of, verifiers};

/// The most certificates that a peer may send.
const MAX_CHAIN_LEN: usize = 8;

/// The root certificates that an end trusts.
#[derive(Clone, Debug)]
pub struct Roots {
    certificates: Vec<Vec<u8>>,
}

impl Roots {
    /// Trusts these DER certificates, of which there must be at least one.
    pub fn new(certificates: Vec<Vec<u8>>) -> Result<Self, Error> {
        let roots = Self { certificates };
        if roots.certificates.is_empty() || roots.anchors().len() < roots.certificates.len() {
            let reason = "a root is missing or does not parse";
            return Err(Error::Certificate(reason.to_owned()));
        }
        Ok(roots)
    }

    /// Trusts those of a bundle's DER certificates that parse and whose signatures can be verified.
    pub fn from_bundle(mut certificates: Vec<Vec<u8>>) -> Result<Self, Error> {
        certificates.retain(|der| {
            let key = parse(der).map(|it| it.tbs_certificate.subject_public_key_info);
            key.is_ok_and(|key| signer_name(&key).is_some())
                && anchor_from_trusted_cert(&CertificateDer::from(&der[..])).is_ok()
        });
        if certificates.is_empty() {
            let known = Vec::from_iter(SIGNATURES.iter().map(|suite| suite.name)).join(", ");
            return Err(Error::Unsuitable(format!(
                "none of its certificates can serve as a root, whose key must be one of {known}, \
                 ecdsa-p521, or RSA of 2048 to 8192 bits"
            )));
        }
        Ok(Self { certificates })
    }

    /// The names of the registry's signature algorithms that its keys have, in the order of the roots.
    pub fn algorithms(&self) -> impl Iterator<Item = &'static str> {
        (self.certificates.iter()).filter_map(|der| signature_of_key(der))
    }

    /// The names of the keys above a server's leaf on its verified path: the issuer's first, and
    /// the root's last. A root that is its own leaf gives its own. It verifies the path anew, but
    /// not the server's name, and knows no models.
    pub fn signers(&self, chain: &[Vec<u8>]) -> Result<Vec<String>, CertificateError> {
        let keys = self.verify_path(&self.anchors(), chain, Side::Server)?;
        let names = keys.iter().map(signer_name).collect::<Option<_>>();
        names.ok_or(CertificateError::UnsupportedAlgorithm)
    }

    /// Gives the keys above the leaf on the verified path, which need not follow the order of
    /// `chain`. There is at least one.
    fn verify_path(
        &self,
        anchors: &[TrustAnchor<'_>],
        chain: &[Vec<u8>],
        holder: Side,
    ) -> Result<Vec<SubjectPublicKeyInfoOwned>, CertificateError> {
        let refusal = |error| match limits::behind(&error, chain, &self.certificates) {
            Some(limit) => CertificateError::Limit(limit),
            None => convert(error),
        };
        let chain = Vec::from_iter(chain.iter().map(|der| CertificateDer::from(&der[..])));
        let (leaf, issuers) = chain.split_first().ok_or(CertificateError::Malformed)?;
        let leaf = EndEntityCert::try_from(leaf).map_err(refusal)?;
        let purpose = match holder {
            Side::Server => webpki::KeyUsage::server_auth(),
            Side::Client => webpki::KeyUsage::client_auth(),
        };
        let now = UnixTime::now();
        let is_root = || (self.certificates.iter()).any(|root| **root == *leaf.der());
        let path = leaf.verify_for_usage(verifiers(), anchors, issuers, now, purpose, None, None);
        let path = match path {
            Err(webpki::Error::CaUsedAsEndEntity) if is_root() => {
                self_signed::verify(&leaf, holder, now)?;
                let own = SubjectPublicKeyInfoOwned::from_der(&leaf.subject_public_key_info());
                return Ok(vec![own.map_err(malformed)?]);
            }
            path => path.map_err(refusal)?,
        };
        let mut keys = Vec::new();
        for issuer in path.intermediate_certificates() {
            let issuer = parse(&issuer.der()).map_err(malformed)?;
            check_usage(&issuer, KeyUsages::KeyCertSign)?;
            keys.push(issuer.tbs_certificate.subject_public_key_info);
        }
        let root = AnyRef::new(Tag::Sequence, &path.anchor().subject_public_key_info);
        keys.push(root.and_then(AnyRef::decode_as).map_err(malformed)?);
        Ok(keys)
    }

    pub(super) fn own(certificate: &[u8]) -> Self {
        Self {
            certificates: vec![certificate.to_vec()],
        }
    }

    /// The certificates in DER.
    pub fn certificates(&self) -> &[Vec<u8>] {
        &self.certificates
    }

    pub(crate) fn anchors(&self) -> Vec<TrustAnchor<'static>> {
        let anchor = |certificate: &Vec<u8>| {
            let certificate = CertificateDer::from(&certificate[..]);
            Some(anchor_from_trusted_cert(&certificate).ok()?.to_owned())
        };
        self.certificates.iter().filter_map(anchor).collect()
    }
}

fn signature_of_key(certificate: &[u8]) -> Option<&'static str> {
    let certificate = parse(certificate).ok()?;
    let (key_id, public) = certified_key(&certificate).ok()?;
    Some(SignatureSuite::of_key(&key_id, public)?.name)
}

/// What a server must show beside a valid path. A client's chain needs none of it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Policy {
    /// The logs whose SCTs are verified. Those of others are ignored.
    pub logs: Logs,
    /// How many of them must have signed the leaf.
    pub scts: usize,
    /// Whether a current, good OCSP response from the leaf's issuer, or its responder, must come with it.
    pub ocsp: bool,
    /// Whether the hello lists every signature that can be verified, for a server whose authorities
    /// are not known beforehand.
    pub any_issuer: bool,
    /// The certificates in DER, lowest first, that stand in for those which a server with a lone leaf
    /// has left out. They are verified as if it had sent them, and are not trusted.
    pub intermediates: Vec<Vec<u8>>,
}

/// Validates paths with webpki, and checks key usage, which webpki leaves out.
#[derive(Debug)]
pub struct Verifier {
    roots: Roots,
    anchors: Vec<TrustAnchor<'static>>,
    key_algorithms: Vec<Algorithm>,
    listing: Listing,
    policy: Policy,
    /// In webpki's place, if a chain may hold a model.
    modelled: Option<ModelledPaths>,
}

impl Verifier {
    /// Accepts chains to `roots` whose leaf has a key of one of `key_algorithms`. Issuers may use
    /// any built-in signature algorithm. A modelled algorithm among them makes it one
    /// for experiments only, whatever chain it is given.
    pub fn new(roots: &Roots, key_algorithms: &[Algorithm]) -> Arc<Self> {
        Self::with_policy(roots, key_algorithms, &[], Policy::default())
    }

    /// As [`new`](Self::new), and a server must meet `policy`. The hello lists every algorithm among
    /// `signers`, which should name those of the intermediates and logs. Issuers may use the models
    /// among them, and it is then for experiments only.
    pub fn with_policy(
        roots: &Roots,
        key_algorithms: &[Algorithm],
        signers: &[Algorithm],
        policy: Policy,
    ) -> Arc<Self> {
        let all = [key_algorithms, signers].concat();
        let modelled = all
            .iter()
            .any(Algorithm::is_modelled)
            .then(|| ModelledPaths {
                roots: Vec::from_iter(roots.certificates.iter().filter_map(|der| parse(der).ok())),
                signers: Vec::from_iter(signers.iter().filter(|it| it.is_modelled()).cloned()),
            });
        Arc::new(Self {
            roots: roots.clone(),
            anchors: roots.anchors(),
            key_algorithms: key_algorithms.to_vec(),
            listing: match policy.any_issuer {
                true => Listing::Any,
                false => Listing::of(roots.algorithms(), &all),
            },
            policy,
            modelled,
        })
    }

    /// Gives the key of the leaf's issuer.
    fn verify_path(
        &self,
        chain: &[Vec<u8>],
        subject: Subject<'_>,
    ) -> Result<SubjectPublicKeyInfoOwned, CertificateError> {
        let holder = match subject {
            Subject::Server(_) => Side::Server,
            Subject::Client => Side::Client,
        };
        let mut keys = self.roots.verify_path(&self.anchors, chain, holder)?;
        if let Subject::Server(name) = subject {
            check_name(&chain[0], name)?;
        }
        Ok(keys.swap_remove(0))
    }

    /// Holds a server's leaf to the policy, and enters its OCSP response in `key`.
    fn apply_policy(
        &self,
        leaf: &TbsCertificate,
        issuer: &SubjectPublicKeyInfoOwned,
        response: Option<&[u8]>,
        key: &mut CertifiedKey,
    ) -> Result<(), CertificateError> {
        let models = self.modelled.as_ref().map_or(&[][..], |it| &it.signers);
        if self.wants_scts() {
            let found = self.policy.logs.count_signers(leaf, issuer, models)?;
            let needed = self.policy.scts;
            if found < needed {
                return Err(CertificateError::TooFewScts { found, needed });
            }
        }
        if self.wants_ocsp() {
            let response = response.ok_or(CertificateError::OcspMissing)?;
            key.auth_bytes += ocsp::verify(response, leaf, issuer, models)?;
            key.ocsp = Some(response.to_vec());
        }
        Ok(())
    }
}

impl CertificateVerifier for Verifier {
    fn key_algorithms(&self) -> &[Algorithm] {
        &self.key_algorithms
    }

    fn certificate_schemes(&self) -> Vec<u16> {
        let mut schemes = Vec::from_iter(self.listing.schemes().iter().map(|(code, _)| *code));
        let signers = self.modelled.iter().flat_map(|paths| &paths.signers);
        for scheme in signers.filter_map(|signer| signer.identifiers().verify_scheme) {
            if !schemes.contains(&scheme) {
                schemes.push(scheme);
            }
        }
        schemes
    }

    fn is_modelled(&self) -> bool {
        self.modelled.is_some()
    }

    fn wants_scts(&self) -> bool {
        self.policy.scts > 0 || self.policy.logs.keys().len() > 0
    }

    fn wants_ocsp(&self) -> bool {
        self.policy.ocsp
    }

    fn intermediates(&self) -> &[Vec<u8>] {
        &self.policy.intermediates
    }

    fn verify(
        &self,
        sent: &[Vec<u8>],
        ocsp: Option<&[u8]>,
        subject: Subject<'_>,
    ) -> Result<CertifiedKey, CertificateError> {
        let chain = match (sent, subject, self.intermediates()) {
            ([_], Subject::Server(_), held @ [_, ..]) => &[sent, held].concat(),
            _ => sent,
        };
        if chain.len() > MAX_CHAIN_LEN {
            let reason = format!("the chain has more than {MAX_CHAIN_LEN} certificates");
            return Err(CertificateError::Other(reason));
        }
        let certificates = parse_chain(chain).map_err(malformed);
        let issuer = match &self.modelled {
            None => self.verify_path(chain, subject)?,
            Some(paths) => paths.verify(certificates.as_ref().map_err(Clone::clone)?, subject)?,
        };
        let certificates = certificates?;
        let leaf = certificates.first().ok_or(CertificateError::Malformed)?;
        let (key_id, public) = certified_key(leaf).map_err(malformed)?;
        let mut accepted = self.key_algorithms.iter();
        let algorithm = accepted
            .find(|algorithm| is_key_of(algorithm, &key_id, public))
            .ok_or(CertificateError::UnsupportedAlgorithm)?;
        check_usage(leaf, leaf_usage(algorithm.kind()))?;
        let size = auth_bytes(&certificates[..sent.len()]);
        let mut key = CertifiedKey::new(algorithm.clone(), public, sent, size);
        if let Subject::Server(_) = subject {
            self.apply_policy(&leaf.tbs_certificate, &issuer, ocsp, &mut key)?;
        }
        Ok(key)
    }
}

fn check_name(leaf: &[u8], name: &str) -> Result<(), CertificateError> {
    let leaf = CertificateDer::from(leaf);
    let leaf = EndEntityCert::try_from(&leaf).map_err(convert)?;
    let name = ServerName::try_from(name).map_err(|_| CertificateError::WrongName)?;
    leaf.verify_is_valid_for_subject_name(&name).map_err(|error| {
        match parse(&leaf.der()).and_then(|leaf| leaf.tbs_certificate.get::<SubjectAltName>()) {
            Ok(None) => CertificateError::Other(
                "it has no subjectAltName, and a common name does not count; \
                 make it with `openssl req -addext subjectAltName=DNS:NAME`, and sign a request with `-copy_extensions copy`"
                    .to_owned(),
            ),
            _ => convert(error),
        }
    })
}

/// A certificate without the extension may be used for anything.
fn check_usage(certificate: &Certificate, needed: KeyUsages) -> Result<(), CertificateError> {
    match certificate.tbs_certificate.get().map_err(malformed)? {
        Some((_, KeyUsage(usages))) if !usages.contains(needed) => {
            Err(CertificateError::WrongUsage)
        }
        _ => Ok(()),
    }
}

fn malformed(_: der::Error) -> CertificateError {
    CertificateError::Malformed
}

fn convert(error: webpki::Error) -> CertificateError {
    use webpki::Error as E;
    match error {
        E::BadDer | E::BadDerTime | E::TrailingData(_) | E::MalformedExtensions => {
            CertificateError::Malformed
        }
        E::CertExpired { .. } => CertificateError::Expired,
        E::CertNotValidYet { .. } => CertificateError::NotYetValid,
        E::UnknownIssuer => CertificateError::UnknownIssuer,
        E::InvalidSignatureForPublicKey => CertificateError::BadSignature,
        E::CertNotValidForName(_) => CertificateError::WrongName,
        E::RequiredEkuNotFoundContext(_) | E::EmptyEkuExtension => CertificateError::WrongUsage,
        E::UnsupportedSignatureAlgorithmContext(_)
        | E::UnsupportedSignatureAlgorithmForPublicKeyContext(_) => {
            CertificateError::UnsupportedAlgorithm
        }
        E::UnsupportedCertVersion => CertificateError::Other(
            "it is of X.509 version 1, which only a root may be; \
             sign it again with an extension, as with `openssl x509 -req -extfile`"
                .to_owned(),
        ),
        E::CaUsedAsEndEntity => CertificateError::Other(
            "the leaf has CA:TRUE and is not itself a trusted root; trust it, \
             or make it with `openssl req -addext basicConstraints=CA:FALSE`"
                .to_owned(),
        ),
        other => CertificateError::Other(other.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Authority, Registry};

    #[test]
    fn each_kind_of_key_needs_its_own_usage() {
        let registry = Registry::default();
        let authority = Authority::root("CA", &registry.get("ed25519").unwrap()).unwrap();
        let cases = [
            ("x25519", KeyUsages::KeyAgreement),
            ("mlkem512", KeyUsages::KeyEncipherment),
            ("ed25519", KeyUsages::DigitalSignature),
        ];
        for (name, needed) in cases {
            let algorithm = registry.get(name).unwrap();
            let key = algorithm.generate().unwrap();
            let verifier = Verifier::new(&authority.roots(), &[algorithm]);
            for (_, usage) in cases {
                let leaf = authority.issue_for(&["a"], key.clone(), usage).unwrap();
                let refusal = verifier
                    .verify(leaf.chain(), None, Subject::Server("a"))
                    .err();
                let expected = (usage != needed).then_some(CertificateError::WrongUsage);
                assert_eq!(refusal, expected, "{name} with {usage:?}");
            }
        }
    }
}
