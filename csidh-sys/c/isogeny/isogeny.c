/* Matryoshka isogenies: any prime of a slot, at the cost of the slot. */
#include "isogeny/isogeny.h"

#include "isogeny/parts.h"

/* Enough to fill the lanes, and few enough to stay in cache. */
enum { POINTS_AT_ONCE = 4 };

typedef struct {
    csidh_layout layout;
    csidh_cover cover;
    csidh_box box;
    csidh_leftovers leftovers;
    mask apply;
} isogeny;

static csidh_factors new_factors(csidh_context *ctx, const isogeny *phi, size_t ratios) {
    size_t length = phi->layout.rows + phi->leftovers.chunks;
    return (csidh_factors){fp_new(ctx, 2 * ratios * length), length};
}

static void push_points(csidh_context *ctx, const isogeny *phi, fe *points, size_t count) {
    csidh_mark mark = workspace_mark(ctx);
    fe *images = point_new(ctx, count), *forms = fp_new(ctx, QUADRATIC_FORMS * count);
    csidh_factors factors = new_factors(ctx, phi, count);
    for (size_t n = 0; n < count; n++) {
        fe *y = point_at(ctx, images, n), *t = point_z(ctx, y);
        point_to_edwards(ctx, y, point_at(ctx, points, n));
        if (phi->layout.rows == 0 && phi->layout.chunk == 1) continue;
        fp_sqr(ctx, fp_at(ctx, forms, QUADRATIC_FORMS * n + YY), y);
        fp_mul(ctx, fp_at(ctx, forms, QUADRATIC_FORMS * n + YT), y, t);
        fp_sqr(ctx, fp_at(ctx, forms, QUADRATIC_FORMS * n + TT), t);
    }
    fp_flush(ctx);
    if (phi->layout.rows) csidh_box_for_points(ctx, &phi->box, factors, forms, count);
    csidh_leftovers_for_points(ctx, &phi->leftovers, factors, images, forms, count);
    csidh_fp_multiply_runs(ctx, factors.values, 2 * count, factors.length);

    /* An overshooting box covers infinity, which puts a factor x^2 too many in the ratio. */
    fp_copy(ctx, images, points, 2 * count);
    for (size_t n = 0; n < count; n++) {
        fe *x = point_at(ctx, images, n);
        csidh_fp_swap_if(ctx, x, point_z(ctx, x), 1, phi->cover.overshoots);
    }
    for (size_t run = 0; run < 2 * count; run++)
        fp_sqr(ctx, factor_at(ctx, factors, run, 0), factor_at(ctx, factors, run, 0));
    fp_flush(ctx);
    for (size_t run = 0; run < 2 * count; run++)
        fp_mul(ctx, fp_at(ctx, images, run), fp_at(ctx, images, run),
               factor_at(ctx, factors, run, 0));
    fp_flush(ctx);
    csidh_fp_copy_if(ctx, points, images, 2 * count, phi->apply);
    workspace_release(ctx, mark);
}

static void square_both(csidh_context *ctx, fe *powers) {
    for (size_t i = 0; i < 2; i++) fp_sqr(ctx, fp_at(ctx, powers, i), fp_at(ctx, powers, i));
    fp_flush(ctx);
}

static void multiply_both(csidh_context *ctx, fe *powers, const fe *by) {
    for (size_t i = 0; i < 2; i++)
        fp_mul(ctx, fp_at(ctx, powers, i), fp_at(ctx, powers, i), fp_at(ctx, by, i));
    fp_flush(ctx);
}

/* One pass over the bits of ell gives a^ell H^8, if H joins three squarings from the end. */
static void map_curve(csidh_context *ctx, const isogeny *phi, fe *curve, const csidh_slot *slot) {
    csidh_mark mark = workspace_mark(ctx);
    csidh_factors factors = new_factors(ctx, phi, 1);
    if (phi->layout.rows) csidh_box_for_curve(ctx, &phi->box, factors);
    csidh_leftovers_for_curve(ctx, &phi->leftovers, factors);
    csidh_fp_multiply_runs(ctx, factors.values, 2, factors.length);

    uint32_t possible = 0; /* the bits that any of the slot's primes has */
    for (size_t i = 0; i < slot->count; i++) possible |= ctx->plan->primes[slot->first + i].ell;
    fe *image = fp_new(ctx, 2), *by = fp_new(ctx, 2);
    for (int top = 31 - __builtin_clz(possible | 8), bit = top; bit >= 0; bit--) {
        for (size_t i = 0; i < 2; i++) fp_copy(ctx, fp_at(ctx, by, i), ctx->one, 1);
        csidh_fp_copy_if(ctx, by, curve, 2, mask_from_bit(phi->cover.ell >> bit));
        if (bit == top) {
            fp_copy(ctx, image, by, 2);
        } else {
            square_both(ctx, image);
            if (possible >> bit & 1) multiply_both(ctx, image, by);
        }
        if (bit != 3) continue;
        for (size_t i = 0; i < 2; i++)
            fp_copy(ctx, fp_at(ctx, by, i), factor_at(ctx, factors, i, 0), 1);
        multiply_both(ctx, image, by);
    }
    csidh_fp_copy_if(ctx, curve, image, 2, phi->apply);
    workspace_release(ctx, mark);
}

void csidh_isogeny(csidh_context *ctx, fe *curve, fe *points, size_t count, const fe *kernel,
                   const csidh_slot *slot, uint32_t index, mask apply) {
    csidh_mark mark = workspace_mark(ctx);
    isogeny phi = {.layout = csidh_layout_for(ctx->plan, slot, count), .apply = apply};
    phi.cover = csidh_cover_for(ctx->plan, slot, &phi.layout, index);
    csidh_multiples multiples = csidh_kernel_multiples(ctx, curve, kernel, &phi.layout);
    if (phi.layout.rows)
        phi.box = csidh_box_prepare(ctx, curve, &multiples, &phi.layout, &phi.cover);
    phi.leftovers = csidh_leftovers_prepare(ctx, &multiples, &phi.layout, &phi.cover);
    for (size_t done = 0; done < count; done += POINTS_AT_ONCE)
        push_points(ctx, &phi, point_at(ctx, points, done),
                    count - done < POINTS_AT_ONCE ? count - done : POINTS_AT_ONCE);
    map_curve(ctx, &phi, curve, slot);
    ctx->counters->isogenies++;
    workspace_release(ctx, mark);
}
