//! Where along an axis the subject is faster than a rival, from its leads at single points.

use std::mem::discriminant;

use crate::analyse::criterion::Criterion;
use crate::analyse::summary::Summary;
use crate::case::Metric;

pub(crate) const UNDECIDED: &str = "undecided";
/// The share of the latency that sending may take, on a link from which a crossing is predicted.
const MOST_SENDING: f64 = 0.1;

/// By how much the subject is ahead at one rate.
#[derive(Clone, Copy)]
pub(crate) struct Lead {
    pub rate: f64,
    /// The rival's time less the subject's.
    pub ms: f64,
    /// No timeout hides either time.
    pub is_exact: bool,
    /// The intervals do not overlap, or with too few samples for those, the ranges.
    pub clear: bool,
}

impl Lead {
    pub fn new(rate: f64, subject: &Summary, rival: &Summary, by: Criterion) -> Option<Self> {
        let (ours, theirs) = (by.of(subject)?, by.of(rival)?);
        Some(Self {
            rate,
            ms: theirs.value - ours.value,
            is_exact: ours.exact().and(theirs.exact()).is_some(),
            clear: by.clearly_ahead(subject, rival) || by.clearly_ahead(rival, subject),
        })
    }
}

/// Where the subject is faster. Rates are in bit/s.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    /// At any rate, by prediction.
    Always,
    Never,
    /// Whether it wins, from the lowest to the highest rate with a clear lead. No other is claimed.
    Within(bool, [f64; 2]),
    Below(f64),
    Above(f64),
    /// It leads at some rates, which are no single range.
    Mixed,
}

impl Verdict {
    /// From leads in ascending order of rate. A lead that is not clear decides nothing.
    pub fn measured(leads: &[Lead]) -> Option<Self> {
        let clear = Vec::from_iter(leads.iter().filter(|lead| lead.clear));
        let wins = |lead: &Lead| lead.ms > 0.0;
        let mut changes = clear
            .windows(2)
            .filter(|pair| wins(pair[0]) != wins(pair[1]));
        Some(match (changes.next(), changes.next()) {
            (None, _) => {
                let rates = [clear.first()?.rate, clear.last()?.rate];
                let inside = leads
                    .iter()
                    .filter(|lead| (rates[0]..=rates[1]).contains(&lead.rate));
                match wins(clear[0]) {
                    true if inside.count() > clear.len() => Self::Mixed,
                    wins => Self::Within(wins, rates),
                }
            }
            (Some(change), None) => {
                let between =
                    Vec::from_iter(leads.iter().filter(|lead| lead.rate >= change[0].rate));
                let pair = between
                    .windows(2)
                    .find(|pair| wins(pair[0]) != wins(pair[1]))?;
                let (slow, fast) = (pair[0], pair[1]);
                if !(slow.is_exact && fast.is_exact) {
                    // A bound gives no line to follow, so only the clear wins are claimed.
                    let won = Vec::from_iter(clear.iter().filter(|it| wins(it)));
                    return Some(Self::Within(true, [won.first()?.rate, won.last()?.rate]));
                }
                // The time to send is linear in 1/rate, and so the interpolation is too.
                let share = slow.ms / (slow.ms - fast.ms);
                let crossing = ((1.0 - share) / slow.rate + share / fast.rate).recip();
                if wins(slow) {
                    Self::Below(crossing)
                } else {
                    Self::Above(crossing)
                }
            }
            _ => Self::Mixed,
        })
    }

