/* The limb kernels in plain C, for any 64-bit CPU. They are the twins of those in mulx.S. */
#include <string.h>

#include "field/scalar.h"

/* r[0 .. n) += factor * a[0 .. n), returning the limb that overflows. */
static inline uint64_t add_row(uint64_t *r, const uint64_t *a, size_t n, uint64_t factor) {
    uint64_t carry = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < n; i++) {
        uint128 sum = (uint128)a[i] * factor + r[i] + carry;
        r[i] = (uint64_t)sum;
        carry = (uint64_t)(sum >> 64);
    }
    return carry;
}

static void add_rows(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n) {
    for (size_t i = 0; i < 8; i++) r[n + i] = add_row(r + i, b, n, a[i]);
}

static void multiply_rows(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n) {
    memset(r, 0, n * sizeof *r);
    add_rows(r, a, b, n);
}

static void square_block(uint64_t *r, const uint64_t *a) { multiply_rows(r, a, a, 8); }

static uint64_t reduce_block(uint64_t *t, const uint64_t *modulus, size_t zeros, size_t n,
                             uint64_t carry) {
    uint64_t minus_inverse = zeros ? 1 : t[-1];
    for (size_t i = 0; i < 8; i++) {
        uint64_t high = add_row(t + i + zeros, modulus + zeros, n - zeros, t[i] * minus_inverse);
        uint128 top = (uint128)t[n + i] + high + carry;
        t[n + i] = (uint64_t)top;
        carry = (uint64_t)(top >> 64);
    }
    return carry;
}

static inline uint64_t add_masked(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n,
                                  mask keep, mask flip, uint64_t carry) {
    for (size_t i = 0; i < n; i++) {
        uint128 sum = (uint128)a[i] + ((b[i] & keep) ^ flip) + carry;
        r[i] = (uint64_t)sum;
        carry = (uint64_t)(sum >> 64);
    }
    return carry;
}

static uint64_t add(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n, mask flip,
                    uint64_t carry) {
    return add_masked(r, a, b, n, MASK_TRUE, flip, carry);
}

static void sub_modulo(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n,
                       const uint64_t *p) {
    mask negative = ~mask_from_bit(add(r, a, b, n, MASK_TRUE, 1));
    add_masked(r, r, p, n, negative, 0, 0);
}

void csidh_portable_init(csidh_field *field) {
    static const csidh_limb_kernels kernels = {multiply_rows, add_rows, square_block,
                                               reduce_block,  add,      sub_modulo};
    csidh_scalar_init(field, &kernels);
}
