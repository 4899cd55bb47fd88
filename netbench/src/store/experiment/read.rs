//! The experiment file: its keys, and the sweep over its lists.

use std::collections::BTreeSet;

use linkemu::Error::OutOfRange;
use tls_engine::AlgorithmKind;

use super::catalog::Catalog;
use super::document::{self, Section};
use super::faults::Faults;
use super::{DEFAULT_SAMPLES, DEFAULT_TIMEOUT, samples, seed, timeout};
use crate::case::spelling::synonym;
use crate::case::text::{quoted, same_name, variant};
use crate::case::{
    Address, Carriage, Declared, Design, Goal, Handshake, Key, Kind, LinkSpec, Request, Settings,
    TransportName, Value, text, units,
};

const MAX_CASES: usize = 10_000;

/// The keys before the first table, each with its default and its meaning.
#[rustfmt::skip]
pub(crate) const TOP_SETTINGS: [(&str, &str, &str); 5] = [
    ("samples", "20", "Attempts per case, from 1 to 1,000,000"),
    ("timeout", "600s", "The longest that one attempt may take, from 1 ms to 24 h"),
    ("seed", "Random, and recorded", "Of loss, jitter and the point in a recording, from 0 to 2^64 − 1. With the link \
        and a sample's number it fixes the draws, whatever the handshake, jobs, shards and stops."),
    ("metric", "first-byte", "What the finding and the figures compare: `first-byte`, `sfin`, `cfin`, \
        `last-byte` or `handshake`"),
    ("baseline", "None", "What `--baseline` is unless it is given: a handshake's `KEY=VALUE`, or a list of them"),
];

const TOP_KEYS: [&str; 8] = [
    TOP_SETTINGS[0].0,
    TOP_SETTINGS[1].0,
    TOP_SETTINGS[2].0,
    TOP_SETTINGS[3].0,
    TOP_SETTINGS[4].0,
    Declared::NAME,
    LinkSpec::NAME,
    Handshake::NAME,
];

fn keys<T: Settings>() -> Vec<&'static str> {
    let keys = T::all().iter().map(|setting| setting.key);
    keys.filter_map(|key| (!key.is_derived).then_some(key.name))
        .collect()
}

/// Reads on past each fault. The design is of use only if there was none.
pub(super) fn design(
    name: &str,
    text: &str,
    catalog: &mut Catalog,
    faults: &Faults<'_>,
) -> Option<Design> {
    let document = document::parse(text, faults)?;
    let top = Section::new(&document, &TOP_KEYS, explain_key, faults)?;
    let samples = top.single("samples", samples);
    let timeout = top.single("timeout", timeout);
    declare(&top, catalog);
    let links: Vec<LinkSpec> = gather(&top, MAX_CASES, catalog);
    let handshakes: Vec<Handshake> = gather(&top, MAX_CASES / links.len().max(1), catalog);
    for carriage in BTreeSet::from_iter(handshakes.iter().map(|it| &it.carriage)) {
        check_links(&top, carriage);
    }
    let metric = |typed: &str| {
        let goal: Goal = variant("metric", typed)?;
        goal.check(&handshakes).map(|()| goal)
    };
    Some(catalog.explain(Design {
        name: name.to_owned(),
        samples: samples.unwrap_or(DEFAULT_SAMPLES),
        timeout_ns: timeout.unwrap_or(DEFAULT_TIMEOUT).as_nanos() as u64,
        seed: top.single("seed", seed),
        metric: top.single("metric", metric),
        baseline: top.values("baseline", |typed| baseline(typed, &handshakes)),
        links,
        handshakes,
        ..Design::default()
    }))
}

