//! The finding, the figures and their data, from times that are known beforehand.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use crate::Scratch;
use crate::known_times::{case, run_of, two_links, with};

/// The cells of these columns, row by row.
pub fn data(scratch: &Scratch, figure: &str, columns: &str) -> Vec<String> {
    let path = scratch.path(&format!("report-figures/{figure}.csv"));
    let cells = |row: HashMap<String, String>| {
        Vec::from_iter(columns.split(' ').map(|it| &*row[it])).join(" ")
    };
    (csv::Reader::from_path(path).unwrap().deserialize())
        .map(|row| cells(row.unwrap()))
        .collect()
}

fn files(scratch: &Scratch, extension: &str) -> BTreeSet<String> {
    let entries = fs::read_dir(scratch.path("report-figures")).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names
        .filter_map(|name| Some(name.strip_suffix(extension)?.to_owned()))
        .collect()
}

pub fn finding(scratch: &Scratch, options: &str) -> String {
    scratch.succeed(&format!("report s.csv {options}"));
    let page = scratch.read("report.html");
    let (_, rest) = page.split_once("<p class=\"sentence\">").unwrap();
    assert!(rest.find("<svg").unwrap() < rest.find("<table").unwrap());
    rest.split_once("</p>").unwrap().0.replace("&#x27;", "'")
}

/// OPTLS gains on the others as the rate falls and the loss grows.
fn rates_and_losses() -> Scratch {
    let mut cases = Vec::new();
    for (rate, loss, optls) in [(1, 0, 300), (1, 1, 100), (9, 0, 900), (9, 1, 501)] {
        for one in [case("A", "optls", optls), case("B", "tls", 500)] {
            let one = with(
                with(one, "rate_bps", rate * 1_000_000),
                "loss_ppm",
                loss * 10_000,
            );
            cases.push(with(one, "link", format!("{rate}/{loss}")));
        }
    }
    run_of(&cases, 100)
}

#[test]
fn curves_part_only_where_their_whiskers_overlap() {
    for (rival, is_shifted) in [(120, false), (41, true)] {
        let cases = [0, 1].map(|loss| {
            [case("A", "optls", 40), case("B", "tls", rival)]
                .map(|one| with(with(one, "loss_ppm", loss * 10_000), "link", loss))
        });
        let scratch = run_of(cases.as_flattened(), 100);
        scratch.succeed("report s.csv --figures svg");
        let figure = scratch.read("report-figures/sweep-1.svg");
        assert_eq!(figure.matches("sideways").count(), usize::from(is_shifted));
    }
}

#[test]
fn the_report_opens_with_the_finding() {
    let scratch = two_links();
    assert_eq!(
        finding(&scratch, ""),
        "“MIKE” reaches the response's first byte in a median of 153.0 ms on “near” and 553.0 ms on “far”. \
         That is 1.49 and 1.10 times as long as “Falcon”; and 0.50 and 0.79 times as long as “KEM”. \
         The table has the others."
    );
    let against = finding(&scratch, "--where link=near --baseline label=KEM");
    assert!(
        against.ends_with(
            "Mbit&#x2f;s). That is 0.50 times as long as “KEM”. The table has the others."
        ),
        "{against}"
    );
    let alone = finding(&scratch, "--where label=KEM");
    assert!(
        alone.ends_with("303.0 ms on “near” and 703.0 ms on “far”."),
        "{alone}"
    );

    let close = run_of(&[case("a", "optls", 100), case("b", "tls", 101)], 7);
    assert!(finding(&close, "").ends_with("0.99 times as long as “b” (no clear difference)."));
    let mixed = finding(&rates_and_losses(), "");
    assert!(
        mixed.contains(
            "a 95th percentile of 194.0 ms on the best and 994.0 ms on the worst of 4 links"
        ),
        "{mixed}"
    );
    assert!(
        mixed.contains("(clearly faster in 2 of 4, slower in 1)"),
        "{mixed}"
    );
}

