#include "curve/curve.h"

fe *csidh_curve_import(csidh_context *ctx, const uint64_t *a) {
    fe *curve = fp_new(ctx, 2), *d = curve_d(ctx, curve), *two = fp_new(ctx, 1);
    csidh_fp_import(ctx, curve, a);
    fp_add(ctx, two, ctx->one, ctx->one);
    fp_sub(ctx, d, curve, two);
    fp_add(ctx, curve, curve, two);
    return curve;
}

/* (A : C) = (2 (a + d) : a - d) */
static void montgomery_form(csidh_context *ctx, fe *a, fe *c, const fe *curve) {
    fp_add(ctx, a, curve, curve_d(ctx, curve));
    fp_add(ctx, a, a, a);
    fp_sub(ctx, c, curve, curve_d(ctx, curve));
}

void csidh_curve_coefficient(csidh_context *ctx, fe *r, const fe *curve) {
    csidh_mark mark = workspace_mark(ctx);
    fe *c = fp_new(ctx, 1);
    montgomery_form(ctx, r, c, curve);
    csidh_fp_invert(ctx, c, c);
    fp_mul(ctx, r, r, c);
    fp_flush(ctx);
    workspace_release(ctx, mark);
}

void csidh_point_import(csidh_context *ctx, fe *point, const uint64_t *x) {
    csidh_fp_import(ctx, point, x);
    fp_copy(ctx, point_z(ctx, point), ctx->one, 1);
}

void csidh_point_from_small(csidh_context *ctx, fe *point, uint64_t x) {
    csidh_fp_import_small(ctx, point, x);
    fp_copy(ctx, point_z(ctx, point), ctx->one, 1);
}

/* Up to a square, x^3 + A x^2 + x is (a - d) X Z (a (X + Z)^2 - d (X - Z)^2). */
int64_t csidh_point_side(csidh_context *ctx, const fe *curve, const fe *point) {
    csidh_mark mark = workspace_mark(ctx);
    fe *plus = fp_new(ctx, 1), *minus = fp_new(ctx, 1), *xz = fp_new(ctx, 1);
    const fe *z = point_z(ctx, point), *d = curve_d(ctx, curve);
    fp_add(ctx, plus, point, z);
    fp_sqr(ctx, plus, plus);
    fp_sqr_of_gap(ctx, minus, point, z);
    fp_mul(ctx, xz, point, z);
    fp_flush(ctx);
    fp_mul(ctx, plus, plus, curve);
    fp_mul(ctx, minus, minus, d);
    fp_sum(ctx, xz);
    fp_term_of_gaps(ctx, curve, d, xz, NULL);
    fp_flush(ctx);
    fp_sum(ctx, xz);
    fp_term_of_gaps(ctx, plus, minus, xz, NULL);
    int64_t side = csidh_fp_legendre(ctx, xz);
    workspace_release(ctx, mark);
    return side;
}

/* With u = (Xp - Zp) (Xq + Zq) and v = (Xp + Zp) (Xq - Zq), a sum is (Zd (u + v)^2 : Xd (u - v)^2).
 * With u = (X + Z)^2, v = (X - Z)^2 and w = (a - d) v, a double is (u w : (u - v) (w + a (u - v))).
 */
