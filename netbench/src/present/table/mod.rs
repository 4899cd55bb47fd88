//! Tables of results. The same rows always give the same bytes.

mod block;
mod choice;
mod columns;
mod foreign;
mod gate;
mod latex;
mod layout;
mod markdown;
pub(crate) mod notes;
pub(super) mod records;
mod text;
mod thresholds;

pub(crate) use self::choice::Choice;
pub(crate) use self::columns::Unit;
pub(crate) use self::gate::Gate;
pub(crate) use self::layout::Layout;
use crate::Results;
use crate::analyse::compare::Reference;
use crate::analyse::warnings::Warning;
use crate::present::flat;

/// How a table is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Format {
    /// Aligned columns, with links side by side.
    #[default]
    Text,
    /// The same tables in GitHub's Markdown.
    #[value(alias = "md")]
    Markdown,
    /// One row per case and link, with every statistic.
    Csv,
    /// A list with one object per case and link.
    Json,
    /// The latency table, for booktabs.
    #[value(alias = "tex")]
    Latex,
}

/// What a table shows.
#[derive(Default)]
pub(crate) struct View {
    /// Empty for the format's default.
    pub columns: Vec<Choice>,
    pub unit: Unit,
    pub compare: Option<Reference>,
    /// Of the line that a LaTeX table should fit.
    pub width_pt: Option<f64>,
    pub notes: Notes,
}

/// How much stands under a table.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Notes {
    #[default]
    All,
    /// For a first look: the main columns, any doubt, and the machine.
    Few,
    None,
}

pub(crate) const EVERY_TABLE: &[Choice] = &[Choice::Latency, Choice::Spread, Choice::Costs];

impl Results {
    /// The comparison table.
    pub fn table(&self, format: Format) -> String {
        View::default().table(self, format)
    }
}

impl View {
    pub fn table(&self, results: &Results, format: Format) -> String {
        let layout = |default, compact| Layout::new(results, self, default, compact);
        match format {
            Format::Csv => flat::csv(records::records(results, self.compare.as_ref())),
            Format::Json => records::json(results, self.compare.as_ref()),
            _ if results.cases.is_empty() => "No attempts were recorded.\n".to_owned(),
            Format::Text => text::render(&layout(EVERY_TABLE, false)),
            Format::Markdown => markdown::render(&layout(EVERY_TABLE, false)),
            Format::Latex => latex::render(&layout(&[Choice::Latency], true)),
        }
    }

    /// The warnings of the results and of the comparison, in the words of `say`.
    pub fn warnings(&self, results: &Results, say: fn(&Warning) -> String) -> Vec<String> {
        let theirs = (self.compare.iter()).flat_map(|reference| reference.warnings(results, say));
        results.warnings.iter().map(say).chain(theirs).collect()
    }
}

#[cfg(test)]
mod tests;
