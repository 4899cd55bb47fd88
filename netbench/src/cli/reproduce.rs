//! `netbench reproduce`

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::HumanDuration;
use serde_json::json;

use super::{FieldBackend, print, runs, tell, warn_of_debug_build};
use crate::listing::{Format, render};
use crate::reproduce::{Exhibit, Outcome, PAPERS, Paper, Plan, Setup};
use crate::{Error, Result, manifest, text};

/// Measure the papers' tables and figures, and set them beside the published ones.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  netbench reproduce --dry-run
  netbench reproduce two-point --runs 5
  netbench reproduce dctidh-table-5 --backend portable --runs 1 --out runs/portable")]
pub(super) struct Args {
    /// Tables and figures, as --dry-run lists them, or whole papers: high-security, dctidh, ctidh,
    /// two-point, streamlining [default: all].
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Gets NAME.md, NAME.json and the figures. What it already holds is kept, and not measured
    /// again [default: a new folder under runs/].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How often to run each operation or handshake [default: each table's own].
    #[arg(long, value_name = "N", value_parser = runs())]
    runs: Option<u32>,
    /// The field arithmetic: auto, or one that `netbench doctor` lists.
    #[arg(long, default_value = "auto")]
    backend: FieldBackend,
    /// Print the names and their predicted times, and write nothing.
    #[arg(long)]
    dry_run: bool,
}

struct Item {
    /// Such as `ctidh-table-2`.
    name: String,
    paper: &'static Paper,
    exhibit: &'static Exhibit,
}

fn choose(typed: &[String]) -> Result<Vec<Item>> {
    let item = |paper: &'static Paper, exhibit: &'static Exhibit| Item {
        name: format!("{} {}", paper.name, exhibit.label.to_lowercase()).replace(' ', "-"),
        paper,
        exhibit,
    };
    let of_paper = |paper: &'static Paper| paper.exhibits.iter().map(move |it| item(paper, it));
    let mut items = Vec::from_iter(PAPERS.iter().flat_map(of_paper));
    let papers = PAPERS.iter().map(|paper| paper.name);
    let names = Vec::from_iter(papers.chain(items.iter().map(|item| item.name.as_str())));
    let find = |typed: &String| {
        text::choose("table or figure", typed, &names).map(|at| names[at].to_owned())
    };
    let chosen = typed
        .iter()
        .map(find)
        .collect::<Result<Vec<_>, _>>()
        .map_err(Error::Usage)?;
    if !chosen.is_empty() {
        items.retain(|item| {
            chosen
                .iter()
                .any(|name| *name == item.name || name == item.paper.name)
        });
    }
    Ok(items)
}

impl Item {
    /// Written last, so that it marks an item as done.
    fn page(&self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.md", self.name))
    }

    /// Prints the table, and then stores it.
    fn conclude(&self, outcome: &Outcome, runs: u32, folder: &Path) -> Result<()> {
        let Exhibit { label, subject, .. } = self.exhibit;
        let source = format!("{label} of \"{}\"", self.paper.title);
        let commit = option_env!("NETBENCH_COMMIT");
        let build = if cfg!(debug_assertions) {
            ", with a debug build"
        } else {
            ""
        };
        let provenance = format!(
            "Measured on {}{build}; runs of each: {runs}.",
            manifest::cpu()
        );
        let note = format!("{} {provenance}", outcome.note);
        let body = |format| {
            format!(
                "{source}: {subject}\n\n{}\n{note}\n",
                render(&outcome.rows, format)
            )
        };
        print(&(body(Format::Text) + "\n"))?;

        let write =
            |path: &Path, text: &str| fs::write(path, text).map_err(Error::file("write", path));
        let mut page = format!("# {}", body(Format::Markdown));
        for (chart, letter) in outcome.charts.iter().zip('a'..) {
            let file = format!("{}{letter}.svg", self.name);
            write(
                &folder.join(&file),
                &chart.svg(&format!("After {source}"), &provenance)?,
            )?;
            page += &format!("\n![{}]({file})\n", chart.title);
        }
        let data = json!({
            "format_version": 1,
            "name": self.name,
            "version": env!("CARGO_PKG_VERSION"),
            "commit": commit,
            "debug_build": cfg!(debug_assertions),
            "cpu": manifest::cpu(),
            "runs": runs,
            "note": outcome.note,
            "rows": outcome.rows,
        });
        write(
            &self.page(folder).with_extension("json"),
            &format!("{data:#}\n"),
        )?;
        write(&self.page(folder), &page)
    }
}

pub(super) fn run(args: &Args) -> Result<()> {
    let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
    let folder = (args.out.clone()).unwrap_or_else(|| format!("runs/{now}-reproduce").into());
    let items = choose(&args.names)?;
    warn_of_debug_build();
    let mut plans = Vec::new();
    for item in items {
        if item.page(&folder).exists() {
            tell(&format!(
                "kept {}; to measure it again, choose another --out",
                item.page(&folder).display()
            ));
            continue;
        }
        let runs = args.runs.unwrap_or(item.exhibit.default_runs);
        let plan = (item.exhibit.plan)(&Setup {
            backend: args.backend.0,
            runs,
        })?;
        plans.push((item, runs, plan));
    }
    if plans.is_empty() {
        return Ok(());
    }
    let total: Duration = plans.iter().map(|(.., plan)| plan.predicted).sum();
    let total = format!("Predicted time in all: about {}.", HumanDuration(total));
    if args.dry_run {
        let line = |(item, runs, plan): &(Item, u32, Plan)| {
            let seconds = plan.predicted.as_secs() + 1;
            json!({ "name": item.name, "subject": item.exhibit.subject, "runs": runs, "predicted s": seconds })
        };
        let lines = Vec::from_iter(plans.iter().map(line));
        return print(&format!("{}\n{total}\n", render(&lines, Format::Text)));
    }

    fs::create_dir_all(&folder).map_err(Error::file("create", &folder))?;
    tell(&format!("{total} The files go to {}.", folder.display()));
    for (item, runs, plan) in plans {
        let time = HumanDuration(plan.predicted.max(Duration::from_secs(1)));
        tell(&format!("{}: about {time}", item.name));
        let outcome = (plan.measure)(&folder.join(&item.name))?;
        item.conclude(&outcome, runs, &folder)?;
    }
    Ok(())
}
