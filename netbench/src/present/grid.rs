//! The cases arranged as in the paper's Table 6: handshakes down, in groups, and links across.

use std::collections::{BTreeMap, BTreeSet};

use crate::analyse::summary::{Summary, with_baselines};
use crate::case::order::{distinct, places};
use crate::case::text::same_name;
use crate::case::{Handshake, Keys, LinkSpec, Proof, Protocol, Schedule, Swept};

/// Follows the name of a variable-time scheme.
pub(crate) const DAGGER: char = '†';
pub(crate) const DAGGER_NOTE: &str = "† Variable-time: its timing reveals the secret key.";

pub(crate) const MODELLED: &str = " (modelled)";

pub(crate) struct Grid<'a> {
    pub cases: &'a [Summary],
    pub entries: Vec<Entry<'a>>,
    pub links: Vec<Link<'a>>,
    labels: Labels<'a>,
}

/// What differs among the cases, and so what their labels must say.
#[derive(Default)]
struct Labels<'a> {
    /// The schedules that each protocol ran on.
    schedules: BTreeMap<Protocol, BTreeSet<Schedule>>,
    /// The protocols that ran with keys made ahead.
    unusual_keys: BTreeSet<Protocol>,
    variable_time: BTreeSet<&'a str>,
    swept: Swept,
    /// Every handshake has a label of its own, so they need no groups.
    is_flat: bool,
}

/// A handshake and its labels.
pub(crate) struct Entry<'a> {
    pub handshake: &'a Handshake,
    /// "OPTLS (pregen, serial)". It is empty where every handshake has a label of its own.
    pub group: String,
    /// "ctidh-2048", or its own label
    pub algorithms: String,
}

pub(crate) struct Link<'a> {
    pub spec: &'a LinkSpec,
    /// By their places in [`Grid::entries`].
    pub cases: BTreeMap<usize, &'a Summary>,
}

impl<'a> Link<'a> {
    pub fn summaries(&self) -> Vec<&'a Summary> {
        self.cases.values().copied().collect()
    }

    /// In two lines, of which the first may be empty.
    pub fn heading(&self) -> [String; 2] {
        let name = self.spec.name.clone();
        match self.spec.description() {
            same if same.is_empty() || same == name => [String::new(), name],
            settings => [name, settings],
        }
    }
}

impl<'a> Grid<'a> {
    /// Everything keeps the order of its first appearance, as far as the groups allow.
    pub fn new(cases: &'a [Summary]) -> Self {
        let labels = Labels::new(cases);
        let handshakes = distinct(cases.iter().map(|summary| &summary.case.handshake));
        let mut entries = Vec::from_iter(handshakes.into_iter().map(|it| labels.entry(it)));
        let protocols = places(entries.iter().map(|entry| entry.handshake.protocol));
        let groups = places(entries.iter().map(|entry| entry.group.clone()));
        if !labels.is_flat {
            entries.sort_by_cached_key(|e| (protocols[&e.handshake.protocol], groups[&e.group]));
        }

        let rows = places(entries.iter().map(|entry| entry.handshake));
        let specs = distinct(cases.iter().map(|summary| &summary.case.link));
        let columns = places(specs.iter().copied());
        let mut links = Vec::from_iter(specs.into_iter().map(|spec| Link {
            spec,
            cases: BTreeMap::new(),
        }));
        for summary in cases {
            let link = &mut links[columns[&summary.case.link]];
            link.cases.insert(rows[&summary.case.handshake], summary);
        }
        Self {
            cases,
            entries,
            links,
            labels,
        }
    }

