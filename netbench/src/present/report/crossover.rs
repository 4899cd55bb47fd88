//! The figure of the link rates at which the subject wins.

use std::collections::BTreeMap;
use std::iter::zip;

use serde_json::json;

use super::MAX_FIGURES;
use super::drawing::{Drawing, Sheet, evenly, sample_note, time_fields};
use super::rows::{MAX_ROWS, Rows, Ruling};
use crate::analyse::criterion::Criterion;
use crate::analyse::crossover::{Basis, Crossover};
use crate::analyse::stats::Estimate;
use crate::analyse::subject;
use crate::analyse::verdict::Verdict;
use crate::analyse::warnings::is_marked;
use crate::present::crossover::{left_out, subject_words};
use crate::present::draw::axis::{Scale, extent};
use crate::present::draw::canvas::{MARGIN, Marker, Pen};
use crate::present::draw::font::Font;
use crate::present::draw::{INK, WHITE};
use crate::present::table::notes;

/// One figure more than is ever shown, so that the report knows that it left some out.
const MAX_CROSSOVERS: usize = MAX_ROWS * (MAX_FIGURES + 1);
const BLUE: &str = "#0072b2";
const BAND: Pen = Pen::solid("#bfe0f5");
const PREDICTED_BAND: Pen = Pen::line(BLUE, 0.7).broken("4 3").filled("#e8f4fc");
/// The subject is faster, the rival is, or neither clearly.
const OUTCOMES: [(&str, Marker, Pen); 3] = [
    ("faster", Marker::Circle, Pen::line(BLUE, 1.0).filled(BLUE)),
    (
        "Rival faster",
        Marker::Circle,
        Pen::line("#d55e00", 1.2).filled(WHITE),
    ),
    ("Intervals overlap", Marker::Square, Pen::solid("#999")),
];

pub(super) fn figures<'a>(sheet: &'a Sheet) -> impl Iterator<Item = Drawing> + 'a {
    let (grid, left_out) = (sheet.grid, left_out(sheet.grid).unwrap_or_default());
    Basis::all(&grid.ordered())
        .into_iter()
        .flat_map(move |basis| {
            let (main, mut goals) = (sheet.chosen.main(), sheet.chosen.goals(grid.cases.iter()));
            // Rows do not say how many bytes come before the last byte.
            goals.truncate(if basis.is_prediction { 1 } else { 2 });
            let parts = goals.into_iter().flat_map(|goal| {
                let by = Criterion { goal, ..main };
                let crossovers = Vec::from_iter(basis.crossovers(by).take(MAX_CROSSOVERS));
                let crossings = crossovers.iter().flat_map(Crossover::crossings);
                let reach = extent(crossings.chain([1e3, 1e7]));
                (evenly(&crossovers, MAX_ROWS).into_iter()).map(move |part| (by, part, reach))
            });
            let parts = Vec::from_iter(parts).into_iter();
            let left_out = left_out.clone();
            parts.map(move |(by, crossovers, reach)| {
                let mut drawing = draw(&basis, sheet, by, &crossovers, reach);
                drawing.canvas.note(&left_out);
                let wins = &match subject::protocols(grid.cases)[..] {
                    [only] => format!("{only}_wins"),
                    _ => "subject_wins".to_owned(),
                };
                crossovers
                    .iter()
                    .for_each(|it| record(it, it.names(sheet.grid), wins, &mut drawing, by));
                drawing
            })
        })
}