/// One `KEY=VALUE` that some handshake meets.
fn baseline(typed: &str, handshakes: &[Handshake]) -> Result<String, String> {
    let (key, value) = (typed.split_once('=')).ok_or("give KEY=VALUE, such as `protocol=tls`")?;
    let names = Vec::from_iter(Handshake::all().iter().map(|it| it.key.name));
    let setting = &Handshake::all()[text::choose("key", key.trim(), &names)?];
    let wanted = setting.key.parse(value.trim())?.to_string();
    let has_it = |it| text::same_name(&(setting.get)(it).to_string(), &wanted);
    // Without handshakes there is a fault already.
    match handshakes.is_empty() || handshakes.iter().any(has_it) {
        true => Ok(format!("{}={}", setting.key.name, value.trim())),
        false => Err(format!("no handshake has {}", text::quoted(typed))),
    }
}

/// Every handshake runs on every link, so each value of a link's key must suit each transport.
fn check_links(top: &Section<'_>, carriage: &Carriage) {
    for section in sections::<LinkSpec>(top) {
        for key in LinkSpec::all().iter().map(|setting| setting.key) {
            section.values(key.name, |typed| {
                // A value that cannot be read has its fault already.
                let value = key.parse(typed).unwrap_or(Value::Absent);
                let link = Request::default().with(key.name, value).settings;
                (carriage.link_conflicts(&link).pop()).map_or(Ok(()), |(_, cause)| Err(cause))
            });
        }
    }
}

/// Reads the `[[algorithm]]` tables of an experiment, and none of the others.
pub(super) fn algorithms_alone(text: &str, catalog: &mut Catalog, faults: &Faults<'_>) {
    let document = document::parse(text, faults);
    let top = (document.as_ref()).and_then(|it| Section::new(it, &TOP_KEYS, explain_key, faults));
    if let Some(top) = top {
        require::<Declared>(&top);
        declare(&top, catalog);
    }
}

fn declare(top: &Section<'_>, catalog: &mut Catalog) {
    let mut room = Room::new(MAX_CASES);
    for section in sections::<Declared>(top) {
        let variants = read_table(&section, &mut room, catalog);
        if let Err(cause) = catalog.declare(variants) {
            section.fault("name", format!("name: {cause}"));
        }
    }
}

/// What a `[[table]]` describes.
trait Table: Settings {
    const NAME: &'static str;

    /// The kinds of algorithm that `key` takes, given the keys before it.
    fn kinds(_: &Request<Self>, _key: &str) -> &'static [AlgorithmKind] {
        &[]
    }

    fn parse(key: Key, typed: &str) -> Result<Value, String> {
        key.parse(typed)
    }

    fn with(request: Request<Self>, key: Key, value: Value) -> Request<Self> {
        request.with(key.name, value)
    }

    /// Enters every conflict among the keys that could be read.
    fn complete(request: Request<Self>, section: &Section<'_>, catalog: &Catalog) -> Option<Self>;

    /// What the sweeps of other tables make of it, if there is room for them.
    fn variants(self, _: &Section<'_>, _: &mut Room, _: &Catalog) -> Vec<Self> {
        vec![self]
    }
}

impl Table for Declared {
    const NAME: &'static str = "algorithm";

    fn parse(key: Key, typed: &str) -> Result<Value, String> {
        Declared::parse(key, typed)
    }

    fn with(request: Request<Self>, key: Key, value: Value) -> Request<Self> {
        request.at_clock(key, value)
    }

    fn complete(request: Request<Self>, section: &Section<'_>, _: &Catalog) -> Option<Self> {
        check_clock(section);
        if section.items("kind").len() > 1 {
            section.fault("kind", "kind: takes one value, not a list");
        }
        if !request.has("name") || !request.has("kind") {
            return None;
        }
        let (stand_in, given) = (request.settings.stand_in(), request.clone());
        Some(request.complete().unwrap_or_else(|conflicts| {
            // A size that could not be read, or that every kind needs, has its fault already.
            let is_new = |key| given.has(key) || section.lacks(key) && key != "public_key";
            for (key, cause) in conflicts.into_iter().filter(|(key, _)| is_new(key)) {
                section.fault(key, cause);
            }
            stand_in
        }))
    }
}

