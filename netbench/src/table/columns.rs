//! The columns that a table for people can have, and their cells.

use super::compare::Counterpart;
use crate::results::Summary;
use crate::samples::Metric;
use crate::stats::Distribution;

/// What `--columns` takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Choice {
    Latency,
    Spread,
    Costs,
    N,
    Failed,
    Connect,
    Sfin,
    Cfin,
    FirstByte,
    Margin,
    Ci,
    Mean,
    Sd,
    Min,
    Max,
    P95,
    P99,
    Cpu,
    Pregen,
    Bytes,
    Wire,
    Packets,
    Lost,
    Retransmissions,
}

impl Choice {
    /// The title and members of a ready-made table.
    pub(super) fn set(self) -> Option<(&'static str, &'static [Self])> {
        use Choice::*;
        match self {
            Latency => Some(("Handshake latency", &[Bytes, N, Failed, Sfin, Margin, Cfin])),
            Spread => Some(("Spread", &[Min, Ci, Mean, Sd, P95, P99, Max])),
            Costs => Some((
                "Costs",
                &[FirstByte, Cpu, Pregen, Wire, Packets, Retransmissions],
            )),
            _ => None,
        }
    }
}

/// The unit of the times in a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Unit {
    #[default]
    Ms,
    S,
}

impl Unit {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Ms => "ms",
            Self::S => "s",
        }
    }

    /// Rounds with `round` to the last digit shown.
    fn show(self, ns: f64, round: fn(f64) -> f64) -> String {
        match self {
            Self::Ms => decimal(ns / 1e5, 1, round),
            Self::S => decimal(ns / 1e6, 3, round),
        }
    }

    /// Only zero is shown as zero.
    fn time(self, ns: f64) -> String {
        let shown = self.show(ns, f64::round);
        if ns > 0.0 && shown == self.show(0.0, f64::round) {
            return format!("<{}", self.show(ns, f64::ceil));
        }
        shown
    }
}

/// `steps` of the last of so many decimals.
fn decimal(steps: f64, decimals: usize, round: fn(f64) -> f64) -> String {
    format!("{:.decimals$}", round(steps) / 10f64.powi(decimals as i32))
}

