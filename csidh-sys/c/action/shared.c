/* What two CTIDH actions from one curve can share (section 4 of "Streamlining CSIDH"): a round of
 * steps that both keys have, and the points for the round after it.
 *
 * Unlike the other algorithms this one reveals something of its keys: docs/security.md says what.
 */
#include "action/action.h"

/* Whether two keys have a common step shows. So only batches where they nearly always do are tried:
 * those with several primes, most of whose exponents are not zero. */
static bool is_likely_common(const csidh_batch *batch) {
    return batch->size >= 4 && 2 * batch->bound >= 3 * batch->size;
}

/* Sets `common` to the signs that both keys have. Returns whether there is any. */
static mask find_common(const csidh_batch *batch, const csidh_progress both[2], int8_t *common) {
    mask any = 0;
    for (size_t i = batch->first; i < batch->first + batch->size; i++) {
        mask agree = mask_negative(-(both[0].exponents[i] * both[1].exponents[i]));
        common[i] = (int8_t)((mask_negative(both[0].exponents[i]) | 1) & agree);
        any |= agree;
    }
    return any;
}

/* A step that fails here is left to each action. */
static void common_round(csidh_context *ctx, fe *curve, csidh_progress both[2]) {
    const csidh_plan *plan = ctx->plan;
    csidh_mark mark = workspace_mark(ctx);
    csidh_progress common = csidh_progress_start(ctx, both[0].exponents);
    for (size_t b = 0; b < plan->batch_count; b++)
        common.invited[b] = is_likely_common(&plan->batches[b]) &&
                            declassify(find_common(&plan->batches[b], both, common.exponents),
                                       "a private set reveals the batches that a pair can share");
    csidh_attempt attempt = csidh_round_begin(ctx, &common);
    csidh_round_run(ctx, curve, &attempt.route, 2);
    for (size_t i = 0; i < 2; i++) csidh_round_end(ctx, &both[i], &attempt);
    workspace_release(ctx, mark);
}

/* The steps' two primes in ascending order. If they are the same, another stands in for one. */
static void find_targets(const csidh_step *a, const csidh_step *b, uint32_t targets[2]) {
    uint64_t other = choose(mask_equal(a->index, b->index), mask_equal(a->index, 0) & 1, b->index);
    mask ascending = a->slot->count > 1 ? mask_less(a->index, other) : MASK_TRUE;
    targets[0] = (uint32_t)choose(ascending, a->index, other);
    targets[1] = (uint32_t)choose(ascending, other, a->index);
}

/* Algorithm 5: removes the primes that neither route uses. The routes have the same slots. */
static void clear_for_both(csidh_context *ctx, const csidh_route *a, const csidh_route *b,
                           const fe *curve, fe *pair, uint32_t (*targets)[2]) {
    csidh_route_clear_idle(ctx, a, curve, pair);
    for (size_t i = 0; i < a->step_count; i++) {
        const csidh_slot *slot = a->steps[i].slot;
        find_targets(&a->steps[i], &b->steps[i], targets[i]);
        for (uint32_t n = 0; n + 2 < slot->count; n++)
            csidh_points_remove_secret(
                ctx, curve, pair, 2, slot,
                index_without(index_without(n, targets[i][0]), targets[i][1]));
    }
}

/* Algorithm 6: of the two targets in each batch, keeps the route's own on its side. */
static void clear_for_one(csidh_context *ctx, const csidh_route *route, const fe *curve, fe *pair,
                          uint32_t (*targets)[2]) {
    fe *before = point_new(ctx, 2);
    for (size_t i = 0; i < route->step_count; i++) {
        const csidh_step *step = &route->steps[i];
        for (size_t n = 0; n < 2 && n < step->slot->count; n++) {
            mask keep[2] = {0, 0};
            step_keeps(step, targets[i][n], keep);
            fp_copy(ctx, before, pair, 4);
            csidh_points_remove_secret(ctx, curve, pair, 2, step->slot, targets[i][n]);
            for (size_t side = 0; side < 2; side++)
                csidh_fp_copy_if(ctx, point_at(ctx, pair, side), point_at(ctx, before, side), 2,
                                 keep[side]);
        }
    }
}

void csidh_share_rounds(csidh_context *ctx, fe *const curves[2], csidh_progress both[2]) {
    common_round(ctx, curves[0], both);
    fp_copy(ctx, curves[1], curves[0], 2);
    if (!csidh_progress_continues(ctx, both)) return;

    csidh_mark mark = workspace_mark(ctx);
    csidh_attempt attempts[2];
    for (size_t i = 0; i < 2; i++) attempts[i] = csidh_round_begin(ctx, &both[i]);
    uint32_t(*targets)[2] = workspace_take(ctx, sizeof *targets * attempts[0].route.step_count);
    fe *shared = point_new(ctx, 2), *pair = point_new(ctx, 2);
    csidh_pair_random(ctx, curves[0], shared);
    clear_for_both(ctx, &attempts[0].route, &attempts[1].route, curves[0], shared, targets);
    for (size_t i = 0; i < 2; i++) {
        fp_copy(ctx, pair, shared, 4);
        clear_for_one(ctx, &attempts[i].route, curves[i], pair, targets);
        csidh_route_walk(ctx, &attempts[i].route, curves[i], pair, NULL);
        csidh_round_end(ctx, &both[i], &attempts[i]);
    }
    workspace_release(ctx, mark);
}
