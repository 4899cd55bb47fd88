/* Supersingularity, by the order of a point on either side. */
#include "base/limbs.h"
#include "validation/validation.h"

/* An honest curve needs a second point rarely, and this many never in practice. */
enum { MAX_POINTS = 400 };

/* From here on, one random point errs with probability under 2^-128. */
enum { RANDOM_TEST_BITS = 265 };

typedef struct {
    const fe *curve, *a24;
    uint64_t *order; /* what is known to divide the point's order */
} order_proof;

static bool is_decisive(const csidh_context *ctx, const order_proof *proof) {
    return limbs_bits_var(proof->order, ctx->field->limbs) >= decisive_bits(ctx->field);
}

static void multiply_by_primes(csidh_context *ctx, const order_proof *proof, fe *point,
                               const csidh_prime *primes, size_t count) {
    csidh_mark mark = workspace_mark(ctx);
    csidh_ladder_multiply_var(ctx, proof->a24, point, csidh_product_of_primes(ctx, primes, count));
    workspace_release(ctx, mark);
}

/* Multiplies the point by p + 1, and counts the doublings that reach infinity in proof->order. */
static bool is_killed(csidh_context *ctx, order_proof *proof, fe *point) {
    const csidh_plan *plan = ctx->plan;
    multiply_by_primes(ctx, proof, point, plan->primes, plan->prime_count);
    multiply_by_primes(ctx, proof, point, plan->cofactors, plan->cofactor_count);
    size_t doublings = 0;
    for (; doublings < plan->two_adicity && !point_is_infinity(ctx, point); doublings++)
        csidh_points_double(ctx, proof->curve, point, 1, 1);
    memset(proof->order, 0, ctx->field->limbs * sizeof *proof->order);
    limbs_place(proof->order, ctx->field->limbs, doublings, 1);
    return point_is_infinity(ctx, point);
}

/* The product tree, largest primes first, for a point whose order divides their product. */
static bool add_primes_to_order(csidh_context *ctx, order_proof *proof, fe *point,
                                const csidh_prime *primes, size_t count) {
    if (point_is_infinity(ctx, point)) return false;
    if (count == 1) {
        limbs_scale(proof->order, ctx->field->limbs, primes->ell);
        return is_decisive(ctx, proof);
    }
    csidh_mark mark = workspace_mark(ctx);
    size_t half = count / 2;
    fe *upper = point_new(ctx, 1);
    fp_copy(ctx, upper, point, 2);
    multiply_by_primes(ctx, proof, upper, primes, half);
    bool decided = add_primes_to_order(ctx, proof, upper, primes + half, count - half);
    workspace_release(ctx, mark);
    if (decided) return true;
    multiply_by_primes(ctx, proof, point, primes + half, count - half);
    return add_primes_to_order(ctx, proof, point, primes, half);
}

/* VeriFast (Campos et al., "Optimizations and practicality of high-security CSIDH") takes the order
 * from the power of two in p + 1. Where that is too small, its hybrid adds odd primes. */
static bool prove_by_order(csidh_context *ctx, order_proof *proof, fe *point) {
    const csidh_plan *plan = ctx->plan;
    for (uint64_t x = 2; x < 2 + MAX_POINTS; x++) {
        csidh_point_from_small(ctx, point, x);
        if (!is_killed(ctx, proof, point)) return false;
        if (is_decisive(ctx, proof)) return true;
        csidh_point_from_small(ctx, point, x);
        csidh_points_double(ctx, proof->curve, point, 1, plan->two_adicity);
        multiply_by_primes(ctx, proof, point, plan->cofactors, plan->cofactor_count);
        if (add_primes_to_order(ctx, proof, point, plan->primes, plan->prime_count)) return true;
    }
    return false;
}

/* With trace t, p + 1 kills gcd(p + 1, t) points of a cyclic group, and at most twice as many of
 * any other. If t is not 0, that is at most 4 sqrt(p) on each side, so a random x passes with
 * probability under 5 / sqrt(p). */
static bool test_random_point(csidh_context *ctx, order_proof *proof, fe *point) {
    csidh_random_below(ctx, proof->order, ctx->field->p, ctx->field->limbs);
    csidh_mark_public(proof->order, ctx->field->limbs * sizeof *proof->order);
    csidh_point_import(ctx, point, proof->order);
    return is_killed(ctx, proof, point) && !ctx->randomness_failed;
}

bool csidh_is_supersingular_var(csidh_context *ctx, const fe *curve, bool prove) {
    csidh_mark mark = workspace_mark(ctx);
    order_proof proof = {curve, csidh_curve_a24(ctx, curve), NULL};
    proof.order = WORKSPACE_ARRAY(ctx, uint64_t, ctx->field->limbs);
    fe *point = point_new(ctx, 1);
    bool proof_is_cheap = ctx->plan->two_adicity >= decisive_bits(ctx->field);
    bool verdict = prove || proof_is_cheap || ctx->field->bits < RANDOM_TEST_BITS
                       ? prove_by_order(ctx, &proof, point)
                       : test_random_point(ctx, &proof, point);
    workspace_release(ctx, mark);
    return verdict;
}
