use super::*;
use crate::analyse::results::tests::load;
use crate::case::examples::{changed, protocol, row, timed_out};
use crate::case::{LinkSpec, Metric, Protocol, Row};

/// One row of OPTLS and one of KEMTLS on each link.
fn rows(links: &[LinkSpec], make: impl Fn(&LinkSpec, Protocol) -> Row) -> Vec<Row> {
    let protocols = [
        (protocol("optls"), "csidh-512"),
        (protocol("kemtls"), "mlkem512"),
    ];
    let cases = links
        .iter()
        .flat_map(|link| protocols.map(|protocol| (link, protocol)));
    let case = |((link, (protocol, kex)), number): ((&LinkSpec, (_, &str)), _)| {
        let mut row = changed(make(link, protocol), |series| {
            let handshake = &mut series.case.handshake;
            (handshake.protocol, handshake.kex, handshake.auth) =
                (protocol, kex.into(), kex.into());
            handshake.mutual = false;
            (series.number, series.case.link) = (number, link.clone());
        });
        row.measurements[Metric::WireBytes] = Some(if protocol.bare_name() == "optls" {
            2000
        } else {
            5000
        });
        row
    };
    cases.zip(1..).map(case).collect()
}

fn link(rtt_ms: u64, rate: u64) -> LinkSpec {
    LinkSpec {
        name: "<script>&".into(),
        rtt_ns: Some(rtt_ms * 1_000_000),
        rate_bps: Some(rate),
        ..LinkSpec::default()
    }
}

/// The two tie at 48 kbit/s.
fn modelled(link: &LinkSpec, protocol: Protocol) -> Row {
    let (fixed_ms, bytes) = if protocol.bare_name() == "optls" {
        (700, 2000)
    } else {
        (200, 5000)
    };
    row(
        1,
        fixed_ms * 1_000_000 + bytes * 8_000_000_000 / link.rate_bps.unwrap(),
    )
}

fn report(rows: &[Row]) -> Report {
    let print = Print {
        format: FigureFormat::Svg,
        width_pt: 400.0,
        bare: false,
    };
    Report::new(&load(rows).unwrap(), &View::default(), print).unwrap()
}

fn figure(report: &Report, file: &str) -> Option<String> {
    let figure = report.figures.iter().find(|figure| figure.name == file);
    figure.map(|figure| figure.page.svg().unwrap())
}

#[test]
fn a_crossing_is_measured_in_a_sweep_and_else_marked_as_predicted() {
    let swept = report(&rows(&[link(30, 1_000_000), link(30, 10_000)], modelled));
    let crossover = figure(&swept, "crossover-1").unwrap();
    assert!(crossover.contains(">below 48 kbit") && !crossover.contains("Predicted"));
    assert!(figure(&swept, "sweep-1").unwrap().contains("by link rate"));
    assert_eq!(figure(&swept, "sweep-2"), None);

    let unswept = report(&rows(&[link(30, 10_000_000), link(40, 10_000)], modelled));
    let crossover = figure(&unswept, "crossover-1").unwrap();
    assert!(crossover.contains(">below 48 kbit") && crossover.contains("Predicted, not measured"));
    assert_eq!(figure(&unswept, "sweep-1"), None);
}

#[test]
fn every_figure_stands_alone_and_keeps_labels_as_text() {
    let mut rows = rows(&[link(30, 1_000_000), link(30, 10_000)], modelled);
    let forward = report(&rows);
    assert!(forward.page.contains("&lt;script&gt;&amp;") && !forward.page.contains("<script"));
    for Figure {
        name: file,
        page,
        bare,
        ..
    } in &forward.figures
    {
        let svg = page.svg().unwrap();
        let is_ours = files::is_ours(&format!("{file}.svg"), || Some(svg.clone().into()));
        assert!(is_ours && forward.page.contains(bare), "{file}");
        assert!(
            svg.contains("csidh-512†") && svg.contains(DAGGER_NOTE),
            "{file}"
        );
        assert!(svg.contains("unknown machine"), "{file}");
    }
    rows.reverse();
    assert!(report(&rows).page == forward.page);
}