void csidh_point_steps(csidh_context *ctx, const fe *curve, const csidh_point_step *steps,
                       size_t count) {
    csidh_mark mark = workspace_mark(ctx);
    fe *us = fp_new(ctx, count), *vs = fp_new(ctx, count);
    fe *ws = fp_new(ctx, count), *ts = fp_new(ctx, count);
    for (size_t i = 0; i < count; i++) {
        const fe *p = steps[i].p, *q = steps[i].q;
        fe *u = fp_at(ctx, us, i), *v = fp_at(ctx, vs, i);
        if (q) {
            fp_add(ctx, u, q, point_z(ctx, q));
            fp_add(ctx, v, p, point_z(ctx, p));
            fp_sum(ctx, u);
            fp_term_of_gaps(ctx, p, point_z(ctx, p), u, NULL);
            fp_sum(ctx, v);
            fp_term_of_gaps(ctx, q, point_z(ctx, q), v, NULL);
        } else {
            fp_add(ctx, u, p, point_z(ctx, p));
            fp_sqr(ctx, u, u);
            fp_sqr_of_gap(ctx, v, p, point_z(ctx, p));
        }
    }
    fp_flush(ctx);
    for (size_t i = 0; i < count; i++) {
        fe *u = fp_at(ctx, us, i), *v = fp_at(ctx, vs, i);
        fe *w = fp_at(ctx, ws, i), *t = fp_at(ctx, ts, i);
        if (steps[i].q) {
            fp_add(ctx, w, u, v);
            fp_sqr(ctx, w, w);
            fp_sqr_of_gap(ctx, t, u, v);
        } else {
            fp_sum(ctx, w);
            fp_term_of_gaps(ctx, curve, curve_d(ctx, curve), v, NULL);
            fp_sum(ctx, t);
            fp_term_of_gaps(ctx, u, v, curve, NULL);
        }
    }
    fp_flush(ctx);
    for (size_t i = 0; i < count; i++) {
        fe *u = fp_at(ctx, us, i), *w = fp_at(ctx, ws, i), *t = fp_at(ctx, ts, i);
        fe *x = steps[i].result, *z = point_z(ctx, x);
        if (steps[i].q) {
            fp_mul(ctx, x, w, point_z(ctx, steps[i].difference));
            fp_mul(ctx, z, t, steps[i].difference);
        } else {
            fp_add(ctx, t, t, w);
            fp_mul(ctx, x, u, w);
            fp_sum(ctx, z);
            fp_term_of_gaps(ctx, u, fp_at(ctx, vs, i), t, NULL);
        }
    }
    fp_flush(ctx);
    workspace_release(ctx, mark);
}

/* Draws u outside {0, 1, -1}, and leaves u^2 - 1 in `less_one`. */
static void random_seed(csidh_context *ctx, fe *u, fe *less_one) {
    csidh_mark mark = workspace_mark(ctx);
    uint64_t *limbs = WORKSPACE_ARRAY(ctx, uint64_t, ctx->field->limbs);
    fe *test = fp_new(ctx, 1);
    /* A third of the draws are rejected at most, so only a broken source runs out of tries. */
    for (int tries = 0; !ctx->randomness_failed; tries++) {
        csidh_random_below(ctx, limbs, ctx->field->p, ctx->field->limbs);
        csidh_fp_import(ctx, u, limbs);
        fp_sqr(ctx, less_one, u);
        fp_flush(ctx);
        fp_sub(ctx, less_one, less_one, ctx->one);
        fp_mul(ctx, test, u, less_one);
        fp_flush(ctx);
        if (!declassify(csidh_fp_is_zero(ctx, test), "a rejected draw is thrown away")) break;
        if (tries == 256) ctx->randomness_failed = true;
    }
    workspace_release(ctx, mark);
}

/* x = A / (u^2 - 1) and -u^2 x lie on opposite sides. For A = 0, u and -u do. */
void csidh_pair_random(csidh_context *ctx, const fe *curve, fe *pair) {
    csidh_mark mark = workspace_mark(ctx);
    fe *other = point_at(ctx, pair, 1), *z = point_z(ctx, pair);
    fe *plain = point_new(ctx, 1), *u = plain, *less_one = fp_new(ctx, 1);
    fp_copy(ctx, u, ctx->one, 1);
    fp_copy(ctx, less_one, ctx->one, 1);
    random_seed(ctx, u, less_one);
    fp_copy(ctx, point_z(ctx, plain), ctx->one, 1);

    fe *a = fp_new(ctx, 1);
    montgomery_form(ctx, a, z, curve);
    fp_tidy(ctx, pair, a);
    fp_mul(ctx, z, z, less_one);
    fp_mul(ctx, other, a, less_one);
    fp_flush(ctx);
    csidh_fp_copy_if(ctx, pair, plain, 2, csidh_fp_is_zero(ctx, pair));
    fp_add(ctx, other, other, pair);
    fp_sub(ctx, other, ctx->zero, other);
    fp_copy(ctx, point_z(ctx, other), z, 1);
    pair_swap_if(ctx, pair, mask_negative(csidh_point_side(ctx, curve, pair)));
    workspace_release(ctx, mark);
}
