//! Threads that run jobs away from the reactor.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::time::{ClockId, clock_gettime};
use tokio::sync::mpsc::UnboundedSender;

use crate::{CryptoError, Error, Event, EventLog, Job, JobOutput, lock};

/// Where a connection gets its results. It also tells that connection's jobs from the others.
pub(super) type Results = UnboundedSender<Result<JobOutput, Error>>;

/// A fixed number of threads that run the jobs of any number of connections, oldest first.
///
/// Clones share the threads, which end when the last clone is dropped. They inherit the CPU
/// affinity of the thread that creates them.
#[derive(Clone)]
pub struct Workers(Arc<Owner>);

/// Apart from [`Pool`], which the threads hold too.
struct Owner(Arc<Pool>);

struct Pool {
    max_queued: usize,
    state: Mutex<State>,
    work_arrived: Condvar,
    work_ended: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Order>,
    running: usize,
    stopped: bool,
}

struct Order {
    job: Job,
    results: Results,
    log: Option<EventLog>,
}

impl Workers {
    /// Starts `threads` threads, with room for 1024 waiting jobs.
    pub fn new(threads: usize) -> io::Result<Self> {
        Self::bounded(threads, 1024)
    }

    /// Starts `threads` threads. A connection whose job finds `max_queued` others waiting fails
    /// with [`Error::Overloaded`]. One handshake has at most four waiting at a time.
    pub fn bounded(threads: usize, max_queued: usize) -> io::Result<Self> {
        if threads == 0 || max_queued == 0 {
            let reason = "workers need at least one thread and room for one job";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        let owner = Owner(Arc::new(Pool {
            max_queued,
            state: Mutex::default(),
            work_arrived: Condvar::new(),
            work_ended: Condvar::new(),
        }));
        for _ in 0..threads {
            let pool = Arc::clone(&owner.0);
            thread::Builder::new()
                .name("tls-worker".to_owned())
                .spawn(move || pool.work())?;
        }
        Ok(Self(Arc::new(owner)))
    }

    /// How many jobs wait for a thread.
    pub fn queued(&self) -> usize {
        lock(&self.pool().state).queue.len()
    }

    /// Blocks until no job waits or runs. A job that has started cannot be cancelled, so call this
    /// between measurements.
    pub fn wait_idle(&self) {
        let pool = self.pool();
        drop(pool.wait_while(&pool.work_ended, |state| {
            state.running > 0 || !state.queue.is_empty()
        }));
    }

    pub(super) fn submit(
        &self,
        job: Job,
        results: &Results,
        log: Option<&EventLog>,
    ) -> Result<(), Error> {
        let pool = self.pool();
        let mut state = lock(&pool.state);
        if state.queue.len() >= pool.max_queued {
            return Err(Error::Overloaded);
        }
        state.queue.push_back(Order {
            job,
            results: results.clone(),
            log: log.cloned(),
        });
        drop(state);
        pool.work_arrived.notify_one();
        Ok(())
    }

    /// Drops one connection's waiting jobs.
    pub(super) fn cancel(&self, results: &Results) {
        let pool = self.pool();
        let others = |order: &Order| !order.results.same_channel(results);
        lock(&pool.state).queue.retain(others);
        pool.work_ended.notify_all();
    }

    fn pool(&self) -> &Pool {
        &self.0.0
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        lock(&self.0.state).stopped = true;
        self.0.work_arrived.notify_all();
    }
}

impl Pool {
    fn work(&self) {
        while let Some(order) = self.take_order() {
            order.run();
            lock(&self.state).running -= 1;
            self.work_ended.notify_all();
        }
    }

    fn take_order(&self) -> Option<Order> {
        let idle = |state: &mut State| state.queue.is_empty() && !state.stopped;
        let mut state = self.wait_while(&self.work_arrived, idle);
        let order = state.queue.pop_front()?;
        state.running += 1;
        Some(order)
    }

    fn wait_while(
        &self,
        signal: &Condvar,
        condition: impl FnMut(&mut State) -> bool,
    ) -> MutexGuard<'_, State> {
        let waited = signal.wait_while(lock(&self.state), condition);
        waited.unwrap_or_else(PoisonError::into_inner)
    }
}

impl Order {
    fn run(self) {
        let Self { job, results, log } = self;
        let info = job.info().clone();
        if let Some(log) = &log {
            log.push(Instant::now(), Event::JobStarted(info.clone()));
        }
        let start = thread_cpu_time();
        // An algorithm from another crate must not take a shared worker down with it.
        let result = catch_unwind(AssertUnwindSafe(|| job.run()))
            .map_err(|_| CryptoError::Failed("an algorithm panicked".to_owned()).into());
        if let Some(log) = &log {
            let cpu_time = thread_cpu_time().saturating_sub(start);
            let job = info;
            log.push(Instant::now(), Event::JobFinished { job, cpu_time });
        }
        // The connection may be gone by now.
        let _ = results.send(result);
    }
}

fn thread_cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}
