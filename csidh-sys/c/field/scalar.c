/* Montgomery arithmetic on 64-bit limbs, one product at a time. R = 2^(64 limbs) > 2 p, and an
 * element is always below p. */
#include "field/scalar.h"

#include <string.h>

/* Below this, Karatsuba's additions cost more than the rows that it saves. */
enum { KARATSUBA_LIMBS = 32 };

/* From this many zero limbs in p + 1, the reduction is a few Karatsuba products. */
enum { WIDE_REDUCTION_ZEROS = 40 };

static size_t lower_half(size_t n) { return (n + 15) / 16 * 8; }

/* r[0 .. total) += a[0 .. n) + extra * 2^(64 n), where the sum fits. */
static void add_into(const csidh_field *field, uint64_t *r, size_t total, const uint64_t *a,
                     size_t n, uint64_t extra) {
    uint128 carry = (uint128)field->limb_kernels->add(r, r, a, n, 0, 0) + extra;
    if (total == n) return;
    /* Up to 2 comes in, and the kernel takes one bit. */
    uint64_t spill[8] = {(uint64_t)carry};
    uint64_t bit = field->limb_kernels->add(r + n, r + n, spill, 8, 0, 0);
    if (total > n + 8)
        field->limb_kernels->add(r + n + 8, r + n + 8, field->zero, total - n - 8, 0, bit);
}

/* r = |a[0 .. half) - a[half .. n)|. Returns whether the difference is negative. */
static mask gap_of_halves(const csidh_field *field, uint64_t *r, const uint64_t *a, size_t half,
                          size_t n) {
    const csidh_limb_kernels *k = field->limb_kernels;
    size_t rest = n - half;
    uint64_t carry = k->add(r, a, a + half, rest, MASK_TRUE, 1);
    if (rest < half) carry = k->add(r + rest, a + rest, field->zero, 8, MASK_TRUE, carry);
    mask negative = ~mask_from_bit(carry);
    k->add(r, field->zero, r, half, negative, negative & 1);
    return negative;
}

/* With the two outer products in r, adds the middle one: their sum, plus or minus `gaps`. */
static void karatsuba_join(const csidh_field *field, uint64_t *r, size_t half, size_t n,
                           uint64_t *gaps, mask subtract) {
    const csidh_limb_kernels *k = field->limb_kernels;
    size_t upper = 2 * (n - half);
    uint64_t top = k->add(gaps, r, gaps, 2 * half, subtract, subtract & 1) - (subtract & 1);
    uint64_t carry = k->add(gaps, gaps, r + 2 * half, upper, 0, 0);
    if (upper < 2 * half) carry = k->add(gaps + upper, gaps + upper, field->zero, 16, 0, carry);
    add_into(field, r + half, 2 * n - half, gaps, 2 * half, top + carry);
}

/* r[0 .. rows + n) = a[0 .. rows) * b[0 .. n) */
static void schoolbook(const csidh_field *field, uint64_t *r, const uint64_t *a, size_t rows,
                       const uint64_t *b, size_t n) {
    field->limb_kernels->multiply_rows(r, a, b, n);
    for (size_t i = 8; i < rows; i += 8) field->limb_kernels->add_rows(r + i, a + i, b, n);
}

/* r[0 .. 2 n) = a * b. Like `square`, it needs under 5 n limbs of scratch. */
static void multiply(const csidh_field *field, uint64_t *r, const uint64_t *a, const uint64_t *b,
                     size_t n, uint64_t *scratch) {
    if (n < KARATSUBA_LIMBS) {
        schoolbook(field, r, a, n, b, n);
        return;
    }
    size_t half = lower_half(n);
    uint64_t *gaps = scratch, *a_gap = r, *b_gap = r + half, *rest = scratch + 2 * half;
    mask differ = gap_of_halves(field, a_gap, a, half, n) ^ gap_of_halves(field, b_gap, b, half, n);
    multiply(field, gaps, a_gap, b_gap, half, rest);
    multiply(field, r, a, b, half, rest);
    multiply(field, r + 2 * half, a + half, b + half, n - half, rest);
    karatsuba_join(field, r, half, n, gaps, ~differ);
}

static void square(const csidh_field *field, uint64_t *r, const uint64_t *a, size_t n,
                   uint64_t *scratch) {
    if (n == 8) {
        field->limb_kernels->square_block(r, a);
        return;
    }
    size_t half = lower_half(n);
    uint64_t *middle = scratch, *rest = scratch + 2 * half;
    if (n >= KARATSUBA_LIMBS) {
        gap_of_halves(field, r, a, half, n);
        square(field, middle, r, half, rest);
    } else {
        schoolbook(field, middle, a + half, n - half, a, half);
    }
    square(field, r, a, half, rest);
    square(field, r + 2 * half, a + half, n - half, rest);
    if (n >= KARATSUBA_LIMBS) {
        karatsuba_join(field, r, half, n, middle, MASK_TRUE);
    } else {
        uint64_t top = field->limb_kernels->add(middle, middle, middle, n, 0, 0);
        add_into(field, r + half, 2 * n - half, middle, n, top);
    }
}

