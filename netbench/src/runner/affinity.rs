//! Keeps the two ends' computations on different CPUs.
//!
//! Left alone, the kernel wakes a worker on the CPU of the thread that woke it, and may leave both
//! ends' workers there for a whole group action while another CPU idles. That hides what pipelining gains.

use std::panic::resume_unwind;
use std::thread;

use tls_engine::Side;

/// Runs `work` for both ends at once, each on its own half of this thread's CPUs. Threads that it
/// starts stay there. With one CPU, or on a system without affinity, nothing is pinned.
pub(super) fn on_both_halves<T: Send>(work: impl Fn(Side) -> T + Sync) -> [T; 2] {
    let work = &work;
    thread::scope(|scope| {
        let threads = [Side::Client, Side::Server].map(|side| {
            scope.spawn(move || {
                #[cfg(target_os = "linux")]
                linux::confine(side);
                work(side)
            })
        });
        threads.map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

#[cfg(target_os = "linux")]
mod linux {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
    use tls_engine::Side;

    pub fn confine(side: Side) {
        let mut cpus = allowed();
        // Hyperthreads of one core go to the same end, so that the ends do not slow each other.
        cpus.sort_by_cached_key(|&cpu| first_sibling(cpu).unwrap_or(cpu));
        let (client, server) = cpus.split_at(cpus.len() / 2);
        let mut half = CpuSet::new();
        for &cpu in if side == Side::Client { client } else { server } {
            half.set(cpu);
        }
        // An empty set is refused. If the ends then do get in each other's way, `job_stall_ns` shows it.
        let _ = sched_setaffinity(None, &half);
    }

    fn allowed() -> Vec<usize> {
        let set = sched_getaffinity(None).unwrap_or_default();
        (0..CpuSet::MAX_CPU)
            .filter(|&cpu| set.is_set(cpu))
            .collect()
    }

    fn first_sibling(cpu: usize) -> Option<usize> {
        let path = format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
        let list = std::fs::read_to_string(path).ok()?;
        list.trim().split([',', '-']).next()?.parse().ok()
    }

    #[test]
    fn the_ends_and_their_threads_share_no_cpu() {
        let all = allowed();
        let inherited = |_| std::thread::spawn(allowed).join().unwrap();
        let [client, server] = super::on_both_halves(inherited);
        let mut both = [&client[..], &server].concat();
        both.sort_unstable();
        match all[..] {
            [only] => assert_eq!(both, [only, only]),
            _ => assert_eq!((client.len(), both), (all.len() / 2, allowed())),
        }
    }
}
