//! Primes small enough to try everything.

use csidh::Parameters;

use super::model::Curve;

pub struct Toy {
    pub p: u64,
    pub two_adicity: u32,
    pub odd_cofactor: u32,
    pub ells: &'static [u64],
}

pub const P419: Toy = Toy {
    p: 419,
    two_adicity: 2,
    odd_cofactor: 1,
    ells: &[3, 5, 7],
};
pub const P12011: Toy = Toy {
    p: 12011,
    two_adicity: 2,
    odd_cofactor: 1,
    ells: &[3, 7, 11, 13],
};
/// A large power of two, curves with full 2-torsion, and a repeated prime.
pub const P129023: Toy = Toy {
    p: 129023,
    two_adicity: 11,
    odd_cofactor: 3,
    ells: &[3, 7],
};
/// Too large to enumerate, but with primes that need square-root Velu, in batches of any width.
pub const WIDE: Toy = Toy {
    p: 4 * WIDE_COFACTOR * 5 * 7 * 11 * 97 * 101 * 211 * 223 * 401 * 587 - 1,
    two_adicity: 2,
    odd_cofactor: WIDE_COFACTOR as u32,
    ells: &[5, 7, 11, 97, 101, 211, 223, 401, 587],
};
const WIDE_COFACTOR: u64 = 7;

impl Toy {
    /// `lines` say the algorithm, key space and bounds.
    pub fn text(&self, lines: &str) -> String {
        let Self {
            two_adicity,
            odd_cofactor,
            ells,
            ..
        } = self;
        let base = Curve { p: self.p, a: 0 };
        let points = match lines.contains("deterministic") {
            true => format!("base_points = {:?}", base.first_full_torsion(ells).unwrap()),
            false => String::new(),
        };
        format!(
            "name = 'toy'\n{}\n{points}\n\
             prime = {{ two_adicity = {two_adicity}, odd_cofactor = {odd_cofactor}, ells = {ells:?} }}",
            lines.replace("; ", "\n")
        )
    }

    pub fn with(&self, lines: &str) -> Parameters {
        Parameters::from_toml(&self.text(lines)).unwrap()
    }

    /// One batch.
    pub fn ctidh(&self) -> Parameters {
        let size = self.ells.len();
        self.with(&format!(
            "algorithm = 'ctidh'; key_space = 'norm'; sizes = [{size}]; bounds = [3]"
        ))
    }

    /// Every algorithm with every key space that it takes.
    pub fn variants(&self) -> Vec<Parameters> {
        let size = self.ells.len();
        let batches = match size {
            2 => "sizes = [2]; bounds = [1]".into(),
            3 | 4 => format!("sizes = [{size}]; bounds = [2]"),
            _ => format!("sizes = [4, {}]; bounds = [2, 3]", size - 4),
        };
        [
            "algorithm = 'original'; key_space = 'norm'; each_bound = 2",
            "algorithm = 'simba'; simba = [2, 1]; key_space = 'nonnegative'; each_bound = 2",
            "algorithm = 'simba'; simba = [2, 1]; key_space = 'norm'; each_bound = 2",
            "algorithm = 'simba'; simba = [1, 0]; key_space = 'parity'; each_bound = 2",
            &format!("algorithm = 'ctidh'; key_space = 'norm'; {batches}"),
            &format!("algorithm = 'ctidh'; key_space = 'parity'; {batches}"),
            &format!("algorithm = 'streamlined'; key_space = 'norm'; {batches}"),
            "algorithm = 'deterministic'; key_space = 'weight-exactly'; each_bound = 1",
            &format!("algorithm = 'deterministic'; key_space = 'weight-at-most'; {batches}"),
            &format!("algorithm = 'deterministic'; key_space = 'weight-exactly'; {batches}"),
        ]
        .map(|lines| self.with(lines))
        .into()
    }

    pub fn encode(&self, a: u64) -> Vec<u8> {
        a.to_le_bytes()[..(self.p.ilog2() / 8 + 1) as usize].to_vec()
    }
}