/// Cycles need a clock. A clock without any would seem to scale the other times.
fn check_clock(section: &Section<'_>) {
    let has_cycles =
        |key: &&str| (section.values(key, |it| Ok(units::is_cycles(it)))).contains(&true);
    match (Declared::quantities().map(|it| it.key.name)).find(has_cycles) {
        Some(key) if section.lacks("clock") => {
            let cause = format!("{key}: a time in cycles needs a clock; add clock = \"3GHz\"");
            section.fault(key, cause);
        }
        None if !section.items("clock").is_empty() => {
            section.fault("clock", "clock: no time here is in cycles; leave it out");
        }
        _ => {}
    }
}

impl Table for LinkSpec {
    const NAME: &'static str = "link";

    fn complete(mut request: Request<Self>, section: &Section<'_>, _: &Catalog) -> Option<Self> {
        // The emulator names one fault at a time, so each is taken out to reach the next.
        for _ in Self::all() {
            match request.clone().complete() {
                Ok(link) => return Some(link.plain()),
                Err(error @ OutOfRange { setting, .. }) => {
                    // Its limit follows from `rtt`.
                    let has_rtt = request.settings.rtt_ns.is_some()
                        || request.has("profile")
                        || request.has("delay_trace");
                    if setting != "jitter" || has_rtt {
                        section.fault(setting, error);
                    }
                    request = request.with(setting, Value::Absent);
                }
                Err(error) => section.faults.add(section.offset, error),
            }
        }
        None
    }
}

impl Table for Handshake {
    const NAME: &'static str = "handshake";

    fn kinds(request: &Request<Self>, key: &str) -> &'static [AlgorithmKind] {
        request.kinds(key)
    }

    fn complete(
        mut request: Request<Self>,
        section: &Section<'_>,
        catalog: &Catalog,
    ) -> Option<Self> {
        if !request.has("protocol") {
            return None;
        }
        // In a sweep of both transports, `address` is meant for QUIC. A transport that cannot be
        // read may be that, and has its fault already.
        let is_tcp = |typed: &str| Ok(variant("transport", typed) == Ok(TransportName::Tcp));
        let carriage = &mut request.settings.carriage;
        if !carriage.is_quic() && section.values("transport", is_tcp).contains(&false) {
            carriage.address = Address::default();
        }
        for (key, cause) in request.conflicts(&catalog.registry) {
            section.fault(key, format!("{key}: {cause}"));
        }
        Some(request.complete(&catalog.registry).ok()?.plain())
    }

    fn variants(self, section: &Section<'_>, room: &mut Room, catalog: &Catalog) -> Vec<Self> {
        if !room.take(catalog.declared.count(&self) - 1, section) {
            return Vec::new();
        }
        let variants = catalog.declared.variants(&self);
        if let Some(cause) = variants.iter().find_map(|it| it.check_flights().err()) {
            section.faults.add(section.offset, cause);
        }
        variants
    }
}

/// Where a key belongs. TOML puts it into the table above it, which surprises people.
fn home(typed: &str) -> Option<&'static str> {
    let homes: [(&[&str], &str); 4] = [
        (&TOP_KEYS, "at the top of the file, before the first table"),
        (&keys::<LinkSpec>(), "under [[link]]"),
        (&keys::<Handshake>(), "under [[handshake]]"),
        (&keys::<Declared>(), "under [[algorithm]]"),
    ];
    let knows = |keys: &[&str]| keys.iter().any(|key| same_name(key, typed));
    homes
        .into_iter()
        .find(|(keys, _)| knows(keys))
        .map(|(_, home)| home)
}

/// `here` are the keys of the table that it stands in.
fn explain_key(typed: &str, here: &[&str]) -> Option<String> {
    let shown = quoted(typed);
    Some(match synonym(typed) {
        Some((key, remark)) if here.contains(&key) => {
            format!("unknown key {shown}; use `{key}`{remark}")
        }
        Some((key, remark)) => format!("unknown key {shown}; {} use `{key}`{remark}", home(key)?),
        None => format!("the key {shown} belongs {}", home(typed)?),
    })
}

