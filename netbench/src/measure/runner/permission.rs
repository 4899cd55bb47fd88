//! Whether an experiment's commands may run, and can.

use linkemu::Backend;

use super::RunOptions;
use crate::case::Design;
use crate::case::order::distinct;
use crate::{Error, Result};

/// An experiment file is data that people share, and a stored run is too.
pub(super) fn check_allowed(design: &Design, options: &RunOptions) -> Result<()> {
    let commands = design
        .handshakes
        .iter()
        .flat_map(|it| it.foreign.commands());
    let commands = distinct(commands.cloned());
    if commands.is_empty() || options.allow_commands {
        return Ok(());
    }
    let heading = "the experiment runs these commands, with all your rights; if you trust them, \
                   add --allow-commands";
    Err(Error::usage_list(heading, &commands))
}

/// Another program has real sockets, and computes in real time.
pub(super) fn check_possible(design: &Design, network: Backend) -> Result<()> {
    let mut foreign = design
        .handshakes
        .iter()
        .filter(|it| it.foreign.has_commands());
    if foreign.clone().next().is_some() && network == Backend::Sim {
        return Err(Error::Refused(match Backend::Packet.probe() {
            Ok(()) => "sim has no sockets for server_command and client_command; use --network \
                       packet or netem"
                .to_owned(),
            Err(cause) => format!(
                "server_command and client_command need the sockets of packet or netem, which sim \
                 lacks, and those do not work here: {cause}"
            ),
        }));
    }
    match foreign.find(|it| it.is_modelled()) {
        Some(case) => Err(Error::Usage(format!(
            "{case}: a command computes for itself; give it real algorithms, and leave out \
             --replay-compute"
        ))),
        None => Ok(()),
    }
}
