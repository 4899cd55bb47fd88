#include "action/action.h"

csidh_status csidh_act(csidh_call *call, uint64_t *result, const csidh_public *from,
                       const int8_t *exponents) {
    csidh_status status = csidh_check_key(call->plan, exponents);
    memset(result, 0, CSIDH_MAX_LIMBS * sizeof *result);
    if (status != CSIDH_OK) return status;

    csidh_context *ctx = csidh_enter(call);
    fe *curve = csidh_curve_import(ctx, from->a), *a = fp_new(ctx, 1);
    switch (ctx->plan->algorithm) {
    case CSIDH_ORIGINAL: status = csidh_act_original_var(ctx, curve, exponents); break;
    case CSIDH_SIMBA: status = csidh_act_simba(ctx, curve, exponents); break;
    case CSIDH_CTIDH: status = csidh_act_ctidh(ctx, curve, exponents); break;
    case CSIDH_DETERMINISTIC: csidh_act_deterministic(ctx, curve, from->x, exponents); break;
    }
    if (status == CSIDH_OK && !ctx->randomness_failed) {
        csidh_curve_coefficient(ctx, a, curve);
        csidh_fp_export(ctx, result, a);
    }
    return csidh_leave(ctx, status);
}