/// With three significant digits or more, down to 0.001.
fn ratio(value: f64, round: fn(f64) -> f64) -> String {
    let decimals = [100.0, 10.0, 1.0, 0.1, 0.01]
        .iter()
        .filter(|&&bound| value < bound)
        .count();
    decimal(value * 10f64.powi(decimals as i32), decimals, round)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Statistic {
    Median,
    Margin,
    Interval,
    Mean,
    Deviation,
    Min,
    Max,
    Percentile(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Column {
    Succeeded,
    Failed,
    Time(Metric, Statistic),
    /// The lower median.
    Count(Metric),
    /// For rare events, whose median is zero.
    MeanCount(Metric),
    /// The reference's time over ours.
    Ratio(Metric),
    RatioInterval(Metric),
}

/// A statistic describes the milestone before it in `choices`, or else the server's Finished.
pub(super) fn resolve(choices: &[Choice]) -> Vec<Column> {
    use Column::{Count, MeanCount, Time};
    use Metric::*;
    use Statistic::*;

    let mut subject = SfinRecvNs;
    let mut columns = Vec::new();
    for choice in choices {
        subject = match choice {
            Choice::Connect => ConnectNs,
            Choice::Sfin => SfinRecvNs,
            Choice::Cfin => CfinSentNs,
            Choice::FirstByte => FirstByteNs,
            _ => subject,
        };
        columns.extend_from_slice(&match choice {
            Choice::Latency | Choice::Spread | Choice::Costs => vec![],
            Choice::N => vec![Column::Succeeded],
            Choice::Failed => vec![Column::Failed],
            Choice::Connect | Choice::Sfin | Choice::Cfin | Choice::FirstByte => {
                vec![Time(subject, Median)]
            }
            Choice::Margin => vec![Time(subject, Margin)],
            Choice::Ci => vec![Time(subject, Interval)],
            Choice::Mean => vec![Time(subject, Mean)],
            Choice::Sd => vec![Time(subject, Deviation)],
            Choice::Min => vec![Time(subject, Min)],
            Choice::Max => vec![Time(subject, Max)],
            Choice::P95 => vec![Time(subject, Percentile(95))],
            Choice::P99 => vec![Time(subject, Percentile(99))],
            Choice::Cpu => vec![Time(ClientCpuNs, Median), Time(ServerCpuNs, Median)],
            Choice::Pregen => vec![Time(ClientPregenNs, Mean), Time(ServerPregenNs, Mean)],
            Choice::Bytes => vec![Count(KexBytes), Count(AuthBytes)],
            Choice::Wire => vec![Count(WireBytes)],
            Choice::Packets => vec![Count(PacketsToServer), Count(PacketsToClient)],
            Choice::Lost => vec![MeanCount(PacketsLost)],
            Choice::Retransmissions => vec![MeanCount(Retransmissions)],
        });
    }
    columns
}

/// A metric's heading, and the note that explains it.
fn describe(metric: Metric) -> ([&'static str; 2], Option<&'static str>) {
    use Metric::*;

    const BYTES: &str = "KEX, Auth: keys, ciphertexts and signatures sent.";
    const CPU: &str = "CPU: median CPU time of a connection.";
    const PREGEN: &str =
        "Pregen: mean CPU time per handshake spent on keys before the clock started.";
    const PACKETS: &str = "Packets: from the SYN to the close; up is to the server.";
    let (heading, note) = match metric {
        ConnectNs => (
            ["TCP", "connect"],
            "TCP connect: median time until TCP is connected.",
        ),
        SfinRecvNs => (
            ["SFIN", "recv"],
            "SFIN recv: median time from connect until the server's Finished is verified.",
        ),
        CfinSentNs => (
            ["CFIN", "sent"],
            "CFIN sent: median time until the client's Finished is written and it may send.",
        ),
        FirstByteNs => (
            ["First", "byte"],
            "First byte: median time until the response begins.",
        ),
        ClientCpuNs => (["CPU", "client"], CPU),
        ServerCpuNs => (["CPU", "server"], CPU),
        ClientPregenNs => (["Pregen", "client"], PREGEN),
        ServerPregenNs => (["Pregen", "server"], PREGEN),
        KexBytes => (["", "KEX"], BYTES),
        AuthBytes => (["", "Auth"], BYTES),
        WireBytes => (
            ["Wire", "bytes"],
            "Wire: the handshake's TLS records, in both directions.",
        ),
        PacketsToServer => (["Packets", "up"], PACKETS),
        PacketsToClient => (["Packets", "down"], PACKETS),
        PacketsLost => (
            ["Lost", "mean"],
            "Lost: packets that the link dropped, per connection.",
        ),
        Retransmissions => (
            ["Retrans.", "mean"],
            "Retrans.: segments resent, per connection.",
        ),
        other => return (["", other.into()], None),
    };
    (heading, Some(note))
}

impl Column {
    /// Whether it belongs to the handshake, whatever the link.
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Count(Metric::KexBytes | Metric::AuthBytes))
    }

    /// The metric, if this is the median time to a milestone.
    pub fn milestone(self) -> Option<Metric> {
        use Metric::{CfinSentNs, ConnectNs, FirstByteNs, SfinRecvNs};
        match self {
            Self::Time(
                metric @ (ConnectNs | SfinRecvNs | CfinSentNs | FirstByteNs),
                Statistic::Median,
            ) => Some(metric),
            _ => None,
        }
    }

    pub fn heading(self) -> [String; 2] {
        let of = |metric, what: &str| {
            let name = match metric {
                Metric::FirstByteNs => "First byte",
                _ => describe(metric).0[0],
            };
            [name.to_owned(), what.to_owned()]
        };
        match self {
            Self::Succeeded => ["", "n"].map(str::to_owned),
            Self::Failed => ["", "Failed"].map(str::to_owned),
            Self::Count(metric)
            | Self::MeanCount(metric)
            | Self::Time(metric, Statistic::Median)
            | Self::Time(metric @ (Metric::ClientPregenNs | Metric::ServerPregenNs), _) => {
                describe(metric).0.map(str::to_owned)
            }
            Self::Time(metric, Statistic::Margin) => of(metric, "±"),
            Self::Time(metric, Statistic::Interval) => of(metric, "95% CI"),
            Self::Time(metric, Statistic::Mean) => of(metric, "mean"),
            Self::Time(metric, Statistic::Deviation) => of(metric, "SD"),
            Self::Time(metric, Statistic::Min) => of(metric, "min"),
            Self::Time(metric, Statistic::Max) => of(metric, "max"),
            Self::Time(metric, Statistic::Percentile(percent)) => {
                of(metric, &format!("p{percent}"))
            }
            Self::Ratio(metric) => of(metric, "ratio"),
            Self::RatioInterval(_) => ["Ratio", "95% CI"].map(str::to_owned),
        }
    }

    pub fn note(self) -> Option<&'static str> {
        match self {
            Self::Succeeded | Self::RatioInterval(_) => None,
            Self::Failed => Some("Failed attempts are not in n, nor in any figure."),
            Self::Time(_, Statistic::Margin) => {
                Some("±: the median's 95% confidence interval lies within this distance.")
            }
            Self::Time(_, Statistic::Interval) => {
                Some("95% CI: of the median, from order statistics.")
            }
            Self::Time(metric, _) | Self::Count(metric) | Self::MeanCount(metric) => {
                describe(metric).1
            }
            Self::Ratio(_) => Some("Ratio: their time over ours, so above 1 ours is faster."),
        }
    }

    /// `None` where the rows do not support a value.
    pub fn cell(self, summary: &Summary, unit: Unit) -> Option<String> {
        match self {
            Self::Succeeded => Some(summary.succeeded.to_string()),
            Self::Failed => Some(summary.failed().to_string()),
            Self::Time(metric, statistic) => statistic.of(summary.get(metric)?, unit),
            Self::Count(metric) => Some(summary.get(metric)?.lower_median().to_string()),
            Self::MeanCount(metric) => Some(match summary.get(metric)?.mean() {
                rare if 0.0 < rare && rare < 0.005 => "<0.01".to_owned(),
                mean => format!("{mean:.2}"),
            }),
            Self::Ratio(_) | Self::RatioInterval(_) => None,
        }
    }

    /// The cell for the reference's side of the table.
    pub fn their_cell(self, theirs: &Counterpart, ours: &Summary, unit: Unit) -> Option<String> {
        match (self, theirs) {
            (Self::Ratio(metric), _) => Some(ratio(theirs.ratio(ours, metric)?, f64::round)),
            (Self::RatioInterval(metric), _) => {
                let (low, high) = theirs.ratio_interval(ours, metric)?;
                Some(interval(ratio(low, f64::floor), ratio(high, f64::ceil)))
            }
            (_, Counterpart::Measured(summary)) => self.cell(summary, unit),
            (Self::Count(metric), _) => Some(theirs.count(metric)?.to_string()),
            // The paper gives whole milliseconds.
            (Self::Time(metric, _), _) => theirs.time(metric).map(|ns| match unit {
                Unit::Ms => format!("{:.0}", ns / 1e6),
                Unit::S => unit.time(ns),
            }),
            _ => None,
        }
    }
}

fn interval(low: String, high: String) -> String {
    format!("{low}–{high}")
}

impl Statistic {
    /// Intervals are rounded outwards, so that they keep their promise.
    fn of(self, times: &Distribution, unit: Unit) -> Option<String> {
        let bounds = || (times.median_interval()).map(|(low, high)| (low as f64, high as f64));
        Some(match self {
            Self::Median => unit.time(times.median()),
            Self::Margin => {
                let (low, high) = bounds()?;
                unit.show((times.median() - low).max(high - times.median()), f64::ceil)
            }
            Self::Interval => {
                let (low, high) = bounds()?;
                interval(unit.show(low, f64::floor), unit.show(high, f64::ceil))
            }
            Self::Mean => unit.time(times.mean()),
            Self::Deviation => unit.time(times.deviation()?),
            Self::Min => unit.time(times.min() as f64),
            Self::Max => unit.time(times.max() as f64),
            Self::Percentile(percent) => unit.time(times.percentile(percent)? as f64),
        })
    }
}
