/* The algorithms for the class group action. Each moves `curve` by the exponents. */
#ifndef CSIDH_ACTION_H
#define CSIDH_ACTION_H

#include "action/round.h"

csidh_status csidh_act_original_var(csidh_context *ctx, fe *curve, csidh_progress *progress);
csidh_status csidh_act_simba(csidh_context *ctx, fe *curve, csidh_progress *progress);
csidh_status csidh_act_ctidh(csidh_context *ctx, fe *curve, csidh_progress *progress);
csidh_status csidh_act_streamlined(csidh_context *ctx, fe *curve, csidh_progress *progress);
void csidh_act_deterministic(csidh_context *ctx, fe *curve, const csidh_public *from,
                             const int8_t *exponents);

/* Takes the first rounds of two CTIDH actions that have just started from the same curve. */
void csidh_share_rounds(csidh_context *ctx, fe *const curves[2], csidh_progress both[2]);

#endif
