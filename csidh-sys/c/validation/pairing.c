/* Full torsion of two points at once, from the order of their Tate pairing (Campos, Hellenbrand,
 * Meyer and Reijnders, "dCTIDH: fast & deterministic CTIDH", section 3.4).
 *
 * Let L be the product of the primes. The cofactor is removed from P alone: where it shares a prime
 * with L, removing it from Q too would make the pairing trivial there. A cubical ladder (Robert,
 * "Fast pairings via biextensions and cubical arithmetic") finds [L] P + Q, whose Z is the square
 * of the unreduced pairing. Factors in F_p vanish in the final power, so only those in F_p^2 are
 * kept. An element of F_p^2 is two consecutive elements, its real and imaginary part. */
#include "base/limbs.h"
#include "validation/validation.h"

static fe *imaginary(const csidh_context *ctx, const fe *z) { return fp_at(ctx, z, 1); }

/* 1 / x(Q - P), or its conjugate, which inverts the pairing. With f(x) = x^3 + A x^2 + x, it is
 * ((xp xq + 1) (xp + xq) + 2 A xp xq + 2 i sqrt(-f(xp) f(xq))) / (xp xq - 1)^2. */
static fe *inverse_of_difference(csidh_context *ctx, const fe *curve, const fe *xp, const fe *xq) {
    fe *r = fp_new(ctx, 2), *root = imaginary(ctx, r);
    csidh_mark mark = workspace_mark(ctx);
    fe *a = fp_new(ctx, 1), *product = fp_new(ctx, 1), *fp = fp_new(ctx, 1), *fq = fp_new(ctx, 1);
    csidh_curve_coefficient(ctx, a, curve);
    fp_add(ctx, fp, xp, a);
    fp_add(ctx, fq, xq, a);
    fp_mul(ctx, fp, fp, xp);
    fp_mul(ctx, fq, fq, xq);
    fp_mul(ctx, product, xp, xq);
    fp_flush(ctx);
    fp_add(ctx, fp, fp, ctx->one);
    fp_add(ctx, fq, fq, ctx->one);
    fp_mul(ctx, fp, fp, fq);
    fp_flush(ctx);
    fp_mul(ctx, fp, fp, product);
    csidh_fp_sqrt(ctx, root, fp);
    fp_add(ctx, root, root, root);

    fp_add(ctx, fp, product, ctx->one);
    fp_add(ctx, fq, xp, xq);
    fp_add(ctx, a, a, a);
    fp_sum(ctx, r);
    fp_term(ctx, fp, fq);
    fp_term(ctx, a, product);
    fp_flush(ctx);
    fp_sqr_of_gap(ctx, product, product, ctx->one);
    csidh_fp_invert(ctx, product, product);
    fp_mul(ctx, r, r, product);
    fp_mul(ctx, root, root, product);
    fp_flush(ctx);
    workspace_release(ctx, mark);
    return r;
}

/* Posts r = z^2. `room` holds two elements. */
static void post_complex_square(csidh_context *ctx, fe *r, const fe *z, fe *room) {
    fp_add(ctx, room, z, imaginary(ctx, z));
    fp_add(ctx, imaginary(ctx, room), z, z);
    fp_sum(ctx, r);
    fp_term_of_gaps(ctx, z, imaginary(ctx, z), room, NULL);
    fp_mul(ctx, imaginary(ctx, r), imaginary(ctx, room), imaginary(ctx, z));
}

static void post_complex_product(csidh_context *ctx, fe *r, const fe *a, const fe *b) {
    fp_sum(ctx, r);
    fp_term(ctx, a, b);
    fp_term_of_gaps(ctx, ctx->zero, imaginary(ctx, a), imaginary(ctx, b), NULL);
    fp_sum(ctx, imaginary(ctx, r));
    fp_term(ctx, a, imaginary(ctx, b));
    fp_term(ctx, imaginary(ctx, a), b);
}

/* (x : z) is [n] P + Q. It gains the point that the ladder doubles, with difference Q for a clear
 * bit and Q - P for a set one. */
typedef struct {
    fe *x, *z, *u, *v, *room;
    const fe *xq, *inverse_difference;
} translate;

