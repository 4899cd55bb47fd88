/* Scalar multiplication by differential addition chains. */
#include "curve/curve.h"

/* results[i] = ps[i] + qs[i], or 2 ps[i] if qs is NULL. */
static void step_all(csidh_context *ctx, const fe *curve, size_t count, fe *results, const fe *ps,
                     const fe *qs, const fe *differences) {
    csidh_mark mark = workspace_mark(ctx);
    csidh_point_step *steps = WORKSPACE_ARRAY(ctx, csidh_point_step, count);
    for (size_t i = 0; i < count; i++)
        steps[i] = (csidh_point_step){point_at(ctx, results, i), point_at(ctx, ps, i),
                                      qs ? point_at(ctx, qs, i) : NULL,
                                      qs ? point_at(ctx, differences, i) : NULL};
    csidh_point_steps(ctx, curve, steps, count);
    workspace_release(ctx, mark);
}

void csidh_points_double(csidh_context *ctx, const fe *curve, fe *points, size_t count,
                         size_t doublings) {
    while (doublings--) step_all(ctx, curve, count, points, points, NULL, NULL);
}

typedef struct {
    csidh_chain chain;
    bool secret;
    uint32_t shortest, longest; /* public bounds on the chain's length */
} padded_chain;

static void run_chain(csidh_context *ctx, const fe *curve, fe *points, size_t count,
                      padded_chain padded) {
    csidh_mark mark = workspace_mark(ctx);
    fe *a = point_new(ctx, count), *b = point_new(ctx, count), *c = point_new(ctx, count);
    fe *next = point_new(ctx, count), *product = point_new(ctx, count);
    fp_copy(ctx, a, points, 2 * count);
    step_all(ctx, curve, count, b, a, NULL, NULL);
    step_all(ctx, curve, count, c, b, a, a);
    for (uint32_t step = 0;; step++) {
        if (step == padded.shortest) fp_copy(ctx, product, c, 2 * count);
        if (step > padded.shortest)
            csidh_fp_copy_if(ctx, product, c, 2 * count, mask_equal(step, padded.chain.length));
        if (step == padded.longest) break;

        uint32_t swap = padded.chain.swaps >> step & 1;
        fe *dropped = a;
        if (padded.secret)
            csidh_fp_swap_if(ctx, a, b, 2 * count, mask_from_bit(swap));
        else if (swap)
            dropped = b, b = a;
        step_all(ctx, curve, count, next, c, b, dropped);
        a = b, b = c, c = next, next = dropped;
    }
    /* If a difference was infinity, all that follows is (0 : 0). The point's order then divides
     * that difference, so it is prime to the chain's prime and the point can stand for its
     * multiple. */
    for (size_t i = 0; i < count; i++) {
        const fe *multiple = point_at(ctx, product, i);
        csidh_fp_copy_if(ctx, point_at(ctx, points, i), multiple, 2,
                         ~csidh_fp_is_zero(ctx, multiple));
    }
    workspace_release(ctx, mark);
}

void csidh_points_remove_primes(csidh_context *ctx, const fe *curve, fe *points, size_t count,
                                const csidh_prime *primes, size_t prime_count) {
    for (size_t i = 0; i < prime_count; i++) {
        csidh_chain chain = primes[i].chain;
        run_chain(ctx, curve, points, count,
                  (padded_chain){chain, false, chain.length, chain.length});
    }
}

void csidh_points_remove_secret(csidh_context *ctx, const fe *curve, fe *points, size_t count,
                                const csidh_slot *slot, uint32_t index) {
    padded_chain padded = {slot->chains[0], slot->count > 1, slot->chains[0].length,
                           slot->chains[0].length};
    for (uint32_t i = 1; i < slot->count; i++) {
        csidh_chain chain = slot->chains[i];
        mask chosen = mask_equal(i, index);
        padded.chain.swaps = (uint32_t)choose(chosen, chain.swaps, padded.chain.swaps);
        padded.chain.length = (uint32_t)choose(chosen, chain.length, padded.chain.length);
        if (chain.length < padded.shortest) padded.shortest = chain.length;
        if (chain.length > padded.longest) padded.longest = chain.length;
    }
    run_chain(ctx, curve, points, count, padded);
}

void csidh_points_remove_cofactor(csidh_context *ctx, const fe *curve, fe *points, size_t count) {
    const csidh_plan *plan = ctx->plan;
    csidh_points_double(ctx, curve, points, count, plan->two_adicity);
    csidh_points_remove_primes(ctx, curve, points, count, plan->cofactors, plan->cofactor_count);
}
