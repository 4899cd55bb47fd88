//! Where and how the rows were measured, in words for below a table or a figure.

use std::collections::{BTreeMap, BTreeSet};

use crate::Results;
use crate::analyse::axis::place_handshakes;
use crate::analyse::compare::Reference;
use crate::analyse::paper;
use crate::analyse::summary::{Summary, with_baselines};
use crate::analyse::warnings::{self, Doubt, Warning};
use crate::case::order::{distinct, grouped};
use crate::case::text::listed;
use crate::case::{
    DEFAULT_SIGNATURE, Declared, Handshake, Keys, LinkSpec, REAL_NETWORK, SIMULATED, STREAM,
    Settings, Value, catalogue,
};
use crate::present::draw::axis::rate;
use crate::present::grid::Grid;

/// Follows a time that a warning bears on.
pub(crate) fn mark(is_marked: bool) -> &'static str {
    if is_marked { "*" } else { "" }
}

/// What the marks on these cases mean: one sentence for each kind of doubt.
pub(crate) fn doubts<'a>(cases: impl IntoIterator<Item = &'a Summary>) -> Vec<String> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for summary in cases {
        for gist in warnings::doubts(summary).iter().filter_map(Doubt::gist) {
            kinds.entry(gist).or_default().push(summary);
        }
    }
    let sentence =
        |(gist, cases): (_, Vec<_>)| format!("* Doubtful, as {gist}: {}.", named(&cases));
    kinds.into_iter().map(sentence).collect()
}

/// All that a first look needs.
pub(super) fn few(results: &Results) -> Vec<String> {
    const COLUMNS: &str =
        "Times count from connect; ± spans a 95% interval; SFIN is the server's Finished.";
    let doubts = results.cases.iter().flat_map(warnings::doubts);
    let gists = listed(distinct(doubts.filter_map(|it| it.gist())), "; ");
    let doubts = (!gists.is_empty()).then(|| format!("* Doubtful, as {gists}."));
    let machine = provenance(results).join(" ");
    let modelled = modelled(results.cases.iter().map(|it| &it.case.handshake));
    [Some(COLUMNS.to_owned()), doubts, modelled, Some(machine)]
        .into_iter()
        .flatten()
        .collect()
}

/// For each label, a sentence with the settings that all of its handshakes share.
pub(crate) fn labels(cases: &[Summary]) -> Vec<String> {
    let words = |it: &Handshake| {
        let (protocol, keys, schedule) = (it.protocol.title(), it.keys, it.schedule);
        let own = [
            protocol,
            format!("kex={}", it.kex),
            format!("auth={}", it.auth),
        ];
        [
            &own[..],
            &[keys.to_string(), schedule.to_string()],
            &it.options(),
        ]
        .concat()
    };
    let handshakes = distinct(with_baselines(cases).map(|it| &it.case.handshake)).into_iter();
    let labelled = handshakes.filter_map(|it| Some((it.label.as_deref()?, words(it))));
    let sentence = |(label, mut each): (_, Vec<Vec<String>>)| {
        let mut common = each.swap_remove(0);
        common.retain(|word| each.iter().all(|words| words.contains(word)));
        format!("“{label}”: {}.", common.join(", "))
    };
    grouped(labelled).into_iter().map(sentence).collect()
}

/// The names of the baselines of these cases.
pub(crate) fn baseline_names<'a>(
    grid: &Grid,
    cases: impl IntoIterator<Item = &'a Summary>,
) -> String {
    let pairs = Vec::from_iter(
        cases
            .into_iter()
            .filter_map(|it| Some((it, it.baseline.as_deref()?))),
    );
    let baselines = grouped(pairs.iter().map(|&(_, it)| (&it.case.handshake, it)));
    let (handshakes, baselines): (Vec<_>, Vec<_>) =
        baselines.into_iter().map(|(it, all)| (it, all[0])).unzip();
    let families = distinct(
        place_handshakes(&baselines)
            .into_iter()
            .map(|it| it.rest.handshake),
    );
    let carriages = distinct(handshakes.iter().map(|it| &it.carriage));
    let are_twins = |(ours, theirs): &(&Summary, &Summary)| {
        ours.case.handshake.is_twin_of(&theirs.case.handshake)
    };
    match carriages[..] {
        [only]
            if families.len() > 1
                && pairs.iter().all(are_twins)
                && pairs.iter().any(|(it, _)| !it.is_baseline()) =>
        {
            return format!("the same handshake over {}", only.name());
        }
        [_, _, ..] => {
            if let [Some(label)] = distinct(handshakes.iter().map(|it| &it.label))[..] {
                return format!("“{label}” with the same transport and swept values");
            }
        }
        _ => {}
    }
    if let (
        [
            Handshake {
                label: Some(label), ..
            },
        ],
        2..,
    ) = (&families[..], handshakes.len())
    {
        return format!("“{label}” with the same swept values");
    }
    listed(
        handshakes
            .iter()
            .map(|it| format!("“{}”", grid.entry(it).name())),
        " or ",
    )
}

