//! The `netbench` command on links that carry packets. A back end that does not work here is
//! reported as ignored.

#[cfg(target_os = "linux")]
mod commands;
mod keys;
#[cfg(target_os = "linux")]
mod link;
mod losses;
#[cfg(target_os = "linux")]
mod real_time;
#[allow(dead_code)]
#[path = "../cli/scratch.rs"]
mod scratch;
mod tcp;
mod trace;
#[path = "../../../linkemu/tests/links/usable.rs"]
mod usable;

use std::collections::HashMap;
use std::process::ExitCode;

use linkemu::Backend;

use self::scratch::Scratch;
use self::usable::usable;

const WITH_PACKETS: &[Backend] = &[Backend::Netem, Backend::Packet];

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    if let Ok(role) = std::env::var(link::ROLE) {
        link::peer(&role);
        return ExitCode::SUCCESS;
    }
    test_harness::run([
        #[cfg(target_os = "linux")]
        commands::tests(),
        keys::tests(),
        #[cfg(target_os = "linux")]
        link::tests(),
        losses::tests(),
        #[cfg(target_os = "linux")]
        real_time::tests(),
        tcp::tests(),
        trace::tests(),
    ])
}

fn number(row: &HashMap<String, String>, column: &str) -> u64 {
    row[column].parse().unwrap()
}
