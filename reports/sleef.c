/* One of SLEEF's many routines for each function: that for AVX2, with a stated bound of 1 ULP.
   Each goes by its name in the vector ABI, so that a survey recognises it. */
#include <immintrin.h>

#define OFFER(name)                                                           \
  __m256 Sleef_##name##f8_u10avx2(__m256);                                    \
  __m256d Sleef_##name##d4_u10avx2(__m256d);                                  \
  __m256 _ZGVdN8v_##name##f(__m256 x) { return Sleef_##name##f8_u10avx2(x); } \
  __m256d _ZGVdN4v_##name(__m256d x) { return Sleef_##name##d4_u10avx2(x); }

OFFER(atan)
OFFER(cbrt)
OFFER(cos)
OFFER(exp)
OFFER(log)
OFFER(sin)
OFFER(tanh)