/// How to read a ratio to the baseline.
pub(crate) fn baseline<'a>(grid: &Grid, cases: impl IntoIterator<Item = &'a Summary>) -> String {
    format!(
        "Ratio to the baseline: the time over that of {} on the same link, so under 1 is faster. \
         Its interval needs 7 samples of each for a median.",
        baseline_names(grid, cases)
    )
}

/// The transport decides these figures, and a real link would do the same.
pub(crate) fn needless_resends<'a>(cases: impl IntoIterator<Item = &'a Summary>) -> Option<String> {
    let cases = Vec::from_iter(cases.into_iter().filter(|case| case.resends_needlessly()));
    let who = match cases.iter().any(|it| it.is_quic()) {
        true => "The transport resent packets",
        false => "TCP resent segments",
    };
    (!cases.is_empty()).then(|| {
        format!(
            "{who} that were only late, which can delay later flights: {}.",
            named(&cases)
        )
    })
}

fn named(cases: &[&Summary]) -> String {
    let name = |summary: &&Summary| format!("{} on {}", summary.name(), summary.case.link.name);
    match cases.len() {
        ..=3 => listed(cases.iter().map(name), "; "),
        many => format!("{many} cases"),
    }
}

/// What holds for a whole table or figure: its models, its machine, and warnings about its runs.
pub(crate) fn circumstances(results: &Results) -> Vec<String> {
    let models = modelled(with_baselines(&results.cases).map(|it| &it.case.handshake));
    models.into_iter().chain(origins(results)).collect()
}

/// The circumstances but for the models.
pub(crate) fn origins(results: &Results) -> Vec<String> {
    // Marks and the provenance tell the first three, and copies change no figure.
    let is_told = |warning: &&Warning| {
        use Warning::*;
        matches!(
            warning.itself(),
            Case(..) | VariableTime(_) | DebugBuild | Copies(_)
        )
    };
    let warnings = results.warnings.iter().filter(|warning| !is_told(warning));
    let warnings = warnings.map(|warning| format!("Warning: {}.", warning.portable()));
    provenance(results).into_iter().chain(warnings).collect()
}

/// What is not real about these handshakes.
pub(crate) fn modelled<'a>(handshakes: impl IntoIterator<Item = &'a Handshake>) -> Option<String> {
    models(handshakes, usize::MAX).map(|words| format!("Modelled, {words}"))
}

/// The rest of a sentence on what is modelled. Over `most` declared algorithms are only counted.
pub(crate) fn models<'a>(
    handshakes: impl IntoIterator<Item = &'a Handshake>,
    most: usize,
) -> Option<String> {
    let (mut declared, mut kinds) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeSet::new());
    for handshake in handshakes {
        for it in &handshake.compute.models.0 {
            declared.entry((&it.name, it.kind)).or_default().insert(it);
        }
        let replayed = "real algorithms replay times measured at the start of the run";
        let calibrated = "an end “on” a file replays the times in it";
        let other = "an end without a file replays times measured at the start of the run";
        kinds.extend(match handshake.compute.cpus() {
            [None, None] => Vec::from_iter(handshake.compute.replayed.then_some(replayed)),
            [Some(_), Some(_)] => vec![calibrated],
            _ => vec![calibrated, other],
        });
        let slowed = "a slower end waits after each computation";
        kinds.extend(handshake.compute.is_slowed().then_some(slowed));
    }
    let remarks = catalogue::remarks(declared.values().flatten().copied());
    let remarks = String::from_iter(remarks.iter().map(|it| format!(" {it}")));
    let describe = |((name, kind), variants): (_, BTreeSet<&Declared>)| {
        let quantities = Declared::quantities().filter_map(|setting| {
            let numbers = variants.iter().filter_map(|it| match (setting.get)(it) {
                Value::Number(number) => Some(number),
                _ => None,
            });
            let (key, least, most) = (setting.key, numbers.clone().min()?, numbers.max()?);
            let [from, to] = [least, most].map(|number| key.kind.show(number));
            Some(match least == most {
                true => format!("{} {from}", key.name),
                false => format!("{} {from} to {to}", key.name),
            })
        });
        format!(
            "{name} is a declared {kind} ({})",
            Vec::from_iter(quantities).join(", ")
        )
    };
    let declared = match declared.len() {
        count if count > most => vec![format!("{count} algorithms have declared sizes and times")],
        _ => declared.into_iter().map(describe).collect(),
    };
    let parts = listed(kinds.into_iter().map(str::to_owned).chain(declared), "; ");
    (!parts.is_empty()).then(|| format!("with waits in place of work: {parts}.{remarks}"))
}

