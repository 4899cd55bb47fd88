//! From both ends' events and the packets between them to a trace.

mod causes;
mod contents;
mod critical_path;
mod history;
mod network;
mod onlooker;
mod packets;
mod quic;
mod stored;
mod tcp;

use tls_engine::Event;

pub(crate) use self::contents::Contents;
use self::contents::{APPLICATION_DATA, MOST_DATA_BYTES};
pub(crate) use self::history::History;
pub(crate) use self::onlooker::Seen;
use crate::case::trace::{
    Alert, Algorithm, FORMAT, Failure, Hex, Measured, Message, Milestone, PATHS_VERSION, Part,
    Secret, Side, Step, Target, Time, Trace, Write,
};
use crate::case::{self, Case};

impl Trace {
    /// The part of a trace that follows from its events, on a real clock or a virtual one.
    pub fn of_history(
        case: &Case,
        algorithms: Vec<Algorithm>,
        history: History,
        measured: Measured,
        failures: [Option<&case::Failure>; 2],
    ) -> Self {
        let mut trace = Self {
            format_version: FORMAT,
            handshake: case.handshake.clone(),
            link: case.link.clone(),
            algorithms,
            measured,
            paths_version: PATHS_VERSION,
            ..Self::default()
        };
        history.traffic.describe(&mut trace);
        // The client decides whether an attempt failed.
        let failures = failures.map(|failure| failure.filter(|_| failures[0].is_some()));
        let refused = failures.map(|failure| {
            failure.is_some_and(|failure| !failure.timed_out && !failure.is_symptom())
        });
        for (side, failure) in Side::BOTH.into_iter().zip(failures) {
            trace.add_traffic(&history, side);
            trace.add_work(&history, side);
            trace.failures.extend(history.failure(side, failure));
        }
        trace.messages.sort_by_key(|message| message.sent_ms);
        trace.alerts.sort_by_key(|alert| alert.sent_ms);
        trace.jobs.sort_by_key(|job| job.started_ms);
        trace.milestones.sort_by_key(|milestone| milestone.at_ms);
        trace.failures.sort_by_key(|failure| failure.at_ms);
        trace.key_schedule.sort_by_key(|secret| secret.at_ms);
        trace.writes.sort_by_key(|write| write.sent_ms);
        trace.critical_paths = critical_path::find(&trace, &history, refused);
        trace.mark_first_path();
        trace
    }

    fn add_traffic(&mut self, history: &History, from: Side) {
        let mut handled = history
            .events(from.peer())
            .iter()
            .filter_map(|(at, event)| matches!(event, Event::Received(_)).then_some(*at));
        let (mut written, mut data) = (0, 0);
        // What the write that is being described holds.
        let (mut has_message, mut alert) = (false, None);
        for &(sent_ms, ref event) in history.events(from) {
            let arrival = |end| history.arrival(from, end).map(|at| at.max(sent_ms));
            match event {
                Event::Sent(message) => {
                    has_message = true;
                    self.messages.push(Message {
                        from,
                        name: message.name(),
                        bytes: message.bytes.len(),
                        sent_ms,
                        received_ms: arrival(message.stream_end),
                        handled_ms: handled.next(),
                        key: message.epoch,
                        critical: false,
                        hex: Hex(message.bytes.clone()),
                    });
                }
                Event::AlertSent(sent) => alert = Some(sent.to_string()),
                Event::WireBytes(bytes) => {
                    written += bytes.len();
                    let received_ms = arrival(written);
                    let is_encrypted = bytes.first() == Some(&APPLICATION_DATA);
                    let application_data = is_encrypted && !has_message && alert.is_none();
                    self.writes.extend((data < MOST_DATA_BYTES).then(|| Write {
                        from,
                        sent_ms,
                        received_ms,
                        application_data,
                        hex: Hex(bytes.clone()),
                    }));
                    data += usize::from(application_data) * bytes.len();
                    has_message = false;
                    self.alerts.extend(alert.take().map(|name| Alert {
                        from,
                        name,
                        sent_ms,
                        received_ms,
                    }));
                }
                _ => {}
            }
        }
    }

    fn add_work(&mut self, history: &History, side: Side) {
        (self.jobs).extend(history.jobs(side).iter().map(|run| run.job.clone()));
        for &(at_ms, ref event) in history.events(side) {
            match event {
                &Event::Milestone(name) => self.milestones.push(Milestone { side, name, at_ms }),
                Event::Secret {
                    label,
                    key_log_label,
                    value,
                } => self.key_schedule.push(Secret {
                    side,
                    label: (*label).to_owned(),
                    at_ms,
                    key_log_label: key_log_label.map(str::to_owned),
                    value: value.as_ref().map(|value| Hex(value.to_vec())),
                }),
                _ => {}
            }
        }
    }
}

impl Trace {
    /// Makes the path to `target` the one that views follow. A failure's path stays first.
    pub(crate) fn follow(&mut self, target: Target) {
        (self.critical_paths).sort_by_key(|path| (path.to != Target::Failure, path.to != target));
        self.mark_first_path();
    }

    fn mark_first_path(&mut self) {
        let steps = self.steps().to_vec();
        for message in &mut self.messages {
            let flight = Step::flight(&message.name, message.from);
            // A HelloRetryRequest makes two of one name.
            let way = message.sent_ms..=message.received_ms.unwrap_or_default();
            message.critical = steps
                .iter()
                .any(|step| step.what == flight && way.contains(&step.end_ms));
        }
        for job in &mut self.jobs {
            let own = (
                job.started_ms,
                Part::computing(job.side),
                job.label(&self.algorithms),
            );
            job.critical = (steps.iter())
                .any(|step| (step.start_ms, step.part, &step.what) == (own.0, own.1, &own.2));
        }
    }
}

impl History {
    /// A failure that the handshake did not see, such as a bad response, is dated by the last event.
    fn failure(&self, side: Side, failure: Option<&case::Failure>) -> Option<Failure> {
        let failure = failure?;
        let events = self.events(side);
        let failed = events
            .iter()
            .find(|(_, event)| matches!(event, Event::Failed(_)));
        let alert = events.iter().find_map(|(_, event)| match event {
            Event::AlertSent(alert) if *alert != tls_engine::Alert::CLOSE_NOTIFY => {
                Some(alert.to_string())
            }
            _ => None,
        });
        Some(Failure {
            side,
            at_ms: failed.or(events.last()).map_or(Time::ZERO, |(at, _)| *at),
            cause: failure.cause.clone(),
            detail: failure.detail.clone(),
            alert,
        })
    }
}
