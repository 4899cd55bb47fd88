use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use csidh::{Backend, Parameters};
use tls_engine::{Algorithm, AlgorithmKind, Kem, Nike, Protocol, Signature};

use crate::algorithms::hybrid::{KemPair, NikePair, named_group};
use crate::algorithms::isogeny::{self, Csidh};
use crate::algorithms::module_isogeny::Mike;
use crate::algorithms::{SignatureSuite, added, composite};
use crate::{Error, Model, algorithms, identifiers};

/// Algorithms by name: the built-in ones, and the algorithms and protocols that the user adds. Clones
/// share the algorithms found so far, but not later additions.
#[derive(Clone, Debug)]
pub struct Registry {
    backend: Option<Backend>,
    entries: Vec<Entry>,
    protocols: Vec<(String, Arc<dyn Protocol>)>,
    /// By the name of their set, and the place of the entry that each stands in for.
    stand_ins: Arc<BTreeMap<String, BTreeMap<usize, Entry>>>,
}

#[derive(Clone, Debug)]
struct Entry {
    name: String,
    /// Empty for a built-in CSIDH scheme whose parameters have not been read yet.
    algorithm: Arc<OnceLock<Result<Algorithm, Error>>>,
}

impl Entry {
    fn new(algorithm: Algorithm) -> Self {
        Self {
            name: algorithm.name().to_owned(),
            algorithm: Arc::new(Ok(algorithm).into()),
        }
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new(None)
    }
}

impl Registry {
    /// The built-in algorithms, with CSIDH and [MIKE](crate::mike_backend) on `backend`, or each on
    /// its fastest for this CPU.
    pub fn new(backend: Option<Backend>) -> Self {
        let schemes = Parameters::builtin_names().map(|name| Entry {
            name: name.to_owned(),
            algorithm: Arc::default(),
        });
        let mike = mike::Parameters::all().iter().map(|&parameters| {
            let identifiers = identifiers::of_scheme(parameters.name());
            Entry::new(Algorithm::nike(identifiers, Mike::new(parameters, backend)))
        });
        let standard = algorithms::standard().into_iter().map(Entry::new);
        Self {
            backend,
            entries: schemes.chain(mike).chain(standard).collect(),
            protocols: Vec::new(),
            stand_ins: Arc::default(),
        }
    }

    /// Every name but those of hybrids.
    pub fn names(&self) -> Vec<String> {
        let names = self.entries.iter().map(|entry| entry.name.clone());
        names.collect()
    }

    /// The algorithm of exactly this name. `first+second` joins two signatures, or two KEMs or
    /// NIKEs. A pair that a standard defines comes under that one's name, whatever the order.
    pub fn get(&self, name: &str) -> Result<Algorithm, Error> {
        use AlgorithmKind::{Nike, Signature};
        let Some((first, second)) = name.split_once('+') else {
            return self.get_single(name);
        };
        if second.contains('+') {
            return Err(Error::Unsuitable(format!(
                "{name:?} has more than two parts; a hybrid joins exactly two algorithms"
            )));
        }
        let named = named_group([first, second]);
        let (first, second) = (self.get_single(first)?, self.get_single(second)?);
        let oids = [&first, &second].map(|part| &part.identifiers().key_algorithm[..]);
        let mut identifiers = identifiers::of_hybrid(name, oids);
        identifiers.is_modelled = first.is_modelled() || second.is_modelled();
        match (first.kind(), second.kind(), named) {
            (Signature, Signature, _) => {
                added::check_first_half(&first)?;
                Ok(composite::join(first, second))
            }
            (Signature, ..) | (_, Signature, _) => Err(Error::Unsuitable(format!(
                "{name} joins a signature with a key exchange; \
                 a hybrid joins two signatures, or two KEMs or NIKEs"
            ))),
            (Nike, Nike, _) => Ok(Algorithm::nike(identifiers, NikePair::new(first, second)?)),
            (.., Some(named)) if !identifiers.is_modelled => self.get_single(&named),
            _ => {
                identifiers.verify_scheme = None;
                Ok(Algorithm::kem(identifiers, KemPair::new(first, second)?))
            }
        }
    }

