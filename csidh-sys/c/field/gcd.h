/* Constant-time inversion and Legendre symbol of a plain integer below p, in field->limbs limbs. */
#ifndef CSIDH_GCD_H
#define CSIDH_GCD_H

#include "field/descriptor.h"

/* Zero stays zero. */
void csidh_gcd_invert(csidh_context *ctx, uint64_t *value);
int64_t csidh_gcd_legendre(csidh_context *ctx, const uint64_t *value);

#endif
