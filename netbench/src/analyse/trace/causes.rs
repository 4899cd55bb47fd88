//! What each end took up, and when: all that a critical path can go through.

use tls_engine::{Event, Milestone};

use super::contents::Contents;
use super::history::History;
use super::network::{Network, Prefix, Stream};
use super::packets::opening;
use crate::case::trace::{Job, Side, Time, Trace, payload_name};

/// A time, and a rank among what one end did at that time.
pub(super) type Moment = (Time, usize);
/// The rank of what the application does, which follows the handshake's events.
pub(super) const LAST: usize = usize::MAX;

/// Those of one end.
#[derive(Default)]
pub(super) struct Causes {
    pub inputs: Vec<Input>,
    pub jobs: Vec<Work>,
    /// When its own thread is known to have been running, in order.
    awake: Vec<Time>,
}

pub(super) struct Input {
    pub source: Source,
    /// When it was there.
    pub available: Time,
    pub noticed: Moment,
    pub causes: Effect,
}

/// What an input may be the cause of.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    After(Moment),
    At(Moment),
}

pub(super) enum Source {
    Connection,
    /// With its place among its end's.
    Job(usize),
    /// The start of a stream of the peer's.
    Bytes {
        name: String,
        bytes: Option<Prefix>,
        written: Option<Moment>,
    },
}

pub(super) struct Work {
    pub job: Job,
    pub queued: Moment,
    /// The job that kept its worker busy.
    pub blocker: Option<usize>,
}

impl Causes {
    pub fn of_events(trace: &Trace, history: &History, side: Side) -> Self {
        let (events, runs, peer) = (history.events(side), history.jobs(side), side.peer());
        let moment = |side, index| (history.time(side, index), index);
        let mut causes = Self::default();
        for (place, run) in runs.iter().enumerate() {
            let others = runs.iter().enumerate();
            let in_the_way =
                others.filter(|(_, it)| (run.queued..run.started).contains(&it.finished));
            causes.jobs.push(Work {
                job: run.job.clone(),
                queued: moment(side, run.queued),
                blocker: in_the_way.map(|(place, _)| place).next_back(),
            });
            let taken = moment(side, run.taken);
            (causes.inputs).push(Input::taken(Source::Job(place), run.job.finished_ms, taken));
        }
        let mut read = 0;
        for (index, (at, event)) in events.iter().enumerate() {
            let bytes = |name: String, end, causes| {
                let written = history.write_of(peer, end).map(|index| moment(peer, index));
                Some(Input {
                    source: Source::Bytes {
                        name,
                        bytes: Some(Stream::Handshake.up_to(end)),
                        written,
                    },
                    available: history.arrival(peer, end)?,
                    noticed: moment(side, history.read_of(peer, end)?),
                    causes,
                })
            };
            let now = (*at, index);
            match event {
                Event::Milestone(Milestone::TransportConnected) => {
                    causes.inputs.push(Input::connection(trace, side, now));
                }
                Event::BytesReceived(len) => read += len,
                Event::Received(message) => {
                    let name = message.name();
                    (causes.inputs).extend(bytes(name, message.stream_end, Effect::After(now)));
                }
                // A record can be refused without ever becoming a message. Of equal inputs the
                // later wins, which should be one that has a name.
                Event::Failed(tls_engine::Error::BadRecordMac) => {
                    let record = bytes("a record".to_owned(), read, Effect::At(now));
                    causes.inputs.splice(0..0, record);
                }
                Event::JobStarted(_) | Event::JobFinished { .. } | Event::JobHelped { .. } => {
                    continue;
                }
                _ => {}
            }
            causes.awake.push(*at);
        }
        causes
    }

    /// From a saved trace, which lacks the instants at which threads woke. Each is taken to be
    /// that of the end's next deed.
    pub fn of_saved(trace: &Trace, contents: &Contents, side: Side) -> Self {
        let jobs = Vec::from_iter(trace.jobs.iter().filter(|job| job.side == side));
        let milestones = trace.milestones.iter().filter(|it| it.side == side);
        let received = (trace.messages.iter().enumerate()).filter(|(_, it)| it.from != side);
        let writes = trace.writes.iter().filter(|write| write.from == side);
        let mut causes = Self::default();
        causes.awake.extend(jobs.iter().map(|job| job.queued_ms));
        causes.awake.extend(milestones.clone().map(|it| it.at_ms));
        (causes.awake).extend(received.clone().filter_map(|(_, it)| it.handled_ms));
        causes.awake.extend(writes.map(|write| write.sent_ms));
        causes.awake.sort_unstable();

        for (place, &job) in jobs.iter().enumerate() {
            let queue = job.queued_ms + Time(1)..=job.started_ms;
            let in_the_way = (0..place).filter(|&it| queue.contains(&jobs[it].finished_ms));
            causes.jobs.push(Work {
                job: job.clone(),
                queued: (job.queued_ms, 1),
                blocker: in_the_way.max_by_key(|&it| jobs[it].finished_ms),
            });
            let taken = causes.awake_after(job.finished_ms);
            let input = |at| Input::taken(Source::Job(place), job.finished_ms, (at, 0));
            causes.inputs.extend(taken.map(input));
        }
        let connected = milestones.filter(|it| it.name == Milestone::TransportConnected);
        (causes.inputs).extend(connected.map(|it| Input::connection(trace, side, (it.at_ms, 0))));
        causes
            .inputs
            .extend(received.filter_map(|(index, message)| {
                let source = Source::Bytes {
                    name: message.name.clone(),
                    bytes: (contents.message_end(index)).map(|end| Stream::Handshake.up_to(end)),
                    written: Some((message.sent_ms, 1)),
                };
                Some(Input::taken(
                    source,
                    message.received_ms?,
                    (message.handled_ms?, 0),
                ))
            }));
        causes
    }

    fn awake_after(&self, time: Time) -> Option<Time> {
        self.awake.iter().copied().find(|&at| at >= time)
    }

    /// Makes the payload of `from`, or only its start, an input to what this end did `at`.
    pub fn add_payload(&mut self, network: &dyn Network, from: Side, is_whole: bool, at: Time) {
        let Some(written) = network.payload_written(from) else {
            return;
        };
        let (bytes, arrived) = network.payload(from, is_whole, at);
        let available = arrived.unwrap_or(at).min(at);
        self.inputs.push(Input {
            source: Source::Bytes {
                name: payload_name(from).to_owned(),
                bytes,
                written: Some((written, LAST)),
            },
            available,
            noticed: (self.awake_after(available).unwrap_or(at).min(at), LAST),
            causes: Effect::At((at, LAST)),
        });
    }
}

impl Input {
    fn taken(source: Source, available: Time, taken: Moment) -> Self {
        Self {
            source,
            available,
            noticed: taken,
            causes: Effect::After(taken),
        }
    }

    /// A thread may be too busy to see its connection open, so the packets or `connect` date it.
    fn connection(trace: &Trace, side: Side, seen: Moment) -> Self {
        let packet = opening(&trace.packets, side).and_then(|it| trace.packets[it].received_ms);
        let connected = trace.measured.connect_ms.filter(|_| side == Side::Client);
        let opened = packet.or(connected).map_or(seen.0, |at| at.min(seen.0));
        Self::taken(Source::Connection, opened, seen)
    }
}
