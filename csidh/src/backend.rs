use std::fmt;
use std::str::FromStr;

use crate::Error;

/// An implementation of the field arithmetic. All give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// Plain C, for any 64-bit CPU.
    Portable,
    /// Assembly with MULX and ADX.
    Mulx,
    /// Four products at a time, with AVX2 and FMA.
    Avx2,
    /// One product across the lanes of AVX-512 IFMA.
    Ifma,
}

impl Backend {
    /// Every back end, whether or not this CPU can run it.
    pub const ALL: &'static [Self] = &[Self::Portable, Self::Mulx, Self::Avx2, Self::Ifma];

    /// The name that [`FromStr`] reads.
    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Mulx => "mulx",
            Self::Avx2 => "avx2",
            Self::Ifma => "ifma",
        }
    }

    /// What the CPU must have, in words.
    pub fn requirements(self) -> &'static str {
        match self {
            Self::Portable => "64-bit words",
            Self::Mulx => "x86-64 with BMI2 and ADX",
            Self::Avx2 => "x86-64 with AVX2 and FMA",
            Self::Ifma => "x86-64 with AVX-512 IFMA and DQ",
        }
    }

    /// Whether this CPU can run it.
    pub fn is_available(self) -> bool {
        match self {
            Self::Portable => true,
            // Valgrind runs ADX but hides it.
            #[cfg(all(target_arch = "x86_64", not(windows)))]
            Self::Mulx => {
                is_x86_feature_detected!("bmi2")
                    && (is_x86_feature_detected!("adx") || crate::ffi::is_under_valgrind())
            }
            #[cfg(all(target_arch = "x86_64", not(windows)))]
            Self::Avx2 => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
            #[cfg(all(target_arch = "x86_64", not(windows)))]
            Self::Ifma => {
                is_x86_feature_detected!("avx512ifma") && is_x86_feature_detected!("avx512dq")
            }
            #[cfg(not(all(target_arch = "x86_64", not(windows))))]
            _ => false,
        }
    }

    /// The fastest that this CPU can run.
    pub(crate) fn fastest(prime_bits: u64) -> Self {
        // A 511-bit prime just overflows one block of lane digits, and two cost too much.
        let order = match prime_bits {
            ..512 => [Self::Ifma, Self::Mulx, Self::Avx2],
            _ => [Self::Ifma, Self::Avx2, Self::Mulx],
        };
        let mut available = order.into_iter().filter(|backend| backend.is_available());
        available.next().unwrap_or(Self::Portable)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let mut all = Self::ALL.iter().copied();
        all.find(|backend| backend.name().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| Error::UnknownBackend(name.into()))
    }
}
