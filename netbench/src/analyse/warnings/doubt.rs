//! What the rows of a single case give away.

use std::fmt;

use strum::IntoStaticStr;

use crate::analyse::summary::Summary;
use crate::case::text::listed;
use crate::case::{Cause, Metric, STREAM};

/// The variants' names are stored in JSON and CSV tables.
#[derive(Debug, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Doubt {
    /// Other than timeouts.
    Failures(String),
    TimedOut(u64),
    /// Measured on `stream`.
    NoTcp,
    UnderFloor {
        trips: u64,
    },
    /// In so many attempts, the ticket or the early data was refused.
    FellBack(u64),
    Overruns,
    LateEmulator {
        ns: f64,
        remedy: Remedy,
    },
    Stalled {
        ns: f64,
        remedy: Remedy,
    },
    Disturbed {
        attempts: usize,
        ns: f64,
        remedy: Remedy,
    },
}

/// For waits on a core, given the number of pairs that ran side by side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Remedy(usize);

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ..=1 => f.write_str("use a quieter machine, or one with more cores"),
            jobs => write!(f, "use fewer --jobs than {jobs}"),
        }
    }
}

impl Doubt {
    /// What all doubts of its kind have in common, if they mark the times. Timeouts do not: they are counted.
    pub fn gist(&self) -> Option<&'static str> {
        Some(match self {
            Self::TimedOut(_) => return None,
            Self::NoTcp => "the stream back end has no TCP",
            Self::Failures(_) => "failed attempts are left out",
            Self::UnderFloor { .. } => "a handshake beat its round trips",
            Self::FellBack(_) => "the server refused tickets or early data",
            Self::Overruns => "the emulator itself lost packets",
            Self::LateEmulator { .. } => "the emulator ran late",
            Self::Stalled { .. } => "computations waited for a core",
            Self::Disturbed { .. } => "the machine stalled in single attempts",
        })
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failures(causes) => {
                write!(f, "failed attempts are left out of the medians ({causes})")
            }
            Self::TimedOut(attempts) => write!(
                f,
                "{attempts} of the attempts timed out; they rank above every success, \
                 so there is no mean, and a quantile among them is only a bound"
            ),
            Self::NoTcp => f.write_str(
                "the stream back end has no TCP, so a flight past the initial window \
                 lacks a round trip; measure again, with --network sim if need be",
            ),
            Self::UnderFloor { trips } => write!(
                f,
                "a handshake took less than its {trips} round trips, \
                 so the link was not as labelled"
            ),
            Self::FellBack(attempts) => write!(
                f,
                "the server refused the ticket or the early data in {attempts} of the attempts, \
                 which stand in a row of their own"
            ),
            Self::Overruns => f.write_str(
                "the emulator could not keep up and lost packets; \
                 use a lower rate or a quieter machine",
            ),
            Self::LateEmulator { ns, remedy } => write!(
                f,
                "the emulator was typically up to {:.1} ms late; {remedy}",
                ns / 1e6
            ),
            Self::Stalled { ns, remedy } => write!(
                f,
                "computations typically waited {:.1} ms for a core; {remedy}",
                ns / 1e6
            ),
            Self::Disturbed {
                attempts,
                ns,
                remedy,
            } => write!(
                f,
                "the machine stalled in {attempts} of the attempts, for up to {:.1} ms; they are \
                 kept, and inflate the mean and the tail; {remedy}",
                ns / 1e6
            ),
        }
    }
}

/// Whether every table and figure marks the case's times.
pub(crate) fn is_marked(summary: &Summary) -> bool {
    doubts(summary).iter().any(|doubt| doubt.gist().is_some())
}

/// Whether a percentile may decide a crossover: any stalled attempts are too few to reach down to it.
pub(crate) fn is_sound(summary: &Summary, percent: usize) -> bool {
    let beyond = summary.succeeded as usize * (100 - percent);
    doubts(summary).iter().all(|doubt| match doubt {
        Doubt::Disturbed { attempts, .. } => 100 * attempts < beyond,
        // The crossover carries the mark, and is right for the link that was measured.
        Doubt::NoTcp => true,
        other => other.gist().is_none(),
    })
}

/// The milestone that every successful attempt of the case has.
fn end_of_handshake(summary: &Summary) -> Metric {
    match summary.case.handshake.foreign.is_timed_by_packets() {
        true => Metric::CfinSentNs,
        false => Metric::SfinRecvNs,
    }
}

/// The successful attempts with a stall of over 5 ms, and over 5% of the median latency.
pub(crate) fn disturbed_attempts(summary: &Summary) -> usize {
    let latency = summary
        .get(end_of_handshake(summary))
        .map(|it| it.median().value);
    let limit = (0.05 * latency.unwrap_or(0.0)).max(5e6);
    let stalls = summary.get(Metric::WorstStallNs);
    let stalls = stalls.filter(|stalls| stalls.max().value > limit);
    stalls.map_or(0, |it| it.values().filter(|&ns| ns as f64 > limit).count())
}

