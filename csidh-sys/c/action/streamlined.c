/* Algorithms 3 and 4 of "Streamlining CSIDH: cost-effective strategies for group actions
 * evaluation".
 *
 * Each step's prime is left on one side only. A step that will not be taken leaves its prime on the
 * side of the step before it, whose first multiplication then removes it for free. */
#include "action/action.h"

static mask is_taken(const csidh_step *step) { return step->real & step->lucky; }

/* Algorithm 4. Sets sides[i] to whether step i's prime is left on the twist. */
static void get_torsion_points(csidh_context *ctx, const csidh_route *route, const fe *curve,
                               fe *pair, mask *sides) {
    mask side = 0;
    for (size_t i = route->step_count; i-- > 0;) {
        const csidh_step *step = &route->steps[i];
        const csidh_slot *slot = step->slot;
        sides[i] = side = choose(is_taken(step), step->negative, side);
        pair_swap_if(ctx, pair, side);
        csidh_points_remove_primes(ctx, curve, point_at(ctx, pair, 1), 1,
                                   ctx->plan->primes + slot->first, slot->count);
        for (uint32_t other = 0; other + 1 < slot->count; other++)
            csidh_points_remove_secret(ctx, curve, pair, 1, slot,
                                       index_without(other, step->index));
        pair_swap_if(ctx, pair, side);
    }
}

/* Lines 11 to 25 of algorithm 3. */
static void walk_downwards(csidh_context *ctx, const csidh_route *route, fe *curve, fe *pair,
                           const mask *sides) {
    fe *kernel = point_new(ctx, 1);
    for (size_t j = route->step_count; j-- > 0;) {
        csidh_step *step = &route->steps[j];
        pair_swap_if(ctx, pair, sides[j]);
        fp_copy(ctx, kernel, pair, 2);
        for (size_t i = j; i-- > 0;) {
            const csidh_step *later = &route->steps[i];
            csidh_points_remove_secret(ctx, curve, kernel, 1, later->slot, later->index);
            if (i + 1 == j) csidh_fp_copy_if(ctx, pair, kernel, 2, ~is_taken(later));
        }
        csidh_route_take(ctx, route, curve, pair, j > 0 ? 2 : 0, kernel, step);
        pair_swap_if(ctx, pair, sides[j]);
        if (j > 0 && j + 1 == route->step_count)
            csidh_points_remove_secret(ctx, curve, pair, 1, step->slot, step->index);
    }
    ctx->counters->rounds++;
}

csidh_status csidh_act_streamlined(csidh_context *ctx, fe *curve, csidh_progress *progress) {
    while (csidh_progress_continues(ctx, progress)) {
        csidh_mark mark = workspace_mark(ctx);
        csidh_attempt attempt = csidh_round_begin(ctx, progress);
        mask *sides = WORKSPACE_ARRAY(ctx, mask, attempt.route.step_count);
        fe *pair = point_new(ctx, 2);
        csidh_pair_random(ctx, curve, pair);
        csidh_route_clear_idle(ctx, &attempt.route, curve, pair);
        get_torsion_points(ctx, &attempt.route, curve, pair, sides);
        walk_downwards(ctx, &attempt.route, curve, pair, sides);
        csidh_round_end(ctx, progress, &attempt);
        workspace_release(ctx, mark);
    }
    return csidh_progress_status(ctx, progress);
}