/// How many more results the tables of one kind may sweep.
struct Room {
    left: usize,
    is_full: bool,
}

impl Room {
    fn new(left: usize) -> Self {
        let is_full = false;
        Self { left, is_full }
    }

    /// Only the first table that does not fit is at fault.
    fn take(&mut self, count: usize, section: &Section<'_>) -> bool {
        let Some(left) = self.left.checked_sub(count) else {
            if !std::mem::replace(&mut self.is_full, true) {
                let cause =
                    format!("this table takes the experiment past the limit of {MAX_CASES} cases");
                section.faults.add(section.offset, cause);
            }
            return false;
        };
        self.left = left;
        true
    }
}

fn require<T: Table>(top: &Section<'_>) {
    if top.lacks(T::NAME) {
        (top.faults).add_general(format!("the experiment has no [[{}]] table", T::NAME));
    }
}

fn sections<'a, T: Table>(top: &Section<'a>) -> Vec<Section<'a>> {
    let (keys, tables) = (keys::<T>(), top.items(T::NAME).iter());
    (tables.filter_map(|table| Section::new(table, &keys, explain_key, top.faults))).collect()
}

/// The distinct results of sweeping every table of a kind: at most `room`.
fn gather<T: Table>(top: &Section<'_>, room: usize, catalog: &mut Catalog) -> Vec<T> {
    require::<T>(top);
    let (mut room, mut seen) = (Room::new(room), BTreeSet::new());
    (sections::<T>(top).iter())
        .flat_map(|section| read_table(section, &mut room, catalog))
        .filter(|item: &T| seen.insert(item.clone()))
        .collect()
}

fn read_table<T: Table>(section: &Section<'_>, room: &mut Room, catalog: &mut Catalog) -> Vec<T> {
    let lengths = keys::<T>()
        .into_iter()
        .map(|key| section.items(key).len().max(1));
    if !room.take(lengths.fold(1, usize::saturating_mul), section) {
        return Vec::new();
    }
    (sweep(section, catalog).into_iter())
        .filter_map(|request| T::complete(request, section, catalog))
        .flat_map(|item| item.variants(section, room, catalog))
        .collect()
}

/// Every combination of the values that a table gives.
fn sweep<T: Table>(section: &Section<'_>, catalog: &mut Catalog) -> Vec<Request<T>> {
    let mut requests = vec![Request::default()];
    for key in T::all().iter().map(|setting| setting.key) {
        let name = key.name;
        let is_missing = section.lacks(name) && key.supplied_by.iter().all(|it| section.lacks(it));
        if let Some(example) = key.required.filter(|_| is_missing) {
            section.fault(
                name,
                format!("`{name}` is missing; add {name} = \"{example}\""),
            );
        }
        let mut kinds = Vec::new();
        for kind in requests.iter().flat_map(|request| T::kinds(request, name)) {
            if !kinds.contains(kind) {
                kinds.push(*kind);
            }
        }
        let parse = |typed: &str| match key.kind {
            Kind::Algorithm => Ok(Value::Word(catalog.find(typed, &kinds)?.name().to_owned())),
            Kind::Algorithms => Value::list(typed, |name| catalog.find(name, &kinds)),
            _ => T::parse(key, typed),
        };
        let values = match key.kind {
            Kind::Label(_) => Vec::from_iter(section.single(name, parse)),
            _ => section.values(name, parse),
        };
        if !values.is_empty() {
            let with =
                |request: &Request<T>, value: &Value| T::with(request.clone(), key, value.clone());
            requests = (requests.iter())
                .flat_map(|request| values.iter().map(move |value| with(request, value)))
                .collect();
        }
    }
    requests
}
