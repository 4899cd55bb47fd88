/* One round of the randomised algorithms (Banegas et al., "CTIDH: faster constant-time CSIDH",
 * algorithm 4). */
#include "action/action.h"

/* A step succeeds two times in three or more, and a bound is at most 127. So on a valid curve this
 * is out of reach, and it only stops a loop on a broken source of randomness. */
enum { MAX_ROUNDS = 1 << 14 };

csidh_progress csidh_progress_start(csidh_context *ctx, const int8_t *exponents) {
    const csidh_plan *plan = ctx->plan;
    csidh_progress progress = {0};
    progress.exponents = WORKSPACE_ARRAY(ctx, int8_t, plan->prime_count);
    progress.budgets = WORKSPACE_ARRAY(ctx, uint32_t, plan->batch_count);
    progress.invited = WORKSPACE_ARRAY(ctx, bool, plan->batch_count);
    memcpy(progress.exponents, exponents, plan->prime_count);
    for (size_t b = 0; b < plan->batch_count; b++) {
        progress.budgets[b] = plan->batches[b].bound;
        progress.invited[b] = true;
    }
    return progress;
}

csidh_status csidh_progress_status(const csidh_context *ctx, const csidh_progress *progress) {
    for (size_t b = 0; b < ctx->plan->batch_count; b++)
        if (progress->budgets[b] > 0) return CSIDH_NO_POINTS;
    return CSIDH_OK;
}

bool csidh_progress_continues(const csidh_context *ctx, const csidh_progress *progress) {
    return csidh_progress_status(ctx, progress) != CSIDH_OK && progress->rounds < MAX_ROUNDS &&
           !ctx->randomness_failed;
}

/* Sets `wanted` to the sign of the batch's first nonzero exponent, at its place. With none left, a
 * dummy-free plan steps forward at the first prime, and the next round takes that back. */
static void choose_step(const csidh_plan *plan, const csidh_batch *batch, const int8_t *exponents,
                        int8_t *wanted) {
    mask found = 0;
    for (size_t i = batch->first; i < batch->first + batch->size; i++) {
        mask nonzero = mask_nonzero((uint64_t)exponents[i]);
        wanted[i] = (int8_t)((mask_negative(exponents[i]) | 1) & nonzero & ~found);
        found |= nonzero;
    }
    if (plan->dummy_free) wanted[batch->first] = (int8_t)(wanted[batch->first] | (int)(~found & 1));
}

/* A real step finds its kernel with probability 1 - 1 / ell, and a dummy needs none. The coin
 * brings both down to 1 - 1 / (the slot's smallest prime), to within 2^-64. */
static mask toss_coin(csidh_context *ctx, const csidh_step *step) {
    const csidh_prime *primes = ctx->plan->primes + step->slot->first;
    if (step->slot->count == 1 && ctx->plan->dummy_free) return MASK_TRUE;
    uint64_t smallest = primes[0].ell, ell = 0, draw;
    for (uint32_t i = 0; i < step->slot->count; i++)
        ell |= primes[i].ell & mask_equal(i, step->index);
    uint64_t lucky = (smallest - 1) * choose(step->real, ell, 1);
    uint64_t all = smallest * choose(step->real, ell - 1, 1);
    csidh_random(ctx, &draw, sizeof draw);
    return mask_less((uint64_t)((uint128)draw * all >> 64), lucky);
}

static const uint16_t *find_strategy(csidh_context *ctx, const csidh_route *route) {
    size_t count = route->step_count;
    uint16_t *splits = WORKSPACE_ARRAY(ctx, uint16_t, count);
    csidh_mark mark = workspace_mark(ctx);
    const csidh_slot **slots = WORKSPACE_ARRAY(ctx, const csidh_slot *, count);
    for (size_t i = 0; i < count; i++) slots[i] = route->steps[i].slot;
    csidh_strategy_optimise(splits, slots, count, route->sides,
                            WORKSPACE_ARRAY(ctx, uint64_t, count * count));
    workspace_release(ctx, mark);
    return splits;
}

static bool takes_part(const csidh_progress *progress, size_t batch) {
    return progress->invited[batch] && progress->budgets[batch] > 0;
}

void csidh_round(csidh_context *ctx, fe *curve, csidh_progress *progress, size_t sides) {
    const csidh_plan *plan = ctx->plan;
    csidh_mark mark = workspace_mark(ctx);
    int8_t *wanted = WORKSPACE_ARRAY(ctx, int8_t, plan->prime_count);
    csidh_route route = csidh_route_new(ctx);
    for (size_t b = 0; b < plan->batch_count; b++) {
        if (!takes_part(progress, b)) continue;
        choose_step(plan, &plan->batches[b], progress->exponents, wanted);
        csidh_route_add(ctx, &route, &plan->batches[b], wanted);
    }
    route.may_fail = true;
    route.sides = route.step_count == 1 ? 1 : sides;
    progress->rounds++;
    if (route.step_count > 0) {
        for (size_t i = 0; i < route.step_count; i++)
            route.steps[i].lucky = toss_coin(ctx, &route.steps[i]);
        fe *points = point_new(ctx, 2);
        csidh_pair_random(ctx, curve, points);
        if (route.sides == 1) pair_swap_if(ctx, points, route.steps[0].negative);
        csidh_route_clear(ctx, &route, curve, points);
        csidh_route_walk(ctx, &route, curve, points, find_strategy(ctx, &route));
    }

    const csidh_step *step = route.steps;
    for (size_t b = 0; b < plan->batch_count; b++) {
        if (!takes_part(progress, b) || !(step++)->done) continue;
        const csidh_batch *batch = &plan->batches[b];
        progress->budgets[b]--;
        for (size_t i = batch->first; i < batch->first + batch->size; i++)
            progress->exponents[i] = (int8_t)(progress->exponents[i] - wanted[i]);
    }
    workspace_release(ctx, mark);
}
