/* Products of two blocks of digits, on vectors of LANES lanes. avx2.h has the method and bounds. */
#include "base/check.h"

#define TARGET __attribute__((target("avx2,fma")))
#define KERNEL static inline __attribute__((always_inline)) TARGET
#define ROUTINE static __attribute__((noinline)) TARGET
#define UNROLLED _Pragma("GCC unroll 22")

typedef double reals __attribute__((vector_size(8 * LANES), may_alias));
typedef uint64_t columns __attribute__((vector_size(8 * LANES), may_alias));

/* The field's constants fill four lanes whatever LANES is, so all digits are spaced like that. */
typedef struct __attribute__((aligned(32), may_alias)) {
    reals value;
} digit;

#define LOW_BITS 0x4338000000000000U  /* of LOW_MAGIC */
#define HIGH_BITS 0x4628000000000000U /* of HIGH_MAGIC */

KERNEL reals all(double value) { return (reals){0} + value; }

KERNEL void check_within(reals value, double centre, double bound) {
    reals distance = (reals)((columns)(value - centre) & (UINT64_MAX >> 1));
    CHECK(!SIGNS(bound - distance));
}

/* A column in progress: its sum is (high - HIGH_MAGIC) + (low - LOW_MAGIC). */
typedef struct {
    reals high, low;
} running_column;

/* These two are assembly because compilers reorder the steps and then spill. */
KERNEL running_column start_column(reals a, const reals *b) {
    static const _Alignas(32) double magic[4] = {HIGH_MAGIC, HIGH_MAGIC, HIGH_MAGIC, HIGH_MAGIC};
    running_column column;
    __asm__ volatile("vmovapd %[b], %[high]\n\t"
                     "vfmadd213pd %[magic], %[a], %[high]\n\t"
                     "vsubpd %[high], %[both], %[low]\n\t"
                     "vfmadd231pd %[b], %[a], %[low]"
                     : [high] "=&x"(column.high), [low] "=&x"(column.low)
                     : [a] "x"(a), [b] "m"(*b), [magic] "m"(*(const reals *)magic),
                       [both] "x"(all(HIGH_MAGIC + LOW_MAGIC)));
    return column;
}

KERNEL void extend_column(running_column *column, reals a, const reals *b) {
    reals next;
    __asm__ volatile("vmovapd %[b], %[next]\n\t"
                     "vfmadd213pd %[high], %[a], %[next]\n\t"
                     "vsubpd %[next], %[high], %[high]\n\t"
                     "vfmadd231pd %[b], %[a], %[high]\n\t"
                     "vaddpd %[high], %[low], %[low]"
                     : [next] "=&x"(next), [high] "+&x"(column->high), [low] "+x"(column->low)
                     : [a] "x"(a), [b] "m"(*b));
    column->high = next;
}

/* Which terms a[i] b[j] of a block product to take. All of it is known at compile time. */
typedef struct {
    int first_column, end_column, first_j;
    /* Only i <= j: b holds twice the digits, and then the digits themselves for i = j. */
    bool square;
} region;

KERNEL bool has_term(region r, int i, int j) {
    return j >= r.first_j && j < BLOCK && i + j >= r.first_column && i + j < r.end_column &&
           (!r.square || i <= j);
}

KERNEL int first_row(int column) { return column < BLOCK ? 0 : column - BLOCK + 1; }

KERNEL int last_row(region r, int column) {
    int last = r.square ? column / 2 : column - r.first_j;
    return last < BLOCK ? last : BLOCK - 1;
}

KERNEL bool has_column(region r, int column) {
    return column >= r.first_column && column < r.end_column &&
           first_row(column) <= last_row(r, column);
}

enum { CHAINS = 4 };

/* t[0 .. 22) += the region of a * b.
 *
 * One column is a serial chain of roundings, so CHAINS of them advance together, row by row.
 * Columns c and c + 11 have 11 terms between them and share a chain. */
KERNEL void add_region(columns *restrict t, const digit *a, const digit *b, region r) {
    columns carries[2 * BLOCK]; /* each lives in a register from one column to the next */
    UNROLLED for (int group = 0; group < BLOCK; group += CHAINS) {
        running_column chains[CHAINS];
        UNROLLED for (int i = 0; i < BLOCK; i++) {
            reals row = a[i].value;
            UNROLLED for (int n = 0; n < CHAINS; n++) {
                int column = group + n < i ? group + n + BLOCK : group + n, j = column - i;
                if (group + n >= BLOCK || !has_term(r, i, j)) continue;
                const reals *factor = &b[r.square && i == j ? BLOCK + j : j].value;
                if (i == first_row(column))
                    chains[n] = start_column(row, factor);
                else
                    extend_column(&chains[n], row, factor);
                if (i != last_row(r, column)) continue;
                check_within(chains[n].high, HIGH_MAGIC, 0x1.8p97);
                check_within(chains[n].low, LOW_MAGIC, 0x1p50);

                /* The high part goes to the next column: with its low part if that is still to
                 * come in this group, and at once otherwise. */
                bool takes = n > 0 && has_column(r, column - 1);
                bool gives = n + 1 < CHAINS && group + n + 1 < BLOCK && has_column(r, column + 1);
                columns sum = (columns)chains[n].low;
                if (takes) sum += carries[column - 1];
                t[column] += sum - (takes ? LOW_BITS + HIGH_BITS : LOW_BITS);
                if (gives)
                    carries[column] = (columns)chains[n].high;
                else
                    t[column + 1] += (columns)chains[n].high - HIGH_BITS;
                __asm__ volatile("" : : : "memory");
            }
        }
    }
}

ROUTINE void add_product(columns *restrict t, const digit *a, const digit *b) {
    add_region(t, a, b, (region){0, 2 * BLOCK, 0, false});
}

/* t += a * b, where b is a or -a. `room` holds two blocks. */
ROUTINE void add_square(columns *restrict t, const digit *a, const digit *b, digit *room) {
    UNROLLED for (int i = 0; i < BLOCK; i++) {
        room[BLOCK + i] = b[i];
        room[i].value = b[i].value + b[i].value;
    }
    add_region(t, a, room, (region){0, 2 * BLOCK, 0, true});
}
