use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::case::{Handshake, Keys, LinkSpec, Protocol, Schedule};

/// A successful KEMTLS row on a 30 ms link.
pub(crate) fn row(sample: u64, sfin_recv_ns: u64) -> Row {
    let handshake = Handshake {
        protocol: Protocol::Kemtls,
        kex: "mlkem512".into(),
        auth: "mlkem512".into(),
        ca: "falcon512".into(),
        keys: Keys::Ephemeral,
        schedule: Schedule::Serial,
        chain: false,
        mutual: true,
        cached: false,
    };
    let link = LinkSpec {
        name: "=Zürich \"lab\"".into(),
        rtt_ns: Some(30_000_000),
        ..LinkSpec::default()
    };
    let mut measurements = Measurements::default();
    measurements[Metric::SfinRecvNs] = Some(sfin_recv_ns);
    measurements[Metric::CfinSentNs] = Some(61_000_000);
    measurements[Metric::KexBytes] = Some(1568);
    Row {
        series: Arc::new(Series {
            run: "r1".into(),
            number: 1,
            case: Case { link, handshake },
            network: "packet".into(),
            backend: String::new(),
        }),
        sample,
        ended_unix_s: 1_800_000_000,
        measurements,
        failure: None,
    }
}

pub(crate) fn timed_out(sample: u64) -> Row {
    Row {
        failure: Some(Failure {
            timed_out: true,
            cause: "timeout".into(),
            detail: "no answer".into(),
        }),
        ..row(sample, 1)
    }
}

fn rows() -> Vec<Row> {
    vec![row(1, 91_000_000), timed_out(2), row(3, 93_000_000)]
}

fn written() -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("samples.csv");
    let mut writer = Writer::create(&path).unwrap();
    rows().iter().for_each(|row| writer.append(row).unwrap());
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
    Ok((rows, torn.map_err(|error| error.to_string())?))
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
        clean.replace("91000000", "\"91,000,000\"").into(),
        encoding_rs::WINDOWS_1252.encode(&clean).0.into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for (index, form) in forms.iter().enumerate() {
        assert_eq!(read_bytes(form), Ok((rows(), None)), "form {index}");
    }
}

#[test]
fn damage_is_named_with_its_line() {
    let clean = written();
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
        ("91000000", "91,000", ":2: the row has 53 cells"),
        (
            ",kex_bytes",
            ",other",
            ":1: the column `kex_bytes` is missing",
        ),
        (",kex_bytes", ",kex", ":1: the column `kex` appears twice"),
        ("protocol", "x", ":1: the column `protocol` is missing"),
        (",", " ", "no header row"),
        (",kemtls,", ",,", ":2: column `protocol`: the cell is empty"),
        (",kemtls,mlkem512,", ",,,", ":2: the row names no handshake"),
        ("lab", &"x".repeat(256), ":2: column `link`: longer than"),
        (&clean, "\n", "the file is empty"),
        (",no answer", ",\"no answer", "unclosed quote"),
        ("answer,timeout", "answer,t", ":3: column `outcome`"),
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
