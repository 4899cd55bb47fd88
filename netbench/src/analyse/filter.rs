//! Chooses cases by `KEY=VALUE`. Where that chooses none, the error names what would.

use std::fmt;
use std::str::FromStr;

use serde_json::Value as Json;

use super::fields;
use super::summary::Summary;
use crate::case::order::{distinct, grouped};
use crate::case::spelling::is_name_of;
use crate::case::text::{self, quoted};
use crate::case::{Case, Declared, Handshake, Kind, LinkSpec, Setting, Settings, Value};
use crate::{Error, Result};

const MAX_CHOICES: usize = 50;
/// How JSON writes a value that is absent.
const NULL: &str = "null";

/// `KEY=VALUE`, where the value may hold `=` too.
#[derive(Clone, Debug)]
pub(crate) struct Condition {
    key: String,
    value: String,
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let (key, value) = (typed.split_once('=')).ok_or_else(|| {
            let guess = quoted(&format!("label={typed}"));
            format!("give KEY=VALUE, such as `protocol=tls` or {guess}")
        })?;
        let [key, value] = [key, value].map(|part| part.trim().to_owned());
        // Names are matched without their punctuation, so `loss<=5%` would pass for `loss=5%`.
        if !key
            .chars()
            .all(|c| c.is_alphanumeric() || "_- ".contains(c))
        {
            return Err(
                "only a key and `=` compare; repeat the option for each value to keep".to_owned(),
            );
        }
        Ok(Self { key, value })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quoted(&format!("{}={}", self.key, self.value)))
    }
}

/// A key of experiment files, which takes values as they do, or else a field of JSON.
enum Field {
    Handshake(&'static Setting<Handshake>),
    Link(&'static Setting<LinkSpec>),
    /// A size or time of any of a case's declared algorithms.
    Declared(&'static Setting<Declared>),
    Json,
}

/// The places of the cases that meet one of the conditions on each key. `scope` completes "no case".
pub(crate) fn choose(
    option: &str,
    conditions: &[Condition],
    cases: &[&Summary],
    scope: &str,
) -> Result<Vec<usize>> {
    let mut places = Vec::from_iter(0..cases.len());
    let Some(first) = cases.first() else {
        return Ok(places);
    };
    let known = known_fields(first);
    let names = Vec::from_iter(known.iter().map(|(name, _)| name));
    let find = |condition: &Condition| {
        let place = text::choose("field", &condition.key, &names);
        place.map_err(|cause| Error::Usage(format!("{option}: {cause}")))
    };
    let keys = conditions.iter().map(find).collect::<Result<Vec<_>>>()?;
    let mut scope = scope.to_owned();
    for key in distinct(keys.iter().copied()) {
        let ((name, field), mut kept) = (&known[key], Vec::new());
        let own = (conditions.iter().zip(&keys)).filter(|(_, its)| **its == key);
        let own = Vec::from_iter(own.map(|(condition, _)| condition));
        for condition in &own {
            let holds = |place: &&usize| field.holds(name, cases[**place], &condition.value);
            let before = kept.len();
            kept.extend(places.iter().filter(holds));
            if kept.len() == before {
                let mut heading = format!("{option} {condition} matches no case{scope}");
                if condition.value.contains(',') {
                    heading += " (for several values, repeat the option)";
                }
                let left = Vec::from_iter(places.iter().map(|&place| cases[place]));
                return Err(field.refusal(name, &heading, &left));
            }
        }
        kept.sort_unstable();
        kept.dedup();
        places = kept;
        scope += &format!(" with {}", text::listed(own, " or "));
    }
    Ok(places)
}

/// Whether [`choose`] would keep this case, which may be of another run.
pub(crate) fn keeps(conditions: &[Condition], summary: &Summary) -> bool {
    let known = known_fields(summary);
    let names = Vec::from_iter(known.iter().map(|(name, _)| name));
    let keyed = (conditions.iter()).filter_map(|it| Some((text::position(&it.key, &names)?, it)));
    grouped(keyed).into_iter().all(|(key, own)| {
        let (name, field) = &known[key];
        own.iter().any(|it| field.holds(name, summary, &it.value))
    })
}

fn known_fields(summary: &Summary) -> Vec<(String, Field)> {
    let handshake = (Handshake::all().iter()).map(|it| (it.key.name, Field::Handshake(it)));
    let link = (LinkSpec::all().iter()).map(|it| (it.key.name, Field::Link(it)));
    let declared = Declared::quantities().map(|it| (it.key.name, Field::Declared(it)));
    let mut known = Vec::from_iter(
        handshake
            .chain(link)
            .chain(declared)
            .map(|(key, it)| (key.to_owned(), it)),
    );
    for (name, value) in fields::of(summary).as_object().into_iter().flatten() {
        if !value.is_array() && !value.is_object() && known.iter().all(|(key, _)| key != name) {
            known.push((name.clone(), Field::Json));
        }
    }
    known
}

impl Field {
    fn holds(&self, name: &str, summary: &Summary, typed: &str) -> bool {
        // A value that follows from another, as an uplink does from the rate, counts as given.
        let cases = [&summary.case, &summary.case.in_use(true)];
        match self {
            Self::Handshake(it) => (cases.iter()).any(|case| is_set_to(it, &case.handshake, typed)),
            Self::Link(it) => cases.iter().any(|case| is_set_to(it, &case.link, typed)),
            Self::Declared(setting) => match &declared(setting, summary)[..] {
                [] => ["", NULL].contains(&typed),
                some => some.iter().any(|&it| is_set_to(setting, it, typed)),
            },
            Self::Json => match &fields::of(summary)[name] {
                _ if typed == NULL && is_left_out(name, &summary.case) => true,
                Json::Null => ["", NULL].contains(&typed),
                Json::Bool(truth) => text::truth(typed) == Ok(*truth),
                Json::Number(number) => typed.parse().ok() == number.as_f64(),
                other => other == typed,
            },
        }
    }

    fn shown(&self, name: &str, summary: &Summary) -> String {
        match self {
            Self::Handshake(setting) => typed(setting, &summary.case.handshake),
            Self::Link(setting) => typed(setting, &summary.case.link),
            Self::Declared(setting) => (declared(setting, summary).first())
                .map_or(NULL.to_owned(), |&it| typed(setting, it)),
            Self::Json => match &fields::of(summary)[name] {
                Json::String(text) => text.clone(),
                other => other.to_string(),
            },
        }
    }

    fn refusal(&self, name: &str, heading: &str, cases: &[&Summary]) -> Error {
        let values = distinct(cases.iter().map(|summary| self.shown(name, summary)));
        // What has no label is better named by its settings than by `label=null`.
        let is_hidden = |value: &str| value == NULL && (name == "label" || values.len() == 1);
        let shown = values.iter().filter(|value| !is_hidden(value));
        let mut choices = Vec::from_iter(shown.map(|value| format!("{name}={value}")));
        let reason = if choices.is_empty() {
            format!(", as none has `{name}`")
        } else {
            String::new()
        };
        let others = cases.iter().filter(|it| is_hidden(&self.shown(name, it)));
        choices.extend(conditions_for(&Vec::from_iter(
            others.map(|it| &it.case.handshake),
        )));
        with_choices(&format!("{heading}{reason}; the choices are:"), choices)
    }
}

/// Whether this field of JSON is a setting that was not given.
fn is_left_out(field: &str, case: &Case) -> bool {
    fn among<T: Settings>(field: &str, settings: &T) -> bool {
        (T::all().iter())
            .any(|it| fields::of_setting(it) == field && (it.get)(settings) == Value::Absent)
    }
    among(field, &case.link) || among(field, &case.handshake)
}

/// The case's algorithms that have this size or time.
fn declared<'a>(setting: &Setting<Declared>, summary: &'a Summary) -> Vec<&'a Declared> {
    let all = summary.case.handshake.compute.models.0.iter();
    all.filter(|it| (setting.get)(it) != Value::Absent)
        .collect()
}

/// A default counts as given, and an algorithm's name may have any spelling.
fn is_set_to<T: Settings>(setting: &Setting<T>, settings: &T, typed: &str) -> bool {
    if let (Kind::Algorithm, Value::Word(name)) = (setting.key.kind, (setting.get)(settings)) {
        return is_name_of(typed, &name);
    }
    if let Some(timed) = timed(setting, settings) {
        return is_set_to(timed, settings, typed);
    }
    let absent = ["", NULL].contains(&typed).then_some(Value::Absent);
    setting
        .key
        .parse(typed)
        .into_iter()
        .chain(absent)
        .any(|value| {
            let mut changed = settings.clone();
            (setting.set)(&mut changed, value).is_some() && changed.filled() == settings.filled()
        })
}

/// The setting that holds its value, if that was given as a time.
fn timed<T: Settings>(setting: &Setting<T>, settings: &T) -> Option<&'static Setting<T>> {
    let other = (T::all().iter()).find(|it| Some(it.key.name) == setting.key.or_time)?;
    ((other.get)(settings) != Value::Absent).then_some(other)
}

