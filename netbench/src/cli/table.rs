//! `netbench table`

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;

use super::{print, tell};
use crate::analyse::compare::Reference;
use crate::analyse::criterion::{Chosen, Criterion};
use crate::analyse::filter::Condition;
use crate::analyse::results;
use crate::analyse::stats::MEDIAN;
use crate::case::text::{self, printable};
use crate::case::{Goal, Metric, units};
use crate::measure::waiting::Waiting;
use crate::present::finding;
use crate::present::table::{Choice, Gate, Notes, Unit, View};
use crate::{Error, Format, Result, Results};

/// Print the comparison table of stored runs.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  netbench table runs/mine --compare paper
  netbench table runs/mine --where loss=5% --baseline protocol=tls
  netbench table runs/shard-* --format latex --unit s > table.tex
  netbench table runs/mine --columns n,sfin,ci,p99,retransmissions
  netbench table runs/new --compare runs/old --columns first-byte,wire --fail-above 5%")]
pub(super) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// How to write the table.
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    /// List the handshakes fastest first on the first link, by --metric and --statistic. Those without a label stay in their groups.
    #[arg(long)]
    sort: bool,
    /// Leave out the notes under the table, but for a word if it is simulated. Warnings still go to standard error.
    #[arg(long)]
    bare: bool,
    /// For LaTeX: set only as many links side by side as fit this width, such as 8.5cm for one column of two.
    #[arg(long, value_name = "LENGTH", value_parser = units::points)]
    width: Option<f64>,
    /// Exit 1 if a compared column is clearly so much worse than in the other run, or a case has no counterpart. Exit 2 if a column could show no change.
    #[arg(long, value_name = "PERCENT", requires = "compare", value_parser = units::parts_per_million)]
    fail_above: Option<u64>,
}

/// What `table` and `report` show.
#[derive(clap::Args)]
pub(super) struct Selection {
    /// Run folders, folders of shards, or samples.csv files, gzipped or not. Their rows are merged.
    #[arg(value_name = "DIR", required = true)]
    pub runs: Vec<PathBuf>,
    /// Show only the cases with this value. KEY is a key of experiment files or a field of JSON.
    /// Repeat it: values of one key are alternatives, and every key must hold.
    #[arg(long = "where", value_name = "KEY=VALUE")]
    only: Vec<Condition>,
    /// Add each case's time over that of this handshake on the same link, with an interval. Repeat
    /// it to name the handshake by several keys.
    #[arg(long, value_name = "KEY=VALUE")]
    baseline: Vec<Condition>,
    #[command(flatten)]
    comparing: Comparing,
    /// Put the paper's figures, or another run's, beside these.
    #[arg(long, value_name = "paper | DIR")]
    compare: Option<PathBuf>,
    /// Ready-made tables (latency, spread, costs) or single columns, with commas between them. A
    /// statistic describes the milestone before it [default: the three tables; in LaTeX, latency].
    #[arg(
        long,
        value_parser = PossibleValuesParser::new(Choice::all().map(|(word, ..)| word)),
        ignore_case = true,
        value_delimiter = ',',
        value_name = "LIST"
    )]
    columns: Vec<String>,
    /// The unit of times in tables [default: ms].
    #[arg(long, value_enum, ignore_case = true)]
    unit: Option<Unit>,
}

