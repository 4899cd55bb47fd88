//! Reads the calibration files and recordings that an experiment names into its design.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Catalog, DEFAULT_TIMEOUT, Experiment};
use crate::case::order::distinct;
use crate::case::{Calibration, Case, Design, Handshake, text};
use crate::store::recorded;
use crate::{Error, Result};

impl Experiment {
    /// That of one case from the command line, whose paths start from the working directory.
    pub(crate) fn of_one_case(case: &Case, catalog: Catalog) -> Result<Self> {
        let experiment = Self {
            design: catalog.explain(Design::of_one_case("trace", case, 1, DEFAULT_TIMEOUT)),
            registry: catalog.registry,
            own_schemes: catalog.files.into_values().collect(),
        };
        experiment.calibrated()
    }

    /// Makes each end that names no calibration of its own replay the times in this file. Rows
    /// hold the file's name without its folder.
    pub fn set_calibration(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let (path, design) = (path.as_ref(), &mut self.design);
        if design.has_commands() {
            let cause = "another program cannot replay a calibration; leave --calibration out";
            return Err(Error::Usage(cause.to_owned()));
        }
        let refusal = |cause| Error::Usage(format!("--calibration: {cause}"));
        let read = Calibration::read(path).map_err(|cause| refusal(cause.to_string()))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = text::path(&name).map_err(refusal)?;
        let digest = read.digest();
        design.calibrations.insert(digest.clone(), read);
        for it in design.handshakes.iter_mut().map(|it| &mut it.compute) {
            for (file, times) in [
                (&mut it.client_cpu, &mut it.client_calibration),
                (&mut it.server_cpu, &mut it.server_calibration),
            ] {
                file.get_or_insert_with(|| name.clone());
                times.get_or_insert_with(|| digest.clone());
            }
        }
        design.handshakes = distinct(design.handshakes.drain(..));
        self.use_calibrations()
    }

    pub(super) fn calibrated(mut self) -> Result<Self> {
        let design = &mut self.design;
        let folder = Path::new(&design.name).parent().unwrap_or(Path::new(""));
        recorded::read(&mut design.links, folder)?;
        let mut digests = BTreeMap::new();
        for handshake in &mut design.handshakes {
            let it = &mut handshake.compute;
            for (key, file, digest) in [
                ("client_cpu", &it.client_cpu, &mut it.client_calibration),
                ("server_cpu", &it.server_cpu, &mut it.server_calibration),
            ] {
                let Some(file) = file else { continue };
                if let Entry::Vacant(entry) = digests.entry(file.clone()) {
                    let read = Calibration::read(&folder.join(file))
                        .map_err(|cause| Error::Usage(format!("{key}: {cause}")))?;
                    (design.calibrations).insert(entry.insert(read.digest()).clone(), read);
                }
                *digest = digests.get(file).cloned();
            }
        }
        self.use_calibrations()?;
        Ok(self)
    }

    fn use_calibrations(&mut self) -> Result<()> {
        let design = &mut self.design;
        let used = design
            .handshakes
            .iter()
            .flat_map(Handshake::real_algorithms);
        let used = BTreeSet::from_iter(used);
        // A manifest must stay small, and a file may hold megabytes of other algorithms' times.
        for calibration in design.calibrations.values_mut() {
            (calibration.recordings).retain(|name, _| used.contains(name.as_str()));
        }
        (design.add_stand_ins(&mut self.registry)).map_err(Error::Usage)
    }
}
