// Makes one argument of a chunk of inputs, as ulpcheck/inputs does on the CPU.

typedef unsigned long long u64;

#define FOR_EACH_INPUT(i, count) \
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)

// Every pattern of two ascending runs, `size` in all, each held for `stride` inputs.
extern "C" __global__ void enumerate(
    WORD *patterns, unsigned count, u64 start, u64 stride, u64 size,
    u64 first, u64 length, u64 second
) {
    const bool plain = stride == 1 && start + count <= size;  // Division would take most time.
    FOR_EACH_INPUT(i, count) {
        const u64 position = plain ? start + i : (start + i) / stride % size;
        patterns[i] = position < length ? first + position : second + (position - length);
    }
}

// Runs of 2^shift patterns, each with its own first one and stride.
extern "C" __global__ void expand(
    WORD *patterns, unsigned count, const WORD *firsts, const WORD *strides, u64 shift
) {
    FOR_EACH_INPUT(i, count) {
        patterns[i] = firsts[i >> shift] + strides[i >> shift] * u64(i & ((1u << shift) - 1));
    }
}

static __device__ u64 split_mix(u64 index, u64 seed) {
    u64 word = index * 0x9E3779B97F4A7C15 + seed;
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9;
    word = (word ^ word >> 27) * 0x94D049BB133111EB;
    return word ^ word >> 31;
}

// Uniform keys from `low` to `low + last`, as patterns. Each key owns a `share` of the random
// words, or with a share of 0, those that end in it. A word that no key owns is drawn again.
extern "C" __global__ void draw(
    WORD *patterns, unsigned count, u64 start, const u64 *seeds, u64 low, u64 last, u64 share,
    u64 flip_lower_half, u64 flip_upper_half
) {
    FOR_EACH_INPUT(i, count) {
        u64 offset;
        int attempt = 0;
        do {
            const u64 word = split_mix(start + i, seeds[attempt++]);
            offset = share ? word / share : word & last;
        } while (offset > last);
        const u64 key = low + offset;
        patterns[i] = key ^ (key >> (8 * sizeof(WORD) - 1) ? flip_upper_half : flip_lower_half);
    }
}

// For the text of a function's sampler, which tracing.py writes.
template <class To, class From> static __device__ To same_bits(From value) {
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

static __device__ int exponent_of(double value) {
    int exponent;
    frexp(value, &exponent);
    return exponent;
}