/// The settings that labels leave out.
pub(crate) fn defaults(results: &Results) -> String {
    let (ca, keys) = (DEFAULT_SIGNATURE, Keys::default());
    let mut note =
        format!("Unless labelled otherwise: {keys} keys; the server alone sends a certificate");
    let cases = Vec::from_iter(with_baselines(&results.cases));
    if (cases.iter()).any(|it| it.case.handshake.chain.ca == ca) {
        note += &format!(", signed with {ca}");
    }
    if results.cases.iter().any(Summary::has_emulated_link) {
        let is_unlimited = cases.iter().any(|it| it.case.link.rate_bps.is_none());
        let rate = if is_unlimited { "unlimited rate, " } else { "" };
        note += &format!("; {rate}{}", LinkSpec::default().filled().description());
    }
    note + "."
}

/// Whole sentences.
pub(crate) fn provenance(results: &Results) -> Vec<String> {
    let mut notes = vec![machines(results)];
    notes.extend(calibrations(results));
    notes.extend(networks(results));
    notes.extend(recordings(results));
    notes.extend(super::foreign::notes(results));
    notes
}

fn machines(results: &Results) -> String {
    let mut machines = BTreeSet::new();
    for run in &results.manifests {
        let plural = if run.cores == 1 { "" } else { "s" };
        let mut machine = format!("{}, {} core{plural}", run.cpu, run.cores);
        if run.network_backend == SIMULATED {
            machine = format!("{}, as a pair with {} core{plural}", run.cpu, run.cores);
        } else if run.jobs > 1 {
            machine += &format!(" for each of {} pairs side by side", run.jobs);
        }
        if run.kept_awake {
            machine += ", kept awake";
        }
        if run.debug_build {
            machine += ", with a debug build";
        }
        machines.insert(machine);
    }
    if results.unknown_machine {
        machines.insert("an unknown machine".to_owned());
    }
    let backends = BTreeSet::from_iter(results.cases.iter().flat_map(|case| &case.backends));
    let arithmetic = match listed(backends, ", ") {
        none if none.is_empty() => none,
        names => format!("; field arithmetic: {names}"),
    };
    // Nothing of a calibrated simulation depends on the machine that ran it.
    let is_measured = |it: &Summary| !it.case.handshake.compute.is_calibrated();
    let verb = match results.cases.iter().all(Summary::is_simulated) {
        true if results.cases.iter().any(is_measured) => "Computations timed",
        true => "Run",
        false => "Measured",
    };
    format!("{verb} on {}{arithmetic}.", listed(machines, " and on "))
}

/// The machine behind each calibration file, where a manifest tells it.
fn calibrations(results: &Results) -> Option<String> {
    let describe = |(file, digest): (Option<&str>, Option<&str>)| {
        let mut designs = results.manifests.iter().map(|run| &run.experiment);
        let it = designs.find_map(|design| design.calibrations.get(digest?))?;
        let build = if it.debug_build {
            ", with a debug build"
        } else {
            ""
        };
        Some(format!("{} on {}{build}", file?, it.cpu))
    };
    let computes = with_baselines(&results.cases).map(|it| &it.case.handshake.compute);
    let ends = computes.flat_map(|it| std::iter::zip(it.cpus(), it.calibrations()));
    let files = listed(BTreeSet::from_iter(ends.filter_map(describe)), "; ");
    (!files.is_empty()).then(|| format!("Calibrated: {files}."))
}

