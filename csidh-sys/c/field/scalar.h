/* The kernels on 64-bit limbs behind the portable and mulx back ends. Lengths are multiples of 8.
 */
#ifndef CSIDH_SCALAR_H
#define CSIDH_SCALAR_H

#include "field/descriptor.h"

struct csidh_limb_kernels {
    /* r[0 .. n + 8) = a[0 .. 8) * b[0 .. n); the second form adds what r[0 .. n) held. */
    void (*multiply_rows)(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n);
    void (*add_rows)(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n);
    /* r[0 .. 16) = a[0 .. 8)^2 */
    void (*square_block)(uint64_t *r, const uint64_t *a);
    /* Eight Montgomery steps on t[0 .. n + 8), which spoil t[0 .. 8). `carry` goes in at limb n and
     * comes out at limb n + 8. `modulus` is p + 1, whose low `zeros` limbs are skipped, or p itself
     * if zeros is 0; only then is -1 / p needed, and it stands at t[-1]. */
    uint64_t (*reduce_block)(uint64_t *t, const uint64_t *modulus, size_t zeros, size_t n,
                             uint64_t carry);
    /* r = a + (b ^ flip) + carry, returning the carry. r may be a or b. */
    uint64_t (*add)(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n, mask flip,
                    uint64_t carry);
    /* r = a - b, plus p if that is negative. r may be a or b. */
    void (*sub_modulo)(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n,
                       const uint64_t *p);
};

void csidh_scalar_init(csidh_field *field, const csidh_limb_kernels *kernels);

#endif
