//! The parameter file format, in which the built-in schemes are written too.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{KeySpace, Parameters};
use crate::{Error, Result};

pub(crate) const FORMAT: u32 = 1;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Description {
    #[serde(default = "one")]
    pub format: u32,
    pub name: String,
    pub origin: Option<String>,
    pub algorithm: Algorithm,
    pub key_space: KeySpace,
    /// Prides, and the rounds that each takes before they merge.
    pub simba: Option<[u32; 2]>,
    #[serde(default)]
    pub skip: usize,
    pub sizes: Option<Vec<usize>>,
    pub bounds: Option<Vec<usize>>,
    pub each_bound: Option<usize>,
    pub base_points: Option<[u16; 2]>,
    /// A built-in prime's name, or a table of a [`Prime`].
    pub prime: toml::Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Algorithm {
    Original,
    Simba,
    Ctidh,
    Streamlined,
    Deterministic,
}

/// p = 2^two_adicity * odd_cofactor * product(ells) - 1
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Prime {
    pub two_adicity: u32,
    #[serde(default = "one")]
    pub odd_cofactor: u32,
    pub ells: Vec<u32>,
}

fn one() -> u32 {
    1
}

pub(super) fn builtin_schemes() -> &'static [Description] {
    #[derive(Deserialize)]
    struct Schemes {
        scheme: Vec<Description>,
    }
    static SCHEMES: LazyLock<Schemes> = LazyLock::new(|| {
        toml::from_str(include_str!("../../data/schemes.toml")).expect("tests read every scheme")
    });
    &SCHEMES.scheme
}

impl Prime {
    pub fn builtin(name: &str) -> Result<Self> {
        static PRIMES: LazyLock<BTreeMap<String, Prime>> = LazyLock::new(|| {
            toml::from_str(include_str!("../../data/primes.toml")).expect("tests read every prime")
        });
        PRIMES.get(name).cloned().ok_or_else(|| {
            let known = Vec::from_iter(PRIMES.keys().map(String::as_str)).join(", ");
            Error::Parameters(format!(
                "unknown prime {name:?}; the built-in ones are {known}"
            ))
        })
    }
}

impl Description {
    pub fn from_toml(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            #[serde(default = "one")]
            format: u32,
        }
        if text.len() > Parameters::MAX_FILE_BYTES {
            let limit = Parameters::MAX_FILE_BYTES;
            return Err(Error::Parameters(format!(
                "the file is over the limit of {limit} bytes"
            )));
        }
        let text = text.trim_start_matches('\u{feff}');
        let malformed = |error: toml::de::Error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = text
                .bytes()
                .take(start)
                .filter(|&byte| byte == b'\n')
                .count()
                + 1;
            Error::Parameters(format!("line {line}: {}", error.message()))
        };
        // The version goes first, since a later format may have keys that this one refuses.
        let Version { format } = toml::from_str(text).map_err(malformed)?;
        if format != FORMAT {
            let cause = format!("the file has format {format}, and this release reads {FORMAT}");
            return Err(Error::Parameters(cause));
        }
        toml::from_str(text).map_err(malformed)
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a description holds only numbers, text and lists")
    }

    pub fn resolve_prime(&self) -> Result<Prime> {
        match &self.prime {
            toml::Value::String(name) => Prime::builtin(name),
            table => Prime::deserialize(table.clone())
                .map_err(|error| Error::Parameters(format!("prime: {}", error.message()))),
        }
    }
}
