//! Finds the links that differ in one setting only.

use std::collections::{BTreeMap, HashMap};

use super::axis::{number, short_rate};
use crate::case::LinkSpec;
use crate::table::grid::{Grid, Link};
use crate::table::settings;

pub(super) struct Variable {
    pub name: &'static str,
    pub axis: &'static str,
    pub label: fn(f64) -> String,
    /// How many stored units make one of the axis.
    unit: f64,
    field: fn(&mut LinkSpec) -> &mut Option<u64>,
}

pub(super) const RATE: Variable = Variable {
    name: "link rate",
    axis: "Link rate (bit/s)",
    label: short_rate,
    unit: 1.0,
    field: |link| &mut link.rate_bps,
};

const fn plain(
    name: &'static str,
    axis: &'static str,
    unit: f64,
    field: fn(&mut LinkSpec) -> &mut Option<u64>,
) -> Variable {
    Variable {
        name,
        axis,
        label: number,
        unit,
        field,
    }
}

pub(super) const VARIABLES: [Variable; 6] = [
    RATE,
    plain("round-trip time", "Round-trip time (ms)", 1e6, |link| {
        &mut link.rtt_ns
    }),
    plain("loss", "Loss in each direction (%)", 1e4, |link| {
        &mut link.loss_ppm
    }),
    plain("jitter", "Jitter (ms)", 1e6, |link| &mut link.jitter_ns),
    plain("MTU", "MTU (bytes)", 1.0, |link| &mut link.mtu),
    plain(
        "initial window",
        "Initial congestion window (segments)",
        1.0,
        |link| &mut link.initcwnd,
    ),
];

pub(super) struct Sweep<'a> {
    pub variable: &'a Variable,
    /// The settings that stay fixed, in words.
    pub fixed: String,
    /// At least two, ascending, in the units of the axis.
    pub points: Vec<(f64, &'a Link<'a>)>,
}

pub(super) fn sweeps<'a>(grid: &'a Grid, variable: &'a Variable) -> Vec<Sweep<'a>> {
    let mut families: HashMap<LinkSpec, (usize, BTreeMap<u64, &Link>)> = HashMap::new();
    for (place, link) in grid.links.iter().enumerate() {
        let mut others = settings(link.spec);
        if let Some(value) = (variable.field)(&mut others).take() {
            let (_, family) = families.entry(others).or_insert((place, BTreeMap::new()));
            family.entry(value).or_insert(link);
        }
    }
    let mut families = Vec::from_iter(families.into_values().filter(|(_, links)| links.len() > 1));
    families.sort_by_key(|(first, _)| *first);
    let sweep = |(first, family): (usize, BTreeMap<u64, &'a Link>)| {
        let mut fixed = grid.links[first].spec.clone();
        (variable.field)(&mut fixed).take();
        let points = family
            .into_iter()
            .map(|(value, link)| (value as f64 / variable.unit, link));
        Sweep {
            variable,
            fixed: match fixed.rtt_ns {
                Some(_) => format!("Round trip {}", fixed.description()),
                None => fixed.description(),
            },
            points: points.collect(),
        }
    };
    families.into_iter().map(sweep).collect()
}
