//! Where the time goes: the network, each side's computing, and waiting.
//!
//! Rows hold each side's total CPU time, not when it was spent. So the parts are laid end to end,
//! as shares of their sum, and work that overlapped makes them pass a line at the latency.

use std::iter::zip;

use serde_json::json;

use super::crowd::is_crowd;
use super::drawing::{Drawing, Sheet, evenly, sample_note, time_fields};
use super::rows::{Rows, Ruling, Shown, by_link};
use crate::analyse::criterion::Criterion;
use crate::analyse::fields::ms;
use crate::analyse::summary::Summary;
use crate::case::Metric;
use crate::present::draw::axis::{Scale, milliseconds, number};
use crate::present::draw::canvas::{Canvas, MARGIN, Pen, Point};
use crate::present::draw::font::Font;
use crate::present::draw::{CLIENT, INK, NETWORK, SERVER, WAITING, WHITE};

/// The parts' columns in the figure's data.
const COLUMNS: [&str; 6] = [
    "round_trips_ms",
    "sending_ms",
    "transport_ms",
    "client_ms",
    "server_ms",
    "waiting_ms",
];

/// Each part's name, its colour, and the colour of text on it. In grey the two kinds of computing
/// would look like the first two, so they are hatched, and waiting is outlined.
const PARTS: [(&str, Pen, &str); 6] = [
    ("Round trips", Pen::solid(NETWORK), INK),
    ("Sending bytes", Pen::solid("#0060a0"), WHITE),
    (
        "TCP's window, resends and headers",
        Pen::solid("#bfe0f5"),
        INK,
    ),
    ("Client computing", Pen::solid(CLIENT), INK),
    ("Server computing", Pen::solid(SERVER), WHITE),
    ("Waiting", Pen::line(INK, 0.5).filled(WAITING), INK),
];

/// The third part's name, where a case runs over QUIC.
const EITHER_TRANSPORT: &str = "Window, amplification limit, pacing, resends, headers";

fn fill(canvas: &mut Canvas, from: Point, to: Point, pen: Pen) {
    canvas.rectangle(from, to, pen);
    if [CLIENT, SERVER].contains(&pen.fill) {
        canvas.hatch(from, to, Pen::line(WHITE, 0.8));
    }
}

const LATENCY: Pen = Pen::line(INK, 1.3);

/// About what threads take to wake in one handshake, in nanoseconds.
const WAKING: f64 = 1e6;

/// In nanoseconds.
#[derive(Debug, PartialEq)]
struct Breakdown {
    latency: f64,
    parts: [f64; PARTS.len()],
}

impl Breakdown {
    fn of(summary: &Summary, by: Criterion) -> Option<Self> {
        let latency = summary.get(by.goal)?.estimate(by.percent)?;
        let latency = latency.exact().filter(|&ns| ns > 0.0)?;
        let measured = |metric| summary.typical(metric).unwrap_or(0.0);
        // A real network's round trip is known only from TCP's connect, and so not over QUIC.
        let link = &summary.case.link;
        let rtt = (link.rtt_ns).map_or(measured(Metric::ConnectNs), |_| {
            link.rtt().as_nanos() as f64
        });
        let trips = summary.case.handshake.round_trips_to(by.goal) as f64 * rtt;
        let (client, server) = (measured(Metric::ClientCpuNs), measured(Metric::ServerCpuNs));
        let payload = summary.case.handshake.payload_before(by.goal);
        let payload: f64 = summary.case.link.sending_seconds(payload).iter().sum();
        // Some of the handshake's bytes may follow the milestone.
        let sending = (summary.sending_time() + 1e9 * payload).min((latency - trips).max(0.0));
        let rest = (latency - trips - sending - client - server).max(0.0);
        let waiting = match summary.has_emulated_link() {
            _ if summary.is_simulated() => 0.0,
            // A client alone cannot tell the server's computing from the transport's delays.
            true if summary.get(Metric::ServerCpuNs).is_some() => {
                (measured(Metric::JobStallNs) + WAKING).min(rest)
            }
            _ => rest,
        };
        Some(Self {
            latency,
            parts: [trips, sending, rest - waiting, client, server, waiting],
        })
    }

    /// By enough to be seen.
    fn overlaps(&self) -> bool {
        self.percent(self.latency) < 99.0
    }

    /// Of the parts' sum, which is at least the latency.
    fn percent(&self, ns: f64) -> f64 {
        100.0 * ns / self.parts.iter().sum::<f64>()
    }
}

