/* Reciprocal square roots from Arm's estimate and two Newton steps. Build with -march=armv8-a+sve. */
#include <arm_neon.h>
#include <arm_sve.h>

float32x4_t neon_rsqrt(float32x4_t x) {
    float32x4_t y = vrsqrteq_f32(x);
    for (int step = 0; step < 2; step++) y = vmulq_f32(y, vrsqrtsq_f32(vmulq_f32(x, y), y));
    return y;
}

svfloat32_t sve_rsqrt(svfloat32_t x, svbool_t active) {
    svfloat32_t y = svrsqrte(x);
    for (int step = 0; step < 2; step++) y = svmul_x(active, y, svrsqrts(svmul_x(active, x, y), y));
    return y;
}