/* The reduction of Bajard and Duquesne for p + 1 = alpha 2^(64 z): the low z limbs are their own
 * Montgomery quotient, so each step is one product with alpha. Two steps do where z >= n / 2. */
static void reduce_wide(const csidh_field *field, uint64_t *t, uint64_t *scratch) {
    size_t n = field->limbs, zeros = field->zero_words / 8 * 8, width = n - zeros;
    const uint64_t *alpha = field->p_plus_one + zeros;
    uint64_t *product = scratch, *rest = scratch + 2 * n;
    for (size_t done = 0; done < n;) {
        size_t rows = n - done < zeros ? n - done : zeros;
        if (rows > width) rows = width;
        multiply(field, product, t + done, alpha, rows, rest);
        if (rows < width) {
            schoolbook(field, rest, alpha + rows, width - rows, t + done, rows);
            memset(product + 2 * rows, 0, (width - rows) * sizeof *product);
            field->limb_kernels->add(product + rows, product + rows, rest, width, 0, 0);
        }
        add_into(field, t + done + zeros, 2 * n - done - zeros, product, rows + width, 0);
        done += rows;
    }
}

/* r = t / R mod p, for t < p R. Spoils t[-1 .. 2 n). */
static void reduce(const csidh_field *field, uint64_t *r, uint64_t *t, uint64_t *scratch) {
    const csidh_limb_kernels *k = field->limb_kernels;
    size_t n = field->limbs, zeros = field->zero_words;
    if (zeros >= WIDE_REDUCTION_ZEROS) {
        reduce_wide(field, t, scratch);
    } else {
        uint64_t carry = 0;
        for (uint64_t *block = t; block < t + n; block += 8) {
            block[-1] = field->minus_inverse;
            carry = k->reduce_block(block, zeros ? field->p_plus_one : field->p, zeros, n, carry);
        }
    }
    k->sub_modulo(r, t + n, field->p, n, field->p);
}

static const uint64_t *operand(const csidh_field *field, uint64_t *room, const fe *a,
                               const fe *less) {
    if (!less) return (const uint64_t *)a;
    field->limb_kernels->sub_modulo(room, (const uint64_t *)a, (const uint64_t *)less, field->limbs,
                                    field->p);
    return room;
}

static void run_sums(csidh_context *ctx, const csidh_sum *sums, size_t count) {
    const csidh_field *field = ctx->field;
    const csidh_limb_kernels *k = field->limb_kernels;
    size_t n = field->limbs;
    uint64_t *total = (uint64_t *)ctx->kernel_scratch + 8, *product = total + 2 * n;
    uint64_t *a_room = product + 2 * n, *b_room = a_room + n, *scratch = b_room + n;
    for (const csidh_sum *sum = sums; sum < sums + count; sum++) {
        for (size_t i = 0; i < sum->length; i++) {
            const csidh_term *term = &sum->terms[i];
            const uint64_t *a = operand(field, a_room, term->a, term->a_less);
            if (sum->square)
                square(field, total, a, n, scratch);
            else
                multiply(field, i ? product : total, a,
                         operand(field, b_room, term->b, term->b_less), n, scratch);
            if (i > 0) k->add(total, total, product, 2 * n, 0, 0);
            /* Two products are below p R, so this brings the total back under p R in time. */
            if (i > 1 && (i % 2 == 1 || i + 1 == sum->length))
                k->sub_modulo(total + n, total + n, field->p, n, field->p);
        }
        reduce(field, (uint64_t *)sum->result, total, scratch);
    }
    ctx->counters->lanes += ctx->term_count;
}

static void add(const csidh_field *field, fe *r, const fe *a, const fe *b) {
    uint64_t *sum = (uint64_t *)r;
    field->limb_kernels->add(sum, (const uint64_t *)a, (const uint64_t *)b, field->limbs, 0, 0);
    field->limb_kernels->sub_modulo(sum, sum, field->p, field->limbs, field->p);
}

static void sub(const csidh_field *field, fe *r, const fe *a, const fe *b) {
    operand(field, (uint64_t *)r, a, b);
}

static void from_limbs(const csidh_field *field, fe *r, const uint64_t *limbs) {
    memcpy(r, limbs, field->limbs * sizeof *limbs);
}

static void to_limbs(const csidh_field *field, uint64_t *limbs, const fe *a) {
    memcpy(limbs, a, field->limbs * sizeof *limbs);
}

void csidh_scalar_init(csidh_field *field, const csidh_limb_kernels *kernels) {
    static const csidh_kernels scalar = {
        run_sums, add, sub, csidh_words_exchange_if, csidh_words_are_zero, from_limbs, to_limbs};
    field->kernels = &scalar;
    field->limb_kernels = kernels;
    field->words = field->limbs;
    field->r_bits = 64 * field->limbs;
    while (field->p_plus_one[field->zero_words] == 0) field->zero_words++;
}