pub(crate) fn doubts(summary: &Summary) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    if summary.failed() > summary.timed_out {
        let others =
            (summary.failures.iter()).filter(|(cause, _)| cause.parse() != Ok(Cause::Timeout));
        let causes = others.map(|(cause, n)| format!("{n} {cause}"));
        doubts.push(Doubt::Failures(listed(causes, ", ")));
    }
    doubts.extend((summary.timed_out > 0).then_some(Doubt::TimedOut(summary.timed_out)));
    let end = end_of_handshake(summary);
    let latency = summary.get(end);
    let Some(latency) = latency.filter(|_| summary.succeeded > 0) else {
        return doubts;
    };
    doubts.extend((summary.network == STREAM).then_some(Doubt::NoTcp));
    let (link, trips) = (
        &summary.case.link,
        summary.case.handshake.round_trips_to(end),
    );
    // Jitter can shorten both legs of a round trip.
    let jitter = link.jitter_ns.unwrap_or(0).saturating_mul(2);
    let shortest_trip = link.least_rtt().as_nanos().saturating_sub(jitter.into());
    if latency.min().value < shortest_trip as f64 * trips as f64 {
        doubts.push(Doubt::UnderFloor { trips });
    }
    let fell_back = match summary.is_fallback() {
        true => summary.succeeded,
        false => summary.fell_back,
    };
    doubts.extend((fell_back > 0).then_some(Doubt::FellBack(fell_back)));
    // A virtual clock waits for the machine.
    if summary.is_simulated() {
        return doubts;
    }
    let overruns = summary.get(Metric::EmulatorOverruns);
    if overruns.is_some_and(|overruns| overruns.max().value > 0.0) {
        doubts.push(Doubt::Overruns);
    }
    let remedy = Remedy(summary.jobs);
    // A disturbance matters once it could move the median by 1 ms and by 2%.
    let disturbance = |metric| {
        let typical = summary.typical(metric);
        typical.filter(|&ns| ns > 1e6 && ns > 0.02 * latency.median().value)
    };
    doubts.extend(disturbance(Metric::EmulatorLateNs).map(|ns| Doubt::LateEmulator { ns, remedy }));
    doubts.extend(disturbance(Metric::JobStallNs).map(|ns| Doubt::Stalled { ns, remedy }));
    if let attempts @ 1.. = disturbed_attempts(summary) {
        let ns = summary
            .get(Metric::WorstStallNs)
            .map_or(0.0, |stalls| stalls.max().value);
        doubts.push(Doubt::Disturbed {
            attempts,
            ns,
            remedy,
        });
    }
    doubts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analyse::results::tests::load;
    use crate::case::examples::{changed, row};

    #[test]
    fn each_disturbance_is_reported_only_when_it_matters() {
        for (metric, harmless, harmful, words) in [
            (Metric::EmulatorLateNs, 2_000_000, 3_000_000, "3.0 ms late"),
            (Metric::JobStallNs, 2_000_000, 9_000_000, "waited 9.0 ms"),
            (Metric::EmulatorOverruns, 0, 1, "lost packets"),
        ] {
            let warnings = |value| {
                let mut row = row(1, 121_000_000);
                row.measurements[metric] = Some(value);
                load(&[row]).unwrap().warnings().concat()
            };
            assert_eq!(warnings(harmless), "");
            assert!(warnings(harmful).contains(words), "{metric:?}");
        }
    }

    #[test]
    fn nothing_disturbs_a_simulation() {
        let mut row = changed(row(1, 121_000_000), |it| it.network = "sim".into());
        for metric in [
            Metric::EmulatorLateNs,
            Metric::JobStallNs,
            Metric::MachineStallNs,
        ] {
            row.measurements[metric] = Some(50_000_000);
        }
        assert_eq!(load(&[row]).unwrap().warnings().concat(), "");
    }

    #[test]
    fn one_stalled_attempt_among_many_is_counted_whatever_saw_it() {
        for metric in [
            Metric::EmulatorLateNs,
            Metric::JobStallNs,
            Metric::MachineStallNs,
        ] {
            for (stall, expected) in [(10_000_000, 0), (10_000_001, 1)] {
                let mut rows = Vec::from_iter((1..=6).map(|sample| row(sample, 200_000_000)));
                rows.iter_mut()
                    .for_each(|row| row.measurements[metric] = Some(0));
                rows[3].measurements[metric] = Some(stall);
                let case = &load(&rows).unwrap().cases[0];
                assert_eq!(
                    (disturbed_attempts(case), doubts(case).len()),
                    (expected, expected)
                );
            }
        }
    }

    #[test]
    fn the_floor_follows_the_protocol_and_the_jitter() {
        for (protocol, mutual, jitter_ns, floor) in [
            ("optls", true, None, 60_000_000),
            ("kemtls-pdk", false, None, 60_000_000),
            ("kemtls", false, None, 90_000_000),
            ("kemtls", true, None, 120_000_000),
            ("optls", false, Some(2_000_000), 52_000_000),
        ] {
            let warnings = |latency| {
                let row = changed(row(1, latency), |series| {
                    series.case.handshake.protocol = protocol.parse().unwrap();
                    series.case.handshake.mutual = mutual;
                    series.case.link.jitter_ns = jitter_ns;
                });
                load(&[row]).unwrap().warnings().concat()
            };
            assert_eq!(warnings(floor), "");
            assert!(warnings(floor - 1).contains("round trips"), "{floor}");
        }
    }
}
