//! Table 6 of "Optimizations and Practicality of High-Security CSIDH", which is a run of `paper`.

use csidh_lab::reproduce::{Outcome, Setup};
use serde_json::{Value, json};

use super::Plan;
use crate::analyse::compare::Reference;
use crate::measure::runner::forecast;
use crate::present::table::View;
use crate::{Error, Experiment, Format, Registry, Result, Results, RunOptions};

pub(super) fn plan(setup: &Setup) -> Result<Plan> {
    let mut experiment = Experiment::load("paper", &Registry::new(setup.backend))?;
    experiment.set_samples(setup.runs.into())?;
    let network = linkemu::Backend::auto()?;
    let round: std::time::Duration = forecast(&experiment.design, &experiment.registry)?
        .iter()
        .map(|it| it.on(network))
        .sum();
    Ok(Plan {
        predicted: round * setup.runs,
        measure: Box::new(move |folder| {
            let options = RunOptions {
                out: Some(folder.to_owned()),
                resume: true,
                progress: true,
                ..RunOptions::default()
            };
            beside_table_6(&Results::load(&[experiment.run(&options)?])?)
        }),
    })
}

fn beside_table_6(results: &Results) -> Result<Outcome> {
    let view = View {
        compare: Some(Reference::load("paper".as_ref())?),
        ..View::default()
    };
    let cases: Vec<Value> = serde_json::from_str(&view.table(results, Format::Json))
        .map_err(|cause| Error::Refused(cause.to_string()))?;
    let rows = cases.iter().flat_map(|case| {
        [("paper", &case["compare"]), ("measured", case)].map(|(source, figures)| {
            let ms = |field: &str| {
                let mean = figures.get("spread").map_or(&figures[field], |it| &it[field]["mean"]);
                mean.as_f64().map(|ms| ms.round() as u64)
            };
            json!({
                "protocol": case["protocol"], "kex": case["kex"], "auth": case["auth"],
                "keys": case["keys"], "RTT ms": case["rtt_ms"], "source": source,
                "n": figures["n"], "KEX bytes": figures["kex_bytes"], "Auth bytes": figures["auth_bytes"],
                "SFIN ms": ms("sfin_recv_ms"), "CFIN ms": ms("cfin_sent_ms"),
            })
        })
    });
    let mut notes = vec![
        "Serial handshakes. Times are means; the paper's are from a Xeon Gold 6230, with 80 \
         pairs on 40 cores. `netbench table` and `report` read the run folder of this name."
            .to_owned(),
    ];
    notes.extend(
        crate::present::table::notes::provenance(results)
            .into_iter()
            .skip(1),
    );
    notes.extend(
        results
            .warnings()
            .iter()
            .map(|warning| format!("Warning: {warning}.")),
    );
    Ok(Outcome::new(rows, notes.join(" ")))
}
