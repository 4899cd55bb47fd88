/* The linear part: Velu's product over the multiples that the box does not cover.
 *
 * A multiple (y : t) gives the factor y T + t Y of H(-Y / T). The factors of a chunk are multiplied
 * out once for all points. A point then needs one product for each coefficient, whose even and odd
 * sums give both H(-y) and H(y), and the outer coefficients serve the curve. */
#include "isogeny/parts.h"

csidh_leftovers csidh_leftovers_prepare(csidh_context *ctx, const csidh_multiples *multiples,
                                        const csidh_layout *layout, const csidh_cover *cover) {
    csidh_leftovers leftovers = {layout, cover, chunk_count(layout), multiples->leftovers};
    csidh_mark mark = workspace_mark(ctx);
    /* (1 : 0) gives T above and below, so it stands for no factor. */
    fe *none = point_new(ctx, 1);
    fp_copy(ctx, none, ctx->one, 1);
    fp_copy(ctx, point_z(ctx, none), ctx->zero, 1);
    for (size_t k = layout->fewest_leftovers; k < leftovers.chunks * layout->chunk; k++) {
        fe *factor = point_at(ctx, leftovers.polynomials, k);
        if (k < layout->leftovers)
            csidh_fp_copy_if(ctx, factor, none, 2, ~mask_less(k, cover->leftovers));
        else
            fp_copy(ctx, factor, none, 2);
    }
    csidh_polynomial_products(ctx, leftovers.polynomials, leftovers.chunks, layout->chunk, 1);
    workspace_release(ctx, mark);
    return leftovers;
}

static const fe *coefficient(const csidh_context *ctx, const csidh_leftovers *leftovers,
                             size_t chunk, size_t k) {
    return fp_at(ctx, leftovers->polynomials, 2 * leftovers->layout->chunk * chunk + k);
}

/* Leftovers that the box covered twice divide, where missing ones multiply. */
static void invert_on_overshoot(const csidh_context *ctx, const csidh_leftovers *leftovers,
                                csidh_factors factors, size_t ratio) {
    size_t rows = leftovers->layout->rows;
    if (rows == 0) return;
    csidh_fp_swap_if(ctx, factor_at(ctx, factors, 2 * ratio, rows),
                     factor_at(ctx, factors, 2 * ratio + 1, rows), leftovers->chunks,
                     leftovers->cover->overshoots);
}

void csidh_leftovers_for_curve(csidh_context *ctx, const csidh_leftovers *leftovers,
                               csidh_factors factors) {
    const csidh_layout *layout = leftovers->layout;
    for (size_t chunk = 0; chunk < leftovers->chunks; chunk++) {
        fe *leading = factor_at(ctx, factors, 0, layout->rows + chunk);
        const fe *constant = coefficient(ctx, leftovers, chunk, 0);
        fp_copy(ctx, factor_at(ctx, factors, 1, layout->rows + chunk), constant, 1);
        /* The chunk's true degree is the number of its factors that are in use. */
        fp_copy(ctx, leading, constant, 1);
        for (size_t k = 0; k < layout->chunk; k++)
            csidh_fp_copy_if(ctx, leading, coefficient(ctx, leftovers, chunk, k + 1), 1,
                             mask_less(chunk * layout->chunk + k, leftovers->cover->leftovers));
    }
    invert_on_overshoot(ctx, leftovers, factors, 0);
}

/* For each point, Y^k T^(degree - k) for k = 0 .. degree, by doubling the degree. */
static const fe *monomials(csidh_context *ctx, const fe *points, const fe *quadratic_forms,
                           size_t count, size_t degree) {
    size_t have = degree == 1 ? 1 : 2;
    const fe *source = degree == 1 ? points : quadratic_forms;
    fe *low = fp_new(ctx, count * (have + 1));
    for (size_t n = 0; n < count; n++)
        for (size_t k = 0; k <= have; k++)
            fp_copy(ctx, fp_at(ctx, low, n * (have + 1) + k),
                    fp_at(ctx, source, n * (have + 1) + have - k), 1);
    for (; have < degree; have *= 2) {
        fe *high = fp_new(ctx, count * (2 * have + 1));
        for (size_t n = 0; n < count; n++) {
            for (size_t k = 0; k <= 2 * have; k++) {
                fe *r = fp_at(ctx, high, n * (2 * have + 1) + k);
                const fe *half = fp_at(ctx, low, n * (have + 1) + k / 2);
                if (k % 2)
                    fp_mul(ctx, r, half, fp_at(ctx, half, 1));
                else
                    fp_sqr(ctx, r, half);
            }
        }
        fp_flush(ctx);
        low = high;
    }
    return low;
}

void csidh_leftovers_for_points(csidh_context *ctx, const csidh_leftovers *leftovers,
                                csidh_factors factors, const fe *points, const fe *quadratic_forms,
                                size_t count) {
    csidh_mark mark = workspace_mark(ctx);
    size_t degree = leftovers->layout->chunk, rows = leftovers->layout->rows;
    const fe *powers = monomials(ctx, points, quadratic_forms, count, degree);
    fe *room = fp_new(ctx, 1);
    for (size_t run = 0; run < 2 * count; run++) {
        for (size_t chunk = 0; chunk < leftovers->chunks; chunk++) {
            fp_sum(ctx, factor_at(ctx, factors, run, rows + chunk));
            for (size_t k = run % 2; k <= degree; k += 2)
                fp_term(ctx, coefficient(ctx, leftovers, chunk, k),
                        fp_at(ctx, powers, run / 2 * (degree + 1) + k));
        }
    }
    fp_flush(ctx);
    for (size_t n = 0; n < count; n++) {
        for (size_t i = rows; i < factors.length; i++)
            butterfly(ctx, factor_at(ctx, factors, 2 * n, i), factor_at(ctx, factors, 2 * n + 1, i),
                      room);
        invert_on_overshoot(ctx, leftovers, factors, n);
    }
    workspace_release(ctx, mark);
}
