//! A setting is declared once. Its key in a file, its flag, its column and its label follow.

use std::fmt;

use serde::Serialize;
use tls_engine::Algorithm;

use super::{text, units};

/// Declares a struct whose fields are settings. A field's name is its column, unless `#[stored]` gives
/// another; its comment is its help, and a [`Key`] says the rest. `#[since = N]` marks one that older
/// formats lack. The settings of its `parts` are its own too, and are stored flat. The fields under
/// `besides` are no settings, and are never stored.
macro_rules! settings {
    ($(#[$doc:meta])* struct $name:ident {$(
        $(#[doc = $help:literal])+ $(#[since = $format:literal])? $(#[stored = $stored:literal])?
        $field:ident: $type:ty = $key:expr,
    )*} $(parts {$($part:ident: $part_type:ty,)*} in order $order:ident)?
    $(besides {$($(#[$other_doc:meta])* $other:ident: $other_type:ty,)*})?) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub(crate) struct $name {$(
            $(#[doc = concat!("Since format ", $format)]
            #[serde(default, skip_serializing_if = "crate::case::setting::is_default")])?
            $(#[serde(rename = $stored)])?
            pub $field: $type,
        )* $($(
            #[serde(flatten)]
            pub $part: $part_type,
        )*)? $($(
            $(#[$other_doc])*
            #[serde(skip)]
            pub $other: $other_type,
        )*)?}

        impl super::setting::Settings for $name {
            fn all() -> &'static [super::setting::Setting<Self>] {
                use super::setting::{Field, Setting};
                static ALL: std::sync::LazyLock<Vec<Setting<$name>>> = std::sync::LazyLock::new(|| {
                    let all = vec![$(Setting::<$name> {
                        key: $key,
                        field: [$($stored,)? stringify!($field)][0],
                        help: concat!($($help),+),
                        since: [$($format,)? 1][0],
                        get: Box::new(|it| Field::value(&it.$field)),
                        set: Box::new(|it, value| Field::of(value).map(|value| it.$field = value)),
                    }),*];
                    $(let mut all = all;
                    $(all.extend(<$part_type>::all().iter().map(|setting| {
                        setting.within::<$name>(|it| &it.$part, |it| &mut it.$part)
                    }));)*
                    all.sort_by_key(|it| $order.iter().take_while(|key| **key != it.key.name).count());)?
                    all
                });
                &ALL
            }
        }
    };
}
pub(super) use settings;

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(crate) trait Settings: Clone + Default + Ord + Send + Sync + 'static {
    /// In the order of columns.
    fn all() -> &'static [Setting<Self>];

    /// With the default in place of each absent value.
    fn filled(&self) -> Self {
        let mut filled = self.clone();
        for setting in Self::all() {
            if (setting.get)(self) == Value::Absent {
                (setting.set)(&mut filled, setting.key.default_value());
            }
        }
        filled
    }

    /// With each default absent, wherever it can be.
    fn emptied(&self) -> Self {
        let mut emptied = self.clone();
        for setting in Self::all() {
            if (setting.get)(self) == setting.key.default_value() {
                (setting.set)(&mut emptied, Value::Absent);
            }
        }
        emptied
    }

    /// What labels say of each setting that has words, and a value worth them.
    fn words(&self) -> Vec<String> {
        let worded = Self::all().iter().filter(|it| it.key.words.is_some());
        worded.filter_map(|setting| setting.words(self)).collect()
    }
}

pub(crate) struct Setting<T> {
    pub key: Key,
    /// Its name in JSON.
    pub field: &'static str,
    pub help: &'static str,
    /// The first format of run folder that has it.
    pub since: u64,
    pub get: Box<dyn Fn(&T) -> Value + Send + Sync>,
    pub set: Box<Setter<T>>,
}

/// `None` if the field cannot hold the value.
type Setter<T> = dyn Fn(&mut T, Value) -> Option<()> + Send + Sync;

impl<T: Settings> Setting<T> {
    /// The same setting, of something that has `T` as a part.
    pub fn within<U: 'static>(
        &'static self,
        part: fn(&U) -> &T,
        part_mut: fn(&mut U) -> &mut T,
    ) -> Setting<U> {
        Setting {
            key: self.key,
            field: self.field,
            help: self.help,
            since: self.since,
            get: Box::new(move |whole| (self.get)(part(whole))),
            set: Box::new(move |whole, value| (self.set)(part_mut(whole), value)),
        }
    }

    /// Its value if that is a number, which may be the default.
    pub fn number(&self, of: &T) -> Option<u64> {
        match (self.get)(of) {
            Value::Absent => Field::of(self.key.default_value()),
            value => Field::of(value),
        }
    }

    /// What it is if left out, unless that is nothing or depends on other settings.
    pub fn default(&self) -> Option<String> {
        let unset = Some((self.get)(&T::default()).to_string());
        let unset = unset.filter(|value| self.key.required.is_none() && !value.is_empty());
        self.key.default.map(str::to_owned).or(unset)
    }
}

impl<T> Setting<T> {
    /// Its part of a label, if its value is worth one.
    pub fn words(&self, settings: &T) -> Option<String> {
        let is_usual = |usual| (self.get)(settings).to_string() == usual;
        (self.words_even_if_usual(settings)).filter(|_| !self.key.usual.is_some_and(is_usual))
    }

    /// Without words of its own, that is the value.
    pub fn words_even_if_usual(&self, settings: &T) -> Option<String> {
        let shown = match (self.get)(settings) {
            Value::Absent | Value::Truth(false) => return None,
            Value::Truth(true) => self.key.name.to_owned(),
            Value::Word(word) => word,
            Value::Number(number) => self.key.kind.show(number),
        };
        Some(self.key.words.unwrap_or("{}").replace("{}", &shown))
    }

    /// Its name in `samples.csv`.
    pub fn column(&self) -> &'static str {
        match self.key.kind {
            Kind::Label(column) => column,
            _ => self.field,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Key {
    /// In an experiment file, and as a flag.
    pub name: &'static str,
    pub kind: Kind,
    /// What an absent value stands for, as a user would type it.
    pub default: Option<&'static str>,
    /// An example, for a key that must be given.
    pub required: Option<&'static str>,
    /// The keys of which any supplies a required one.
    pub supplied_by: &'static [&'static str],
    /// Its part of a label, with `{}` for the value.
    pub words: Option<&'static str>,
    /// The value that labels leave unsaid, although it is stored.
    usual: Option<&'static str>,
    /// For plots of a sweep: its name in a sentence, and the title of its axis.
    pub axis: Option<[&'static str; 2]>,
    /// `server` and `client` take it as a flag too.
    pub on_hosts: bool,
    /// Its bytes follow the handshake, so cases that differ in it are no rivals.
    pub is_payload: bool,
    /// Another key implies it, so its flag also takes `=false`.
    pub is_deniable: bool,
    /// It has no flag.
    pub only_in_files: bool,
    /// It follows from something else, so it is stored and shown but has no key or flag.
    pub is_derived: bool,
    /// The derived key that takes a value with a unit of time in its place.
    pub or_time: Option<&'static str>,
    /// Other names of its values, each with ours.
    aliases: &'static [(&'static str, &'static str)],
    /// Reads the values that a list of choices cannot hold, and gives `None` for the rest.
    also: Option<ReadWord>,
    /// The advice for two quantities in one value, as tc takes them.
    pair: &'static str,
}

type ReadWord = fn(&str) -> Option<Result<String, String>>;

#[rustfmt::skip]
impl Key {
    pub const fn new(name: &'static str, kind: Kind) -> Self {
        Self {
            name, kind, default: None, required: None, words: None, usual: None, axis: None, on_hosts: false,
            only_in_files: false, is_derived: false, supplied_by: &[], or_time: None, aliases: &[],
            is_payload: false, is_deniable: false, also: None, pair: "give one",
        }
    }

    pub const fn default(self, typed: &'static str) -> Self {
        Self { default: Some(typed), ..self }
    }

    pub const fn required(self, example: &'static str) -> Self {
        Self { required: Some(example), ..self }
    }

    pub const fn supplied_by(self, keys: &'static [&'static str]) -> Self {
        Self { supplied_by: keys, ..self }
    }

    pub const fn words(self, words: &'static str) -> Self {
        Self { words: Some(words), ..self }
    }

    pub const fn usually(self, value: &'static str) -> Self {
        Self { usual: Some(value), ..self }
    }

    pub const fn axis(self, name: &'static str, title: &'static str) -> Self {
        Self { axis: Some([name, title]), ..self }
    }

    pub const fn on_hosts(self) -> Self {
        Self { on_hosts: true, ..self }
    }

    pub const fn payload(self) -> Self {
        Self { is_payload: true, ..self }
    }

    pub const fn deniable(self) -> Self {
        Self { is_deniable: true, ..self }
    }

    pub const fn only_in_files(self) -> Self {
        Self { only_in_files: true, ..self }
    }

    pub const fn derived(self) -> Self {
        Self { is_derived: true, ..self }
    }

    pub const fn or_time(self, key: &'static str) -> Self {
        Self { or_time: Some(key), ..self }
    }

    pub const fn aliases(self, aliases: &'static [(&'static str, &'static str)]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn also(self, read: ReadWord) -> Self {
        Self { also: Some(read), ..self }
    }

    pub const fn pair(self, pair: &'static str) -> Self {
        Self { pair, ..self }
    }
}

impl Key {
    /// A default that is written out reads as if it were left out.
    pub fn parse(&self, typed: &str) -> Result<Value, String> {
        // A time stays text until `Request::with` hands it to the other key.
        let is_unit = |c: char| c.is_alphabetic() && !"xX".contains(c);
        if self.or_time.is_some() && typed.trim_end().ends_with(is_unit) {
            return units::nanoseconds(typed).map(|_| Value::Word(typed.to_owned()));
        }
        if matches!(
            self.kind,
            Kind::Time | Kind::Rate | Kind::Share | Kind::Size
        ) {
            units::check_single(typed, self.pair)?;
        }
        if let Some(word) = self.also.and_then(|read| read(typed)) {
            return word.map(Value::Word);
        }
        let alias = (self.aliases.iter()).find(|(theirs, _)| text::same_name(theirs, typed));
        Ok(
            match self.kind.parse(alias.map_or(typed, |(_, ours)| ours))? {
                value if value == self.default_value() && self.is_optional() => Value::Absent,
                // Only a rate reads as absent, which for `uplink` would mean the other rate.
                Value::Absent if matches!(self.kind, Kind::Rate) && self.default.is_none() => {
                    return Err("give a rate, such as 1000Gbit, or leave it out".to_owned());
                }
                value => value,
            },
        )
    }

    fn default_value(&self) -> Value {
        let value = self.default.and_then(|typed| self.kind.parse(typed).ok());
        value.unwrap_or(Value::Absent)
    }

    /// Whether its default is stored by being absent. An algorithm is always named.
    fn is_optional(&self) -> bool {
        self.default.is_some() && !matches!(self.kind, Kind::Algorithm)
    }
}

/// What a setting takes. Numbers are whole, so that every file stores them exactly.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    /// In nanoseconds.
    Time,
    /// In bits per second.
    Rate,
    /// In parts per million.
    Share,
    /// In bytes.
    Size,
    /// In thousandths.
    Factor,
    /// With the unit's name in help.
    Count(&'static str),
    Truth,
    /// What it is called, and the names to choose from.
    Choice(&'static str, fn() -> Vec<String>),
    /// A name or a parameter file, until a catalog has found it.
    Algorithm,
    /// Several of those, with commas between.
    Algorithms,
    /// A name that the kernel knows, or one of our making.
    Name,
    /// A path, from the experiment file's folder.
    File,
    /// The user's own words, which cannot be swept, with their column.
    Label(&'static str),
    /// Text of our own, with its reader.
    Own(fn(&str) -> Result<Value, String>),
}

impl Kind {
    fn parse(self, typed: &str) -> Result<Value, String> {
        Ok(match self {
            Self::Time => Value::Number(units::nanoseconds(typed)?),
            Self::Rate if text::same_name(typed, "unlimited") => Value::Absent,
            Self::Rate => Value::Number(units::bits_per_second(typed)?),
            Self::Share => Value::Number(units::parts_per_million(typed)?),
            Self::Size => Value::Number(units::bytes(typed)?),
            Self::Factor => Value::Number(units::thousandths(typed)?),
            Self::Own(read) => read(typed)?,
            Self::Count(_) => Value::Number(units::count(typed)?),
            Self::Truth => Value::Truth(text::truth(typed)?),
            Self::Choice(what, names) => {
                let mut names = names();
                Value::Word(names.swap_remove(text::choose(what, typed, &names)?))
            }
            Self::Algorithm | Self::Algorithms => Value::Word(typed.to_owned()),
            Self::Name => Value::Word(typed.to_lowercase()),
            Self::File => Value::Word(text::path(typed)?),
            Self::Label(_) => Value::Word(text::label(typed)?),
        })
    }

    pub fn is_number(self) -> bool {
        use Kind::*;
        matches!(self, Time | Rate | Share | Size | Factor | Count(_))
    }

    /// How many stored units make one of those that people read.
    pub fn scale(self) -> f64 {
        match self {
            Self::Time => 1e6,
            Self::Share => 1e4,
            Self::Factor => 1e3,
            _ => 1.0,
        }
    }

    pub fn show(self, number: u64) -> String {
        let scaled = number as f64 / self.scale();
        match (self, number) {
            (Self::Time, _) => format!("{scaled} ms"),
            (Self::Share, _) => format!("{scaled}%"),
            (Self::Rate, 1_000_000..) => format!("{} Mbit/s", scaled / 1e6),
            (Self::Rate, 1_000..) => format!("{} kbit/s", scaled / 1e3),
            (Self::Rate, _) => format!("{number} bit/s"),
            (Self::Size, _) => units::size(number),
            (Self::Factor, _) => scaled.to_string(),
            _ => number.to_string(),
        }
    }
}

/// The value of any setting.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Value {
    Absent,
    Number(u64),
    Truth(bool),
    Word(String),
}

impl Value {
    /// One of [`Kind::Algorithms`], under the names of what `find` makes of each.
    pub fn list<E>(typed: &str, find: impl FnMut(&str) -> Result<Algorithm, E>) -> Result<Self, E> {
        let found: Vec<_> = typed
            .split(',')
            .map(str::trim)
            .map(find)
            .collect::<Result<_, _>>()?;
        Ok(Self::Word(
            Vec::from_iter(found.iter().map(Algorithm::name)).join(","),
        ))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => Ok(()),
            Self::Number(number) => number.fmt(f),
            Self::Truth(truth) => truth.fmt(f),
            Self::Word(word) => word.fmt(f),
        }
    }
}

/// A type that can hold a setting.
pub(super) trait Field: Sized {
    fn value(&self) -> Value;
    fn of(value: Value) -> Option<Self>;
}

/// Makes fields of types that are written and parsed as a [`Value`] of this variant.
macro_rules! fields {
    ($variant:ident: $($type:ty),*) => {$(
        impl super::setting::Field for $type {
            fn value(&self) -> Value {
                self.to_string().parse().map_or(Value::Absent, Value::$variant)
            }

            fn of(value: Value) -> Option<Self> {
                matches!(value, Value::$variant(_)).then(|| value.to_string().parse().ok())?
            }
        }
    )*};
}
pub(super) use fields;

fields!(Number: u64);
fields!(Truth: bool);
fields!(Word: String);

impl<T: Field> Field for Option<T> {
    fn value(&self) -> Value {
        self.as_ref().map_or(Value::Absent, T::value)
    }

    fn of(value: Value) -> Option<Self> {
        match value {
            Value::Absent => Some(None),
            value => T::of(value).map(Some),
        }
    }
}

/// Settings as a user gave them, in a file or on the command line.
#[derive(Clone, Default)]
pub(crate) struct Request<T> {
    pub settings: T,
    given: Vec<&'static str>,
}

/// The key at fault, and why.
pub(crate) type Conflict = (&'static str, String);

impl<T: Settings> Request<T> {
    pub fn with(mut self, key: &str, value: Value) -> Self {
        for setting in T::all().iter().filter(|setting| setting.key.name == key) {
            if let (Some(other), Value::Word(time)) = (setting.key.or_time, &value) {
                return self.with(other, Kind::Time.parse(time).unwrap_or(Value::Absent));
            }
            (setting.set)(&mut self.settings, value.clone());
            self.given.push(setting.key.name);
        }
        self
    }

    pub fn has(&self, key: &str) -> bool {
        self.given.contains(&key)
    }
}
