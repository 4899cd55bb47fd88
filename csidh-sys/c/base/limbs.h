/* Plain integers as little-endian limbs, where speed does not matter. */
#ifndef CSIDH_LIMBS_H
#define CSIDH_LIMBS_H

#include <stddef.h>

#include "base/secret.h"

static inline mask limbs_less(const uint64_t *a, const uint64_t *b, size_t limbs) {
    uint64_t borrow = 0;
    for (size_t i = 0; i < limbs; i++)
        borrow = (uint64_t)(((uint128)a[i] - b[i] - borrow) >> 64) & 1;
    return mask_from_bit(borrow);
}

static inline void limbs_scale(uint64_t *a, size_t limbs, uint64_t factor) {
    uint128 carry = 0;
    for (size_t i = 0; i < limbs; i++) {
        carry += (uint128)a[i] * factor;
        a[i] = (uint64_t)carry;
        carry >>= 64;
    }
}

static inline size_t limbs_bits_var(const uint64_t *a, size_t limbs) {
    while (limbs && !a[limbs - 1]) limbs--;
    return limbs ? 64 * limbs - (size_t)__builtin_clzll(a[limbs - 1]) : 0;
}

/* The `width` (below 64) bits from `position` on; bits past the end are zero. */
static inline uint64_t limbs_window(const uint64_t *a, size_t limbs, size_t position,
                                    unsigned width) {
    size_t i = position / 64;
    uint128 pair = i < limbs ? a[i] : 0;
    if (i + 1 < limbs) pair |= (uint128)a[i + 1] << 64;
    return (uint64_t)(pair >> position % 64) & (((uint64_t)1 << width) - 1);
}

/* The reverse of limbs_window, onto bits that are still zero. */
static inline void limbs_place(uint64_t *a, size_t limbs, size_t position, uint64_t bits) {
    size_t i = position / 64;
    uint128 pair = (uint128)bits << position % 64;
    if (i < limbs) a[i] |= (uint64_t)pair;
    if (i + 1 < limbs) a[i + 1] |= (uint64_t)(pair >> 64);
}

/* 1 / odd mod 2^64, by Newton's iteration from three good bits. */
static inline uint64_t limb_inverse(uint64_t odd) {
    uint64_t inverse = odd;
    for (int i = 0; i < 5; i++) inverse *= 2 - odd * inverse;
    return inverse;
}

#endif
