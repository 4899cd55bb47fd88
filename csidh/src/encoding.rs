//! Between little-endian bytes and the core's limbs. Both ways are constant-time.

use csidh_sys::CSIDH_MAX_LIMBS;
use num_bigint::BigUint;

pub(crate) type Limbs = [u64; CSIDH_MAX_LIMBS];

/// Bytes past the limbs' capacity are dropped; callers check the length first.
pub(crate) fn limbs_from_bytes(bytes: &[u8]) -> Limbs {
    let mut limbs = [0; CSIDH_MAX_LIMBS];
    for (limb, chunk) in limbs.iter_mut().zip(bytes.chunks(8)) {
        *limb = chunk
            .iter()
            .rfold(0, |high, &byte| high << 8 | u64::from(byte));
    }
    limbs
}

pub(crate) fn limbs_from_integer(value: &BigUint) -> Limbs {
    limbs_from_bytes(&value.to_bytes_le())
}

pub(crate) fn bytes_from_limbs(limbs: &Limbs, length: usize) -> Vec<u8> {
    // Sized up front, so that no copy of a secret is left behind by growing.
    let mut bytes = Vec::with_capacity(length);
    bytes.extend(
        limbs
            .iter()
            .flat_map(|limb| limb.to_le_bytes())
            .take(length),
    );
    bytes
}
