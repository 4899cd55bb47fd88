/* The lane kernels on half vectors. */
#include "field/avx2.h"

#ifdef CSIDH_X86_64

#include <immintrin.h>

#define LANES 2
#define SIGNS _mm_movemask_pd
#define RUN_LANES csidh_avx2_run_two
#include "field/avx2_block.h"

/* Turns LANES digits of each element into one vector per digit, and back. */
KERNEL void transpose(reals v[LANES]) {
    reals even = _mm_unpacklo_pd(v[0], v[1]);
    v[1] = _mm_unpackhi_pd(v[0], v[1]);
    v[0] = even;
}

KERNEL reals fused(reals a, reals b, reals c) { return _mm_fmadd_pd(a, b, c); }

#include "field/avx2_lanes.h"

#endif
