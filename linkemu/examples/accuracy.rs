//! Measures the error of emulated links, for `docs/measurements.md`.
//!
//!     cargo run --release -p linkemu --example accuracy -- BACKEND [echo | busy | replies]...

use std::error::Error;
use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use linkemu::{Backend, Link, LinkModel, retransmissions};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

const PATIENCE: Duration = Duration::from_secs(30);
const ECHOES: usize = 300;
const REPLIES: usize = 5;
const RTT: Duration = Duration::from_micros(30_900);

fn main() -> std::process::ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("{error}");
            1.into()
        },
        |()| 0.into(),
    )
}

fn run() -> Outcome<()> {
    const USAGE: &str = "usage: accuracy netem|packet echo|busy|replies...";
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [backend, parts @ ..] = &arguments[..] else {
        return Err(USAGE.into());
    };
    let backend = backend.parse()?;
    for part in parts {
        match part.as_str() {
            "echo" => echoes(backend, 0)?,
            "busy" => echoes(backend, thread::available_parallelism()?.get())?,
            "replies" => replies(backend)?,
            _ => return Err(USAGE.into()),
        }
    }
    Ok(())
}

/// One-byte echoes while `spinners` threads compute.
fn echoes(backend: Backend, spinners: usize) -> Outcome<()> {
    let link = Link::open(backend, &LinkModel::new(RTT))?;
    let done = AtomicBool::new(false);
    let mut times = thread::scope(|scope| {
        for _ in 0..spinners {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    std::hint::black_box(());
                }
            });
        }
        let times = link.round_trips(ECHOES);
        done.store(true, Ordering::Relaxed);
        times
    })?;
    times.sort();
    let [median, p99] = [50, 99].map(|p| ms(times[ECHOES * p / 100 - 1]) - ms(RTT));
    print!("{backend}, {spinners} busy threads: over nominal by {median:.2} ms, p99 {p99:.2} ms");
    if let Some(lateness) = link.take_counters()?.lateness {
        let (mean, max, late, all) = (
            lateness.mean,
            lateness.max,
            lateness.late,
            lateness.deliveries,
        );
        print!(
            "; lateness mean {:.2} ms, max {:.2} ms, {late} of {all} late",
            ms(mean),
            ms(max)
        );
    }
    println!();
    Ok(())
}

/// The links run side by side, since each is idle nearly all the time.
fn replies(backend: Backend) -> Outcome<()> {
    let links = [
        (RTT, 1_000_000_000),
        (Duration::from_micros(195_500), 10_000_000),
        (RTT, 46_000),
    ];
    let measure = |rtt, rate| -> Outcome<String> {
        let mut model = LinkModel::new(rtt);
        model.rate = Some(rate);
        let link = Link::open(backend, &model)?;
        let mut report = format!("{backend}, {:.1} ms, {rate} bit/s:", ms(rtt));
        for length in [5000, 14_480, 14_481, 20_000] {
            let mut samples = (0..REPLIES)
                .map(|_| reply(&link, length))
                .collect::<Outcome<Vec<_>>>()?;
            samples.sort();
            let (time, resent) = samples[REPLIES / 2];
            report += &format!("  {length} B {:.1} ms ({resent} resent)", ms(time));
        }
        Ok(report)
    };
    thread::scope(|scope| {
        for thread in links.map(|(rtt, rate)| scope.spawn(move || measure(rtt, rate))) {
            println!("{}", thread.join().expect("measuring does not panic")?);
        }
        Ok(())
    })
}

/// The time from a 300-byte request to the last byte of its reply, and the server's retransmissions.
fn reply(link: &Link, length: usize) -> Outcome<(Duration, u32)> {
    let (dialer, listener) = link.endpoints()?;
    let mut bytes = vec![0; length];
    let mut client = dialer.connect(PATIENCE)?;
    let start = Instant::now();
    client.write_all(&[0; 300])?;
    let (mut server, _) = listener.accept()?;
    server.read_exact(&mut [0; 300])?;
    server.write_all(&bytes)?;
    client.read_exact(&mut bytes)?;
    let sample = (start.elapsed(), retransmissions(&server).unwrap_or(0));
    drop((client, server));
    link.settle(PATIENCE)?;
    Ok(sample)
}

fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