    /// From one link, if latency is a fixed time plus the TLS bytes over the rate. The verdicts are
    /// those at the two ends of the intervals. The error says why there are none.
    pub fn predicted(
        subject: &Summary,
        rival: &Summary,
        by: Criterion,
    ) -> Result<[Self; 2], &'static str> {
        // Rows do not say how many of the handshake's bytes come before any other milestone.
        let follows_every_byte = match by.goal {
            Metric::FirstByteNs => !subject.case.handshake.early_data,
            Metric::SfinRecvNs | Metric::HandshakeNs => !subject.case.handshake.mutual,
            _ => false,
        };
        // Over QUIC, padded acknowledgements cross the server's flight, and a wait at the
        // amplification limit shrinks as the rate falls. So the time is not linear in the bytes.
        if !follows_every_byte || subject.is_quic() {
            return Err("sweep the rate");
        }
        let fixed = |summary: &Summary| {
            let bounds = by.of(summary).and(by.bounds(summary));
            let bounds = bounds.filter(|it| it[1].is_finite()).ok_or(UNDECIDED)?;
            let (time, sending) = (
                summary.typical(by.goal).unwrap_or(0.0),
                summary.sending_time(),
            );
            // Headers and resends would pass for fixed time, though they shrink as the rate grows.
            if sending > MOST_SENDING * time || summary.resends_needlessly() {
                return Err("link too slow");
            }
            Ok(bounds.map(|ns| (ns - sending) / 1e9))
        };
        let (ours, theirs) = (fixed(subject)?, fixed(rival)?);
        let bits = |summary: &Summary| {
            summary
                .typical(Metric::WireBytes)
                .map(|bytes| 8.0 * bytes)
                .ok_or(UNDECIDED)
        };
        let bits_saved = bits(rival)? - bits(subject)?;
        let ends = [ours[1] - theirs[0], ours[0] - theirs[1]].map(|seconds_lost| {
            match (seconds_lost, bits_saved) {
                (0.0.., ..=0.0) => Self::Never,
                (..=0.0, 0.0..) => Self::Always,
                (0.0.., _) => Self::Below(bits_saved / seconds_lost),
                _ => Self::Above(bits_saved / seconds_lost),
            }
        });
        (discriminant(&ends[0]) == discriminant(&ends[1]))
            .then_some(ends)
            .ok_or(UNDECIDED)
    }

    pub fn crossing(self) -> Option<f64> {
        match self {
            Self::Below(rate) | Self::Above(rate) => Some(rate),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analyse::results::tests::load;
    use crate::analyse::stats::Distribution;
    use crate::case::examples::{changed, row};

    const SFIN: Criterion = Criterion {
        goal: Metric::SfinRecvNs,
        percent: 50,
    };

    /// OPTLS computes 500 ms longer and sends 3000 bytes less, so they tie at 48 kbit/s.
    fn at(rate: u64, fixed_ms: u64, bytes: u64) -> Summary {
        let latency = fixed_ms * 1_000_000 + bytes * 8_000_000_000 / rate;
        let mut row = changed(row(1, latency), |series| {
            series.case.link.rate_bps = Some(rate);
            series.case.handshake.mutual = false;
        });
        row.measurements[Metric::WireBytes] = Some(bytes);
        load(&[row]).unwrap().cases.remove(0)
    }

    #[test]
    fn a_known_crossing_is_found_by_both_methods() {
        let pair = |rate| [at(rate, 1000, 2000), at(rate, 500, 5000)];
        let lead = |rate| {
            let [optls, rival] = pair(rate);
            Lead::new(rate as f64, &optls, &rival, SFIN).unwrap()
        };
        let measured = Verdict::measured(&[1000, 10_000, 1_000_000].map(lead)).unwrap();
        assert!(
            matches!(measured, Verdict::Below(47_999.0..48_001.0)),
            "{measured:?}"
        );
        let [optls, rival] = pair(1_000_000);
        let predicted = |a, b| {
            Verdict::predicted(a, b, SFIN)
                .unwrap()
                .map(|verdict| match verdict {
                    Verdict::Below(rate) => Verdict::Below(rate.round()),
                    Verdict::Above(rate) => Verdict::Above(rate.round()),
                    other => other,
                })
        };
        assert_eq!(predicted(&optls, &rival), [Verdict::Below(48_000.0); 2]);
        assert_eq!(predicted(&rival, &optls), [Verdict::Above(48_000.0); 2]);
        assert_eq!(predicted(&optls, &optls), [Verdict::Never; 2]);
        assert_eq!(
            predicted(&at(1_000_000, 499, 5000), &rival),
            [Verdict::Always; 2]
        );
    }

    #[test]
    fn nothing_is_predicted_from_a_slow_link_from_a_tie_or_for_mutual_handshakes() {
        let (slow, fast) = (46_000, 1_000_000_000);
        let refusal = |a: &Summary, b: &Summary| Verdict::predicted(a, b, SFIN).unwrap_err();
        assert_eq!(
            refusal(&at(slow, 1000, 2000), &at(slow, 500, 5000)),
            "link too slow"
        );
        let (mut optls, rival) = (at(fast, 600, 2000), at(fast, 500, 5000));
        optls.distributions[Metric::SfinRecvNs as usize] =
            Distribution::new(vec![400_000_000, 800_000_000]);
        assert_eq!(refusal(&optls, &rival), UNDECIDED);
        optls.case.handshake.mutual = true;
        assert_eq!(refusal(&optls, &rival), "sweep the rate");
    }

    #[test]
    fn only_clear_leads_decide() {
        let verdict = |leads: &[f64]| {
            let leads = leads.iter().zip(1..).map(|(&lead, rate)| Lead {
                rate: f64::from(rate),
                ms: lead,
                is_exact: lead.abs() < 100.0,
                clear: lead.abs() > 1.0,
            });
            Verdict::measured(&Vec::from_iter(leads))
        };
        assert_eq!(
            verdict(&[9.0, 5.0, -0.5]),
            Some(Verdict::Within(true, [1.0, 2.0]))
        );
        assert_eq!(
            verdict(&[0.5, -5.0]),
            Some(Verdict::Within(false, [2.0, 2.0]))
        );
        assert_eq!(verdict(&[9.0, 0.5, 5.0]), Some(Verdict::Mixed));
        assert_eq!(verdict(&[9.0, 0.0, -5.0]), Some(Verdict::Below(2.0)));
        assert_eq!(verdict(&[9.0, -5.0, 5.0]), Some(Verdict::Mixed));
        assert_eq!(verdict(&[0.5, -0.5]), None);
        assert_eq!(
            verdict(&[900.0, 900.0, -5.0]),
            Some(Verdict::Within(true, [1.0, 2.0]))
        );
    }
}
