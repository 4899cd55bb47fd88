/* The constant-time algorithms with a bound for each prime: one point and nonnegative exponents
 * (Meyer, Campos and Reith), two points (Onuki, Aikawa, Yamazaki and Takagi), and two points with
 * steps that cancel in place of dummies (Cervantes-Vazquez et al.).
 *
 * SIMBA deals the primes into prides, which take their rounds in turn and are merged at the end. */
#include "action/action.h"

csidh_status csidh_act_simba(csidh_context *ctx, fe *curve, csidh_progress *progress) {
    const csidh_plan *plan = ctx->plan;
    size_t sides = plan->key_space == CSIDH_KEYS_NONNEGATIVE ? 1 : 2, prides = plan->prides;
    while (csidh_progress_continues(ctx, progress)) {
        bool merged = progress->rounds >= prides * plan->pride_rounds;
        for (size_t b = 0; b < plan->batch_count; b++)
            progress->invited[b] = merged || b % prides == progress->rounds % prides;
        csidh_round(ctx, curve, progress, sides);
    }
    return csidh_progress_status(ctx, progress);
}
