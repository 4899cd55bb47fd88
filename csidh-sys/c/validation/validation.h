/* Checks of public curves and points. Nothing here is constant-time. */
#ifndef CSIDH_VALIDATION_H
#define CSIDH_VALIDATION_H

#include "curve/ladder.h"

/* Whether a point of an order with this many bits leaves p + 1 as the only possible group size. It
 * must exceed 2 sqrt(p), the largest trace. */
static inline bool order_is_decisive(const csidh_field *field, size_t order_bits) {
    return order_bits >= (field->bits + 1) / 2 + 2;
}

/* Requires a nonsingular curve with one point of order two. */
bool csidh_is_supersingular_var(csidh_context *ctx, const fe *curve, bool prove);

typedef enum {
    CSIDH_TORSION_FULL,
    CSIDH_TORSION_LACKING,
    CSIDH_TORSION_FOREIGN, /* p + 1 does not kill the first point, so the curve is ordinary */
} csidh_torsion;

/* Whether a point of the curve and one of the twist both have every one of the plan's primes in
 * their orders. If one lacks a prime, `lacking` is its index. Requires a curve as above. */
csidh_torsion csidh_pair_torsion_var(csidh_context *ctx, const fe *curve, const uint16_t x[2],
                                     size_t *lacking);

/* Takes the trace of an element of norm 1 in F_p^2. Returns the index of a prime that the order of
 * its cofactor-th power lacks, or the number of primes. */
size_t csidh_lacking_in_order_var(csidh_context *ctx, const fe *trace);

#endif
