//! A command on one end of a link, and the end of its output.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread::{self, JoinHandle};

use linkemu::{End, Link, Process};
use tls_engine::Side;

use crate::case::text::printable;
use crate::measure::affinity::on_both_halves;
use crate::{Error, Result};

const KEPT_BYTES: usize = 500;

pub(super) struct Program {
    pub process: Process,
    side: Side,
    output: JoinHandle<Vec<u8>>,
}

impl Program {
    /// It runs on the CPUs that our own end would have.
    pub fn start(link: &Link, side: Side, command: impl Fn() -> Command + Sync) -> Result<Self> {
        let start = || {
            let mut command = command();
            let output = keep_output(&mut command).map_err(Error::io("read a command's output"))?;
            // A server such as OpenSSL's stops at the end of its input, and a client waits for that.
            let (end, input) = match side {
                Side::Client => (End::Client, Stdio::null()),
                Side::Server => (End::Server, Stdio::piped()),
            };
            // Or Ctrl-C would reach it first, and leave a failed row.
            command.stdin(input).process_group(0);
            Ok(Self {
                process: link.spawn(end, command)?,
                side,
                output,
            })
        };
        let [client, server] = on_both_halves(|half| (half == side).then(start));
        client.or(server).expect("one half is its own")
    }

    /// Ends it and all that it started. The result is empty, or continues a failure's message.
    pub fn last_words(self) -> String {
        drop(self.process);
        let output = self.output.join().unwrap_or_default();
        let text = String::from_utf8_lossy(&output);
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        match printable(&Vec::from_iter(lines).join(" | ")) {
            words if words.is_empty() => words,
            words => format!("; the {}'s last output: {words}", self.side),
        }
    }
}

fn keep_output(command: &mut Command) -> io::Result<JoinHandle<Vec<u8>>> {
    let (reader, writer) = io::pipe()?;
    command.stdout(writer.try_clone()?).stderr(writer);
    thread::Builder::new().spawn(|| tail(reader))
}

fn tail(mut reader: PipeReader) -> Vec<u8> {
    let (mut kept, mut buffer) = (Vec::new(), [0; 1 << 14]);
    while let Ok(len @ 1..) = reader.read(&mut buffer) {
        kept.extend(&buffer[len.saturating_sub(KEPT_BYTES)..len]);
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    }
    kept
}
