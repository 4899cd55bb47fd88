/* CTIDH (Banegas et al., "CTIDH: faster constant-time CSIDH"): algorithm 2, and algorithm 6 for a
 * dummy-free plan. Each batch takes exactly its bound in isogenies, one in each round. */
#include "action/action.h"

csidh_status csidh_act_ctidh(csidh_context *ctx, fe *curve, csidh_progress *progress) {
    while (csidh_progress_continues(ctx, progress)) csidh_round(ctx, curve, progress, 2);
    return csidh_progress_status(ctx, progress);
}