    fn get_single(&self, name: &str) -> Result<Algorithm, Error> {
        let entry = self.entries.iter().find(|entry| entry.name == name);
        let entry = entry.ok_or_else(|| Error::UnknownAlgorithm(name.to_owned()))?;
        let load = || {
            let parameters = Parameters::builtin(name).map_err(isogeny::convert)?;
            let nike = Csidh::new(parameters, self.backend);
            Ok(Algorithm::nike(identifiers::of_scheme(name), nike))
        };
        entry.algorithm.get_or_init(load).clone()
    }

    /// Adds a NIKE. Its code points and OID come from its name, which is made of 1 to 64 ASCII
    /// letters, digits, `-`, `_` and `.`.
    pub fn register_nike(&mut self, name: &str, nike: impl Nike) -> Result<Algorithm, Error> {
        let identifiers = identifiers::hashed(name, name.as_bytes());
        self.register(Algorithm::nike(identifiers, nike))
    }

    /// Adds a KEM, named as by [`register_nike`](Self::register_nike).
    pub fn register_kem(&mut self, name: &str, kem: impl Kem) -> Result<Algorithm, Error> {
        let identifiers = identifiers::of_name(name, AlgorithmKind::Kem);
        self.register(Algorithm::kem(identifiers, kem))
    }

    /// Adds a signature, named as by [`register_nike`](Self::register_nike). From then on, this
    /// process can verify the certificates that it signs.
    pub fn register_signature<S: Signature>(
        &mut self,
        name: &str,
        signature: S,
    ) -> Result<Algorithm, Error> {
        self.check_name(name)?;
        let identifiers = identifiers::of_name(name, AlgorithmKind::Signature);
        let algorithm = Algorithm::signature(identifiers, signature);
        added::add::<S>(&algorithm)?;
        self.register(algorithm)
    }

    /// Adds a protocol as `base/own`, such as `tls/padded`. `base` is the built-in one whose keys and
    /// options it takes, and `own` is made as a [NIKE's name](Self::register_nike) is.
    pub fn register_protocol(&mut self, name: &str, protocol: impl Protocol) -> Result<(), Error> {
        let fault = match name.split_once('/') {
            Some((_, own)) => self.name_fault(name, own),
            None => Some("start with the protocol that it builds on, as in tls/mine"),
        };
        if let Some(reason) = fault {
            let (name, reason) = (name.to_owned(), reason.to_owned());
            return Err(Error::BadProtocolName { name, reason });
        }
        self.protocols.push((name.to_owned(), Arc::new(protocol)));
        Ok(())
    }

    /// The added protocols, with their names.
    pub fn protocols(&self) -> impl Iterator<Item = (&str, &Arc<dyn Protocol>)> {
        self.protocols.iter().map(|(name, it)| (&**name, it))
    }

    /// Adds a CSIDH scheme under its own name, or finds it if it has been added before. Its code
    /// points and OID come from its mathematics.
    pub fn register_parameters(&mut self, parameters: Parameters) -> Result<Algorithm, Error> {
        let (name, fingerprint) = (parameters.name(), parameters.fingerprint());
        if Parameters::builtin(name).is_ok_and(|builtin| builtin.fingerprint() == fingerprint) {
            return self.get_single(name);
        }
        let identifiers = identifiers::hashed(name, fingerprint.as_bytes());
        match self.get_single(name) {
            Ok(known) if *known.identifiers() == identifiers => Ok(known),
            _ => {
                let nike = Csidh::new(parameters, self.backend);
                self.register(Algorithm::nike(identifiers, nike))
            }
        }
    }

