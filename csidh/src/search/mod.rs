//! The search for batches, bounds and primes.

mod anneal;
mod layout;
mod objective;
mod prime;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use num_bigint::BigUint;

use self::layout::Layout;
use self::objective::Objective;
pub(crate) use self::prime::Ground;
use crate::parameters::{Algorithm, Description, FORMAT, KeySpace, Method, check_name};
use crate::{Backend, Error, Parameters, Result, Scheme};

/// A kind of scheme that a [`Search`] can find.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Family {
    /// Batches with a bound on the sum of |e|.
    Ctidh,
    /// Deterministic, with at most so many nonzero exponents in each batch.
    Dctidh,
    /// Deterministic and dummy-free, with exactly so many.
    DctidhDummyFree,
}

impl Family {
    fn method(self) -> Method {
        let (algorithm, key_space) = match self {
            Self::Ctidh => (Algorithm::Ctidh, KeySpace::Norm),
            Self::Dctidh => (Algorithm::Deterministic, KeySpace::AtMost),
            Self::DctidhDummyFree => (Algorithm::Deterministic, KeySpace::Exactly),
        };
        Method {
            algorithm,
            key_space,
            simba: Method::ONE_PRIDE,
        }
    }
}

/// The prime of a [`Search`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum SearchPrime {
    /// A built-in prime, such as `p2048-194`.
    Named(String),
    /// A new prime of one bit less than this, with as many small primes as is cheapest.
    Bits(u32),
}

/// A search for the parameters with the fastest derivation, by simulated annealing.
///
/// ```
/// use csidh::{Family, Search, SearchPrime};
///
/// let mut search = Search::new("small", Family::Dctidh, SearchPrime::Named("p512".into()), 20);
/// search.restarts = Some(1);
/// assert!(search.run()?.log2_keys() >= 20.0);
/// # Ok::<(), csidh::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Search {
    /// The name of the scheme to be found.
    pub name: String,
    /// Its kind.
    pub family: Family,
    /// Its prime.
    pub prime: SearchPrime,
    /// It has at least 2^`key_bits` keys.
    pub key_bits: u32,
    /// Whose prices count. This CPU need not be able to run it. By default, its fastest.
    pub backend: Option<Backend>,
    /// By default 0.
    pub seed: u64,
    /// How long to anneal, by default five minutes. Finding a new prime comes on top.
    pub budget: Duration,
    /// Stops after so many restarts. A search that ends this way has the same result for a seed on
    /// any number of threads.
    pub restarts: Option<u64>,
    /// By default, one for each core.
    pub threads: NonZeroUsize,
}

impl Search {
    /// A search with the default settings.
    pub fn new(name: &str, family: Family, prime: SearchPrime, key_bits: u32) -> Self {
        Self {
            name: name.into(),
            family,
            prime,
            key_bits,
            backend: None,
            seed: 0,
            budget: Duration::from_secs(300),
            restarts: None,
            threads: thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
        }
    }

    /// Returns the cheapest parameters that it found, base points included.
    pub fn run(&self) -> Result<Parameters> {
        self.run_on(&Ground::new(&self.prime)?)
    }

    pub(crate) fn run_on(&self, ground: &Ground) -> Result<Parameters> {
        check_name(&self.name)?;
        if Parameters::builtin_names().any(|name| name == self.name) {
            let cause = format!("{} is a built-in scheme; choose another name", self.name);
            return Err(Error::Parameters(cause));
        }
        let backend = self
            .backend
            .unwrap_or_else(|| Backend::fastest(ground.bits));
        let objective = || Objective::new(ground, self.family.method(), backend, self.key_bits);
        let most = objective().most_key_bits();
        if self.key_bits == 0 || f64::from(self.key_bits) > most {
            let cause = format!("this family and prime allow from 1 to at most {most:.0} key bits");
            return Err(Error::Parameters(cause));
        }

        let (start, next) = (Instant::now(), AtomicU64::new(0));
        let is_late = || start.elapsed() >= self.budget;
        let work = || {
            let (mut objective, mut found) = (objective(), Vec::new());
            loop {
                let restart = next.fetch_add(1, Ordering::Relaxed);
                if restart > 0 && (is_late() || self.restarts.is_some_and(|all| restart >= all)) {
                    return found;
                }
                let mut seeds = fastrand::Rng::with_seed(self.seed);
                let rng = fastrand::Rng::with_seed(seeds.u64(..).wrapping_add(restart));
                let best = anneal::run(&mut objective, rng, is_late);
                found.extend(best.map(|layout| (objective.final_cost(&layout), layout)));
            }
        };
        let mut found: Vec<(f64, Layout)> = thread::scope(|scope| {
            let workers = Vec::from_iter((0..self.threads.get()).map(|_| scope.spawn(work)));
            let join = |worker: thread::ScopedJoinHandle<_>| worker.join();
            let lists = workers.into_iter().map(join);
            lists
                .flat_map(|list| list.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        found.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
        let enough = |layout: &Layout| {
            layout.keys(self.family.method().key_space) >= BigUint::from(1u8) << self.key_bits
        };
        let (_, layout) = found
            .iter()
            .find(|(_, layout)| enough(layout))
            .ok_or_else(|| {
                let cause =
                    "the search found none with that many keys; give it more time or fewer bits";
                Error::Parameters(cause.into())
            })?;
        self.describe(ground, layout, backend)
    }

    fn describe(&self, ground: &Ground, layout: &Layout, backend: Backend) -> Result<Parameters> {
        let method = self.family.method();
        let idle = layout.idle_at_start(method);
        let mut description = Description {
            format: FORMAT,
            name: self.name.clone(),
            origin: Some(format!("a search for {backend}, with seed {}", self.seed)),
            algorithm: method.algorithm,
            key_space: method.key_space,
            simba: None,
            skip: layout.0[..idle].iter().map(|batch| batch.size).sum(),
            sizes: Some(layout.0[idle..].iter().map(|batch| batch.size).collect()),
            bounds: Some(layout.0[idle..].iter().map(|batch| batch.bound).collect()),
            each_bound: None,
            base_points: method.is_deterministic().then_some([0; 2]),
            prime: ground.prime_with(layout.primes())?,
        };
        if method.is_deterministic() {
            let draft = Parameters::new(description.clone())?;
            let scheme = Scheme::unchecked(&draft, Backend::fastest(ground.bits))?;
            description.base_points = Some(scheme.evaluator().find_base_points()?);
        }
        Parameters::new(description)
    }
}
