use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::case::examples::{changed, row, timed_out};
use crate::case::{Metric, Row};

fn rows() -> Vec<Row> {
    vec![row(1, 91_000_000), timed_out(2), row(3, 93_000_000)]
}

fn written() -> String {
    write(&rows())
}

fn write(rows: &[Row]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("samples.csv");
    let mut writer = Writer::create(&path).unwrap();
    rows.iter().for_each(|row| writer.append(row).unwrap());
    fs::read_to_string(path).unwrap()
}

fn read_bytes(bytes: impl AsRef<[u8]>) -> Result<(Vec<Row>, Option<u64>), String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let mut rows = Vec::new();
    let torn = read(file.path(), |row| {
        rows.push(row);
        Ok(())
    });
    Ok((rows, torn.map_err(|error| error.to_string())?.torn))
}

#[test]
fn rows_survive_a_spreadsheet() {
    let clean = written();
    assert!(clean.contains(r#","'=Zürich ""lab""","#));
    let reversed: Vec<String> = clean
        .lines()
        .map(|line| line.rsplit(',').collect::<Vec<_>>().join(";"))
        .collect();
    let utf16 = format!("\u{feff}{}", clean.replace(',', "\t"));
    let forms: [Vec<u8>; 8] = [
        clean.clone().into(),
        clean.trim_end().into(),
        clean.replace('\n', "\r").into(),
        format!("\u{feff}sep=;\r\n{}", reversed.join("\r\n;;;\r\n\r\n")).into(),
        format!("My run\n\n{}", clean.replace("true", "TRUE")).into(),
        (clean.replace("91000000", "\"91,000,000\""))
            .replace(",1000,1000,", ",1.000,1.000,")
            .into(),
        encoding_rs::WINDOWS_1252.encode(&clean).0.into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for (index, form) in forms.iter().enumerate() {
        assert_eq!(read_bytes(form), Ok((rows(), None)), "form {index}");
    }
}

#[test]
fn a_mark_for_no_value_is_no_name_unless_the_user_gave_it() {
    for mark in ["NA", "nan", "#N/A"] {
        let fill = |line: &str| {
            let cells = line
                .split(',')
                .map(|it| if it.is_empty() { mark } else { it });
            Vec::from_iter(cells).join(",") + "\n"
        };
        let filled = String::from_iter(written().lines().map(fill));
        assert_eq!(read_bytes(filled), Ok((rows(), None)), "{mark}");
        let named = vec![changed(row(1, 1), |series| {
            series.case.handshake.label = Some(mark.to_owned());
            series.case.link.name = mark.to_owned();
        })];
        assert_eq!(read_bytes(write(&named)), Ok((named, None)), "{mark}");
    }
}

#[test]
fn damage_is_named_with_its_line() {
    let clean = written();
    let columns = clean.lines().next().unwrap().split(',').count();
    let one_more = format!(":2: the row has {} cells", columns + 1);
    for (from, to, message) in [
        (
            "93000000",
            "9.3E+07",
            ":4: column `sfin_recv_ns`: `9.3E+07`",
        ),
        (
            "93000000",
            "",
            ":4: column `sfin_recv_ns`: the cell is empty",
        ),
        ("91000000", "91,000", &one_more),
        (",false,", ",FALSCH,", "`FALSCH` is neither true nor false"),
        (",mutual", ",other", ":1: the column `mutual` is missing"),
        ("sfin_recv", "x", ":1: the column `sfin_recv_ns` is missing"),
        (",kex_bytes", ",kex", ":1: the column `kex` appears twice"),
        ("protocol", "x", ":1: the column `protocol` is missing"),
        (",", " ", "no header row"),
        (",kemtls,", ",,", ":2: column `protocol`: the cell is empty"),
        (",kemtls,mlkem512,", ",,,", ":2: the row names no handshake"),
        ("lab", &"x".repeat(256), ":2: column `link`: longer than"),
        (&clean, "\n", "the file is empty"),
        (",timeout,", ",timeout,\"", "unclosed quote"),
        (",timeout\n", ",t\n", ":3: column `outcome`"),
    ] {
        for line_end in ["\n", "\r\n", "\r"] {
            let error = read_bytes(clean.replace(from, to).replace('\n', line_end)).unwrap_err();
            assert!(error.contains(message), "{error}");
        }
    }
    let endless = format!("{clean}\"{}", "x\n".repeat(2 << 20));
    assert!(read_bytes(endless).unwrap_err().contains("limit of 1 MiB"));
}

#[test]
fn a_last_row_cut_anywhere_is_skipped_and_reported() {
    let clean = written().into_bytes();
    let end = clean.len() - 1;
    let start = clean[..end].iter().rposition(|&b| b == b'\n').unwrap() + 1;
    for cut in start + 1..end {
        let expected = (rows()[..2].to_vec(), Some(4));
        assert_eq!(read_bytes(&clean[..cut]), Ok(expected), "cut at {cut}");
    }
}

/// The file without one of its columns.
fn without(text: &str, column: &str) -> String {
    let at = text.split(',').position(|name| name == column).unwrap();
    let line = |line: &str| {
        let mut cells = Vec::from_iter(line.split(','));
        cells.remove(at);
        cells.join(",") + "\n"
    };
    text.lines().map(line).collect()
}

fn in_format_1() -> String {
    let (old, new) = (row::header(1), row::header(crate::store::FORMAT));
    let is_added = |column: &&str| !old.trim().split(',').any(|known| known == *column);
    (new.trim().split(',').filter(is_added)).fold(written(), |text, column| without(&text, column))
}

#[test]
fn a_missing_metric_is_not_measured_and_is_reported() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, without(&written(), "kex_bytes")).unwrap();
    let mut sizes = Vec::new();
    let gaps = read(file.path(), |row| {
        sizes.push(row.measurements[Metric::KexBytes]);
        Ok(())
    });
    assert_eq!(
        (sizes, gaps.unwrap().removed),
        (vec![None; 3], ["kex_bytes"].into())
    );
}

#[test]
fn files_of_two_formats_may_be_joined() {
    let (new, old) = (written(), in_format_1());
    for joined in [format!("{old}{new}"), format!("{new}{old}")] {
        assert_eq!(read_bytes(joined), Ok(([rows(), rows()].concat(), None)));
    }
}

#[test]
fn a_newer_format_is_refused_even_without_its_manifest() {
    let ours = format!(",{},3,1800000000", crate::store::FORMAT);
    let error = read_bytes(written().replace(&ours, ",99,3,1800000000")).unwrap_err();
    assert!(
        error.ends_with(":4: format 99 needs a newer netbench than this one"),
        "{error}"
    );
}

#[test]
fn an_older_file_gains_the_new_columns_and_stays_locked() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("samples.csv");
    let old = in_format_1();
    fs::write(&path, &old[..old.len() - 9]).unwrap();
    let mut writer = Writer::reopen(&path).unwrap();
    writer.mend(true).unwrap();
    writer.append(&rows()[2]).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), written());
    assert!(Writer::reopen(&path).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_changed_byte_never_loses_a_row_silently(at: prop::sample::Index, byte: u8) {
        static CLEAN: std::sync::LazyLock<String> = std::sync::LazyLock::new(written);
        let mut bytes = CLEAN.clone().into_bytes();
        *at.get_mut(&mut bytes) = byte;
        if let Ok((rows, None)) = read_bytes(bytes) {
            prop_assert_eq!(rows.len(), 3);
        }
    }
}

#[test]
fn a_row_cannot_lose_what_makes_its_case() {
    for column in ["models", "response", "uplink_bps", "http_status"] {
        let error = read_bytes(without(&written(), column).into_bytes()).unwrap_err();
        assert!(
            error
                .to_string()
                .contains(&format!("`{column}` is missing")),
            "{error}"
        );
    }
    let marked = written().replace(",false,\"'=Z", ",true,\"'=Z");
    let error = read_bytes(marked.into_bytes()).unwrap_err();
    assert!(
        error.to_string().contains("the row is `modelled`"),
        "{error}"
    );
}
