//! Reasons to doubt a result. Each is drawn from the stored run, so it returns with every table.

mod doubt;

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::mem::discriminant;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

pub(crate) use self::doubt::{Doubt, disturbed_attempts, doubts, is_marked, is_sound};
use crate::analyse::summary::Summary;
use crate::case::text::listed;
use crate::case::{Handshake, LinkSpec, Manifest, Metric, SIMULATED};
use crate::{Error, Shard};

/// Paths are those of `samples.csv` files.
/// The variants' names are stored in JSON and CSV tables.
#[derive(Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Warning {
    /// With the line and the cause.
    Unreadable(PathBuf, Option<u64>, String),
    /// Runs that are pooled drew the same losses.
    SharedSeed(u64),
    NoManifest(PathBuf),
    TornRow(PathBuf, u64),
    RemovedColumns(PathBuf, BTreeSet<&'static str>),
    Incomplete {
        file: PathBuf,
        found: u64,
        expected: u64,
    },
    Copies(u64),
    /// With the cause.
    UnusedBaseline(String),
    MissingShards {
        missing: Vec<RangeInclusive<u64>>,
        count: u64,
    },
    ShortShards {
        short: Vec<u64>,
        samples: u64,
    },
    RepeatedShard {
        shard: Shard,
        kept: PathBuf,
        left_out: PathBuf,
    },
    DebugBuild,
    /// Rows that were timed from packets lack the milestone that is compared.
    NotInPackets(Metric),
    VariableTime(String),
    /// Rows that were measured in different ways are shown together.
    Mixed(&'static str, BTreeSet<String>),
    /// With the case in words.
    Case(String, Doubt),
    /// The last of its kind to be shown, and how many more there are.
    AndMore(Box<Warning>, usize),
}

impl Warning {
    pub fn unreadable(file: PathBuf, error: Error) -> Self {
        match error {
            Error::Damaged { line, cause, .. } => Self::Unreadable(file, line, cause),
            Error::Io { source, .. } => Self::Unreadable(file, None, source.to_string()),
            other => Self::Unreadable(file, None, other.to_string()),
        }
    }

    /// Without the count of others like it.
    pub fn itself(&self) -> &Self {
        match self {
            Self::AndMore(last, _) => last,
            _ => self,
        }
    }

    /// The words for a page that others will read: the same wherever the run is stored.
    pub fn portable(&self) -> String {
        self.words(|file| {
            let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
            let outer = file.iter().count().saturating_sub(2);
            let inner = PathBuf::from_iter(file.iter().skip(outer));
            inner.display().to_string()
        })
    }

    fn words(&self, place: fn(&Path) -> String) -> String {
        match self {
            Self::Unreadable(file, None, cause) => format!("{} is left out: {cause}", place(file)),
            Self::Unreadable(file, Some(line), cause) => {
                format!("{} is left out from line {line} on: {cause}", place(file))
            }
            Self::SharedSeed(seed) => format!(
                "runs with the seed {seed} repeat the same losses and jitter, so their intervals \
                 are too narrow; extend one run, or give each a seed of its own"
            ),
            Self::NoManifest(file) => format!(
                "{} has no manifest.json beside it, so its machine is unknown",
                place(file)
            ),
            Self::TornRow(file, line) => format!(
                "{}:{line}: the last row is cut short, and is left out",
                place(file)
            ),
            Self::RemovedColumns(file, names) => format!(
                "{} lacks columns, which count as not measured: {}",
                place(file),
                listed(names, ", ")
            ),
            Self::Incomplete {
                file,
                found,
                expected,
            } => format!(
                "{} holds {found} of the run's {expected} attempts",
                place(file)
            ),
            Self::Copies(rows) => format!("rows given twice are counted once ({rows} of them)"),
            Self::MissingShards { missing, count } => {
                let gaps = missing.iter().map(|gap| match (gap.start(), gap.end()) {
                    (first, last) if first == last => first.to_string(),
                    (first, last) => format!("{first} to {last}"),
                });
                let gaps = listed(gaps, ", ");
                format!("of the run's {count} shards, these are missing from the table: {gaps}")
            }
            Self::RepeatedShard {
                shard,
                kept,
                left_out,
            } => format!(
                "shard {shard} was run twice and is counted once: {} is left out for {}; \
                 to count both, name the file and not its folder",
                place(left_out),
                place(kept)
            ),
            Self::UnusedBaseline(cause) => {
                let cause = cause.replace("\n ", "");
                format!("the experiment's baseline is not used: {cause}")
            }
            Self::ShortShards { short, samples } => format!(
                "some shards were extended to {samples} samples, and these were not: {}; \
                 resume each with --samples {samples}",
                listed(short, ", ")
            ),
            Self::DebugBuild => {
                "measured by a debug build, which computes slowly; build with --release".to_owned()
            }
            Self::NotInPackets(metric) => format!(
                "rows with a client_command have no time to {}; compare them with --metric cfin",
                metric.goal()
            ),
            Self::VariableTime(scheme) => {
                format!("{scheme} is variable-time: its timing reveals the key")
            }
            Self::Mixed(what, values) => {
                format!("the rows mix different {what}: {}", listed(values, "; "))
            }
            Self::Case(case, doubt) => format!("{case}: {doubt}"),
            Self::AndMore(last, more) => format!("{} (and {more} more like it)", last.words(place)),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words(|file| file.display().to_string()))
    }
}

pub(crate) fn review(cases: &[&Summary], manifests: &[Manifest]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if manifests.iter().any(|manifest| manifest.debug_build) {
        warnings.push(Warning::DebugBuild);
    }
    let schemes = (cases.iter()).flat_map(|summary| &summary.variable_time);
    let schemes = BTreeSet::from_iter(schemes.cloned());
    warnings.extend(schemes.into_iter().map(Warning::VariableTime));
    warnings.extend(mixtures(cases, manifests));
    warnings.extend(shared_seeds(manifests).map(Warning::SharedSeed));
    for summary in cases {
        let about = |doubt| {
            Warning::Case(
                format!("{} on {}", summary.name(), summary.case.link),
                doubt,
            )
        };
        warnings.extend(doubts(summary).into_iter().map(about));
    }
    warnings
}

fn shared_seeds(manifests: &[Manifest]) -> impl Iterator<Item = u64> {
    let (mut seen, mut shared) = (HashMap::<_, Vec<_>>::new(), BTreeSet::new());
    for run in manifests
        .iter()
        .filter(|run| ["packet", SIMULATED].contains(&&*run.network_backend))
    {
        let design = &run.experiment;
        let cases =
            (design.links.iter()).flat_map(|link| design.handshakes.iter().map(move |h| (link, h)));
        // An attempt's draws follow from the seed, its link and its number; before format 3, from
        // its case's number in the link's place. Shards are dealt by that number.
        let is_by_case = run.first_format.unwrap_or(run.format_version) < 3;
        // A simulation draws its times from the seed too.
        let repeats = |(_, (link, handshake)): &(_, (&LinkSpec, &Handshake))| {
            link.model().has_draws()
                || link.is_recorded()
                || run.network_backend == SIMULATED && handshake.compute.is_calibrated()
        };
        for (number, case) in cases.enumerate().filter(repeats) {
            let others = seen
                .entry((
                    run.seed,
                    &run.network_backend,
                    is_by_case.then_some(number),
                    case,
                ))
                .or_default();
            let overlaps = |&(its_number, other): &(usize, Shard)| {
                its_number != number || other == run.shard || other.count() != run.shard.count()
            };
            shared.extend(run.seed.filter(|_| others.iter().any(overlaps)));
            others.push((number, run.shard));
        }
    }
    shared.into_iter()
}

fn mixtures(cases: &[&Summary], manifests: &[Manifest]) -> impl Iterator<Item = Warning> {
    let cpus = manifests.iter().map(|manifest| manifest.cpu.clone());
    // Simulated pairs do not wait for one another.
    let in_real_time = (manifests.iter()).filter(|run| run.network_backend != SIMULATED);
    let jobs = in_real_time.map(|manifest| manifest.jobs.to_string());
    let (mut kernels, mut builds) = (BTreeSet::new(), BTreeSet::new());
    for run in manifests {
        let resumed = (run.resumed.iter()).map(|part| (&part.kernel, &part.version, &part.commit));
        for (kernel, version, commit) in resumed.chain([(&run.kernel, &run.version, &run.commit)]) {
            kernels.insert(kernel.clone());
            let profile = if run.debug_build { " (debug)" } else { "" };
            builds.insert(format!("{}{profile}", commit.as_ref().unwrap_or(version)));
        }
    }
    let networks = cases.iter().map(|case| case.network.clone());
    // Primes may differ in their best back end; the samples of one prime may not.
    let mut by_algorithms: HashMap<_, BTreeSet<String>> = HashMap::new();
    for Summary { case, backends, .. } in cases {
        let known = by_algorithms.entry((&case.handshake.kex, &case.handshake.auth));
        known.or_default().extend(backends.iter().cloned());
    }
    let backends = by_algorithms.into_values().filter(|used| used.len() > 1);
    let cores = cases.iter().filter_map(|case| case.get(Metric::Cores));
    let cores = cores.flat_map(|cores| [cores.min(), cores.max()].map(|it| it.value.to_string()));
    let mut definitions = HashMap::new();
    let mut schemes = Vec::from_iter(manifests.iter().flat_map(|run| &run.experiment.schemes));
    schemes.retain(|&(name, text)| *definitions.entry(name).or_insert(text) != text);
    let redefined = schemes
        .into_iter()
        .map(|(name, _)| name.clone())
        .collect::<BTreeSet<_>>();
    let redefined =
        (!redefined.is_empty()).then_some(Warning::Mixed("parameter files of one name", redefined));
    let kinds: [(_, BTreeSet<String>); 8] = [
        ("machines", cpus.collect()),
        ("kernels", kernels),
        ("builds of netbench", builds),
        ("network back ends", networks.collect()),
        ("field back ends", backends.flatten().collect()),
        ("numbers of cores", cores.collect()),
        ("numbers of pairs side by side", jobs.collect()),
        (
            "settings of --awake",
            manifests
                .iter()
                .map(|run| run.kept_awake.to_string())
                .collect(),
        ),
    ];
    let mixed = kinds.into_iter().filter(|(_, values)| values.len() > 1);
    mixed
        .map(|(what, values)| Warning::Mixed(what, values))
        .chain(redefined)
}

/// Keeps the first few of each kind, so that a wide sweep does not bury the rare ones.
pub(crate) fn abridged(warnings: Vec<Warning>) -> Vec<Warning> {
    const SHOWN: usize = 5;
    let kind = |warning: &Warning| {
        let detail = match warning {
            Warning::Case(_, doubt) => doubt.into(),
            Warning::Mixed(what, _) => *what,
            _ => "",
        };
        (discriminant(warning), detail)
    };
    let (mut totals, mut seen) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
    for warning in &warnings {
        *totals.entry(kind(warning)).or_default() += 1;
    }
    let abridge = |warning| {
        let (total, seen) = (totals[&kind(&warning)], seen.entry(kind(&warning)));
        match *seen.and_modify(|seen| *seen += 1).or_insert(1) {
            SHOWN if total > SHOWN => Some(Warning::AndMore(Box::new(warning), total - SHOWN)),
            ..=SHOWN => Some(warning),
            _ => None,
        }
    };
    warnings.into_iter().filter_map(abridge).collect()
}
