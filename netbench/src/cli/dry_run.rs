//! `netbench run --dry-run`

use std::time::Duration;

use comfy_table::{CellAlignment, Table, presets};
use indicatif::HumanDuration;
use linkemu::Backend;
use serde_json::{Value, json};

use super::{print, tell};
use crate::case::text::printable;
use crate::case::{Handshake, LinkSpec, Swept};
use crate::measure::runner::{Plan, Prediction};
use crate::measure::waiting::Waiting;
use crate::{Error, Experiment, Format, Result, RunOptions};

/// A run that would take longer is worth simulating.
const LONG: Duration = Duration::from_secs(600);

struct Line<'a> {
    number: usize,
    link: &'a LinkSpec,
    handshake: &'a Handshake,
    attempts: u64,
    each: Duration,
}

pub(super) fn show(experiment: &Experiment, options: &RunOptions, format: Format) -> Result<()> {
    if !matches!(format, Format::Text | Format::Json) {
        let cause = "--dry-run writes --format text or json";
        return Err(Error::Usage(cause.to_owned()));
    }
    let design = &experiment.design;
    let _waiting = Waiting::on("timing one key of each algorithm");
    let plan = Plan::preview(design, options)?;
    let times = Prediction::new(experiment, &plan)?;
    let cases = (design.links.iter()).flat_map(|l| design.handshakes.iter().map(move |h| (l, h)));
    let lines = Vec::from_iter(cases.enumerate().map(|(case, (link, handshake))| Line {
        number: case + 1,
        link,
        handshake,
        attempts: plan.left[case],
        each: times.each[case],
    }));
    let can_simulate = !design.has_commands()
        && (design.links.iter()).all(|link| Backend::Sim.check(&link.model()).is_ok());
    let is_long = times.total > LONG && plan.network != Backend::Sim;
    let simulated = (is_long && can_simulate).then_some(times.simulated);
    print(&match format {
        Format::Json => format!("{:#}\n", json(&plan, &lines, &times, simulated)),
        _ => {
            let hint = |time| format!("With --network sim: about {}.\n", HumanDuration(time));
            text(&plan, &lines, &times) + &simulated.map(hint).unwrap_or_default()
        }
    })?;
    plan.warnings().iter().for_each(|warning| tell(warning));
    Ok(())
}

fn json(
    plan: &Plan<'_>,
    lines: &[Line<'_>],
    times: &Prediction,
    simulated: Option<Duration>,
) -> Value {
    let case = |line: &Line<'_>| {
        json!({
            "case": line.number,
            "handshake": line.handshake,
            "link": line.link,
            "attempts": line.attempts,
            "predicted_attempt_s": line.each.as_secs_f64(),
        })
    };
    json!({
        "cases": Value::from_iter(lines.iter().map(case)),
        "shard": plan.shard,
        "network": plan.network.name(),
        "jobs": plan.jobs,
        "cores": plan.cores.0,
        "attempts": plan.left.iter().sum::<u64>(),
        "attempts_stored": plan.attempts_stored(),
        "predicted_s": times.total.as_secs_f64(),
        "predicted_set_up_s": times.set_up.as_secs_f64(),
        "predicted_sim_s": simulated.map(|time| time.as_secs_f64()),
    })
}

fn text(plan: &Plan<'_>, lines: &[Line<'_>], times: &Prediction) -> String {
    let (mut table, swept) = (Table::new(), Swept::among(&plan.design.handshakes));
    let header = ["Case", "Handshake", "Link", "Attempts", "Predicted s each"];
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(lines.iter().map(|line| {
        [
            line.number.to_string(),
            printable(&format!(
                "{}{}",
                line.handshake,
                swept.words(line.handshake)
            )),
            printable(&line.link.to_string()),
            line.attempts.to_string(),
            match plan.network {
                Backend::Sim => format!("{:.4}", line.each.as_secs_f64()),
                _ => format!("{:.2}", line.each.as_secs_f64()),
            },
        ]
    }));
    for (column, numeric) in (table.column_iter_mut()).zip([true, false, false, true, true]) {
        column.set_padding((0, 2));
        if numeric {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let mut attempts = format!("Attempts: {}", plan.left.iter().sum::<u64>());
    if plan.shard.count() > 1 {
        attempts += &format!(" in shard {}", plan.shard);
    }
    if plan.attempts_stored() > 0 {
        attempts += &format!(", after {} that are stored", plan.attempts_stored());
    }
    format!(
        "{}\n\nCases: {}. {attempts}. Network: {}. Jobs: {}. Cores per job: {}.\n\
         Estimated time: about {}, with {:.1} s of set-up (predicted from one timed key of each algorithm, not measured).\n",
        table.trim_fmt(),
        lines.len(),
        plan.network,
        plan.jobs,
        plan.cores.0,
        HumanDuration(times.total),
        times.set_up.as_secs_f64(),
    )
}
