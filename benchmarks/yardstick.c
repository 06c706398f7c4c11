/* A floor for the cost of judging consecutive f32 results. It prints CPU nanoseconds an input.

   It scores expf on [1, 2) with data that stay in the L1 cache, and only does what no checker can
   skip: the error of each result, its extremes, a test for a near tie, four bins of a histogram,
   and ulpcheck's digest. Over a span, the exact value in ULPs is a line in wrapping fixed point
   plus a small cubic in floats. It has no rigorous bound, and handles no special case. */

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { SPAN = 2048, POINT = 26, ULP = 1 << POINT, REPEATS = 100 };

struct expansion {
    uint32_t fine, fine_step;     /* The line, with POINT bits of fraction. */
    uint32_t coarse, coarse_step; /* The same with 8, which shows a result that is far off. */
    float cubic[4];
};

static uint32_t results[SPAN];
static int32_t scores[SPAN];
static volatile int64_t sink;

static float value_of(uint32_t pattern) {
    float value;
    memcpy(&value, &pattern, sizeof value);
    return value;
}

static struct expansion expand_about(uint32_t middle) {
    const double exact = exp(value_of(middle)), spacing = 0x1p-23;
    const int binade = ilogb(exact);
    const double in_ulps = scalbn(exact, 23 - binade), rise = in_ulps * spacing * ULP;
    const uint32_t below = ((uint32_t)(binade + 126) << 23) + (uint32_t)in_ulps;
    const uint32_t step = (uint32_t)llrint(rise), coarse_step = (uint32_t)lrint(scalbn(rise, 8 - POINT));
    return (struct expansion){
        (below << POINT) - step * (SPAN / 2), step,
        (below << 8) - coarse_step * (SPAN / 2), coarse_step,
        {(in_ulps - floor(in_ulps)) * ULP, rise - rint(rise), rise * spacing / 2,
         rise * spacing * spacing / 6},
    };
}

__attribute__((noinline)) static int64_t score_span(struct expansion e) {
    uint32_t far_off = 0, from_tie = UINT32_MAX;
    int32_t least = 0, greatest = 0;
    for (int lane = 0; lane < SPAN; lane++) {
        const float t = lane - SPAN / 2;
        const float bend = fmaf(fmaf(fmaf(e.cubic[3], t, e.cubic[2]), t, e.cubic[1]), t, e.cubic[0]);
        const int32_t score = (results[lane] << POINT) - e.fine - (int32_t)bend;
        const uint32_t position = (score + ULP / 2 + 128) & (ULP - 1);
        far_off |= (results[lane] << 8) - e.coarse + (16 << 8);
        from_tie = position < from_tie ? position : from_tie;
        least = score < least ? score : least;
        greatest = score > greatest ? score : greatest;
        scores[lane] = score;
        e.fine += e.fine_step;
        e.coarse += e.coarse_step;
    }
    return (int64_t)least + greatest + (far_off >> 13) + (from_tie < 256);
}

__attribute__((noinline)) static int64_t count_bins(void) {
    int32_t above[4] = {0};
    for (int lane = 0; lane < SPAN; lane++) {
        const int32_t size = scores[lane] < 0 ? -scores[lane] : scores[lane];
        for (int edge = 0; edge < 4; edge++) above[edge] += size > (edge + 1) * (ULP / 8);
    }
    return above[0] + 3 * above[1] + 5 * above[2] + 7 * above[3];
}

__attribute__((noinline)) static uint32_t digest(uint32_t first) {
    uint32_t input = first * 0x9E3779B1u + 0x85EBCA6Bu, plain = 0, weighted = 0;
    for (int lane = 0; lane < SPAN; lane++, input += 0x9E3779B1u) {
        const int is_nan = (int32_t)(results[lane] & INT32_MAX) > 0x7F800000;
        uint32_t state = input ^ (is_nan ? 0x7FC00000 : results[lane]);
        state = (state ^ state >> 16) * 0x85EBCA6Bu;
        state ^= state >> 15;
        plain += state;
        weighted += state * (input | 1);
    }
    return plain ^ weighted;
}

int main(void) {
    double seconds = 0, inputs = 0;
    for (uint32_t first = 0x3F800000; first < 0x40000000; first += 4 * SPAN) {
        for (int lane = 0; lane < SPAN; lane++) {
            const float result = expf(value_of(first + lane));
            memcpy(results + lane, &result, sizeof result);
        }
        const clock_t started = clock();
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            sink += score_span(expand_about(first + SPAN / 2));
            sink += count_bins() + digest(first);
        }
        seconds += (double)(clock() - started) / CLOCKS_PER_SEC;
        inputs += REPEATS * SPAN;
    }
    printf("%.3f\n", seconds / inputs * 1e9);
    return 0;
}
