//! Experiments, from a preset or a file. One that loads has been checked in full.

mod calibrated;
mod catalog;
mod declarations;
mod document;
mod faults;
mod read;

use std::path::Path;
use std::time::Duration;

use csidh::Parameters;
use suites::Registry;

pub(crate) use self::catalog::{Catalog, is_path, read_parameters};
use self::faults::Faults;
pub(crate) use self::read::TOP_SETTINGS;
use super::file;
use crate::case::text::quoted;
use crate::case::{Design, Handshake, Manifest, units};
use crate::store::folder::MANIFEST;
use crate::{Error, Result};

/// The preset of a run that names none.
pub(crate) const FIRST_RUN: &str = "tour";

pub(crate) const PRESETS: [(&str, &str); 13] = [
    ("quick", include_str!("../../../presets/quick.toml")),
    ("paper", include_str!("../../../presets/paper.toml")),
    ("best", include_str!("../../../presets/best.toml")),
    ("crossover", include_str!("../../../presets/crossover.toml")),
    ("loss", include_str!("../../../presets/loss.toml")),
    (
        "candidates",
        include_str!("../../../presets/candidates.toml"),
    ),
    (
        "signatures",
        include_str!("../../../presets/signatures.toml"),
    ),
    ("nikes", include_str!("../../../presets/nikes.toml")),
    ("web", include_str!("../../../presets/web.toml")),
    ("mobile", include_str!("../../../presets/mobile.toml")),
    ("iot", include_str!("../../../presets/iot.toml")),
    ("quic", include_str!("../../../presets/quic.toml")),
    (FIRST_RUN, include_str!("../../../presets/tour.toml")),
];

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_SAMPLES: u64 = 1_000_000;
const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

pub(crate) const DEFAULT_SAMPLES: u64 = 20;
/// Room for six group actions at 9216 bits.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

/// Handshakes, links and a number of samples, with the algorithms that they name.
#[derive(Clone)]
pub struct Experiment {
    pub(crate) design: Design,
    pub(crate) registry: Registry,
    /// Those from parameter files.
    pub(crate) own_schemes: Vec<Parameters>,
}

impl Experiment {
    /// Loads the preset of this name, or else the file at this path.
    pub fn load(source: impl AsRef<Path>, registry: &Registry) -> Result<Self> {
        Self::load_as_written(source.as_ref(), registry)?.calibrated()
    }

    /// Without its calibration files and recordings, which need not exist yet.
    pub(crate) fn load_as_written(path: &Path, registry: &Registry) -> Result<Self> {
        let name = path.to_string_lossy();
        let is_named = |(preset, _): &&(&str, _)| preset.eq_ignore_ascii_case(&name);
        if let Some((name, text)) = PRESETS.iter().find(is_named) {
            return Self::parse_as_written(name, text, registry);
        }
        if path.is_dir() {
            let cause = format!(
                "{name} is a folder, not an experiment; `table` shows a run, and --resume finishes one"
            );
            return Err(Error::Usage(cause));
        }
        if !path.exists() {
            let presets = PRESETS.map(|(name, _)| name).join(", ");
            let cause =
                format!("{name} is neither a file nor a preset; the presets are: {presets}");
            return Err(Error::Usage(cause));
        }
        let text = file::read(path, MAX_FILE_BYTES).map_err(|e| Error::Usage(e.to_string()))?;
        Self::parse_as_written(&name, &text, registry)
    }

    /// Reads an experiment from TOML. `name` stands in error messages and in the manifest. Paths
    /// of the files that it names start from its folder.
    pub fn parse(name: &str, text: &str, registry: &Registry) -> Result<Self> {
        Self::parse_as_written(name, text, registry)?.calibrated()
    }

    fn parse_as_written(name: &str, text: &str, registry: &Registry) -> Result<Self> {
        let text = &document::tidy(text);
        let folder = Path::new(name).parent().unwrap_or(Path::new(""));
        let mut catalog = Catalog::new(registry.clone(), folder);
        let faults = Faults::new(text);
        catalog.allow_models(None)?;
        let mut design = read::design(name, text, &mut catalog, &faults).unwrap_or_default();
        faults.check(name)?;
        if design.has_commands() {
            let folder = folder.join(".").canonicalize().unwrap_or(folder.to_owned());
            design.commands_folder = Some(folder.to_string_lossy().into_owned());
        }
        Ok(Self {
            design,
            registry: catalog.registry,
            own_schemes: catalog.files.into_values().collect(),
        })
    }

