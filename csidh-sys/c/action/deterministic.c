/* dCTIDH (Campos, Hellenbrand, Meyer and Reijnders), and dCSIDH, whose batches are single primes.
 * Exponents are -1, 0 or 1 and the given points have full torsion, so one route does it all. */
#include "action/action.h"

void csidh_act_deterministic(csidh_context *ctx, fe *curve, const csidh_public *from,
                             const int8_t *exponents) {
    const csidh_plan *plan = ctx->plan;
    csidh_route route = csidh_route_new(ctx);
    for (size_t b = 0; b < plan->batch_count; b++)
        if (plan->batches[b].bound > 0) csidh_route_add(ctx, &route, &plan->batches[b], exponents);
    fe *points = point_new(ctx, 2);
    route.has_cofactor = !from->has_cleared;
    for (size_t side = 0; side < 2; side++) {
        if (from->has_cleared)
            csidh_point_import(ctx, point_at(ctx, points, side), from->cleared[side]);
        else
            csidh_point_from_small(ctx, point_at(ctx, points, side), from->x[side]);
    }
    csidh_route_clear(ctx, &route, curve, points);
    csidh_route_walk(ctx, &route, curve, points, plan->strategy);
}
