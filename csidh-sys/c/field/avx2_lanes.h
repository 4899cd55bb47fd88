/* Sums of products and their Montgomery reduction, one in each of LANES lanes.
 *
 * Blocks combine by Karatsuba's identity taken over every pair, with D_i = a_i b_i:
 *
 *     a_i b_j + a_j b_i = (a_i - a_j) (b_j - b_i) + D_i + D_j.
 *
 * That takes n (n + 1) / 2 block products for any n, and lets digits grow by one bit only. Each D_i
 * then belongs at n consecutive blocks, which a running sum settles once for all terms. The
 * identity also works while a is still being found, so the reduction uses it too. */
#include <string.h>

enum { MAX_BLOCKS = CSIDH_MAX_DIGITS / BLOCK };

typedef struct {
    columns *total;    /* 2 n blocks */
    columns *diagonal; /* n + 1 blocks: the sum of D_i, each at block i */
    digit *a, *b;      /* n blocks, and room to round up to whole vectors */
    digit *room;       /* 4 blocks */
    size_t blocks;
} lane_state;

_Static_assert(sizeof(digit) * (BLOCK * (5 * MAX_BLOCKS + 5) + 8) <= CSIDH_KERNEL_SCRATCH,
               "the lanes fit the scratch");

static inline lane_state lay_out(const csidh_context *ctx) {
    size_t blocks = block_count(ctx->field);
    digit *a = ctx->kernel_scratch, *b = a + ctx->field->words, *room = b + ctx->field->words;
    columns *total = (columns *)(room + (size_t)4 * BLOCK);
    return (lane_state){total, total + 2 * blocks * BLOCK, a, b, room, blocks};
}

/* Loads from[lane] - less[lane] into the lanes, and does one round of carries. */
KERNEL void gather_from(digit *out, size_t words, const fe *const from[LANES],
                        const fe *const less[LANES], bool subtract) {
    reals carry = all(0);
    for (size_t i = 0; i < words / LANES; i++) {
        reals v[LANES];
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            v[lane] = ((const reals *)from[lane])[i];
            if (subtract) v[lane] -= ((const reals *)less[lane])[i];
        }
        transpose(v);
        UNROLLED for (int k = 0; k < LANES; k++) {
            check_within(v[k], 0, 0x1p52);
            reals next = fused(v[k], all(1 / RADIX), all(LOW_MAGIC)) - LOW_MAGIC;
            out[LANES * i + (size_t)k].value = fused(next, all(-RADIX), v[k]) + carry;
            check_within(out[LANES * i + (size_t)k].value, 0, DIGIT_BOUND);
            carry = next;
        }
    }
    check_within(carry, 0, 0);
}

/* One side of term `index` of each sum. Lanes without such a term get zero. */
ROUTINE void gather(const csidh_context *ctx, digit *out, const csidh_sum *const *sums,
                    size_t count, size_t index, bool second) {
    const fe *from[LANES], *less[LANES];
    bool subtract = false;
    for (size_t lane = 0; lane < LANES; lane++) {
        from[lane] = less[lane] = ctx->zero;
        if (lane >= count || index >= sums[lane]->length) continue;
        const csidh_term *term = &sums[lane]->terms[index];
        bool use_b = second && !sums[lane]->square;
        const fe *subtrahend = use_b ? term->b_less : term->a_less;
        from[lane] = use_b ? term->b : term->a;
        if (subtrahend) less[lane] = subtrahend, subtract = true;
    }
    if (subtract)
        gather_from(out, ctx->field->words, from, less, true);
    else
        gather_from(out, ctx->field->words, from, less, false);
}

ROUTINE void scatter(const csidh_context *ctx, const csidh_sum *const *sums, size_t count,
                     const digit *in, fe *unused) {
    fe *to[LANES];
    for (size_t lane = 0; lane < LANES; lane++)
        to[lane] = lane < count ? sums[lane]->result : unused;
    for (size_t i = 0, words = ctx->field->words; i < words / LANES; i++) {
        reals v[LANES];
        UNROLLED for (int k = 0; k < LANES; k++) v[k] = in[LANES * i + (size_t)k].value;
        transpose(v);
        UNROLLED for (int lane = 0; lane < LANES; lane++)((reals *)to[lane])[i] = v[lane];
    }
}

