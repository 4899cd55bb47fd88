//! `netbench algorithms`

use csidh_lab::{module_isogeny, records};
use serde_json::{Value, json};
use tls_engine::AlgorithmKind;

use super::{Algorithms, OrAuto, print};
use crate::case::catalogue::{self, Published};
use crate::case::nike::{Parameters, is_scheme};
use crate::case::order::grouped;
use crate::case::text::position;
use crate::case::{self, Declared, Kind};
use crate::present::listing::{Format, render};
use crate::{Registry, Result};

/// List every algorithm, real or modelled, with its sizes and the source of its figures.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  netbench algorithms --format json")]
pub(super) struct Args {
    /// How to write the list.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// What fits a terminal. The sources follow the table.
const SHORT: [&str; 8] = [
    "name",
    "kind",
    "level",
    "public_key",
    "ciphertext",
    "signature",
    "modelled",
    "version",
];
const TEXTS: [&str; 4] = ["cpu", "code", "source", "caveat"];

pub(super) fn run(args: &Args, algorithms: Algorithms<'_>) -> Result<()> {
    let registry = algorithms.registry(OrAuto(None))?;
    let names = registry.names();
    // A program's own algorithm keeps its name.
    let is_free = |it: &&Published| position(&it.declared.name, &names).is_none();
    let models = Vec::from_iter(catalogue::models().iter().filter(is_free));
    let mut all = (names.iter().map(|name| real(name, &registry))).collect::<Result<Vec<_>>>()?;
    all.extend(models.iter().copied().map(modelled));
    let protocol = |(name, _)| json!({ "name": name, "kind": "protocol", "modelled": false });
    all.extend(registry.protocols().map(protocol));

    let is_data = matches!(args.format, Format::Json | Format::Csv);
    let mut fields = Vec::from(SHORT.map(str::to_owned));
    if is_data {
        fields.extend(times().map(|it| format!("{}_ms", it.key.name)));
        fields.extend(TEXTS.map(str::to_owned));
    }
    let select = |it: &Value| Value::from_iter(fields.iter().map(|key| (key, it[key].clone())));
    let table = render(&Vec::from_iter(all.iter().map(select)), args.format);
    print(&if is_data {
        table
    } else {
        table + &sources(&models)
    })
}

fn times() -> impl Iterator<Item = &'static case::Setting<Declared>> {
    Declared::quantities().filter(|it| matches!(it.key.kind, Kind::Time))
}

fn real(name: &str, registry: &Registry) -> Result<Value> {
    if is_scheme(name) {
        let (version, it) = match Parameters::builtin(name)? {
            Parameters::Csidh(it) => ("CSIDH", records::description(it)),
            Parameters::Mike(it) => ("MIKE", module_isogeny::description(&it)),
        };
        return Ok(json!({
            "name": name, "kind": "nike", "level": it["claimed_level"], "modelled": false,
            "public_key": it["public_bytes"], "version": version, "caveat": it["assumption"],
        }));
    }
    let algorithm = registry.get(name)?;
    let (kind, output) = match algorithm.kind() {
        AlgorithmKind::Nike => ("nike", None),
        AlgorithmKind::Kem => ("kem", Some("ciphertext")),
        AlgorithmKind::Signature => ("signature", Some("signature")),
    };
    let mut record = json!({
        "name": name, "kind": kind, "modelled": algorithm.is_modelled(),
        "public_key": algorithm.as_nike().ok().map(|it| it.public_key_len()),
    });
    if let Some(known) = catalogue::real(name) {
        record["level"] = known.level.into();
        record["public_key"] = known.public_key.into();
        record["version"] = known.version.as_str().into();
        if let Some(output) = output {
            record[output] = known.output.into();
        }
    } else if let Ok(kem) = algorithm.as_kem() {
        record["public_key"] = kem.lengths().map(|[key, _]| key).into();
        record["ciphertext"] = kem.lengths().map(|[_, ciphertext]| ciphertext).into();
    } else if let Ok(signature) = algorithm.as_signature() {
        let (shortest, longest) = signature.signature_len().into_inner();
        record["public_key"] = signature.public_key_len().into();
        record["signature"] = (shortest > 0).then_some(longest).into();
    }
    Ok(record)
}

fn modelled(published: &Published) -> Value {
    let (it, family) = (&published.declared, published.family);
    let mut record = json!({
        "name": it.name, "kind": it.kind, "level": published.level, "modelled": true,
        "public_key": it.public_key, "ciphertext": it.ciphertext, "signature": it.signature,
        "version": family.version, "cpu": family.cpu, "code": family.code,
        "source": family.source, "caveat": family.caveat,
    });
    for time in times() {
        if let case::Value::Number(ns) = (time.get)(it) {
            record[format!("{}_ms", time.key.name)] = (ns as f64 / 1e6).into();
        }
    }
    record
}

fn sources(models: &[&Published]) -> String {
    let mut text = "\nSizes are in bytes, and a level is the NIST level that the authors claim. \
                    `--format json` has the models' times. Their sources:\n\n"
        .to_owned();
    for (version, families) in grouped(models.iter().map(|it| (&it.family.version, it.family))) {
        let it = families[0];
        let caveat = it.caveat.as_ref().map(|text| format!(" {text}."));
        let (machine, caveat) = (it.machine(), caveat.unwrap_or_default());
        text += &format!(
            "- {version}: {}; {machine}.{caveat}\n  {}\n",
            it.code, it.source
        );
    }
    text + "\nFigures from nist-sigs-zoo are Thom Wiggers's and PQShield's, under CC BY 4.0.\n"
}
