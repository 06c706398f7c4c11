// Enough of CUDA for g++ to build the device's sources, and for one core to run them.
//
// Each thread of a block is a coroutine, which gives way at a barrier or a shuffle. Every thread of
// a block must reach each of those. Threads and blocks run in an odd order, as a GPU's may.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <ucontext.h>
#include <utility>

#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define asm(...) (x = -x)  // That of opaque_negation.

using std::abs, std::isfinite, std::max, std::min;

static struct { unsigned x; } threadIdx, blockIdx, gridDim, blockDim;

#define ROUNDED(name, sign) \
    inline float __f##name##_rn(float a, float b) { return a sign b; } \
    inline double __d##name##_rn(double a, double b) { return a sign b; }
ROUNDED(add, +) ROUNDED(sub, -) ROUNDED(mul, *) ROUNDED(div, /)
#define __fma_rn fma
#define __fmaf_rn fmaf
#define __dsqrt_rn sqrt
#define __fsqrt_rn sqrtf
#define __clzll(x) std::countl_zero((unsigned long long)(x))
#define __umul64hi(a, b) (unsigned long long)((unsigned __int128)(a) * (b) >> 64)
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline double __longlong_as_double(long long x) { return std::bit_cast<double>(x); }
inline long long __double_as_longlong(double x) { return std::bit_cast<long long>(x); }

#define __ldg(at) (*(at))
#define __ldca(at) (*(at))
#define __threadfence()
template <class T> T atomicAdd(T *at, T value) { return std::exchange(*at, *at + value); }
template <class T> T atomicMax(T *at, T value) { return std::exchange(*at, max(*at, value)); }
template <class T> T atomicCAS(T *at, T due, T value) {
    return std::exchange(*at, *at == due ? value : *at);
}

namespace emulator {

constexpr unsigned MOST_THREADS = 256;
static ucontext_t scheduler, threads[MOST_THREADS];
static char stacks[MOST_THREADS][1 << 15];
static std::function<void()> kernel;
static bool is_done;

static void run_block(bool has_barriers) {
    for (unsigned n = 0; n < blockDim.x; n++) {
        if (!has_barriers) {
            threadIdx.x = n;
            kernel();
            continue;
        }
        getcontext(threads + n);
        threads[n].uc_stack = {stacks[n], 0, sizeof stacks[n]};
        threads[n].uc_link = &scheduler;
        makecontext(threads + n, [] { kernel(), is_done = true; }, 0);
    }
    for (is_done = !has_barriers; !is_done;) {
        for (unsigned n = 0; n < blockDim.x; n++) {
            threadIdx.x = (n * 77 + 200) % blockDim.x;
            swapcontext(&scheduler, threads + threadIdx.x);
        }
    }
}

template <class... Parameters>
void launch(void (*entry)(Parameters...), unsigned blocks, unsigned size, bool has_barriers, void **args) {
    const std::tuple<Parameters...> values{*(Parameters *)*args++...};
    kernel = [&] { std::apply(entry, values); };
    gridDim.x = blocks, blockDim.x = size;
    for (blockIdx.x = blocks; blockIdx.x--;) run_block(has_barriers);
}

}

inline void __syncthreads() { swapcontext(emulator::threads + threadIdx.x, &emulator::scheduler); }

// With two rows, a thread may offer its next value before all have read its last.
template <class T> T __shfl_xor_sync(unsigned, T value, int mask) {
    static T offered[2][emulator::MOST_THREADS];
    static bool rows[emulator::MOST_THREADS];
    const bool row = rows[threadIdx.x] ^= true;
    offered[row][threadIdx.x] = value;
    __syncthreads();
    return offered[row][threadIdx.x ^ mask];
}