/// Its value, as a user could type it.
fn typed<T: Settings>(setting: &Setting<T>, settings: &T) -> String {
    let setting = timed(setting, settings).unwrap_or(setting);
    match (setting.get)(settings) {
        Value::Absent => setting.key.default.unwrap_or(NULL).to_owned(),
        Value::Number(number) => setting.key.kind.show(number).replace(' ', ""),
        other => other.to_string(),
    }
}

/// For each handshake, conditions that tell it from the others.
pub(super) fn conditions_for(handshakes: &[&Handshake]) -> Vec<String> {
    let handshakes = distinct(handshakes.iter().copied());
    let values = |setting: &Setting<Handshake>| {
        distinct(handshakes.iter().map(|&it| typed(setting, it))).len()
    };
    // One key that names them all is enough, and a label is the best.
    let mut settings = Vec::from_iter(Handshake::all().iter().filter(|it| values(it) > 1));
    settings.sort_by_key(|it| !matches!(it.key.kind, Kind::Label(_)));
    if let Some(&only) = settings.iter().find(|it| values(it) == handshakes.len()) {
        settings = vec![only];
    } else if settings.is_empty() {
        settings.push(&Handshake::all()[0]);
    }
    let conditions = |handshake: &&Handshake| {
        let each = (settings.iter()).map(|it| format!("{}={}", it.key.name, typed(it, handshake)));
        format!(
            "{}  ({})",
            Vec::from_iter(each).join(" and "),
            handshake.description()
        )
    };
    handshakes.iter().map(conditions).collect()
}

pub(super) fn with_choices(heading: &str, mut choices: Vec<String>) -> Error {
    if let more @ 1.. = choices.len().saturating_sub(MAX_CHOICES) {
        choices.truncate(MAX_CHOICES);
        choices.push(format!("and {more} more"));
    }
    Error::usage_list(heading, &choices)
}
