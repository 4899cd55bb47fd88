/* The lane kernels on whole vectors. */
#include "field/avx2.h"

#ifdef CSIDH_X86_64

#include <immintrin.h>

#define LANES 4
#define SIGNS _mm256_movemask_pd
#define RUN_LANES csidh_avx2_run_four
#include "field/avx2_block.h"

/* Turns LANES digits of each element into one vector per digit, and back. */
KERNEL void transpose(reals v[LANES]) {
    reals even01 = _mm256_unpacklo_pd(v[0], v[1]), odd01 = _mm256_unpackhi_pd(v[0], v[1]);
    reals even23 = _mm256_unpacklo_pd(v[2], v[3]), odd23 = _mm256_unpackhi_pd(v[2], v[3]);
    v[0] = _mm256_insertf128_pd(even01, _mm256_castpd256_pd128(even23), 1);
    v[1] = _mm256_insertf128_pd(odd01, _mm256_castpd256_pd128(odd23), 1);
    v[2] = _mm256_blend_pd(_mm256_castpd128_pd256(_mm256_extractf128_pd(even01, 1)), even23, 12);
    v[3] = _mm256_blend_pd(_mm256_castpd128_pd256(_mm256_extractf128_pd(odd01, 1)), odd23, 12);
}

KERNEL reals fused(reals a, reals b, reals c) { return _mm256_fmadd_pd(a, b, c); }

#include "field/avx2_lanes.h"

#endif
