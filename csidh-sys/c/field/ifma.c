/* The ifma back end, apart from its products: additions, conversions and constants. */
#include "field/ifma.h"

#ifdef CSIDH_X86_64

#include <string.h>

#include "base/check.h"
#include "base/limbs.h"

typedef uint64_t words8 __attribute__((vector_size(64), may_alias));

/* A reduced sum is under 2^MULTIPLE_BITS p. */
enum { MULTIPLE_BITS = 8 };
_Static_assert(CSIDH_IFMA_WORDS + 2 <= 1 << MULTIPLE_BITS, "B fits");

IFMA_TARGET static void add(const csidh_field *field, fe *r, const fe *a, const fe *b) {
    for (size_t i = 0, n = field->words / IFMA_LANES; i < n; i++)
        ((words8 *)r)[i] = ((const words8 *)a)[i] + ((const words8 *)b)[i];
}

IFMA_TARGET static void sub(const csidh_field *field, fe *r, const fe *a, const fe *b) {
    for (size_t i = 0, n = field->words / IFMA_LANES; i < n; i++)
        ((words8 *)r)[i] = ((const words8 *)a)[i] - ((const words8 *)b)[i];
}

IFMA_TARGET static void exchange_if(const csidh_field *field, fe *a, const fe *b, fe *b_out,
                                    const mask *exchange) {
    words8 chosen; /* in assembly, to keep it out of the general registers */
    __asm__("vpbroadcastq %1, %0" : "=v"(chosen) : "m"(*exchange));
    for (size_t i = 0, n = field->words / IFMA_LANES; i < n; i++) {
        words8 x = ((const words8 *)a)[i], y = ((const words8 *)b)[i];
        words8 change = (x ^ y) & chosen;
        ((words8 *)a)[i] = x ^ change;
        if (b_out) ((words8 *)b_out)[i] = y ^ change;
    }
}

static void split_digits(const csidh_field *field, uint64_t *digits, const uint64_t *limbs,
                         size_t shift) {
    for (size_t i = 0; i < field->words; i++)
        digits[i] = limbs_window(limbs, field->limbs, IFMA_BITS * i + shift, IFMA_BITS);
}

static void from_limbs(const csidh_field *field, fe *r, const uint64_t *limbs) {
    split_digits(field, (uint64_t *)r, limbs, 0);
}

/* r = a - factor * p, carried out. Returns whether that is negative. */
static mask less_multiple(const csidh_field *field, uint64_t *r, const uint64_t *a,
                          uint64_t factor) {
    int64_t carry = 0;
    for (size_t i = 0; i < field->words; i++) {
        carry += (int64_t)(a[i] - factor * field->ifma.p[i]);
        r[i] = (uint64_t)carry & IFMA_MASK;
        carry >>= IFMA_BITS;
    }
    return mask_negative(carry);
}

/* The lowest digit says which multiple of p it would have to be. */
static mask is_zero(const csidh_field *field, const fe *a) {
    const uint64_t *digits = (const uint64_t *)a;
    uint64_t factor = (0 - digits[0] * field->minus_inverse) & ((1U << MULTIPLE_BITS) - 1);
    uint64_t rest[CSIDH_IFMA_WORDS], any = less_multiple(field, rest, digits, factor);
    for (size_t i = 0; i < field->words; i++) any |= rest[i];
    return ~mask_nonzero(any);
}

static void to_limbs(const csidh_field *field, uint64_t *limbs, const fe *a) {
    const uint64_t *digits = (const uint64_t *)a;
    uint64_t rest[CSIDH_IFMA_WORDS], quotient = 0;
    for (uint64_t bit = 1U << (MULTIPLE_BITS - 1); bit > 0; bit >>= 1)
        quotient |= bit & ~less_multiple(field, rest, digits, quotient | bit);
    CHECK(quotient < field->words + 2);
    less_multiple(field, rest, digits, quotient);
    memset(limbs, 0, field->limbs * sizeof *limbs);
    for (size_t i = 0; i < field->words; i++)
        limbs_place(limbs, field->limbs, IFMA_BITS * i, rest[i]);
}

/* r = (a * factor + addend) / 2^(52 drop), which must be exact. */
static void scale_digits(uint64_t *r, const uint64_t *a, uint64_t factor, const uint64_t *addend,
                         size_t words, size_t drop) {
    uint128 carry = 0;
    for (size_t i = 0; i < words + drop; i++) {
        if (i < words) carry += (uint128)a[i] * factor + addend[i];
        if (i >= drop) r[i - drop] = (uint64_t)carry & IFMA_MASK;
        carry >>= IFMA_BITS;
    }
}

/* Each digit borrows 2^59 from the next. The last may wrap, and only its low 52 bits are read. */
static void find_bias(csidh_field *field) {
    uint64_t *bias = field->ifma.bias;
    scale_digits(bias, field->ifma.p, 64 * (field->words + 2), field->zero, field->words, 0);
    for (size_t i = 0; i + 1 < field->words; i++) {
        bias[i] += (uint64_t)1 << 59;
        bias[i + 1] -= (uint64_t)1 << (59 - IFMA_BITS);
    }
}

/* Row i is 2^(52 (i + 1 - words)) mod p: the row above it, after one Montgomery step. */
static void find_folds(csidh_field *field) {
    size_t words = field->words;
    uint64_t *row = field->ifma_folds + (words - 1) * words;
    memset(row, 0, words * sizeof *row);
    for (row[0] = 1; row > field->ifma_folds; row -= words)
        scale_digits(row - words, field->ifma.p, row[0] * field->minus_inverse & IFMA_MASK, row,
                     words, 1);
}

static size_t spare_bits(size_t words) {
    uint64_t operand = 128 * (words + 2), load = CSIDH_MAX_TERMS * operand * operand;
    return limbs_bits_var(&load, 1);
}

void csidh_ifma_init(csidh_field *field) {
    static const csidh_kernels kernels = {csidh_ifma_run_sums, add,     sub, exchange_if, is_zero,
                                          from_limbs,          to_limbs};
    field->kernels = &kernels;
    while (IFMA_BITS * field->words < field->bits + spare_bits(field->words))
        field->words += IFMA_LANES;
    field->r_bits = IFMA_BITS * field->words;
    split_digits(field, field->ifma.p, field->p, 0);
    find_bias(field);

    const size_t vector_bits = (size_t)IFMA_BITS * IFMA_LANES;
    size_t twos = 0;
    while (!limbs_window(field->p_plus_one, field->limbs, twos, 1)) twos++;
    if (twos < IFMA_SPARSE_VECTORS * vector_bits) {
        find_folds(field);
        return;
    }
    field->zero_words = twos / vector_bits * IFMA_LANES;
    split_digits(field, field->ifma.cofactor, field->p_plus_one, IFMA_BITS * field->zero_words);
}

#endif