static void ladder_step(csidh_context *ctx, csidh_ladder *ladder, translate *s, bool bit) {
    csidh_ladder_post_first_var(ctx, ladder, bit);
    for (size_t i = 0; i < 2; i++) {
        fe *x = fp_at(ctx, s->x, i), *z = fp_at(ctx, s->z, i), *u = fp_at(ctx, s->u, i);
        fp_add(ctx, u, x, z);
        fp_mul(ctx, u, u, ladder->minus);
        fp_sum(ctx, fp_at(ctx, s->v, i));
        fp_term_of_gaps(ctx, x, z, ladder->plus, NULL);
    }
    fp_flush(ctx);

    csidh_ladder_post_second(ctx, ladder);
    fe *sum = s->room, *gap = fp_at(ctx, sum, 2);
    for (size_t i = 0; i < 2; i++) {
        fp_add(ctx, fp_at(ctx, sum, i), fp_at(ctx, s->u, i), fp_at(ctx, s->v, i));
        fp_sub(ctx, fp_at(ctx, gap, i), fp_at(ctx, s->u, i), fp_at(ctx, s->v, i));
    }
    post_complex_square(ctx, bit ? s->u : s->x, sum, fp_at(ctx, sum, 4));
    post_complex_square(ctx, s->z, gap, fp_at(ctx, sum, 6));
    fp_flush(ctx);

    csidh_ladder_post_third(ctx, ladder);
    if (bit) post_complex_product(ctx, s->x, s->u, s->inverse_difference);
    for (size_t i = 0; !bit && i < 2; i++)
        fp_mul(ctx, fp_at(ctx, s->z, i), fp_at(ctx, s->z, i), s->xq);
    fp_flush(ctx);
}

/* The trace of z^(p - 1) is 2 (re^2 - im^2) / (re^2 + im^2). */
static fe *trace_of_easy_power(csidh_context *ctx, fe *z) {
    fe *trace = fp_new(ctx, 1), *im = imaginary(ctx, z);
    fp_sqr(ctx, z, z);
    fp_sqr(ctx, im, im);
    fp_flush(ctx);
    fp_add(ctx, trace, z, im);
    csidh_fp_invert(ctx, trace, trace);
    fp_add(ctx, trace, trace, trace);
    fp_sum(ctx, trace);
    fp_term_of_gaps(ctx, z, im, trace, NULL);
    fp_flush(ctx);
    return trace;
}

/* Multiplies the first `count` of the two points by p + 1 over L 2^twos. */
static void clear_cofactor(csidh_context *ctx, const fe *curve, const fe *a24, fe *points,
                           size_t count, const uint16_t x[2], size_t twos) {
    const csidh_plan *plan = ctx->plan;
    const uint64_t *odd = csidh_product_of_primes(ctx, plan->cofactors, plan->cofactor_count);
    for (size_t side = 0; side < count && side < 2; side++) {
        csidh_point_from_small(ctx, point_at(ctx, points, side), x[side]);
        csidh_ladder_multiply_var(ctx, a24, point_at(ctx, points, side), odd);
    }
    csidh_points_double(ctx, curve, points, count, plan->two_adicity - twos);
}

static csidh_torsion pair_torsion(csidh_context *ctx, const fe *curve, const uint16_t x[2],
                                  size_t twos, fe *cleared) {
    const csidh_plan *plan = ctx->plan;
    const fe *a24 = csidh_curve_a24(ctx, curve);
    fe *p = point_new(ctx, 2), *xq = fp_new(ctx, 1);
    csidh_fp_import_small(ctx, xq, x[1]);
    clear_cofactor(ctx, curve, a24, p, cleared ? 2 : 1, x, twos);
    if (cleared) {
        fp_copy(ctx, cleared, p, 4);
        csidh_points_double(ctx, curve, cleared, 2, twos);
    }
    csidh_torsion found = {0};
    if (point_is_infinity(ctx, p)) return found;
    if (csidh_fp_is_zero(ctx, p)) return (csidh_torsion){.foreign = twos == 0};
    csidh_point_make_affine(ctx, p);

    translate s = {.xq = xq, .inverse_difference = inverse_of_difference(ctx, curve, p, xq)};
    s.x = fp_new(ctx, 2), s.z = fp_new(ctx, 2), s.u = fp_new(ctx, 2), s.v = fp_new(ctx, 2);
    s.room = fp_new(ctx, 8);
    fp_copy(ctx, s.x, xq, 1);
    fp_copy(ctx, s.z, ctx->one, 1);
    fp_copy(ctx, imaginary(ctx, s.x), ctx->zero, 1);
    fp_copy(ctx, imaginary(ctx, s.z), ctx->zero, 1);
    csidh_ladder ladder = csidh_ladder_start(ctx, a24, p);
    const uint64_t *order = csidh_product_of_primes(ctx, plan->primes, plan->prime_count);
    for (size_t bit = limbs_bits_var(order, ctx->field->limbs); bit-- > 0;)
        ladder_step(ctx, &ladder, &s, limbs_window(order, ctx->field->limbs, bit, 1));
    for (; found.twos < twos && !point_is_infinity(ctx, ladder.low); found.twos++)
        ladder_step(ctx, &ladder, &s, false);
    found.foreign = !point_is_infinity(ctx, ladder.low);
    if (!found.foreign)
        found.lacking = csidh_lacking_in_order_var(ctx, trace_of_easy_power(ctx, s.z));
    return found;
}

csidh_torsion csidh_pair_torsion_var(csidh_context *ctx, const fe *curve, const uint16_t x[2],
                                     size_t twos, fe *cleared) {
    csidh_mark mark = workspace_mark(ctx);
    csidh_torsion torsion = pair_torsion(ctx, curve, x, twos, cleared);
    workspace_release(ctx, mark);
    return torsion;
}
