//! A client that measures one case against a server elsewhere, and writes the rows of `run`.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tls_engine::{Side, Workers};
use tokio::runtime::{Builder, Runtime};

use crate::case::Case;
use crate::endpoint::{Client, fill};
use crate::experiment::Catalog;
use crate::folder::RunFolder;
use crate::manifest::{Design, Manifest};
use crate::progress::{Estimate, Progress};
use crate::runner::Cores;
use crate::samples::{Failure, Measurements, Metric, REAL_NETWORK, Row};
use crate::{Error, Result};

pub(crate) struct Campaign {
    pub client: Client,
    pub case: Case,
    pub address: SocketAddr,
    pub samples: u64,
    pub timeout: Duration,
    /// The rest between attempts.
    pub pause: Duration,
    pub cores: Cores,
}

impl Campaign {
    /// Makes every attempt, and returns the run folder.
    pub fn run(&self, catalog: &Catalog, out: Option<&Path>) -> Result<PathBuf> {
        let start = || {
            let runtime = Builder::new_current_thread().enable_all().build()?;
            Ok((runtime, Workers::new(self.cores.client_workers())?))
        };
        let (runtime, workers) = start().map_err(Error::io("start the client's threads"))?;
        let design = Design::of_one_case("client", &self.case, self.samples, self.timeout);
        let backend = self.client.backend.as_deref();
        let manifest = Manifest::new(catalog.explain(design), self.cores.0, backend, REAL_NETWORK);
        let mut folder = RunFolder::create(out, &manifest)?;
        let series = Arc::new(manifest.series(0, 0, backend));

        let first_guess = Duration::from_secs(1) + self.pause;
        let mut progress = Progress::new(Estimate::new([(first_guess, self.samples)], 1), 0, true);
        for sample in 1..=self.samples {
            progress.begin(&self.case.to_string());
            let start = Instant::now();
            if sample > 1 {
                std::thread::sleep(self.pause);
            }
            let (measurements, failure) = self.attempt(&runtime, &workers)?;
            let row = Row::now(&series, sample, measurements, failure);
            folder.append(&row)?;
            progress.end(&row, start.elapsed());
        }
        Ok(folder.path().to_owned())
    }

    fn attempt(
        &self,
        runtime: &Runtime,
        workers: &Workers,
    ) -> Result<(Measurements, Option<Failure>)> {
        let pregen = fill(self.client.key_pool())?;
        let socket = super::socket_for(self.address).map_err(Error::io("make a socket"))?;
        let connect = async { Ok((socket.connect(self.address).await?, Instant::now())) };
        let attempt = runtime.block_on(self.client.attempt(workers, self.timeout, connect));
        workers.wait_idle();

        let mut row = attempt.measurements;
        attempt.observed.record_work(Side::Client, &mut row);
        row.set_time(Metric::ClientPregenNs, pregen);
        row[Metric::Retransmissions] = attempt.observed.retransmissions.map(u64::from);
        self.cores.record(&mut row);
        Ok((row, attempt.observed.failure))
    }
}
