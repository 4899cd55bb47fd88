/* Hands the kernels of mulx.S to the scalar back end. */
#include "field/scalar.h"

#ifdef CSIDH_X86_64

void csidh_mulx_multiply_rows(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n);
void csidh_mulx_add_rows(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n);
void csidh_mulx_square_block(uint64_t *r, const uint64_t *a);
uint64_t csidh_mulx_reduce_block(uint64_t *t, const uint64_t *modulus, size_t zeros, size_t n,
                                 uint64_t carry);
uint64_t csidh_mulx_add(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n, mask flip,
                        uint64_t carry);
void csidh_mulx_sub_modulo(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n,
                           const uint64_t *p);

void csidh_mulx_init(csidh_field *field) {
    static const csidh_limb_kernels kernels = {csidh_mulx_multiply_rows, csidh_mulx_add_rows,
                                               csidh_mulx_square_block,  csidh_mulx_reduce_block,
                                               csidh_mulx_add,           csidh_mulx_sub_modulo};
    csidh_scalar_init(field, &kernels);
}

#endif
