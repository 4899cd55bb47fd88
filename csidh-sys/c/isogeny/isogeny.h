#ifndef CSIDH_ISOGENY_H
#define CSIDH_ISOGENY_H

#include "curve/curve.h"

/* If `apply`, replaces `curve` by its quotient by <kernel>, and the points by their images.
 *
 * Requires: `kernel` has the order of the slot's prime `index`, unless `apply` is false; the points
 *           have odd order. No two arguments overlap.
 * Timing:   depends only on `slot` and `count`. */
void csidh_isogeny(csidh_context *ctx, fe *curve, fe *points, size_t count, const fe *kernel,
                   const csidh_slot *slot, uint32_t index, mask apply);

#endif
