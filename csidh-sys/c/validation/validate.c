#include "base/limbs.h"
#include "validation/validation.h"

static csidh_status check_points(csidh_context *ctx, const fe *curve, const uint16_t x[2]) {
    const csidh_plan *plan = ctx->plan;
    fe *point = point_new(ctx, 1);
    for (int side = 0; side < 2; side++) {
        csidh_point_from_small(ctx, point, x[side]);
        if (csidh_point_side(ctx, curve, point) != 1 - 2 * side) return CSIDH_WRONG_SIDE;
    }
    size_t lacking;
    csidh_torsion torsion = csidh_pair_torsion_var(ctx, curve, x, &lacking);
    if (torsion != CSIDH_TORSION_FULL)
        return torsion == CSIDH_TORSION_FOREIGN ? CSIDH_ORDINARY : CSIDH_MISSING_TORSION;

    /* The pairing has shown a point whose order is the product of the primes. */
    const uint64_t *order = csidh_product_of_primes(ctx, plan->primes, plan->prime_count);
    if (order_is_decisive(ctx->field, limbs_bits_var(order, ctx->field->limbs))) return CSIDH_OK;
    return csidh_is_supersingular_var(ctx, curve, true) ? CSIDH_OK : CSIDH_ORDINARY;
}

static csidh_status validate(csidh_context *ctx, const csidh_public *key, csidh_check check) {
    const fe *curve = csidh_curve_import(ctx, key->a);
    fe *discriminant = fp_new(ctx, 1);
    fp_mul(ctx, discriminant, curve, curve_d(ctx, curve));
    int64_t symbol = csidh_fp_legendre(ctx, discriminant);
    if (symbol == 0) return CSIDH_SINGULAR;
    if (symbol == 1) return CSIDH_FULL_TWO_TORSION;
    if (check == CSIDH_CHECK_POINTS) return check_points(ctx, curve, key->x);
    bool prove = check == CSIDH_PROVE_CURVE;
    return csidh_is_supersingular_var(ctx, curve, prove) ? CSIDH_OK : CSIDH_ORDINARY;
}

csidh_status csidh_validate_var(csidh_call *call, const csidh_public *key, csidh_check check) {
    csidh_context *ctx = csidh_enter(call);
    return csidh_leave(ctx, validate(ctx, key, check));
}
