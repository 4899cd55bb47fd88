//! Two commands on the two ends of one link.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use linkemu::{End, Link, Process};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};

use super::progress::tell;
use crate::{Error, Result};

pub(super) const TURN: Duration = Duration::from_millis(10);
/// For a client to notice that the server has failed, and for the server to obey SIGTERM.
pub(super) const GRACE: Duration = Duration::from_secs(2);
/// For the server to deal with the last packets.
const LAST_WORDS: Duration = Duration::from_millis(100);

/// The signals that are passed on.
pub(crate) struct Signals(SignalFd);

impl Signals {
    /// Call it before any thread is started, so that none of them takes a signal.
    pub fn catch() -> Result<Self> {
        use Signal::*;
        let signals = SIGHUP | SIGINT | SIGQUIT | SIGTERM | SIGUSR1 | SIGUSR2;
        let flags = SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC;
        let caught =
            SigSet::thread_block(&signals).and_then(|()| SignalFd::with_flags(&signals, flags));
        (caught.map(Self)).map_err(|errno| Error::io("watch for signals")(errno.into()))
    }

    /// Passes on the next signal, if one has come.
    fn pass_on(&self, processes: &[&Process]) -> Option<u8> {
        let signal = self.0.read_signal().ok()??;
        let number = signal.ssi_signo as u8;
        // The terminal sends its keys' signals to the commands too.
        let is_typed = signal.ssi_code == nix::libc::SI_KERNEL && number != Signal::SIGHUP as u8;
        for process in processes.iter().filter(|_| !is_typed) {
            process.signal(number);
        }
        Some(number)
    }
}

pub(crate) struct Commands<'a> {
    /// A line for the shell.
    pub server: &'a str,
    pub program: &'a OsString,
    pub arguments: &'a [OsString],
    /// The longest that the server may take to listen.
    pub listen_timeout: Duration,
    /// Further variables, for both.
    pub environment: &'a [(&'a str, &'a std::path::Path)],
}

impl Commands<'_> {
    /// The client's status, as a shell gives it. No process is left when this returns.
    pub fn run(&self, link: &Link, signals: &Signals) -> Result<u8> {
        let mut shell = Command::new("/bin/sh");
        // Servers such as OpenSSL's stop at the end of their input, so it stays open.
        (shell.args(["-c", self.server]).stdin(Stdio::piped())).stdout(io::stderr());
        shell.envs(self.environment.iter().copied());
        let mut server = link.spawn(End::Server, shell)?;
        let code = match self.await_listener(&mut server, signals)? {
            Some(signal) => 128 + signal,
            None => {
                let status = self.run_client(link, &mut server, signals)?;
                link.settle(link.model().slowest_rtt() * 2 + GRACE)?;
                await_end(&mut server, LAST_WORDS)?;
                server.signal(Signal::SIGTERM as u8);
                (status.code().or(status.signal().map(|signal| 128 + signal))).unwrap_or(1) as u8
            }
        };
        await_end(&mut server, GRACE)?;
        Ok(code)
    }

    /// Returns a signal that came first.
    fn await_listener(&self, server: &mut Process, signals: &Signals) -> Result<Option<u8>> {
        let signal = |server: &Process| signals.pass_on(&[server]);
        match await_listener(server, self.listen_timeout, signal)? {
            Listening::Yes => Ok(None),
            Listening::Signalled(signal) => Ok(Some(signal)),
            Listening::Ended(status) => Err(Error::Refused(format!(
                "the server's command {} before it listened; check --server",
                ending(status)
            ))),
            Listening::TimedOut => Err(Error::Refused(format!(
                "the server did not listen within {:?}; make it listen on 192.0.2.2 or 0.0.0.0, \
                 by TCP or UDP, or raise --listen-timeout",
                self.listen_timeout
            ))),
        }
    }

    fn run_client(
        &self,
        link: &Link,
        server: &mut Process,
        signals: &Signals,
    ) -> Result<ExitStatus> {
        let mut command = Command::new(self.program);
        command.args(self.arguments);
        command.envs(self.environment.iter().copied());
        let mut client = link
            .spawn(End::Client, command)
            .map_err(|error| match error {
                linkemu::Error::System { cause, .. } => {
                    Error::file("run", self.program.as_ref())(cause)
                }
                other => other.into(),
            })?;
        let (mut signalled_at, mut is_excused, mut failed_at) = (None, false, None);
        loop {
            if signals.pass_on(&[&client, server]).is_some() {
                signalled_at = Some(Instant::now());
            }
            let (ended, failure) = (
                client.status()?,
                server.status()?.filter(|it| !it.success()),
            );
            // A server that ends soon after a signal has only obeyed it.
            is_excused |= failure.is_some() && signalled_at.is_some_and(|at| at.elapsed() <= GRACE);
            let failure = failure.filter(|_| !is_excused);
            let failure = failure.map(|status| format!("the server's command {}", ending(status)));
            if let Some(status) = ended {
                failure.inspect(|failure| tell(&format!("warning: {failure}")));
                if !status.success() {
                    tell(&format!("the client's command {}", ending(status)));
                }
                return Ok(status);
            }
            if let Some(failure) = failure
                && failed_at.get_or_insert_with(Instant::now).elapsed() > GRACE
            {
                return Err(Error::Refused(format!(
                    "{failure}, so the client was stopped"
                )));
            }
            thread::sleep(TURN);
        }
    }
}

/// How the wait for a server ended.
pub(super) enum Listening {
    Yes,
    Signalled(u8),
    Ended(ExitStatus),
    TimedOut,
}

pub(super) fn await_listener(
    server: &mut Process,
    limit: Duration,
    signal: impl Fn(&Process) -> Option<u8>,
) -> Result<Listening> {
    let start = Instant::now();
    loop {
        if let Some(signal) = signal(server) {
            return Ok(Listening::Signalled(signal));
        }
        // A daemon's first process succeeds, and leaves another to listen.
        let has_ended = server.has_ended()?;
        if let Some(status) = server.status()?.filter(|it| has_ended || !it.success()) {
            return Ok(Listening::Ended(status));
        }
        if server.listens()? {
            return Ok(Listening::Yes);
        }
        if start.elapsed() > limit {
            return Ok(Listening::TimedOut);
        }
        thread::sleep(TURN);
    }
}

fn await_end(process: &mut Process, limit: Duration) -> Result<()> {
    let start = Instant::now();
    while !process.has_ended()? && start.elapsed() < limit {
        thread::sleep(TURN);
    }
    Ok(())
}

pub(super) fn ending(status: ExitStatus) -> String {
    match (status.code(), status.signal().map(Signal::try_from)) {
        (Some(127), _) => "exited with status 127 (command not found)".to_owned(),
        (Some(code), _) => format!("exited with status {code}"),
        (_, Some(Ok(signal))) => format!("was killed by {signal}"),
        _ => format!("ended with {status}"),
    }
}