pub(super) fn figures<'a>(sheet: &'a Sheet) -> impl Iterator<Item = Drawing> + 'a {
    by_link(sheet).flat_map(move |(link, all)| {
        let is_crowd = is_crowd(all.len());
        let labels = all.iter().map(|it| &*it.label);
        let least_room = if is_crowd { 190.0 } else { 280.0 };
        let ruling = Ruling::new(sheet.width, labels, least_room).close_if(is_crowd);
        let pages = evenly(&all, ruling.most()).into_iter();
        pages.map(move |cases| draw(sheet, &link.spec.to_string(), &cases, ruling))
    })
}

fn draw(sheet: &Sheet, link: &str, cases: &[Shown], ruling: Ruling) -> Drawing {
    let by = sheet.chosen.main();
    let mut drawing = sheet.start(
        &format!("Where the time to {} goes", by.goal.goal()),
        link,
        None,
    );
    let canvas = &mut drawing.canvas;
    let rows = Rows::new(canvas, cases.iter().map(Shown::labels), ruling);
    let half = (ruling.pitch() / 2.0 - 1.0).min(7.5);
    let bars = Vec::from_iter(cases.iter().map(|case| Breakdown::of(case.summary, by)));
    let (right, font) = (canvas.width - MARGIN - 4.0, Font::SMALL);
    let scale = Scale::new([0.0, 100.0], [rows.left, right - 56.0]);
    scale.draw_below(canvas, rows.span, "Share of the parts' sum (%)", number);
    rows.draw(canvas);
    canvas.text((right, rows.span[1] + 13.0), "Latency", font.flush_right());

    for ((bar, case), &y) in zip(zip(&bars, cases), &rows.middles) {
        let Some((bar, time)) = bar.as_ref().zip(by.of(case.summary)) else {
            canvas.text((rows.left + 4.0, y), case.absence(), font);
            continue;
        };
        let (mut start, x) = (0.0, |ns| scale.at(bar.percent(ns)));
        let mut labels = Vec::new();
        for (ns, (_, pen, ink)) in zip(bar.parts, PARTS).filter(|(ns, _)| *ns > 0.0) {
            let (from, to) = (x(start), x(start + ns));
            fill(canvas, (from, y - half), (to, y + half), pen);
            // The label keeps clear of the latency's line, in the wider piece that it leaves.
            let cut = x(bar.latency).clamp(from, to);
            let room = if cut - from > to - cut {
                [from, cut]
            } else {
                [cut, to]
            };
            labels.push((milliseconds(ns / 1e6), room, pen.fill, ink));
            start += ns;
        }
        for (label, [from, to], colour, ink) in labels {
            let (middle, half) = ((from + to) / 2.0, font.width(&label) / 2.0 + 2.0);
            if 2.0 * half < to - from {
                canvas.rectangle(
                    (middle - half, y - 6.0),
                    (middle + half, y + 6.0),
                    Pen::solid(colour),
                );
                canvas.text((middle, y), &label, font.centred().coloured(ink));
            }
        }
        let end = x(bar.latency);
        let line = [-0.5, 0.5].map(|side| (end, y + side * ruling.pitch()));
        // On a dark part it needs an edge, which at the bar's end would hide the thin parts.
        if bar.overlaps() {
            canvas.line(line, Pen::line(WHITE, 3.0));
        }
        canvas.line(line, LATENCY);
        canvas.text((right, y), &case.time(time), font.flush_right().bold());
    }
    let quic = || cases.iter().filter(|case| case.summary.is_quic());
    let mut names = PARTS.map(|(name, ..)| name);
    let (bytes, rest) = match quic().next() {
        Some(_) => {
            names[2] = EITHER_TRANSPORT;
            ("wire", "the transport's, or as waiting on a real network")
        }
        None => ("TLS", "TCP's, or as waiting where TCP is not emulated"),
    };
    let is_recorded = cases.iter().any(|it| it.summary.case.link.is_recorded());
    let rest = if is_recorded {
        names[2] = "The recording's swings, and the transport";
        "the recording's swings about its mean, and the transport's"
    } else {
        rest
    };
    if quic().any(|case| case.summary.case.link.rtt_ns.is_none()) {
        canvas.note(
            "QUIC has no connect to time a real network by, so its round trips count as waiting.",
        );
    }
    let latency = format!("{} latency", by.statistic());
    let overlaps = bars.iter().flatten().any(Breakdown::overlaps);
    let latency = latency
        + if overlaps {
            "; the excess is work that overlapped"
        } else {
            ""
        };
    let names = [&names[..], &[&*latency]].concat();
    canvas.legend(&names, |canvas, index, (x, y)| match PARTS.get(index) {
        Some(part) => fill(canvas, (x - 4.0, y - 5.0), (x + 11.0, y + 5.0), part.1),
        None => canvas.line([(x + 3.5, y - 6.0), (x + 3.5, y + 6.0)], LATENCY),
    });
    let unseen = cases
        .iter()
        .any(|case| case.summary.succeeded > 0 && case.summary.get(Metric::ServerCpuNs).is_none());
    if (cases.iter()).any(|case| case.entry.handshake.foreign.is_timed_by_packets()) {
        canvas.note("With a client's command, all but the round trips counts as waiting.");
    }
    if by.goal == Metric::SfinRecvNs && cases.iter().any(|case| case.entry.handshake.mutual) {
        canvas.note("With mutual, sending includes bytes that may follow the server's Finished.");
    }
    canvas.note(&format!(
        "Numbers are ms. Round trips and sending are calculated from the link and the {bytes} bytes, \
         computing is median CPU time, and waiting is the jobs' time off a core and 1 ms of \
         wake-ups. The rest counts as {rest}. Any excess over the latency overlapped, or came later. {}{}",
        if unseen {
            "A remote server's computing counts as waiting. "
        } else {
            ""
        },
        sample_note(cases.iter().map(|case| case.summary))
    ));
    for (bar, case) in zip(&bars, cases) {
        let mut fields = time_fields(by, by.of(case.summary));
        for (part, column) in COLUMNS.into_iter().enumerate() {
            fields[column] = json!(bar.as_ref().map(|bar| ms(bar.parts[part])));
        }
        drawing.record(&case.entry.name(), case.summary, fields);
    }
    drawing
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analyse::results::tests::load;
    use crate::case::Row;
    use crate::case::examples::{changed, row};

    fn to(goal: Metric, row: Row) -> Breakdown {
        Breakdown::of(
            &load(&[row]).unwrap().cases[0],
            Criterion { goal, percent: 50 },
        )
        .unwrap()
    }

    #[test]
    fn work_that_overlapped_stays_within_the_axis() {
        // Four round trips of 30 ms, and 80 ms of computing, half of which overlapped.
        let mut row = row(1, 160_000_000);
        row.measurements[Metric::ClientCpuNs] = Some(40_000_000);
        row.measurements[Metric::ServerCpuNs] = Some(40_000_000);
        let bar = to(
            Metric::SfinRecvNs,
            changed(row, |it| it.case.link.rate_bps = None),
        );
        assert_eq!(
            bar.parts.map(|ns| bar.percent(ns)),
            [60.0, 0.0, 0.0, 20.0, 20.0, 0.0]
        );
        assert_eq!(bar.percent(bar.latency), 80.0);
    }

    #[test]
    fn the_last_byte_follows_the_payload() {
        let mut row = changed(row(1, 1), |s| {
            s.case.link.rate_bps = Some(8_000_000);
            (
                s.case.handshake.workload.request,
                s.case.handshake.workload.response,
            ) = (Some(1000), Some(100_000));
        });
        row.measurements[Metric::FirstByteNs] = Some(900_000_000);
        row.measurements[Metric::LastByteNs] = Some(900_000_000);
        let sending = |goal| to(goal, row.clone()).parts[1].round();
        assert_eq!(
            [Metric::FirstByteNs, Metric::LastByteNs].map(sending),
            [1e6, 101e6]
        );
    }

    #[test]
    fn each_direction_s_bytes_are_sent_at_its_own_rate() {
        for (rate, sending) in [(Some(1_000_000), 30e6 + 5.6e6), (None, 30e6)] {
            let mut row = changed(row(1, 900_000_000), |s| {
                (s.case.link.rate_bps, s.case.link.uplink_bps) = (rate, Some(80_000))
            });
            row.measurements[Metric::WireBytes] = Some(1000);
            row.measurements[Metric::WireBytesToServer] = Some(300);
            let bar = to(Metric::SfinRecvNs, row);
            assert_eq!(bar.parts[1], sending);
        }
    }

    #[test]
    fn the_rest_is_tcp_s_but_for_measured_waits_and_never_negative() {
        // Four round trips of 30 ms, and 1000 bytes at 1 Mbit/s.
        for (latency, tcp, waiting) in [(211_000_000, 30e6, 3e6), (160_000_000, 0.0, 0.0)] {
            let mut row = changed(row(1, latency), |s| s.case.link.rate_bps = Some(1_000_000));
            row.measurements[Metric::WireBytes] = Some(1000);
            row.measurements[Metric::ClientCpuNs] = Some(20_000_000);
            row.measurements[Metric::ServerCpuNs] = Some(30_000_000);
            row.measurements[Metric::JobStallNs] = Some(2_000_000);
            let bar = to(Metric::SfinRecvNs, row);
            assert_eq!(bar.parts, [120e6, 8e6, tcp, 20e6, 30e6, waiting]);
        }
    }
}