    /// Adds a modelled algorithm, named as by [`register_nike`](Self::register_nike). It takes the
    /// place of one with exactly this name, whose code points and OID it keeps if it is of that kind.
    ///
    /// It gives no security. Only a `Config` that allows models and [`Authority::for_models`] accept
    /// it, and only such a `Config` accepts a [`Verifier::with_policy`] that names it.
    ///
    /// [`Authority::for_models`]: crate::Authority::for_models
    /// [`Verifier::with_policy`]: crate::Verifier::with_policy
    pub fn add_model(
        &mut self,
        name: &str,
        kind: AlgorithmKind,
        model: &Model,
    ) -> Result<Algorithm, Error> {
        let place = self.entries.iter().position(|entry| entry.name == name);
        let earlier = place.map(|_| self.get_single(name)).transpose()?;
        let algorithm = match earlier.filter(|earlier| earlier.kind() == kind) {
            Some(it) => model.algorithm(kind, it.identifiers().clone(), it.is_constant_time())?,
            None => model.algorithm(kind, identifiers::of_name(name, kind), true)?,
        };
        let Some(place) = place else {
            return self.register(algorithm);
        };
        self.entries[place] = Entry::new(algorithm.clone());
        Ok(algorithm)
    }

    /// Keeps a model of the algorithm `name` aside, in a set such as one machine's.
    pub fn add_stand_in(&mut self, set: &str, name: &str, model: &Model) -> Result<(), Error> {
        let place = self.entries.iter().position(|entry| entry.name == name);
        let place = place.ok_or_else(|| Error::UnknownAlgorithm(name.to_owned()))?;
        let real = self.get_single(name)?;
        let identifiers = real.identifiers().clone();
        let stand_in = model.algorithm(real.kind(), identifiers, real.is_constant_time())?;
        let sets = Arc::make_mut(&mut self.stand_ins);
        (sets.entry(set.to_owned()).or_default()).insert(place, Entry::new(stand_in));
        Ok(())
    }

    /// Puts the models of a set in their algorithms' places, as [`add_model`](Self::add_model) would.
    pub fn use_stand_ins(&mut self, set: &str) {
        for (&place, entry) in self.stand_ins.get(set).into_iter().flatten() {
            self.entries[place] = entry.clone();
        }
    }

    fn register(&mut self, algorithm: Algorithm) -> Result<Algorithm, Error> {
        self.check_name(algorithm.name())?;
        self.entries.push(Entry::new(algorithm.clone()));
        Ok(algorithm)
    }

    fn check_name(&self, name: &str) -> Result<(), Error> {
        self.name_fault(name, name).map_or(Ok(()), |reason| {
            let name = name.to_owned();
            Err(Error::BadName { name, reason })
        })
    }

    /// `own` is the part of `name` that the user is free to choose.
    fn name_fault(&self, name: &str, own: &str) -> Option<&'static str> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        let is_it = |taken: &str| taken.eq_ignore_ascii_case(name);
        if !(1..=64).contains(&own.len()) || !own.bytes().all(allowed) {
            Some("use 1 to 64 ASCII letters, digits, '-', '_' and '.'")
        } else if self.entries.iter().any(|entry| is_it(&entry.name)) {
            Some("another algorithm has that name")
        } else {
            (self.protocols().any(|(taken, _)| is_it(taken)))
                .then_some("another protocol has that name")
        }
    }

    /// The name of the algorithm, or hybrid, whose public keys carry this identifier. A composite
    /// with a declared half has none.
    pub(crate) fn name_of(&self, key_algorithm: &[u8]) -> Option<String> {
        let mut exchanges = Vec::new();
        for entry in &self.entries {
            let (oid, kind) = match entry.algorithm.get() {
                Some(Ok(it)) => (it.identifiers().key_algorithm.clone(), it.kind()),
                _ => (
                    identifiers::of_scheme(&entry.name).key_algorithm,
                    AlgorithmKind::Nike,
                ),
            };
            if oid == key_algorithm {
                return Some(entry.name.clone());
            }
            exchanges.extend((kind != AlgorithmKind::Signature).then_some((&entry.name, oid)));
        }
        if let Some(suite) = SignatureSuite::of_key(key_algorithm, &[]) {
            return Some(suite.name.to_owned());
        }
        let mut pairs = (exchanges.iter())
            .flat_map(|first| exchanges.iter().map(move |second| (first, second)));
        let (first, second) = pairs.find(|(first, second)| {
            identifiers::of_hybrid("", [&first.1, &second.1]).key_algorithm == key_algorithm
        })?;
        Some(format!("{}+{}", first.0, second.0))
    }
}
