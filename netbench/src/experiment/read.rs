//! The experiment file: its keys, and the sweep over its lists.

use std::cell::RefCell;
use std::collections::BTreeSet;

use linkemu::Error::OutOfRange;

use super::document::{self, Fault, Section};
use super::{Catalog, DEFAULT_SAMPLES, DEFAULT_TIMEOUT, Request, label, samples, timeout, units};
use crate::case::{Handshake, LinkSpec};
use crate::manifest::Design;
use crate::text::{self, quoted, same_name};

const MAX_CASES: usize = 10_000;

const TOP_KEYS: [&str; 4] = ["samples", "timeout", "link", "handshake"];
const LINK_KEYS: [&str; 8] = [
    "name",
    "rtt",
    "rate",
    "loss",
    "jitter",
    "mtu",
    "initcwnd",
    "congestion",
];
const HANDSHAKE_KEYS: [&str; 9] = [
    "protocol", "kex", "auth", "ca", "keys", "schedule", "chain", "mutual", "cached",
];

pub(super) fn design(name: &str, text: &str, catalog: &RefCell<Catalog>) -> Result<Design, Fault> {
    let document = document::parse(text)?;
    let top = Section::new(&document, &TOP_KEYS, explain_key)?;
    let samples = top.single("samples", samples)?;
    let timeout = top.single("timeout", timeout)?;
    let links = gather(&top, "link", &LINK_KEYS, MAX_CASES, links)?;
    let room = MAX_CASES / links.len();
    let handshakes = gather(&top, "handshake", &HANDSHAKE_KEYS, room, |section| {
        handshakes(section, catalog)
    })?;
    Ok(catalog.borrow().explain(Design {
        name: name.to_owned(),
        samples: samples.unwrap_or(DEFAULT_SAMPLES),
        timeout_ns: timeout.unwrap_or(DEFAULT_TIMEOUT).as_nanos() as u64,
        links,
        handshakes,
        ..Design::default()
    }))
}

/// Other tools' words for our keys.
const SYNONYMS: [(&str, &str); 4] = [
    ("delay", "`rtt`, which counts both ways"),
    ("latency", "`rtt`, which counts both ways"),
    ("bandwidth", "`rate`"),
    ("speed", "`rate`"),
];

/// TOML puts a key into the table above it, which surprises people.
fn misplaced(typed: &str) -> Option<String> {
    let homes: [(&[&str], &str); 3] = [
        (&TOP_KEYS, "at the top of the file, before the first table"),
        (&LINK_KEYS, "under [[link]]"),
        (&HANDSHAKE_KEYS, "under [[handshake]]"),
    ];
    let knows = |keys: &[&str]| keys.iter().any(|key| same_name(key, typed));
    let (_, home) = homes.into_iter().find(|(keys, _)| knows(keys))?;
    Some(format!("the key {} belongs {home}", quoted(typed)))
}

fn explain_key(typed: &str) -> Option<String> {
    let synonym = SYNONYMS.iter().find(|(word, _)| same_name(word, typed));
    let advice = synonym.map(|(_, ours)| format!("unknown key {}; use {ours}", quoted(typed)));
    advice.or_else(|| misplaced(typed))
}

