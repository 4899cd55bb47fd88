#include "isogeny/layout.h"

static csidh_cover public_cover(const csidh_layout *layout, uint32_t smallest, uint32_t ell) {
    size_t half = ell / 2, row = 2 * layout->baby_steps, rows = 0;
    if (row) rows = layout->fixed_rows ? (smallest / 2 - 1) / row : (half + row / 2) / row;
    if (rows * row <= half) return (csidh_cover){ell, rows, half - rows * row, 0};
    return (csidh_cover){ell, rows, rows * row - half - 1, MASK_TRUE};
}

csidh_layout csidh_layout_for(const csidh_plan *plan, const csidh_slot *slot, size_t points) {
    const csidh_prime *primes = plan->primes + slot->first;
    csidh_shape shape = slot->shapes[points < CSIDH_SHAPES ? points : CSIDH_SHAPES - 1];
    csidh_layout layout = {.baby_steps = shape.baby_steps,
                           .chunk = shape.chunk,
                           .fewest_rows = SIZE_MAX,
                           .fewest_leftovers = SIZE_MAX,
                           .fixed_rows = plan->dummy_free && slot->count > 1};
    for (size_t i = 0; i < slot->count; i++) {
        csidh_cover cover = public_cover(&layout, primes[0].ell, primes[i].ell);
        if (cover.rows > layout.rows) layout.rows = cover.rows;
        if (cover.rows < layout.fewest_rows) layout.fewest_rows = cover.rows;
        if (cover.leftovers > layout.leftovers) layout.leftovers = cover.leftovers;
        if (cover.leftovers < layout.fewest_leftovers) layout.fewest_leftovers = cover.leftovers;
    }
    /* Going down, a multiple at infinity would be a difference, and spoil those after it. */
    layout.descending = layout.fixed_rows && layout.leftovers < primes[0].ell;
    return layout;
}

csidh_cover csidh_cover_for(const csidh_plan *plan, const csidh_slot *slot,
                            const csidh_layout *layout, uint32_t index) {
    const csidh_prime *primes = plan->primes + slot->first;
    csidh_cover found = {0};
    for (uint32_t i = 0; i < slot->count; i++) {
        csidh_cover cover = public_cover(layout, primes[0].ell, primes[i].ell);
        mask chosen = mask_equal(i, index);
        found.ell |= cover.ell & chosen;
        found.rows |= cover.rows & chosen;
        found.leftovers |= cover.leftovers & chosen;
        found.overshoots |= cover.overshoots & chosen;
    }
    return found;
}