#[test]
fn the_data_beside_each_figure_is_what_the_rows_hold() {
    let scratch = rates_and_losses();
    scratch.succeed("report s.csv");
    assert_eq!(files(&scratch, ".svg"), files(&scratch, ".csv"));
    assert_eq!(
        data(
            &scratch,
            "winner-1",
            "rate_bps loss_percent handshake time_ms second clear"
        ),
        [
            "1000000.0 0.0 A 349.5 B true",
            "9000000.0 0.0 B 549.5 A true",
            "1000000.0 1.0 A 149.5 B true",
            "9000000.0 1.0 B 549.5 A false",
        ]
    );
    let quantiles = data(
        &scratch,
        "quantiles-1",
        "handshake statistic loss_percent time_ms time_ms_ci95_low",
    );
    assert_eq!(quantiles.len(), 12);
    for row in [
        "A median 0.0 349.5 339.0",
        "A p95 1.0 194.0 189.0",
        "B p99 1.0 598.0 ",
    ] {
        assert!(quantiles.contains(&row.to_owned()), "{quantiles:?}");
    }
    let cdf = data(&scratch, "cdf-1", "handshake time_ms share");
    assert_eq!(
        [&cdf[0], &cdf[49], &cdf[199]],
        ["A 300.0 0.01", "A 349.0 0.5", "B 599.0 1.0"]
    );
    let bytes = &scratch.rows("run")[0]["wire_bytes"];
    assert_eq!(
        data(&scratch, "bytes-1", "wire_bytes time_ms")[1],
        format!("{bytes} 549.5")
    );
}

#[test]
fn a_handshake_has_one_colour_in_every_figure_whatever_is_filtered_out() {
    let scratch = two_links();
    // The third and the fourth of Okabe and Ito's colours, and the first.
    let (falcon, mldsa, mike) = ("#009e73", "#cc79a7", "#0072b2");
    scratch.succeed("report s.csv --where protocol=tls");
    for figure in ["latency-1", "cdf-1", "cdf-2", "bytes-1", "distribution-2"] {
        let svg = scratch.read(&format!("report-figures/{figure}.svg"));
        assert_eq!(
            [falcon, mldsa, mike].map(|it| svg.contains(it)),
            [true, true, false],
            "{figure}"
        );
        assert!(svg.find(falcon) < svg.find(mldsa), "{figure}");
    }
}

#[test]
fn a_bare_figure_has_no_title_or_notes_and_the_page_keeps_them() {
    let scratch = two_links();
    for (options, is_told) in [("", true), ("--bare", false)] {
        scratch.succeed(&format!("report s.csv {options}"));
        let svg = scratch.read("report-figures/cdf-1.svg");
        for words in ["Distribution of", "No outlier", "unknown"] {
            assert_eq!(svg.contains(words), is_told, "{words}");
            assert!(scratch.read("report.html").contains(words));
        }
        assert!(svg.contains(">ML-DSA<") && svg.contains("width=\"240pt\""));
    }
    scratch.succeed("report s.csv --width 7in");
    assert!(
        scratch
            .read("report-figures/cdf-1.svg")
            .contains("width=\"504pt\"")
    );
    scratch.fail("report s.csv --width 2cm", 2, "from 210pt");
    scratch.fail("report s.csv --width 8", 2, "has no unit");
}

#[test]
fn pdfs_replace_the_figures_of_an_earlier_report_and_are_replaced_in_turn() {
    let scratch = run_of(
        &[case("a", "optls", 100), case("\u{10fffd}", "tls", 200)],
        1,
    );
    scratch.succeed("report s.csv");
    let drawn = files(&scratch, ".svg");
    let said = scratch.run("report s.csv --figures pdf").stderr;
    assert!(
        said.contains("cdf-1.pdf: Distribution of")
            && said.contains("no font here has \u{10fffd},"),
        "{said}"
    );
    assert_eq!(
        (files(&scratch, ".pdf"), files(&scratch, ".svg")),
        (drawn, BTreeSet::new())
    );
    let read = || fs::read(scratch.path("report-figures/cdf-1.pdf")).unwrap();
    let pdf = read();
    assert!(pdf.starts_with(b"%PDF-1.5") && String::from_utf8_lossy(&pdf).contains("/FontFile2"));
    scratch.succeed("report s.csv --figures pdf");
    assert!(read() == pdf);

    scratch.write("report-figures/cdf-9.pdf", "%PDF-1.5 of the user's own");
    scratch.write("report-figures/cdf-9.csv", "the user's own");
    scratch.succeed("report s.csv --where label=a");
    assert_eq!(Vec::from_iter(files(&scratch, ".pdf")), ["cdf-9"]);
    assert!(
        files(&scratch, ".csv").contains("cdf-9") && !files(&scratch, ".csv").contains("bytes-1")
    );
}