/// What each recording of a link amounts to.
fn recordings(results: &Results) -> Option<String> {
    let describe = |summary: &Summary| {
        let link = &summary.case.link;
        let speed = |bps: u64| rate(bps as f64);
        let delay = |ns: u64| format!("{:.1} ms each way", ns as f64 / 1e6);
        let means = [
            link.mean_rate_bps.map(speed),
            link.mean_uplink_bps.map(speed),
            link.mean_delay_ns.map(delay),
        ];
        let both = std::iter::zip(link.files(), means);
        Vec::from_iter(both.filter_map(|(file, mean)| Some(format!("{}, mean {}", file?, mean?))))
    };
    let files = listed(distinct(results.cases.iter().flat_map(describe)), "; ");
    (!files.is_empty()).then(|| {
        format!(
            "Replayed from random points, so intervals hold for these recordings alone: {files}."
        )
    })
}

fn networks(results: &Results) -> Vec<String> {
    let mut links = BTreeMap::<&str, BTreeSet<&str>>::new();
    for summary in &results.cases {
        let names = links.entry(&summary.network).or_default();
        names.insert(&summary.case.link.name);
    }
    let simulated = results.cases.iter().filter(|it| it.is_simulated());
    let transports = distinct(simulated.map(|it| match it.is_quic() {
        true => "quinn's QUIC",
        false => "a model of Linux's TCP",
    }));
    let describe = |(&network, names): (&&str, &BTreeSet<&str>)| {
        let how = match network {
            REAL_NETWORK => "On a real network".to_owned(),
            SIMULATED => format!(
                "Simulated, over {}, with CPU time for public-key operations alone",
                transports.join(" and ")
            ),
            STREAM => "Emulated by the stream back end (delay and rate only; TCP is not modelled)"
                .to_owned(),
            other => format!("Emulated by the {other} back end"),
        };
        match links.len() {
            1 => format!("{how}."),
            _ => format!("{how}: {}.", listed(names, "; ")),
        }
    };
    links.iter().map(describe).collect()
}

/// What a table or a figure must say even without its notes.
pub(crate) fn simulated(results: &Results) -> Option<String> {
    let cases = results.cases.iter().filter(|it| it.is_simulated());
    let links = distinct(cases.clone().map(|it| &it.case.link.name));
    match cases.count() {
        0 => None,
        all if all == results.cases.len() => Some("Simulated network.".to_owned()),
        _ => Some(format!(
            "Simulated network in cases on {}.",
            listed(links, "; ")
        )),
    }
}

impl Reference {
    pub(super) fn simulated(&self) -> Option<String> {
        match self {
            Self::Paper => None,
            Self::Run { results, .. } => Some(format!("{}: {}", self.name(), simulated(results)?)),
        }
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Paper => "Paper",
            Self::Run { .. } => "Other run",
        }
    }

    pub(super) fn heading(&self, ours: &Results) -> [String; 2] {
        let name = self.name();
        match self.other_hardware(ours) {
            _ if matches!(self, Self::Paper) => ["Paper: means, shared link", "(other hardware)"],
            Some(true) => [name, "(other hardware)"],
            Some(false) => ["", name],
            None => [name, "(hardware unknown)"],
        }
        .map(str::to_owned)
    }

    /// How to read its time over ours.
    pub(super) fn ratio_note(&self, ours: &Results) -> &'static str {
        match (self, self.other_hardware(ours)) {
            (Self::Paper, _) => paper::CAVEAT,
            _ if self.other_network(ours) => {
                "their time over ours, so above 1 ours is faster. It includes the difference between two network back ends."
            }
            (_, Some(false)) => "their time over ours, so above 1 ours is faster.",
            _ => {
                "their time over ours, so above 1 ours is faster. It includes any difference in hardware."
            }
        }
    }

    /// Where its figures come from.
    pub(super) fn source(&self) -> String {
        match self {
            Self::Paper => format!(
                "Paper: {}, with Kyber and Dilithium in place of ML-KEM and ML-DSA.",
                paper::SOURCE
            ),
            Self::Run { results, .. } => {
                let notes = circumstances(results)
                    .into_iter()
                    .chain(doubts(&results.cases));
                format!("Other run: {}", Vec::from_iter(notes).join(" "))
            }
        }
    }
}