/// The distinct results of sweeping every `[[kind]]` table: at least one, and at most `room`.
fn gather<T: Clone + Ord>(
    top: &Section<'_>,
    kind: &str,
    keys: &[&'static str],
    room: usize,
    expand: impl Fn(&Section<'_>) -> Result<Vec<T>, Fault>,
) -> Result<Vec<T>, Fault> {
    let mut all = Vec::new();
    for table in top.items(kind)? {
        let section = Section::new(table, keys, explain_key)?;
        let mut combinations = 1_usize;
        for key in keys {
            combinations = combinations.saturating_mul(section.items(key)?.len().max(1));
        }
        if combinations > room - all.len() {
            let cause =
                format!("this table takes the experiment past the limit of {MAX_CASES} cases");
            return Err(Fault::at(section.offset, cause));
        }
        all.extend(expand(&section)?);
    }
    if all.is_empty() {
        return Err(Fault {
            offset: None,
            cause: format!("the experiment has no [[{kind}]] table"),
        });
    }
    let mut seen = BTreeSet::new();
    all.retain(|item| seen.insert(item.clone()));
    Ok(all)
}

/// Every combination of the values that a table has given so far.
struct Sweep<'a, T> {
    section: &'a Section<'a>,
    items: Vec<T>,
}

impl<'a, T: Clone + Default> Sweep<'a, T> {
    fn new(section: &'a Section<'a>) -> Self {
        Self {
            section,
            items: vec![T::default()],
        }
    }

    fn over<V: Clone>(
        mut self,
        key: &str,
        parse: impl Fn(&str) -> Result<V, String>,
        set: impl Fn(&mut T, V),
    ) -> Result<Self, Fault> {
        let values = self.section.values(key, parse)?;
        if !values.is_empty() {
            let with = |item: &T, value: &V| {
                let mut item = item.clone();
                set(&mut item, value.clone());
                item
            };
            self.items = (self.items.iter())
                .flat_map(|item| values.iter().map(move |value| with(item, value)))
                .collect();
        }
        Ok(self)
    }
}

fn links(section: &Section<'_>) -> Result<Vec<LinkSpec>, Fault> {
    section.require("rtt", "30.9ms")?;
    let name = section.single("name", label)?;
    let unless_zero = |value: u64| (value > 0).then_some(value);
    let lowercase = |typed: &str| Ok(typed.to_lowercase());
    let rate = |typed: &str| match same_name(typed, "unlimited") {
        true => Ok(None),
        false => units::bits_per_second(typed).map(Some),
    };
    let sweep = Sweep::<LinkSpec>::new(section)
        .over("rtt", units::nanoseconds, |l, v| l.rtt_ns = Some(v))?
        .over("rate", rate, |l, v| l.rate_bps = v)?
        .over("loss", units::parts_per_million, |l, v| {
            l.loss_ppm = unless_zero(v)
        })?
        .over("jitter", units::nanoseconds, |l, v| {
            l.jitter_ns = unless_zero(v)
        })?
        .over("mtu", units::count, |l, v| l.mtu = Some(v))?
        .over("initcwnd", units::count, |l, v| l.initcwnd = Some(v))?
        .over("congestion", lowercase, |l, v| l.congestion = Some(v))?;
    let finish = |mut link: LinkSpec| {
        link.model().validate().map_err(|error| match error {
            OutOfRange { setting, .. } => section.fault(setting, error),
            _ => Fault::at(section.offset, error),
        })?;
        link.name = name.clone().unwrap_or_else(|| link.description());
        Ok(link)
    };
    sweep.items.into_iter().map(finish).collect()
}

fn handshakes(section: &Section<'_>, catalog: &RefCell<Catalog>) -> Result<Vec<Handshake>, Fault> {
    section.require("protocol", "optls")?;
    section.require("kex", "ctidh-2048")?;
    let algorithm = |typed: &str| catalog.borrow_mut().find(typed);
    let protocol = |typed: &str| text::variant("protocol", typed);
    let keys = |typed: &str| text::variant("key mode", typed);
    let schedule = |typed: &str| text::variant("schedule", typed);
    let sweep = Sweep::<Request>::new(section)
        .over("protocol", protocol, |r, v| r.protocol = Some(v))?
        .over("kex", algorithm, |r, v| r.kex = Some(v))?
        .over("auth", algorithm, |r, v| r.auth = Some(v))?
        .over("ca", algorithm, |r, v| r.ca = Some(v))?
        .over("keys", keys, |r, v| r.keys = Some(v))?
        .over("schedule", schedule, |r, v| r.schedule = Some(v))?
        .over("chain", text::truth, |r, v| r.chain = v)?
        .over("mutual", text::truth, |r, v| r.mutual = v)?
        .over("cached", text::truth, |r, v| r.cached = Some(v))?;
    let finish = |request: Request| {
        let conflict = |(key, cause)| section.fault(key, format!("{key}: {cause}"));
        request
            .complete(&catalog.borrow().registry)
            .map_err(conflict)
    };
    sweep.items.into_iter().map(finish).collect()
}
