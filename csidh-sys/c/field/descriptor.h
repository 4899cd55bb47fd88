/* The run-time description of F_p, and what a back end must provide. */
#ifndef CSIDH_DESCRIPTOR_H
#define CSIDH_DESCRIPTOR_H

#include "base/context.h"

#if defined(__x86_64__) && !defined(_WIN32)
#define CSIDH_X86_64 1
#endif

enum {
    CSIDH_MAX_DIGITS = 220, /* of the avx2 back end */
    CSIDH_MAX_WORDS = CSIDH_MAX_DIGITS + 4,
    CSIDH_KERNEL_SCRATCH = 64 * 1024,
};

/* Elements stand for x * R mod p, where the back end picks R. In every back end, all-zero words
 * are zero, and a reduced sum is zero only in that way. */
typedef struct {
    /* The sums are independent of each other; a result may overlap its own operands only. */
    void (*run_sums)(csidh_context *ctx, const csidh_sum *sums, size_t count);
    void (*add)(const csidh_field *field, fe *r, const fe *a, const fe *b);
    void (*sub)(const csidh_field *field, fe *r, const fe *a, const fe *b);
    /* A change of layout alone, between an integer below p and a reduced sum. */
    void (*from_limbs)(const csidh_field *field, fe *r, const uint64_t *limbs);
    void (*to_limbs)(const csidh_field *field, uint64_t *limbs, const fe *a);
} csidh_kernels;

typedef struct csidh_limb_kernels csidh_limb_kernels;

struct csidh_field {
    _Alignas(CSIDH_ALIGNMENT) uint64_t zero[CSIDH_MAX_WORDS];
    uint64_t one[CSIDH_MAX_WORDS];       /* R */
    uint64_t r_squared[CSIDH_MAX_WORDS]; /* a product with it enters Montgomery form */
    uint64_t unit[CSIDH_MAX_WORDS];      /* a product with it leaves Montgomery form */
    uint64_t p[CSIDH_MAX_LIMBS], p_plus_one[CSIDH_MAX_LIMBS];
    /* avx2: digits of p + 1 (of p if it has no zero digit), and of -1 / p modulo one block, each
     * repeated across four lanes. */
    double modulus_lanes[CSIDH_MAX_DIGITS][4], inverse_lanes[12][4];
    const csidh_kernels *kernels;
    const csidh_limb_kernels *limb_kernels;
    uint64_t minus_inverse; /* -1 / p mod 2^64 */
    size_t bits;
    size_t limbs;      /* a multiple of 8 that holds 2 p */
    size_t words;      /* of an element; a multiple of 4 */
    size_t stride;     /* bytes */
    size_t r_bits;     /* log2 R */
    size_t zero_words; /* low limbs or digits of p + 1 that are zero */
};

/* Each sets the kernels, words, r_bits and zero_words, and its own constants. */
void csidh_portable_init(csidh_field *field);
void csidh_mulx_init(csidh_field *field);
void csidh_avx2_init(csidh_field *field);

#endif