/// The time by which cases are compared.
#[derive(clap::Args, Clone, Copy, Default)]
pub(super) struct Comparing {
    /// The milestone that decides findings, figures, crossovers and the slowest trace: first-byte,
    /// sfin, cfin, last-byte or handshake [default: the experiment's, or else first-byte].
    #[arg(long, value_parser = |typed: &str| text::variant::<Goal>("metric", typed))]
    pub metric: Option<Goal>,
    /// Its statistic in the latency table and in every figure [default: the median; figures of lossy links add p95].
    #[arg(long, value_enum, ignore_case = true)]
    statistic: Option<Statistic>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Statistic {
    #[value(alias = "p50")]
    Median = MEDIAN as isize,
    P95 = 95,
    P99 = 99,
}

impl Comparing {
    pub fn chosen(self) -> Chosen {
        Chosen {
            goal: self.metric,
            percent: self.statistic.map(|it| it as usize),
        }
    }
}

impl Selection {
    pub fn load(&self, waiting: &Waiting) -> Result<(Results, View)> {
        let (only, baseline) = (&self.only, &self.baseline);
        let columns = Choice::list(&self.columns.join(","));
        let chosen = self.comparing.chosen();
        let results = Results::select(
            &self.runs,
            &results::Selection {
                only,
                baseline,
                chosen,
                on_rows: Some(&count_rows(waiting)),
            },
        )?;
        if columns.contains(&Choice::Ratio) && results.cases.iter().all(|it| it.baseline.is_none())
        {
            let cause = "the column `ratio` needs a baseline, such as --baseline protocol=tls";
            return Err(Error::Usage(cause.to_owned()));
        }
        waiting.step("comparing the cases");
        let view = View {
            columns,
            notes: Notes::All,
            width_pt: None,
            unit: self.unit.unwrap_or_default(),
            compare: self.compare.as_deref().map(Reference::load).transpose()?,
        };
        Ok((results, view))
    }
}

pub(super) const READING: &str = "reading the samples";

pub(super) fn count_rows(waiting: &Waiting) -> impl Fn(u64) {
    |rows| waiting.step(format!("{READING}, {rows} so far"))
}

pub(super) fn run(args: &Args) -> Result<()> {
    let Args {
        selection, format, ..
    } = args;
    if args.width.is_some() && *format != Format::Latex {
        return Err(Error::Usage("--width needs --format latex".to_owned()));
    }
    // A gate needs its columns in any format.
    let has_idle_columns = !selection.columns.is_empty() && args.fail_above.is_none();
    let shaped = has_idle_columns || selection.unit == Some(Unit::S);
    if shaped && matches!(format, Format::Csv | Format::Json) {
        let cause = "CSV and JSON always hold every field, in ms; leave out --columns and --unit";
        return Err(Error::Usage(cause.to_owned()));
    }
    let waiting = Waiting::on(READING);
    let (mut results, mut view) = selection.load(&waiting)?;
    if args.sort {
        results.chosen.main().sort(&mut results.cases);
    }
    view.width_pt = args.width;
    if args.bare {
        view.notes = Notes::None;
    }
    if args.fail_above.is_some() && matches!(view.compare, Some(Reference::Paper)) {
        let cause = "--fail-above needs intervals, and the paper gives none; compare with a run";
        return Err(Error::Usage(cause.to_owned()));
    }
    print(&view.table(&results, *format))?;
    warn(&results, &view);
    let Some((ppm, old)) = args.fail_above.zip(view.compare.as_ref()) else {
        return Ok(());
    };
    conclude(view.gate(&results, old, &selection.only, ppm as f64 / 1e6))
}

fn conclude(gate: Gate) -> Result<()> {
    let tell_each = |kind: &str, lines: &[String]| {
        lines
            .iter()
            .for_each(|line| tell(&format!("{kind}: {line}")));
    };
    tell_each("warning", &gate.warnings);
    tell_each("cannot check", &gate.blind);
    tell_each("fails", &gate.failures);
    match (gate.failures.len(), gate.blind.len()) {
        (0, 0) => {
            tell(&format!("the gate passes: {}", gate.summary));
            Ok(())
        }
        (0, blind) => Err(Error::Usage(format!(
            "the gate could never fail in {blind} of its checks, which are listed above"
        ))),
        (failed, _) => Err(Error::Refused(format!(
            "the gate fails in {failed} of its checks, which are listed above"
        ))),
    }
}

/// Prints the table, and then the warnings, where they are seen.
pub(super) fn show(results: &Results, format: Format) -> Result<()> {
    print(&results.table(format))?;
    warn(results, &View::default());
    Ok(())
}

/// Prints the finding and the two main times, whose notes tell of any warning.
pub(super) fn show_briefly(results: &Results) -> Result<()> {
    let main = results.chosen.main();
    let other = if main.goal == Metric::SfinRecvNs {
        Metric::FirstByteNs
    } else {
        Metric::SfinRecvNs
    };
    let mut columns = Choice::list(if results.failed() > 0 {
        "bytes,failed"
    } else {
        "bytes"
    });
    columns.push(Choice::Time(main));
    columns.extend(Choice::list("margin"));
    columns.push(Choice::Time(Criterion {
        goal: other,
        ..main
    }));
    let view = View {
        columns,
        notes: Notes::Few,
        ..View::default()
    };
    let table = view.table(results, Format::Text);
    print(&format!("{}\n\n{table}", printable(&finding::of(results))))
}

pub(super) fn warn(results: &Results, view: &View) {
    for warning in view.warnings(results, ToString::to_string) {
        tell(&format!("warning: {warning}"));
    }
}
