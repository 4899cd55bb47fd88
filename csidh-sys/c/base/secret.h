/* Arithmetic on secrets without branches, and the places where a secret is given up. */
#ifndef CSIDH_SECRET_H
#define CSIDH_SECRET_H

#include <stdbool.h>
#include <stdint.h>

#ifdef CSIDH_VALGRIND
#include <valgrind/memcheck.h>
#endif

__extension__ typedef unsigned __int128 uint128;
__extension__ typedef __int128 int128;

/* All ones or all zeros. */
typedef uint64_t mask;
#define MASK_TRUE (~(mask)0)

/* Hides the value's range from the compiler, which could otherwise turn its uses into branches. */
static inline uint64_t barrier(uint64_t value) {
    __asm__("" : "+r"(value));
    return value;
}

static inline mask mask_from_bit(uint64_t bit) { return barrier(0 - (bit & 1)); }
static inline mask mask_negative(int64_t value) { return mask_from_bit((uint64_t)value >> 63); }
static inline mask mask_nonzero(uint64_t value) {
    return mask_from_bit((value | (0 - value)) >> 63);
}
static inline mask mask_equal(uint64_t a, uint64_t b) { return ~mask_nonzero(a ^ b); }
/* Requires a, b < 2^63. */
static inline mask mask_less(uint64_t a, uint64_t b) { return mask_from_bit((a - b) >> 63); }

static inline uint64_t choose(mask first, uint64_t a, uint64_t b) { return b ^ (first & (a ^ b)); }
static inline int64_t negate_if(mask negate, int64_t value) {
    return (int64_t)(((uint64_t)value ^ negate) - negate);
}
static inline uint64_t magnitude(int64_t value) {
    return (uint64_t)negate_if(mask_negative(value), value);
}

/* Makes a mask fit to branch on. `reason` says why it tells nothing of the key. */
static inline bool declassify(mask value, const char *reason) {
    (void)reason;
#ifdef CSIDH_VALGRIND
    VALGRIND_MAKE_MEM_DEFINED(&value, sizeof value);
#endif
    return value != 0;
}

#endif