    /// The experiment of the run in this folder.
    pub(crate) fn stored(folder: &Path, registry: &Registry) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let mut design = Manifest::read(&path)?.experiment;
        let limit = timeout(&format!("{}ns", design.timeout_ns));
        let has_cases = (design.cases() > 0).then_some(());
        (has_cases.ok_or_else(|| "the experiment has no cases".to_owned()))
            .and(limit)
            .and(check_samples(design.samples))
            .map_err(|cause| Error::damaged(&path, None, cause))?;
        super::recorded::read_kept(&mut design.links, folder)?;
        let (mut registry, mut own_schemes) = (registry.clone(), Vec::new());
        for text in design.schemes.values() {
            let parameters =
                Parameters::from_toml(text).map_err(|cause| Error::damaged(&path, None, cause))?;
            registry.register_parameters(parameters.clone())?;
            own_schemes.push(parameters);
        }
        for handshake in &design.handshakes {
            check_runnable(handshake, &registry).map_err(|cause| {
                Error::Refused(format!(
                    "cannot make the attempts of {}: {cause}",
                    folder.display()
                ))
            })?;
        }
        (design.add_stand_ins(&mut registry)).map_err(|it| Error::damaged(&path, None, it))?;
        Ok(Self {
            design,
            registry,
            own_schemes,
        })
    }

    /// Replaces the number of attempts per case.
    pub fn set_samples(&mut self, samples: u64) -> Result<()> {
        self.design.samples = check_samples(samples).map_err(Error::Usage)?;
        Ok(())
    }

    /// Replaces the seed of loss, jitter and replayed times.
    pub fn set_seed(&mut self, seed: u64) {
        self.design.seed = Some(seed);
    }
}

impl Catalog {
    /// Lets names mean the published models, and adds those that an experiment file declares.
    pub fn allow_models(&mut self, path: Option<&Path>) -> Result<()> {
        self.takes_models = true;
        let Some(path) = path else { return Ok(()) };
        let text = file::read(path, MAX_FILE_BYTES).map_err(|e| Error::Usage(e.to_string()))?;
        let text = &document::tidy(&text);
        let faults = Faults::new(text);
        read::algorithms_alone(text, self, &faults);
        faults.check(&path.to_string_lossy())
    }
}

/// A stored run may be another program's, with protocols and algorithms of its own.
fn check_runnable(handshake: &Handshake, registry: &Registry) -> Result<(), String> {
    handshake.protocol.implementation(registry)?;
    let mut names = handshake.real_algorithms();
    match names.find(|name| registry.get(name).is_err()) {
        Some(name) => Err(format!(
            "unknown algorithm {name:?}; use the program that registers it"
        )),
        None => Ok(()),
    }
}

fn check_samples(samples: u64) -> Result<u64, String> {
    match samples {
        1..=MAX_SAMPLES => Ok(samples),
        _ => Err(format!("there must be from 1 to {MAX_SAMPLES} samples")),
    }
}

/// A number of attempts per case.
pub(crate) fn samples(typed: &str) -> Result<u64, String> {
    check_samples(units::count(typed)?)
}

/// A seed of loss and jitter.
pub(crate) fn seed(typed: &str) -> Result<u64, String> {
    let refusal = |_| format!("{} is not a whole number from 0 to 2^64 - 1", quoted(typed));
    typed.replace('_', "").parse().map_err(refusal)
}

/// A time with its unit.
pub(crate) fn duration(typed: &str) -> Result<Duration, String> {
    units::nanoseconds(typed).map(Duration::from_nanos)
}

/// A time limit.
pub(crate) fn timeout(typed: &str) -> Result<Duration, String> {
    let limit = duration(typed)?;
    if !(Duration::from_millis(1)..=MAX_TIMEOUT).contains(&limit) {
        return Err(format!("{} is not from 1 ms to 24 h", quoted(typed)));
    }
    Ok(limit)
}

#[cfg(test)]
mod tests;