KERNEL void subtract_blocks(digit *r, const digit *a, size_t i, size_t j) {
    const digit *x = a + BLOCK * i, *y = a + BLOCK * j;
    UNROLLED for (int k = 0; k < BLOCK; k++) r[k].value = x[k].value - y[k].value;
}

/* Adds what block i of a and b gives with itself and with the blocks from `first` up to it. */
KERNEL void add_pairs(const lane_state *s, const digit *a, const digit *b, size_t first, size_t i,
                      bool square) {
    digit *a_gap = s->room, *b_gap = a_gap + BLOCK, *room = b_gap + BLOCK;
    if (square)
        add_square(s->diagonal + BLOCK * i, a + BLOCK * i, a + BLOCK * i, room);
    else
        add_product(s->diagonal + BLOCK * i, a + BLOCK * i, b + BLOCK * i);
    for (size_t j = first; j < i; j++) {
        subtract_blocks(a_gap, a, i, j);
        subtract_blocks(b_gap, b, j, i);
        if (square)
            add_square(s->total + BLOCK * (i + j), a_gap, b_gap, room);
        else
            add_product(s->total + BLOCK * (i + j), a_gap, b_gap);
    }
}

/* Adds the diagonal at every shift from 0 to n - 1 blocks, and clears it. */
KERNEL void spread_diagonal(const lane_state *s) {
    size_t n = s->blocks;
    for (size_t k = 0; k < BLOCK; k++) {
        columns *total = s->total + k, *diagonal = s->diagonal + k, below = {0}, above = {0};
        for (size_t i = 0; i < n; i++) {
            total[BLOCK * i] += below += diagonal[BLOCK * i];
            total[BLOCK * (2 * n - 1 - i)] += above += diagonal[BLOCK * (n - i)];
        }
    }
}

/* AVX2 has no signed shift of 64 bits, so columns and carries are kept positive by these. */
#define COLUMN_BIAS ((uint64_t)1 << 63)
#define CARRY_BIAS (COLUMN_BIAS >> RADIX_BITS)

/* Splits column + carry into a balanced digit and the next carry. Carries hold CARRY_BIAS. */
KERNEL columns split(digit *out, columns column, columns carry) {
    const uint64_t half = (uint64_t)1 << (RADIX_BITS - 1);
    const uint64_t bound = (uint64_t)3 << 61;
    CHECK(!SIGNS((reals)((column & (column + bound)) | (~column & (bound - column)))));
    columns biased = column + (COLUMN_BIAS + half - CARRY_BIAS) + carry;
    out->value = (reals)((biased & (2 * half - 1)) | LOW_BITS) - (LOW_MAGIC + RADIX / 2);
    return biased >> RADIX_BITS;
}

KERNEL columns split_range(digit *out, const columns *t, int first, int end, columns carry) {
    UNROLLED for (int k = first; k < end && k < BLOCK; k++) carry = split(&out[k], t[k], carry);
    return carry;
}

/* The next three find a block q of the quotient that clears t[0 .. 11) + carry, add its product
 * with the lowest block of the modulus, and return the carry into the next block. */

KERNEL columns quotient_for_zeros(digit *q, columns *t, columns carry, const digit *modulus,
                                  int zeros) {
    /* p = -1 modulo the zero digits, so that many digits at a time are their own quotient. */
    UNROLLED for (int done = 0; done < BLOCK; done += zeros) {
        int ready = done + zeros, next = ready + zeros < BLOCK ? ready + zeros : BLOCK;
        carry = split_range(q, t, done, ready, carry);
        if (ready < BLOCK) add_region(t, q, modulus, (region){ready, next, zeros, false});
    }
    if (zeros < BLOCK) add_region(t, q, modulus, (region){BLOCK, 2 * BLOCK, zeros, false});
    return carry;
}

