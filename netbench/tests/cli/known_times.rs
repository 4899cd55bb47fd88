//! Runs whose times are written down here, so that every ratio and winner is known beforehand.

use crate::formats::format_1;
use crate::{Ran, Scratch};

/// Its cells that differ from a row of TLS on a 30 ms link, and its least time in milliseconds.
pub type Case = (Vec<(&'static str, String)>, u64);

pub fn case(label: &str, protocol: &str, ms: u64) -> Case {
    let cells = vec![
        ("label", label.to_owned()),
        ("protocol", protocol.to_owned()),
    ];
    (cells, ms)
}

pub fn with(mut case: Case, column: &'static str, cell: impl ToString) -> Case {
    case.0.push((column, cell.to_string()));
    case
}

/// A folder with `s.csv`, in which each case takes its time and then 1 ms more in each sample.
/// The last byte comes 50 ms later.
pub fn run_of(cases: &[Case], samples: u64) -> Scratch {
    let scratch = format_1();
    let mut usual = std::collections::BTreeMap::from_iter(scratch.rows("run").remove(0));
    for (column, cell) in [
        ("kex", "mlkem512"),
        ("auth", "falcon512"),
        ("keys", "ephemeral"),
        ("link", "near"),
        ("rtt_ns", "30000000"),
        ("rate_bps", "1000000"),
        ("uplink_bps", ""),
        ("job_stall_ns", "0"),
        ("machine_stall_ns", "0"),
        ("emulator_late_ns", "0"),
        ("label", ""),
        ("response", ""),
        ("models", ""),
        ("client_slowdown_permille", ""),
        ("last_byte_ns", ""),
        ("resumption", "false"),
        ("resumed", ""),
    ] {
        usual.insert(column.into(), cell.into());
    }
    let mut writer = csv::Writer::from_path(scratch.path("s.csv")).unwrap();
    writer.write_record(usual.keys()).unwrap();
    for ((cells, ms), number) in cases.iter().zip(1_u64..) {
        for sample in 0..samples {
            let (mut row, ns) = (usual.clone(), (ms + sample) * 1_000_000);
            let numbers = [
                ("case", number),
                ("sample", sample + 1),
                ("sfin_recv_ns", ns),
                ("first_byte_ns", ns),
                ("last_byte_ns", ns + 50_000_000),
            ];
            row.extend(numbers.map(|(column, number)| (column.into(), number.to_string())));
            row.extend(
                cells
                    .iter()
                    .map(|(column, cell)| (column.to_string(), cell.clone())),
            );
            writer.write_record(row.values()).unwrap();
        }
    }
    writer.flush().unwrap();
    scratch
}

/// OPTLS, KEMTLS and two of TLS, on a near link and on a far one that loses packets.
pub fn two_links() -> Scratch {
    let near = [
        case("MIKE", "optls", 150),
        case("KEM", "kemtls", 300),
        case("Falcon", "tls", 100),
        with(case("ML-DSA", "tls", 120), "auth", "mldsa44"),
    ];
    let far = near.clone().map(|(cells, ms)| {
        let case = with((cells, ms + 400), "link", "far");
        with(with(case, "rtt_ns", 100_000_000), "loss_ppm", 30_000)
    });
    run_of(&[near, far].concat(), 7)
}

impl Scratch {
    /// Sets these cells in the first `count` rows of `s.csv`.
    pub fn edit_rows(&self, count: usize, cells: &[(&str, &str)]) {
        let text = self.read("s.csv");
        let mut lines = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(','))));
        for &(name, cell) in cells {
            let column = lines[0].iter().position(|it| *it == name).unwrap();
            lines[1..][..count]
                .iter_mut()
                .for_each(|line| line[column] = cell);
        }
        self.write(
            "s.csv",
            &String::from_iter(lines.iter().map(|it| it.join(",") + "\n")),
        );
    }

    /// As `run`, with a last argument that may hold spaces.
    pub fn run_with(&self, line: &str, last: &str) -> Ran {
        Ran::from(self.command(line).arg(last).output().unwrap())
    }
}
