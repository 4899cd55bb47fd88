use std::sync::{Arc, OnceLock};

use tls_engine::{Algorithm, Nike};

use crate::algorithms::hybrid::NikePair;
use crate::{Error, algorithms, identifiers};

/// Algorithms by name: the built-in ones, and NIKEs that the user adds. Clones share the
/// algorithms found so far, but not later additions.
#[derive(Clone, Debug)]
pub struct Registry {
    entries: Vec<Entry>,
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
        Self {
            entries: algorithms::standard().into_iter().map(Entry::new).collect(),
        }
    }
}

impl Registry {
    /// Every name but those of hybrids.
    pub fn names(&self) -> Vec<String> {
        let names = self.entries.iter().map(|entry| entry.name.clone());
        names.collect()
    }

    /// The algorithm of exactly this name. `first+second` is the hybrid of two NIKEs.
    pub fn get(&self, name: &str) -> Result<Algorithm, Error> {
        let Some((first, second)) = name.split_once('+') else {
            return self.get_single(name);
        };
        let (first, second) = (self.get_single(first)?, self.get_single(second)?);
        let oids = [&first, &second].map(|part| &part.identifiers().key_algorithm[..]);
        let identifiers = identifiers::hashed(name, &oids.concat());
        let pair = NikePair::new(first, second)
            .map_err(|cause| Error::Unsuitable(format!("a hybrid joins two NIKEs: {cause}")))?;
        Ok(Algorithm::nike(identifiers, pair))
    }

    fn get_single(&self, name: &str) -> Result<Algorithm, Error> {
        let entry = self.entries.iter().find(|entry| entry.name == name);
        let entry = entry.ok_or_else(|| Error::UnknownAlgorithm(name.to_owned()))?;
        entry
            .algorithm
            .get_or_init(|| Err(Error::UnknownAlgorithm(name.to_owned())))
            .clone()
    }

    /// Adds a NIKE. Its code points and OID come from its name, which is made of 1 to 64 ASCII
    /// letters, digits, `-`, `_` and `.`.
    pub fn register_nike(&mut self, name: &str, nike: impl Nike) -> Result<Algorithm, Error> {
        let identifiers = identifiers::hashed(name, name.as_bytes());
        self.register(Algorithm::nike(identifiers, nike))
    }

    fn register(&mut self, algorithm: Algorithm) -> Result<Algorithm, Error> {
        let name = algorithm.name();
        let refuse = |reason| {
            let name = name.to_owned();
            Err(Error::BadName { name, reason })
        };
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        if !(1..=64).contains(&name.len()) || !name.bytes().all(allowed) {
            return refuse("use 1 to 64 ASCII letters, digits, '-', '_' and '.'");
        }
        let mut taken = self.entries.iter().map(|entry| &entry.name);
        if taken.any(|taken| taken.eq_ignore_ascii_case(name)) {
            return refuse("another algorithm has that name");
        }
        self.entries.push(Entry::new(algorithm.clone()));
        Ok(algorithm)
    }

    /// The name of the algorithm, or hybrid, whose public keys carry this identifier.
    pub(crate) fn name_of(&self, key_algorithm: &[u8]) -> Option<String> {
        let known = self.entries.iter().map(|entry| {
            let oid = match entry.algorithm.get() {
                Some(Ok(algorithm)) => algorithm.identifiers().key_algorithm.clone(),
                _ => identifiers::of_scheme(&entry.name).key_algorithm,
            };
            (entry.name.clone(), oid)
        });
        let singles: Vec<_> = known.collect();
        let hybrids = singles.iter().flat_map(|(first, first_oid)| {
            singles.iter().map(move |(second, second_oid)| {
                let hybrid = identifiers::hashed("", &[&first_oid[..], second_oid].concat());
                (format!("{first}+{second}"), hybrid.key_algorithm)
            })
        });
        let mut all = singles.iter().cloned().chain(hybrids);
        all.find(|(_, oid)| oid == key_algorithm)
            .map(|(name, _)| name)
    }
}