#[test]
fn the_finding_says_what_is_not_like_for_like() {
    let sized = |label, protocol, size| with(case(label, protocol, 100), "response", size);
    let unlike = run_of(&[sized("a", "optls", 1000), sized("b", "tls", 9000)], 1);
    assert!(finding(&unlike, "").contains("as “b”, which has another payload"));
    let alike = run_of(&[sized("a", "optls", 9000), sized("b", "tls", 9000)], 1);
    assert!(finding(&alike, "").contains("), response 9 kB. That is 1.00 times as long as “b” ("));
    let untimed = run_of(&[with(sized("a", "optls", 9000), "first_byte_ns", "")], 1);
    assert!(finding(&untimed, "").contains("the server's Finished in a median of 100.0 ms"));

    let far = |case| with(case, "link", "far");
    let cases = [
        case("a", "optls", 100),
        case("b", "tls", 200),
        far(case("a", "optls", 100)),
        far(case("c", "tls", 400)),
    ];
    let each = finding(&run_of(&cases, 1), "--baseline protocol=tls");
    assert!(
        each.ends_with("0.50 times as long as “b”; and 0.25 times as long as “c”."),
        "{each}"
    );
    let failed = run_of(
        &[
            case("a", "optls", 100),
            with(case("b", "optls", 70), "outcome", "failed"),
        ],
        1,
    );
    assert!(finding(&failed, "").ends_with("A warning bears on this."));
}

#[test]
fn a_map_counts_a_link_once_and_keeps_the_mark_of_a_slowdown() {
    let mut cases = Vec::new();
    for (link, rate) in [("a", 1), ("a again", 1), ("b", 2)] {
        for slowdown in ["", "5000"] {
            for one in [case("A", "optls", 100), case("B", "tls", 200)] {
                let one = with(with(one, "link", link), "rate_bps", rate * 1_000_000);
                cases.push(with(one, "client_slowdown_permille", slowdown));
            }
        }
    }
    let scratch = run_of(&cases, 1);
    scratch.succeed("report s.csv --bare");
    assert_eq!(
        data(&scratch, "winner-1", "handshake second_ratio"),
        ["A 2.0", "A 2.0", "A (modelled) 2.0", "A (modelled) 2.0"]
    );
    assert_eq!(
        data(&scratch, "sweep-2", "handshake client_slowdown")[0],
        "A (modelled) 1.0"
    );
}

#[test]
fn a_few_stalled_attempts_mark_a_measured_crossover_and_do_not_hide_it() {
    let at = |rate: u64, one| with(with(one, "rate_bps", rate), "link", rate);
    // The lead falls from 300 ms to -100 ms, so it ends three quarters of the way in 1/rate.
    let cases = [
        at(100_000, case("A", "optls", 300)),
        at(100_000, case("B", "tls", 600)),
        at(500_000, case("A", "optls", 300)),
        at(500_000, case("B", "tls", 200)),
    ];
    for (stalled, verdict) in [
        (0, "below 250 kbit/s\n"),
        (3, "below 250 kbit/s*\n"),
        (4, "not at 500k\n"),
    ] {
        let scratch = run_of(&cases, 7);
        scratch.edit_rows(stalled, &[("machine_stall_ns", "90000000")]);
        let table = scratch.succeed("table s.csv");
        assert!(table.contains(verdict), "{table}");
    }
}

#[test]
fn the_baseline_or_else_the_order_chooses_the_subject() {
    let cases = [(1, 300), (9, 900)].map(|(rate, optls)| {
        [
            case("T", "tls", 500),
            case("O", "optls", optls),
            case("K", "kemtls", 700),
        ]
        .map(|one| with(with(one, "rate_bps", rate * 100_000), "link", rate))
    });
    let scratch = run_of(cases.as_flattened(), 7);
    for (options, hero, wins, pairs) in [
        ("", "“T”", "tls_wins", ["T O", "T K"]),
        (
            "--baseline protocol=tls",
            "“O”",
            "subject_wins",
            ["O T", "K T"],
        ),
        (
            "--baseline protocol=optls",
            "“T”",
            "subject_wins",
            ["T O", "K O"],
        ),
    ] {
        assert!(finding(&scratch, options).starts_with(hero), "{options}");
        let mut found = data(&scratch, "crossover-1", "handshake rival");
        found.dedup();
        assert_eq!(found, pairs, "{options}");
        assert_eq!(data(&scratch, "crossover-1", wins).len(), 4);
    }
}

#[test]
fn an_experiment_s_baseline_must_be_one_of_its_handshakes() {
    let scratch = Scratch::new();
    let rest = "link = { rtt = '1ms' }\nhandshake = { protocol = 'tls', kex = 'x25519' }";
    for (baseline, words) in [
        ("tls", "give KEY=VALUE"),
        ("protocl=tls", "did you mean `protocol`"),
        ("protocol=optls", "no handshake has `protocol=optls`"),
    ] {
        scratch.write("e.toml", &format!("baseline = '{baseline}'\n{rest}"));
        scratch.fail("run e.toml --dry-run", 2, words);
    }
}
