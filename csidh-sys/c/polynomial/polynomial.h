/* Small polynomials, lowest coefficient first. Sums of products are reduced once, so at these sizes
 * quadratic methods with half the products beat remainder trees. */
#ifndef CSIDH_POLYNOMIAL_H
#define CSIDH_POLYNOMIAL_H

#include "field/field.h"

/* `factors` holds `groups` groups of `count` polynomials with degree + 1 coefficients each. Each
 * group's product, of degree at most 2 * CSIDH_MAX_BABY_STEPS, replaces the start of the group. */
void csidh_polynomial_products(csidh_context *ctx, fe *factors, size_t groups, size_t count,
                               size_t degree);

/* What evaluations at the same points share. */
typedef struct {
    size_t points, degree;
    fe *powers;    /* for each point w: w^1 .. w^degree */
    fe *pair_sums; /* for each point: w w^2 + w^3 w^4 + ... */
} csidh_power_table;

/* For the squares of `roots`. Requires degree >= 2. */
csidh_power_table csidh_power_table_of_squares(csidh_context *ctx, const fe *roots, size_t points,
                                               size_t degree);

typedef struct {
    const fe *coefficients;
    size_t spacing; /* elements from one coefficient to the next */
    size_t degree;  /* the table's, or one less */
    fe *values;     /* one for each of the table's points */
} csidh_evaluation;

void csidh_polynomial_evaluate(csidh_context *ctx, const csidh_power_table *table,
                               const csidh_evaluation *evaluations, size_t count);

#endif
