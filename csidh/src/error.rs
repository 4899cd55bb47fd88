use crate::Backend;

/// The result of this crate's operations.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an operation failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A public key or curve was refused.
    #[error("invalid public key: {0}")]
    PublicKey(#[from] KeyFault),
    /// A secret key has the wrong number of exponents.
    #[error("the scheme takes {expected} exponents, not {found}")]
    ExponentCount {
        /// One for each small prime of p + 1.
        expected: usize,
        /// How many were given.
        found: usize,
    },
    /// The exponents are not a key of the scheme.
    #[error("the exponents are outside the scheme's key space")]
    OutsideKeySpace,
    /// Two keys belong to different schemes.
    #[error("the keys belong to different schemes")]
    SchemeMismatch,
    /// No built-in scheme has this name.
    #[error("unknown scheme {0:?}")]
    UnknownScheme(String),
    /// No back end has this name.
    #[error("unknown back end {0:?}; choose portable, mulx, avx2 or ifma")]
    UnknownBackend(String),
    /// This CPU cannot run the back end.
    #[error("this CPU cannot run the {0} back end; choose another, or auto")]
    BackendUnavailable(Backend),
    /// A parameter file is malformed or describes no scheme.
    #[error("invalid parameters: {0}")]
    Parameters(String),
    /// The scheme has no counterpart in the highctidh package.
    #[error("highctidh has only ctidh-512-220, ctidh-512, ctidh-1024 and ctidh-2048-231")]
    NotInHighctidh,
    /// The scheme has no such action set, or the set is too large.
    #[error("{0}")]
    Set(&'static str),
    /// The source of randomness failed, or gives only values that must be rejected.
    #[error("the source of randomness failed")]
    Randomness,
    /// The curve has no usable points, which can happen only for a tiny prime.
    #[error("the curve has no points with the torsion that the scheme needs")]
    NoPoints,
}

/// What is wrong with a public key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyFault {
    /// The wrong number of bytes.
    #[error("it has {found} bytes, not {expected}")]
    Length {
        /// The scheme's length.
        expected: usize,
        /// The key's length.
        found: usize,
    },
    /// The coefficient is p or more.
    #[error("the coefficient is not below p")]
    NotReduced,
    /// The coefficient is 0.
    #[error("it is the base curve, which would make the shared secret public")]
    BaseCurve,
    /// The coefficient is 2 or -2.
    #[error("the curve is singular")]
    Singular,
    /// The curve has three points of order two, so it is outside the class group's orbit.
    #[error("the curve has full 2-torsion")]
    FullTwoTorsion,
    /// The curve does not have p + 1 points.
    #[error("the curve is not supersingular")]
    Ordinary,
    /// The first point is not on the curve, or the second not on its twist.
    #[error("its points are not one on the curve and one on the twist")]
    WrongSide,
    /// A point's order lacks one of the scheme's primes.
    #[error("a point does not have full torsion")]
    MissingTorsion,
}