    /// Link by link, in the order of the rows.
    pub fn ordered(&self) -> Vec<&'a Summary> {
        self.links.iter().flat_map(Link::summaries).collect()
    }

    /// The labels of any handshake among these, or of what several have in common.
    pub fn entry<'h>(&self, handshake: &'h Handshake) -> Entry<'h> {
        self.labels.entry(handshake)
    }

    /// The name of what is left of a case without some numbers. It keeps the mark of a slowdown.
    pub fn name(&self, rest: &Handshake, is_modelled: bool) -> String {
        let mark = if is_modelled && !rest.is_modelled() {
            MODELLED
        } else {
            ""
        };
        self.entry(rest).name() + mark
    }

    /// The schedules that the labels leave out.
    pub fn schedule_note(&self) -> Option<String> {
        let mut unlabelled = BTreeMap::<Schedule, Vec<String>>::new();
        for (&protocol, schedules) in &self.labels.schedules {
            if let (false, &[&only]) = (names_timing(protocol), &*Vec::from_iter(schedules)) {
                unlabelled.entry(only).or_default().push(protocol.title());
            }
        }
        let parts =
            (unlabelled.iter()).map(|(only, users)| format!("{only} for {}", users.join(", ")));
        (!unlabelled.is_empty() && !self.labels.is_flat)
            .then(|| format!("Schedule: {}.", Vec::from_iter(parts).join("; ")))
    }
}

impl<'a> Labels<'a> {
    fn new(cases: &'a [Summary]) -> Self {
        let mut labels = Self {
            swept: Swept::among(with_baselines(cases).map(|it| &it.case.handshake)),
            is_flat: cases.iter().all(|it| it.case.handshake.label.is_some()),
            ..Self::default()
        };
        for summary in with_baselines(cases) {
            let handshake = &summary.case.handshake;
            let protocol = handshake.protocol;
            (labels.schedules.entry(protocol).or_default()).insert(handshake.schedule);
            (labels.unusual_keys).extend((handshake.keys != Keys::Ephemeral).then_some(protocol));
            let leaks = |name: &&str| summary.variable_time.iter().any(|it| same_name(it, name));
            (labels.variable_time).extend(handshake.algorithms().filter(leaks));
        }
        labels
    }

    fn is_all_serial(&self) -> bool {
        self.schedules
            .values()
            .flatten()
            .all(|&it| it == Schedule::Serial)
    }

    fn entry<'h>(&self, handshake: &'h Handshake) -> Entry<'h> {
        let protocol = handshake.protocol;
        let usual_keys = !self.unusual_keys.contains(&protocol);
        let usual_schedule = (self.schedules.get(&protocol)).is_some_and(|all| all.len() == 1)
            && (handshake.schedule == Schedule::default()
                || protocol.is_control()
                || self.is_all_serial());
        let mut words = Vec::new();
        words.extend((names_timing(protocol) || !usual_keys).then(|| handshake.keys.to_string()));
        words.extend(
            (names_timing(protocol) || !usual_schedule).then(|| handshake.schedule.to_string()),
        );
        words.extend(self.swept.transport(handshake));
        let implied = |word: &String| protocol.is_always_cached() && word == "cached";
        words.extend(
            handshake
                .options()
                .into_iter()
                .filter(|word| !implied(word)),
        );
        let mut group = protocol.title();
        match handshake.label {
            Some(_) if self.is_flat => group.clear(),
            None if !words.is_empty() => group += &format!(" ({})", words.join(", ")),
            _ => {}
        }
        let mut algorithms =
            (handshake.label.clone()).unwrap_or_else(|| handshake.algorithm_words());
        let leaks = (handshake.algorithms()).any(|name| self.variable_time.contains(name));
        algorithms.extend(leaks.then_some(DAGGER));
        algorithms += &match handshake.label {
            Some(_) => self.swept.words(handshake),
            None => self.swept.words_but_transport(handshake),
        };
        algorithms += &handshake.apart.words();
        if handshake.is_modelled() {
            algorithms += MODELLED;
        }
        Entry {
            handshake,
            group,
            algorithms,
        }
    }
}

/// Keys and schedule decide the time of a proof by NIKE. Elsewhere they are named only where they tell.
fn names_timing(protocol: Protocol) -> bool {
    protocol.proof == Proof::Nike
}

impl Entry<'_> {
    /// Both labels in one.
    pub fn name(&self) -> String {
        match self.handshake.label {
            Some(_) => self.algorithms.clone(),
            None => format!("{} {}", self.group, self.algorithms),
        }
    }
}
