/* x-only arithmetic on y^2 = x^3 + A x^2 + x and on its twist.
 *
 * A point is two consecutive elements (X : Z), and a curve is (a : d) = (A + 2 : A - 2). Arrays of
 * points are consecutive too. A point with Z = 0 is the point at infinity, even if X = 0 as well.
 */
#ifndef CSIDH_CURVE_H
#define CSIDH_CURVE_H

#include "field/field.h"

static inline fe *point_new(csidh_context *ctx, size_t count) { return fp_new(ctx, 2 * count); }
static inline fe *point_at(const csidh_context *ctx, const fe *points, size_t index) {
    return fp_at(ctx, points, 2 * index);
}
static inline fe *point_z(const csidh_context *ctx, const fe *point) {
    return fp_at(ctx, point, 1);
}
static inline fe *curve_d(const csidh_context *ctx, const fe *curve) {
    return fp_at(ctx, curve, 1);
}
static inline mask point_is_infinity(const csidh_context *ctx, const fe *point) {
    return csidh_fp_is_zero(ctx, point_z(ctx, point));
}
/* Swaps the two points of a pair. */
static inline void pair_swap_if(const csidh_context *ctx, fe *pair, mask swap) {
    csidh_fp_swap_if(ctx, pair, point_at(ctx, pair, 1), 2, swap);
}

fe *csidh_curve_import(csidh_context *ctx, const uint64_t *a);
/* Sets r to the coefficient A. */
void csidh_curve_coefficient(csidh_context *ctx, fe *r, const fe *curve);
void csidh_point_import(csidh_context *ctx, fe *point, const uint64_t *x);
void csidh_point_from_small(csidh_context *ctx, fe *point, uint64_t x);
/* 1 for a point of the curve, -1 for one of the twist, 0 for order two. */
int64_t csidh_point_side(csidh_context *ctx, const fe *curve, const fe *point);

/* result = p + q, given p - q, which must not be infinity or (0, 0); or 2 p if q is NULL. */
typedef struct {
    fe *result;
    const fe *p, *q, *difference;
} csidh_point_step;

/* Takes independent steps together, in 4 M + 2 S each. A result may overlap p and q only. */
void csidh_point_steps(csidh_context *ctx, const fe *curve, const csidh_point_step *steps,
                       size_t count);

/* Multiplies each point by 2^doublings. */
void csidh_points_double(csidh_context *ctx, const fe *curve, fe *points, size_t count,
                         size_t doublings);

/* These take points of odd order, and replace each by a generator of the subgroup that its multiple
 * generates. The first multiplies by public primes, the second by the slot's secret one. */
void csidh_points_remove_primes(csidh_context *ctx, const fe *curve, fe *points, size_t count,
                                const csidh_prime *primes, size_t prime_count);
void csidh_points_remove_secret(csidh_context *ctx, const fe *curve, fe *points, size_t count,
                                const csidh_slot *slot, uint32_t index);

/* Takes any points to ones whose order divides the product of the plan's primes. */
void csidh_points_remove_cofactor(csidh_context *ctx, const fe *curve, fe *points, size_t count);

/* Elligator: sets `pair` to a random point of the curve and one of the twist. */
void csidh_pair_random(csidh_context *ctx, const fe *curve, fe *pair);

#endif