#[test]
fn extreme_rows_give_finite_coordinates() {
    let links = [
        link(0, 0),
        link(0, 1),
        link(0, u64::MAX),
        link(u64::MAX / 1_000_000, 1),
    ];
    let makers: [fn(&LinkSpec, Protocol) -> Row; 4] = [
        |_, _| row(1, 0),
        |_, _| timed_out(1),
        |link, protocol| {
            row(
                1,
                u64::from((link.rate_bps == Some(0)) == (protocol.bare_name() == "optls")),
            )
        },
        |_, protocol| {
            row(
                1,
                if protocol.bare_name() == "optls" {
                    u64::MAX
                } else {
                    1
                },
            )
        },
    ];
    for make in makers {
        for links in [&links[..], &links[..1]] {
            let page = report(&rows(links, make)).page;
            assert!(!page.contains("NaN") && !page.contains("inf"));
        }
    }
}

#[test]
fn a_wide_sweep_says_that_figures_are_left_out() {
    let links = Vec::from_iter((1..=MAX_FIGURES as u64 + 1).map(|rtt| link(rtt, 1_000_000)));
    let mut rows = rows(&links, modelled);
    rows.retain(|row| row.series.case.handshake.protocol == protocol("kemtls"));
    let report = report(&rows);
    // One sweep and three of latency, and for each link a CDF, a breakdown and a distribution.
    assert_eq!(report.figures.len(), 4 + 3 * MAX_FIGURES);
    assert_eq!(report.page.matches("Only the first 48 figures").count(), 3);
}

#[test]
fn no_crossover_comes_from_marked_times() {
    let stalled = |link: &LinkSpec, protocol: Protocol| {
        let mut row = modelled(link, protocol);
        row.measurements[Metric::JobStallNs] =
            (link.rate_bps == Some(1_000_000)).then_some(99_000_000);
        row
    };
    let predicted = report(&rows(&[link(30, 1_000_000)], stalled));
    let crossover = figure(&predicted, "crossover-1").unwrap();
    assert!(crossover.contains(">marked times*<") && !crossover.contains("below"));
    let swept = report(&rows(&[link(30, 1_000_000), link(30, 10_000)], stalled));
    let crossover = figure(&swept, "crossover-1").unwrap();
    assert!(crossover.contains(">at 10k<") && !crossover.contains("below"));
    for Figure {
        name: file, page, ..
    } in swept.figures.iter().filter(|it| !it.name.ends_with("-2"))
    {
        let svg = page.svg().unwrap();
        assert!(
            svg.contains("*</text>") && svg.contains("Doubtful"),
            "{file}"
        );
    }
}

#[test]
fn a_tie_at_the_lowest_rate_is_not_called_a_loss() {
    let swept = report(&rows(
        &[link(30, 48_000), link(30, 100_000), link(30, 1_000_000)],
        |link, protocol| match link.rate_bps {
            Some(48_000) => row(1, 900_000_000),
            _ => modelled(link, protocol),
        },
    ));
    assert!(
        figure(&swept, "crossover-1")
            .unwrap()
            .contains(">not at 100k–1M<")
    );
}

#[test]
fn a_rival_under_another_authority_is_named_as_left_out() {
    let mut rows = rows(&[link(30, 1_000_000)], modelled);
    rows[1] = changed(rows[1].clone(), |series| {
        series.case.handshake.chain.ca = "mldsa44".into()
    });
    let report = report(&rows);
    assert_eq!(figure(&report, "crossover-1"), None);
    let (_, words) = report.page.split_once("Left out, as no opponent").unwrap();
    assert!(words.lines().next().unwrap().contains("ca=mldsa44"));
}
