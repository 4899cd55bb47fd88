/* How an isogeny of secret degree covers the (ell - 1) / 2 multiples of its kernel generator.
 *
 * With b baby steps, row i of the box covers the odd multiples between 4 b i and 4 b (i + 1), as in
 * square-root Velu. The nearest whole number of rows is used, and the slot's further rows are
 * masked out, so a wide slot costs no more than its largest prime. Rows that fall short of ell
 * leave out the multiples 2, 4, ..., which are multiplied in as leftovers. Rows that overshoot
 * cover infinity and then 2, 4, ... a second time, which are divided out. Either way there are
 * fewer than b.
 *
 * Without a box, the leftovers are all the multiples 1, 2, 3, ...: plain Velu.
 *
 * A dummy-free slot masks no row. It takes those that its smallest prime fills, and finds the
 * leftovers from the largest down, so that the ones it needs depend on all the others. */
#ifndef CSIDH_LAYOUT_H
#define CSIDH_LAYOUT_H

#include "base/secret.h"
#include "csidh.h"

/* Public: the extremes over the slot's primes. */
typedef struct {
    size_t baby_steps, chunk;
    size_t rows, fewest_rows;
    size_t leftovers, fewest_leftovers;
    bool fixed_rows, descending;
} csidh_layout;

/* Secret: what one of the slot's primes needs. */
typedef struct {
    uint64_t ell, rows, leftovers;
    mask overshoots;
} csidh_cover;

csidh_layout csidh_layout_for(const csidh_plan *plan, const csidh_slot *slot, size_t points);
csidh_cover csidh_cover_for(const csidh_plan *plan, const csidh_slot *slot,
                            const csidh_layout *layout, uint32_t index);

#endif
