//! Ends that are adjusted, and then joined as in a run.

use std::time::{Duration, Instant};

use linkemu::LinkModel;
use tls_engine::{Clock, SystemClock, Timer};
use tokio::runtime::Builder;

use super::*;
use crate::case::Metric;
use crate::measure::cores::Cores;
use crate::measure::pair::{EndsFactory, Pair};
use crate::measure::transport::{Memory, Real};
use crate::{Experiment, Registry};

/// The cause with which each stack's attempt at ML-KEM-768 fails, if it does.
fn causes(adjust: Adjust<'_>) -> Vec<Option<String>> {
    let registry = Registry::default();
    let text =
        "link = { rtt = 0 }\nhandshake = { protocol = ['tls', 'tls-rustls'], kex = 'mlkem768' }";
    let design = Experiment::parse("", text, &registry).unwrap().design;
    let pair = Pair::new(Cores::new(None)).unwrap();
    let attempt = |handshake| {
        let link = LinkModel::new(Duration::ZERO);
        let ends = EndsFactory::new(&registry)
            .ends(handshake, &link, &pair.crew, adjust)
            .unwrap();
        let report = pair
            .attempt_on_loopback(&ends, Duration::from_secs(60))
            .unwrap();
        report.failure.map(|failure| failure.cause)
    };
    design.handshakes.iter().map(attempt).collect()
}

#[test]
fn a_retry_or_another_group_fails_on_every_stack() {
    let other = Registry::default().get("mlkem512").unwrap();
    assert_eq!(causes(UNCHANGED), [None, None]);
    let retried = causes(&|side, config| {
        if side == Side::Client {
            config.groups.insert(0, other.clone());
        }
        Ok(())
    });
    assert_eq!(retried, vec![Some("hello_retry".to_owned()); 2]);
    let replaced = causes(&|_, config| {
        config.groups = vec![other.clone()];
        Ok(())
    });
    assert_eq!(replaced, vec![Some("settings_mismatch".to_owned()); 2]);
}

#[derive(Debug)]
struct Stopped(Instant);

impl Clock for Stopped {
    fn now(&self) -> Instant {
        self.0
    }

    fn date(&self) -> Duration {
        SystemClock.date()
    }

    fn timer(&self, _: Duration) -> Timer {
        Box::pin(std::future::pending())
    }

    fn sleep(&self, _: Duration) {}
}

#[test]
fn an_attempt_on_one_thread_reads_and_waits_on_its_ends_clock_alone() {
    let registry = Registry::default();
    let text = "link = { rtt = 0 }\n[handshake]\nprotocol = ['tls', 'tls-rustls']\n\
                kex = 'mlkem768'\nresumption = [false, true]";
    let design = Experiment::parse("", text, &registry).unwrap().design;
    let (pair, link) = (
        Pair::new(Cores::new(None)).unwrap(),
        design.links[0].model(),
    );
    // Without timers or sockets, so that any use of tokio's panics.
    let thread = Real {
        link: None,
        address: ([127, 0, 0, 1], 0).into(),
        runtime: Builder::new_current_thread().build().unwrap(),
    };
    let clock = Arc::new(Stopped(Instant::now()));
    for handshake in &design.handshakes {
        let ends = EndsFactory::new(&registry).ends(handshake, &link, &pair.crew, &|_, config| {
            config.timing.clock = clock.clone();
            Ok(())
        });
        let report = ends
            .unwrap()
            .attempt(&Memory(&thread), Duration::from_secs(1))
            .unwrap();
        assert_eq!(report.failure, None);
        let times = [
            Metric::ConnectNs,
            Metric::SfinRecvNs,
            Metric::CfinSentNs,
            Metric::CfinRecvNs,
            Metric::FirstByteNs,
            Metric::LastByteNs,
        ];
        assert_eq!(times.map(|it| report.measurements[it]), [Some(0); 6]);
    }
}
