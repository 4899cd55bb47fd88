/* One pass of isogenies from one pair of points, which every algorithm is made of.
 *
 * A pair is a point of the curve and one of its twist. It is first cleared so that each point keeps
 * just the primes of the steps on its own side. An isogeny then removes its prime from the pair
 * entirely, and a multiplication concerns one point only. Where all steps are known to lie on one
 * side, there is one point in place of the pair. */
#ifndef CSIDH_ROUTE_H
#define CSIDH_ROUTE_H

#include "curve/curve.h"

typedef struct {
    const csidh_slot *slot;
    uint32_t index; /* in the slot */
    mask negative;
    mask real;  /* false for a dummy isogeny */
    mask lucky; /* false if the step must fail so that failures do not tell the primes apart */
    bool done;  /* public, and set by the walk */
} csidh_step;

typedef struct {
    csidh_step *steps, *spares; /* the spares are the unused primes of a dummy-free plan */
    size_t step_count, spare_count;
    size_t sides;
    bool may_fail;
} csidh_route;

/* With room for every batch of the plan. */
csidh_route csidh_route_new(csidh_context *ctx);

/* Adds the batch's steps. `exponents` are -1, 0 or 1 for each prime of the plan, and at most
 * slot_count of the batch's are not 0. */
void csidh_route_add(csidh_context *ctx, csidh_route *route, const csidh_batch *batch,
                     const int8_t *exponents);

/* Takes any points of the curve and twist to those that the walk needs. */
void csidh_route_clear(csidh_context *ctx, const csidh_route *route, const fe *curve, fe *points);

/* Takes the steps, in the order of `splits` from csidh_strategy_optimise. */
void csidh_route_walk(csidh_context *ctx, const csidh_route *route, fe *curve, const fe *points,
                      const uint16_t *splits);

#endif
