/* Choosing the steps of a route, and clearing points for it. */
#include "action/route.h"

csidh_route csidh_route_new(csidh_context *ctx) {
    csidh_route route = {.sides = 2};
    route.steps = WORKSPACE_ARRAY(ctx, csidh_step, ctx->plan->prime_count);
    route.spares = WORKSPACE_ARRAY(ctx, csidh_step, ctx->plan->prime_count);
    return route;
}

/* The step for the chosen prime that has `rank` chosen primes before it. Slot u of M starts at the
 * batch's prime u and leaves M - 1 - u after it, so it holds that prime: dCTIDH's WOMBats. */
static csidh_step step_of_rank(const csidh_batch *batch, const csidh_slot *slot, size_t rank,
                               const mask *chosen, mask invert, const int8_t *exponents) {
    csidh_step step = {.slot = slot, .lucky = MASK_TRUE};
    uint64_t before = 0;
    for (uint32_t i = batch->first; i < slot->first + slot->count; i++) {
        mask counts = chosen[i - batch->first] ^ invert, hit = counts & mask_equal(before, rank);
        step.index |= (uint32_t)(hit & (i - slot->first));
        step.negative |= hit & mask_negative(exponents[i]);
        step.real |= hit & mask_nonzero((uint64_t)exponents[i]);
        before += counts & 1;
    }
    return step;
}

void csidh_route_add(csidh_context *ctx, csidh_route *route, const csidh_batch *batch,
                     const int8_t *exponents) {
    csidh_mark mark = workspace_mark(ctx);
    mask *chosen = WORKSPACE_ARRAY(ctx, mask, batch->size);
    uint64_t dummies = batch->slot_count;
    for (size_t i = 0; i < batch->size; i++) {
        chosen[i] = mask_nonzero((uint64_t)exponents[batch->first + i]);
        dummies -= chosen[i] & 1;
    }
    for (size_t i = 0; i < batch->size; i++) {
        mask dummy = ~chosen[i] & mask_nonzero(dummies);
        chosen[i] |= dummy;
        dummies -= dummy & 1;
    }
    for (size_t u = 0; u < batch->slot_count; u++)
        route->steps[route->step_count++] =
            step_of_rank(batch, &batch->slots[u], u, chosen, 0, exponents);
    for (size_t u = 0; ctx->plan->dummy_free && u < batch->size - batch->slot_count; u++)
        route->spares[route->spare_count++] =
            step_of_rank(batch, &batch->spares[u], u, chosen, MASK_TRUE, exponents);
    workspace_release(ctx, mark);
}

/* Whether any step's slot holds the prime, and if so the sides that must keep it. */
static bool find_keepers(const csidh_route *route, uint32_t prime, mask keep[2]) {
    bool covered = false;
    keep[0] = keep[1] = 0;
    for (const csidh_step *step = route->steps; step < route->steps + route->step_count; step++) {
        if (prime < step->slot->first || prime >= step->slot->first + step->slot->count) continue;
        mask used = step->real & step->lucky & mask_equal(step->index, prime - step->slot->first);
        keep[0] |= used & ~step->negative;
        keep[1] |= used & step->negative;
        covered = true;
    }
    return covered;
}

/* Removes each spare prime from both sides, and each step's prime from the other side. */
static void clear_without_dummies(csidh_context *ctx, const csidh_route *route, const fe *curve,
                                  fe *points) {
    for (const csidh_step *spare = route->spares; spare < route->spares + route->spare_count;
         spare++)
        csidh_points_remove_secret(ctx, curve, points, route->sides, spare->slot, spare->index);
    for (size_t i = 0; route->sides == 2 && i < route->step_count; i++) {
        const csidh_step *step = &route->steps[i];
        pair_swap_if(ctx, points, ~step->negative);
        csidh_points_remove_secret(ctx, curve, points, 1, step->slot, step->index);
        pair_swap_if(ctx, points, ~step->negative);
    }
}

void csidh_route_clear(csidh_context *ctx, const csidh_route *route, const fe *curve, fe *points) {
    const csidh_plan *plan = ctx->plan;
    csidh_mark mark = workspace_mark(ctx);
    fe *before = point_new(ctx, route->sides);
    csidh_points_remove_cofactor(ctx, curve, points, route->sides);
    for (uint32_t prime = 0; prime < plan->prime_count; prime++) {
        mask keep[2];
        bool covered = find_keepers(route, prime, keep);
        if (covered && plan->dummy_free) continue;
        fp_copy(ctx, before, points, 2 * route->sides);
        csidh_points_remove_primes(ctx, curve, points, route->sides, &plan->primes[prime], 1);
        if (route->sides == 1) keep[0] |= keep[1];
        for (size_t side = 0; covered && side < route->sides; side++)
            csidh_fp_copy_if(ctx, point_at(ctx, points, side), point_at(ctx, before, side), 2,
                             keep[side]);
    }
    if (plan->dummy_free) clear_without_dummies(ctx, route, curve, points);
    workspace_release(ctx, mark);
}