/// `reach` spans the crossings on all of the figure's pages.
fn draw(
    basis: &Basis,
    sheet: &Sheet,
    by: Criterion,
    crossovers: &[Crossover],
    reach: [f64; 2],
) -> Drawing {
    let predicted = basis.is_prediction;
    let [subject, word] = subject_words(&subject::protocols(sheet.grid.cases));
    let title = format!(
        "{} rates at which {subject} is first to {}",
        if predicted { "Predicted link" } else { "Link" },
        by.target(),
    );
    let mut drawing = sheet.start(&title, &basis.subject(), None);
    let canvas = &mut drawing.canvas;
    let names =
        (crossovers.iter()).map(|it| it.names(sheet.grid).map(|name| sheet.models.label(&name)));
    let names = Vec::from_iter(names.map(|[subject, rival]| (format!("{subject} against"), rival)));
    let labels = names.iter().map(|(heading, rival)| (&**heading, &**rival));
    let ruling = Ruling::new(sheet.width, labels.clone().map(|it| it.1), 270.0);
    let rows = Rows::new(canvas, labels, ruling);
    let bounds = if predicted {
        reach
    } else {
        extent((basis.sweep.curves.iter().flat_map(|it| &it.points)).map(|point| point.0))
    };
    let words_at = canvas.width - MARGIN - 100.0;
    let scale = Scale::covering(bounds, [rows.left, words_at - 12.0]);
    scale.draw_below(
        canvas,
        rows.span,
        basis.sweep.axis.title(),
        basis.sweep.axis.label(),
    );
    rows.draw(canvas);
    canvas.text(
        (words_at, rows.span[1] + 13.0),
        &format!("{word} wins"),
        Font::SMALL,
    );

    for (crossover, &y) in zip(crossovers, &rows.middles) {
        let clear = crossover
            .leads
            .iter()
            .filter(|lead| lead.clear)
            .map(|lead| lead.rate);
        let [low, high] = if predicted {
            [0.0, f64::MAX]
        } else {
            extent(clear)
        };
        let band = crossover
            .verdicts
            .ok()
            .and_then(|[verdict, _]| match verdict {
                Verdict::Always => Some([low, high]),
                Verdict::Below(crossing) => Some([low, crossing]),
                Verdict::Above(crossing) => Some([crossing, high]),
                Verdict::Within(wins, rates) => wins.then_some(rates),
                Verdict::Never | Verdict::Mixed => None,
            });
        if let Some([from, to]) = band.map(|band| band.map(|rate| scale.at(rate))) {
            canvas.rectangle(
                (from, y - 5.5),
                (to, y + 5.5),
                if predicted { PREDICTED_BAND } else { BAND },
            );
        }
        for x in crossover.crossings().map(|rate| scale.at(rate)) {
            canvas.line([(x, y - 7.0), (x, y + 7.0)], Pen::line(INK, 1.3));
        }
        for lead in &crossover.leads {
            let (_, marker, pen) = OUTCOMES[if lead.clear {
                usize::from(lead.ms < 0.0)
            } else {
                2
            }];
            canvas.marker((scale.at(lead.rate), y), marker, 2.8, pen);
        }
        for &rate in crossover.marked.iter().filter(|_| !predicted) {
            canvas.text(
                (scale.at(rate), y + 3.0),
                notes::mark(true),
                Font::BODY.bold().centred(),
            );
        }
        let words = crossover.words();
        canvas.text((words_at, y), &words, Font::SMALL);
    }
    let method = if predicted {
        "Predicted, not measured: the difference in TLS bytes over the difference in all other \
             time, at both ends of the intervals. It leaves out what packet headers and \
             resends add on slow links."
    } else {
        let first = format!("{word} {}", OUTCOMES[0].0);
        canvas.legend(
            &[&*first, OUTCOMES[1].0, OUTCOMES[2].0],
            |canvas, index, (x, y)| {
                canvas.marker((x + 8.0, y), OUTCOMES[index].1, 2.8, OUTCOMES[index].2);
            },
        );
        "Markers compare the times at each measured rate. A crossing is interpolated between \
             its neighbours, linearly in 1/rate. Nothing is claimed outside the measured rates, or \
             from a rate marked *. Without a crossing, “at” gives the rates with a clear winner."
    };
    if predicted && crossovers.iter().any(|it| it.pairs[0][0].is_quic()) {
        canvas.note("Nothing is predicted over QUIC, whose time is not linear in its bytes.");
    }
    // A rival stands in many rows, but its failures count once.
    let cases = crossovers.iter().flat_map(|it| it.pairs.as_flattened());
    let cases = BTreeMap::from_iter(cases.map(|&summary| (&summary.case, summary)));
    canvas.note(&format!(
        "{method} {}",
        sample_note(cases.values().copied())
    ));
    drawing
}

/// One record for each link. `wins` is the verdict's column.
fn record(
    crossover: &Crossover,
    [subject, rival]: [String; 2],
    wins: &str,
    drawing: &mut Drawing,
    by: Criterion,
) {
    let crossings = crossover
        .crossings()
        .next()
        .map(|_| extent(crossover.crossings()));
    let measured = crossings.filter(|_| !crossover.leads.is_empty());
    let predicted = crossings.filter(|_| crossover.leads.is_empty());
    for pair in &crossover.pairs {
        let mut fields = time_fields(by, by.of(pair[0]));
        for (field, value) in [
            ("rate_bps", json!(pair[0].case.link.rate_bps)),
            ("uplink_bps", json!(pair[0].case.link.uplink_bps)),
            ("rival", json!(rival)),
            (
                "rival_time_ms",
                json!(by.of(pair[1]).and_then(Estimate::exact)),
            ),
            (wins, json!(crossover.words())),
            ("crossing_bps", json!(measured.map(|it| it[0].round()))),
            (
                "predicted_low_bps",
                json!(predicted.map(|it| it[0].round())),
            ),
            (
                "predicted_high_bps",
                json!(predicted.map(|it| it[1].round())),
            ),
            ("doubtful", json!(is_marked(pair[1]))),
        ] {
            fields[field] = value;
        }
        drawing.record(&subject, pair[0], fields);
    }
}
