//! Files: experiments, run folders, traces and certificates. What a release stored always opens.

mod calibration;
pub(crate) mod experiment;
pub(crate) mod file;
pub(crate) mod folder;
pub(crate) mod key_file;
pub(crate) mod link;
pub(crate) mod manifest;
pub(crate) mod output;
pub(crate) mod pem;
pub(crate) mod recorded;
pub(crate) mod samples;
mod trace;

/// The version of the run folder, `samples.csv` included. A release that adds a setting or a metric
/// raises it, since an older one would merge cases that it cannot tell apart.
const FORMAT: u64 = 3;

fn check_format(found: u64, newest: u64) -> Result<(), String> {
    match found > newest {
        true => Err(format!(
            "format {found} needs a newer netbench than this one"
        )),
        false => Ok(()),
    }
}
