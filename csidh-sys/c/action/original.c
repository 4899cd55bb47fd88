/* The original algorithm (Castryck, Lange, Martindale, Panny and Renes). Its time reveals the key:
 * it takes only the isogenies that the exponents ask for, one sign at a time. */
#include "action/action.h"

csidh_status csidh_act_original_var(csidh_context *ctx, fe *curve, csidh_progress *progress) {
    size_t count = ctx->plan->prime_count;
    for (size_t i = 0; i < count; i++)
        progress->budgets[i] = (uint32_t)magnitude(progress->exponents[i]);
    for (int sign = 1; csidh_progress_continues(ctx, progress); sign = -sign) {
        for (size_t i = 0; i < count; i++) progress->invited[i] = progress->exponents[i] * sign > 0;
        csidh_round(ctx, curve, progress, 1);
    }
    return csidh_progress_status(ctx, progress);
}
