//! `manifest.json`, and what it says of this machine.

use std::path::Path;

use serde::Deserialize;

use super::{FORMAT, check_format, file};
use crate::case::{Design, Manifest, Shard};
use crate::{Error, Result};

const MAX_BYTES: u64 = 16 << 20;

impl Manifest {
    /// Describes a run that starts now, on this machine.
    pub fn new<'a>(
        experiment: Design,
        cores: usize,
        field_backends: impl IntoIterator<Item = &'a str>,
        network: &str,
    ) -> Self {
        Self {
            format_version: FORMAT,
            // The letter keeps spreadsheets from reading it as a number.
            run: format!("r{:012x}", fastrand::u64(..1 << 48)),
            started: format!("{:.0}", jiff::Timestamp::now()),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            commit: option_env!("NETBENCH_COMMIT").map(str::to_owned),
            debug_build: cfg!(debug_assertions),
            cpu: cpu(),
            kernel: kernel(),
            cores,
            field_backends: field_backends.into_iter().map(str::to_owned).collect(),
            network_backend: network.to_owned(),
            experiment,
            shard: Shard::default(),
            jobs: 1,
            seed: None,
            first_format: None,
            first_samples: None,
            kept_awake: false,
            by_client_on_link: false,
            resumed: Vec::new(),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u64,
        }

        let json = file::read(path, MAX_BYTES)?;
        let damaged = |error| Error::damaged(path, None, error);
        let Version { format_version } = serde_json::from_str(&json).map_err(damaged)?;
        check_format(format_version, FORMAT).map_err(|cause| Error::damaged(path, None, cause))?;
        let mut manifest: Self = serde_json::from_str(&json).map_err(damaged)?;
        let design = &mut manifest.experiment;
        design.links.iter_mut().for_each(|it| *it = it.plain());
        design.handshakes.iter_mut().for_each(|it| *it = it.plain());
        Ok(manifest)
    }
}

/// This machine's CPU model, or else its architecture.
pub(crate) fn cpu() -> String {
    cpu_in(&std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default())
}

fn cpu_in(cpuinfo: &str) -> String {
    let field = |wanted: &str| {
        let mut fields = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        fields.find_map(|(name, value)| (name.trim() == wanted).then_some(value.trim()))
    };
    let name = field("model name").unwrap_or(std::env::consts::ARCH);
    // Hypervisors give several generations one name.
    match (field("cpu family"), field("model")) {
        (Some(family), Some(model)) => format!("{name} (family {family}, model {model})"),
        _ => name.to_owned(),
    }
}

pub(crate) fn kernel() -> String {
    let system = rustix::system::uname();
    let parts = [system.sysname(), system.release(), system.machine()];
    parts.map(|part| part.to_string_lossy()).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generations_that_share_a_name_are_told_apart() {
        let zen3 = "cpu family\t: 25\nmodel\t\t: 1\nmodel name\t: AMD EPYC\n";
        assert_eq!(cpu_in(zen3), "AMD EPYC (family 25, model 1)");
        assert_eq!(cpu_in("model name\t: ARMv8\n"), "ARMv8");
        assert_eq!(cpu_in(""), std::env::consts::ARCH);
    }
}