KERNEL columns quotient_by_inverse(digit *q, columns *t, columns carry, const csidh_field *field,
                                   digit *room) {
    columns low[BLOCK + 1] = {{0}}, none = (columns){0} + CARRY_BIAS;
    split_range(room, t, 0, BLOCK, carry);
    add_region(low, room, (const digit *)field->inverse_lanes, (region){0, BLOCK, 0, false});
    split_range(q, low, 0, BLOCK, none);
    /* The low block now cancels, so its top column is within 2^17 of the carry times 2^47. */
    add_region(t, q, (const digit *)field->modulus_lanes, (region){BLOCK - 2, 2 * BLOCK, 0, false});
    return split(room, t[BLOCK - 1], none);
}

ROUTINE columns quotient(digit *q, columns *t, columns carry, const csidh_field *field,
                         digit *room) {
    const digit *modulus = (const digit *)field->modulus_lanes;
    size_t zeros = field->zero_words;
    if (zeros >= BLOCK) return quotient_for_zeros(q, t, carry, modulus, BLOCK);
    if (zeros >= 8) return quotient_for_zeros(q, t, carry, modulus, 8);
    if (zeros >= FEW_ZERO_DIGITS) return quotient_for_zeros(q, t, carry, modulus, FEW_ZERO_DIGITS);
    return quotient_by_inverse(q, t, carry, field, room);
}

/* Leaves total / R in s->b. */
ROUTINE void reduce(const lane_state *s, const csidh_field *field) {
    const digit *modulus = (const digit *)field->modulus_lanes;
    size_t n = s->blocks, first = field->zero_words < BLOCK ? 1 : field->zero_words / BLOCK;
    digit *q = s->a;
    columns carry = (columns){0} + CARRY_BIAS, window[BLOCK] = {{0}};
    memset(s->diagonal + BLOCK * first, 0, sizeof(columns) * BLOCK * (n + 1 - first));
    for (size_t i = 0; i < 2 * n; i++) {
        columns *t = s->total + BLOCK * i;
        /* Diagonal block d belongs at blocks d + first to d + n - 1. */
        if (i >= 2 * first) {
            bool enters = i - first <= n, leaves = i >= n + first;
            UNROLLED for (size_t k = 0; k < BLOCK; k++) {
                if (enters) window[k] += s->diagonal[BLOCK * (i - first) + k];
                if (leaves) window[k] -= s->diagonal[BLOCK * (i - n) + k];
                t[k] += window[k];
            }
        }
        if (i >= n) {
            carry = split_range(s->b + BLOCK * (i - n), t, 0, BLOCK, carry);
            continue;
        }
        carry = quotient(q + BLOCK * i, t, carry, field, s->room);
        if (i >= first) add_pairs(s, q, modulus, first, i, false);
        for (size_t j = first; i < first && j < n; j++)
            add_product(t + BLOCK * j, q + BLOCK * i, modulus + BLOCK * j);
    }
    for (size_t k = BLOCK * n; k < field->words; k++) s->b[k].value = all(0);
    for (int lane = 0; CHECKED && lane < LANES; lane++) CHECK(carry[lane] == CARRY_BIAS);
}

KERNEL double top_value(const digit *digits, size_t count, int lane) {
    double value = 0;
    for (size_t i = 0; i < count; i++) value = value / RADIX + digits[i].value[lane];
    return value < 0 ? -value : value;
}

TARGET void RUN_LANES(csidh_context *ctx, const csidh_sum *const *sums, size_t count) {
    lane_state s = lay_out(ctx);
    bool square = sums[0]->square;
    memset(s.total, 0, sizeof(columns) * BLOCK * (3 * s.blocks + 1));
    for (size_t term = 0; term < sums[0]->length; term++) {
        gather(ctx, s.a, sums, count, term, false);
        if (!square) gather(ctx, s.b, sums, count, term, true);
        for (size_t i = 0; i < s.blocks; i++) add_pairs(&s, s.a, square ? s.a : s.b, 0, i, square);
    }
    spread_diagonal(&s);
    reduce(&s, ctx->field);
    for (int lane = 0; CHECKED && lane < LANES; lane++)
        CHECK(top_value(s.b, BLOCK * s.blocks, lane) <
              top_value((const digit *)ctx->field->modulus_lanes, BLOCK * s.blocks, lane));
    scatter(ctx, sums, count, s.b, (fe *)s.a);
}
