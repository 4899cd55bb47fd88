/* The algorithms for the class group action. Each moves `curve` by `exponents`. */
#ifndef CSIDH_ACTION_H
#define CSIDH_ACTION_H

#include "action/route.h"

csidh_status csidh_act_original_var(csidh_context *ctx, fe *curve, const int8_t *exponents);
csidh_status csidh_act_simba(csidh_context *ctx, fe *curve, const int8_t *exponents);
csidh_status csidh_act_ctidh(csidh_context *ctx, fe *curve, const int8_t *exponents);
void csidh_act_deterministic(csidh_context *ctx, fe *curve, const uint16_t x[2],
                             const int8_t *exponents);

/* What is left of an action that draws random points. */
typedef struct {
    int8_t *exponents; /* secret */
    uint32_t *budgets; /* public: the isogenies that each batch still owes */
    bool *invited;     /* public: the batches that may take part in the next round */
    size_t rounds;
} csidh_progress;

/* Each batch owes its bound, and is invited. */
csidh_progress csidh_progress_start(csidh_context *ctx, const int8_t *exponents);
/* False once nothing is owed, or no round can help. */
bool csidh_progress_continues(const csidh_context *ctx, const csidh_progress *progress);
csidh_status csidh_progress_status(const csidh_context *ctx, const csidh_progress *progress);

/* Tries one isogeny for each invited batch that owes any, from fresh points: an atomic block of the
 * CTIDH paper. With one side, the steps must all have the same sign. */
void csidh_round(csidh_context *ctx, fe *curve, csidh_progress *progress, size_t sides);

#endif
