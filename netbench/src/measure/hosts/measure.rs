//! A client that measures a discovered case, and writes the rows of `run`.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::caller::{Caller, Setup};
use super::discover::{Discovery, Expected};
use crate::Result;
use crate::case::{Case, Design, Failure, LinkSpec, Manifest, Measurements, REAL_NETWORK};
use crate::measure::affinity::join;
use crate::measure::cores::Cores;
use crate::measure::endpoint::{Peer, UNCHANGED};
use crate::measure::progress::{Estimate, tell};
use crate::measure::runner::{self, Executor, Slot};
use crate::measure::watchdog::Watchdog;
use crate::store::experiment::Catalog;
use crate::store::link::OpenLink;

pub(crate) struct ClientRun {
    pub link: LinkSpec,
    /// What emulates it, unless it is real.
    pub emulator: Option<OpenLink>,
    pub samples: u64,
    /// How many connections are open at once.
    pub concurrency: usize,
    /// The rest before each attempt.
    pub pause: Duration,
    pub cores: Cores,
}

impl ClientRun {
    /// Makes every attempt, and returns the run folder.
    pub fn run(
        &self,
        setup: &Setup<'_>,
        found: Discovery,
        catalog: &Catalog,
        out: Option<&Path>,
    ) -> Result<PathBuf> {
        let Discovery {
            expected,
            caller,
            attempt,
        } = found;
        let pace = attempt.start.elapsed() + self.pause;
        let (offer, address) = (&caller.client.case, caller.network.address);
        let another = |_| Caller::new(setup, offer, address, UNCHANGED);
        let mut callers: Vec<_> = (1..self.concurrency).map(another).collect::<Result<_>>()?;
        callers.push(caller);
        fetch_for_all(&callers)?;

        let case = Case {
            link: self.link.clone(),
            handshake: expected.handshake.clone(),
        };
        let design = Design::of_one_case("client", &case, self.samples, setup.timeout);
        let backend = expected.backend.as_deref();
        let mut manifest =
            Manifest::new(catalog.explain(design), self.cores.0, backend, REAL_NETWORK);
        if let Some(OpenLink { network, seed, .. }) = self.emulator.clone() {
            (manifest.network_backend, manifest.seed) = (network, seed);
            manifest.by_client_on_link = true;
        }
        let (watchdog, tally) = (Watchdog::start()?, Mutex::default());
        let executor = |caller| ClientExecutor {
            caller,
            run: self,
            expected: &expected,
            watchdog: watchdog.clone(),
            tally: &tally,
        };
        let executors = Vec::from_iter(callers.into_iter().map(executor));
        let estimate = Estimate::new([(pace, self.samples)], self.concurrency);
        let folder = runner::run_new(executors, &manifest, out, estimate)?;
        if self.concurrency > 1 {
            let tally = tally.into_inner().unwrap_or_else(PoisonError::into_inner);
            tell(&tally.rate());
        }
        Ok(folder)
    }
}

/// Before the load begins. A caller that gets none tries again before its attempt.
fn fetch_for_all(callers: &[Caller]) -> Result<()> {
    thread::scope(|scope| {
        let lacking = callers.iter().filter(|it| it.client.must_fetch());
        let threads = Vec::from_iter(lacking.map(|it| scope.spawn(|| it.fetch())));
        threads
            .into_iter()
            .try_for_each(|thread| join(thread).map(drop))
    })
}

/// The attempts of all callers together.
#[derive(Default)]
struct Tally {
    /// From the start of the first to the end of the last.
    span: Option<(Instant, Instant)>,
    served: u64,
    /// Untimed connections among them.
    fetches: u64,
}

impl Tally {
    fn enter(&mut self, (start, end): (Instant, Instant), is_served: bool, has_fetched: bool) {
        let (first, last) = self.span.unwrap_or((start, end));
        self.span = Some((first.min(start), last.max(end)));
        self.served += u64::from(is_served);
        self.fetches += u64::from(has_fetched);
    }

    fn rate(&self) -> String {
        let seconds = self
            .span
            .map_or(0.0, |(first, last)| (last - first).as_secs_f64());
        let beside = match self.fetches {
            0 => String::new(),
            fetches => format!(", beside {fetches} untimed ones that fetched tickets or tokens"),
        };
        format!(
            "{} connections went through in {seconds:.1} s: {:.1} a second{beside}",
            self.served,
            self.served as f64 / seconds
        )
    }
}

/// One of the connections that are open at once, attempt after attempt.
struct ClientExecutor<'a> {
    caller: Caller,
    run: &'a ClientRun,
    expected: &'a Expected,
    watchdog: Watchdog,
    tally: &'a Mutex<Tally>,
}

impl ClientExecutor<'_> {
    fn measure(&self) -> Result<(Measurements, Option<Failure>)> {
        let mut attempt = self.caller.call(Peer::Known)?;
        self.watchdog
            .record(attempt.start, &mut attempt.measurements);
        let failure = self.expected.judge(&self.caller.client, &mut attempt);
        Ok((attempt.measurements, failure))
    }
}

impl Executor for ClientExecutor<'_> {
    fn field_backends(&self) -> Vec<Option<&str>> {
        vec![self.expected.backend.as_deref()]
    }

    fn makes_load(&self) -> bool {
        self.run.concurrency > 1
    }

    fn attempt(&mut self, _: Slot) -> Result<(Measurements, Option<Failure>)> {
        thread::sleep(self.run.pause);
        let (start, must_fetch) = (Instant::now(), self.caller.client.must_fetch());
        let mut unfetched = None;
        if must_fetch {
            unfetched = self.caller.fetch()?;
            // That connection has used one of the server's ready keys too.
            thread::sleep(self.run.pause);
        }
        let (mut row, failure) = match unfetched {
            Some(failure) => (Measurements::default(), Some(failure)),
            None => self.measure()?,
        };
        self.run.cores.record(&mut row);
        let mut tally = self.tally.lock().unwrap_or_else(PoisonError::into_inner);
        tally.enter((start, Instant::now()), failure.is_none(), must_fetch);
        Ok((row, failure))
    }
}

#[test]
fn the_rate_covers_the_attempts_and_nothing_before_them() {
    let (origin, mut tally) = (Instant::now(), Tally::default());
    let at = |ms| origin + Duration::from_millis(ms);
    for start in [7500, 7000] {
        (0..10).for_each(|_| tally.enter((at(start), at(start + 500)), true, false));
    }
    assert_eq!(
        tally.rate(),
        "20 connections went through in 1.0 s: 20.0 a second"
    );
    tally.enter((at(8000), at(9000)), false, true);
    assert!(
        tally
            .rate()
            .ends_with("10.0 a second, beside 1 untimed ones that fetched tickets or tokens")
    );
}
