/* Evaluation at many points by Winograd's inner product, which halves the products:
 *
 *     c_1 w + c_2 w^2 = c_1 c_2 + w w^2 - (c_1 - w^2) (c_2 - w).
 *
 * Summed over pairs, the first term depends on the polynomial alone and the second on the point. */
#include "polynomial/polynomial.h"

static fe *power(const csidh_context *ctx, const csidh_power_table *table, size_t point, size_t k) {
    return fp_at(ctx, table->powers, point * table->degree + k - 1);
}

csidh_power_table csidh_power_table_of_squares(csidh_context *ctx, const fe *roots, size_t points,
                                               size_t degree) {
    csidh_power_table table = {points, degree, NULL, NULL};
    table.powers = fp_new(ctx, points * degree);
    table.pair_sums = fp_new(ctx, points);
    for (size_t i = 0; i < points; i++) fp_sqr(ctx, power(ctx, &table, i, 1), fp_at(ctx, roots, i));
    fp_flush(ctx);
    for (size_t known = 1; known < degree; known *= 2) {
        for (size_t k = known + 1; k <= 2 * known && k <= degree; k++) {
            for (size_t i = 0; i < points; i++) {
                fe *r = power(ctx, &table, i, k), *half = power(ctx, &table, i, k / 2);
                if (k % 2)
                    fp_mul(ctx, r, half, power(ctx, &table, i, k / 2 + 1));
                else
                    fp_sqr(ctx, r, half);
            }
        }
        fp_flush(ctx);
    }
    for (size_t i = 0; i < points; i++) {
        fp_sum(ctx, fp_at(ctx, table.pair_sums, i));
        for (size_t k = 1; k < degree; k += 2)
            fp_term(ctx, power(ctx, &table, i, k), power(ctx, &table, i, k + 1));
    }
    fp_flush(ctx);
    return table;
}

static const fe *coefficient(const csidh_context *ctx, const csidh_evaluation *e, size_t k) {
    return k <= e->degree ? fp_at(ctx, e->coefficients, k * e->spacing) : ctx->zero;
}

static void post_evaluation(csidh_context *ctx, const csidh_power_table *table,
                            const csidh_evaluation *e, fe *pair_sum) {
    size_t top = table->degree;
    fp_sum(ctx, pair_sum);
    for (size_t k = 1; k < top; k += 2)
        fp_term(ctx, coefficient(ctx, e, k), coefficient(ctx, e, k + 1));
    for (size_t i = 0; i < table->points; i++) {
        fp_sum(ctx, fp_at(ctx, e->values, i));
        for (size_t k = 1; k < top; k += 2)
            fp_term_of_gaps(ctx, coefficient(ctx, e, k), power(ctx, table, i, k + 1),
                            coefficient(ctx, e, k + 1), power(ctx, table, i, k));
        if (top % 2 && e->degree == top)
            fp_term_of_gaps(ctx, ctx->zero, coefficient(ctx, e, top), power(ctx, table, i, top),
                            NULL);
    }
}

void csidh_polynomial_evaluate(csidh_context *ctx, const csidh_power_table *table,
                               const csidh_evaluation *evaluations, size_t count) {
    csidh_mark mark = workspace_mark(ctx);
    fe *constants = fp_new(ctx, count);
    for (size_t n = 0; n < count; n++)
        post_evaluation(ctx, table, &evaluations[n], fp_at(ctx, constants, n));
    fp_flush(ctx);
    for (size_t n = 0; n < count; n++) {
        fe *constant = fp_at(ctx, constants, n);
        fp_add(ctx, constant, constant, evaluations[n].coefficients);
        for (size_t i = 0; i < table->points; i++) {
            fe *value = fp_at(ctx, evaluations[n].values, i);
            fp_sub(ctx, value, constant, value);
            fp_add(ctx, value, value, fp_at(ctx, table->pair_sums, i));
        }
    }
    workspace_release(ctx, mark);
}
