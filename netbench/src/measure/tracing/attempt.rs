//! What an attempt must keep for its trace, and the trace of one that did.

use std::time::Duration;

use linkemu::{Capture, Link};
use suites::Registry;

use crate::analyse::trace::History;
use crate::case::trace::{Algorithm, Measured, Origin, Side, Time, Trace};
use crate::case::{Case, Handshake, Manifest, Measurements, Metric, Outcome, Protocol, SIMULATED};
use crate::measure::attempt::Report;
use crate::{Error, Result, stack};

/// Makes an attempt, and keeps the frames that cross the link meanwhile.
pub(crate) fn captured(
    link: &Link,
    attempt: impl FnOnce() -> Result<Report>,
) -> Result<(Report, Capture)> {
    link.start_capture()?;
    let report = attempt()?;
    Ok((report, link.take_capture()?))
}

/// Makes an end keep what a trace needs. A control's messages can only be read with its secrets.
pub(crate) fn instrument(config: &mut tls_engine::Config, protocol: Protocol, secrets: bool) {
    config.lab.keep_wire_bytes = true;
    config.reveal_secrets = secrets || protocol.is_control();
}

/// What a run does to each end of a handshake.
pub(crate) fn instrumented(
    handshake: &Handshake,
    is_traced: bool,
) -> impl Fn(Side, &mut tls_engine::Config) -> Result<()> {
    move |_, config| {
        if is_traced {
            instrument(config, handshake.protocol, false);
        }
        Ok(())
    }
}

impl Trace {
    /// The trace of an attempt between instrumented ends, with whatever secrets they revealed.
    pub fn of_attempt(
        manifest: &Manifest,
        case: &Case,
        registry: &Registry,
        report: &Report,
        capture: &Capture,
    ) -> Result<Self> {
        let [client, server] = &report.observed;
        let mut events = stack::of(&case.handshake).events(&report.observed);
        let protocol =
            (case.handshake.protocol.implementation(registry)).map_err(Error::Refused)?;
        for (side, events) in Side::BOTH.into_iter().zip(&mut events) {
            (events.iter_mut()).for_each(|(_, event)| event.name_after(&*protocol, side));
        }
        let journals = [&client.packets, &server.packets];
        let history = History::of_attempt(case, events, journals, capture, report.start);

        let handshake = &case.handshake;
        let registry = handshake.compute.registry(Side::Server, registry)?;
        let mut algorithms = Vec::new();
        for name in handshake.whole_algorithms() {
            let algorithm = Algorithm::of(&registry.get(name)?);
            if !algorithms.contains(&algorithm) {
                algorithms.push(algorithm);
            }
        }
        let failures = [&client.failure, &server.failure].map(Option::as_ref);
        let measured = measured(&report.measurements);
        let mut trace = Self::of_history(case, algorithms, history, measured, failures);
        let age = match manifest.network_backend == SIMULATED {
            true => Duration::ZERO,
            false => report.start.elapsed(),
        };
        trace.origin = Origin {
            started: (jiff::Timestamp::now() - age).to_string(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            commit: option_env!("NETBENCH_COMMIT").map(str::to_owned),
            debug_build: manifest.debug_build,
            cpu: manifest.cpu.clone(),
            cores: manifest.cores,
            network: manifest.network_backend.clone(),
            row: None,
            fault: None,
            seed: None,
            metric: manifest.experiment.metric,
        };
        let timed_out = client.failure.as_ref().is_some_and(|it| it.timed_out);
        for failure in &mut trace.failures {
            if failure.side == Side::Client && timed_out {
                failure.at_ms = Time(manifest.experiment.timeout_ns);
            }
        }
        trace.failures.sort_by_key(|failure| failure.at_ms);
        if let Some(failure) = &report.failure {
            trace.outcome = Outcome::of(Some(failure));
            (trace.cause, trace.detail) =
                (Some(failure.cause.clone()), Some(failure.detail.clone()));
        }
        Ok(trace)
    }
}

pub(super) fn measured(row: &Measurements) -> Measured {
    let time = |metric| row[metric].map(Time);
    Measured {
        connect_ms: time(Metric::ConnectNs),
        cfin_sent_ms: time(Metric::CfinSentNs),
        sfin_recv_ms: time(Metric::SfinRecvNs),
        first_byte_ms: time(Metric::FirstByteNs),
        last_byte_ms: time(Metric::LastByteNs),
        client_pregen_ms: time(Metric::ClientPregenNs),
        server_pregen_ms: time(Metric::ServerPregenNs),
        emulator_late_ms: time(Metric::EmulatorLateNs),
        kex_bytes: row[Metric::KexBytes],
        auth_bytes: row[Metric::AuthBytes],
        wire_bytes: row[Metric::WireBytes],
        resumed: row[Metric::Resumed].map(|it| it > 0),
        early_data_accepted: row[Metric::EarlyDataAccepted].map(|it| it > 0),
    }
}
