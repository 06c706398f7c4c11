// What the tally's kernel is given, what it leaves for counts.py, and how its sums are merged.
// program.py puts the job's constants, and the functions that hold the rules, before this file.

struct Job {
    u64 columns[COLUMNS];  // The addresses of the arguments, then of the results.
    // COUNTED inputs have no column. Input i is i + offsets[0] below the gap, else i + offsets[1].
    u64 gap, offsets[2];
    u64 tables[RESULTS][3];
    u64 axes[AXES_WORDS];
};

// A pass counts the inputs whose first argument has a key in this range, and whose headline verdict
// has this flag.
struct Filter {
    u64 low, high, flag;
};

// For a search, whose inputs come in runs of 2^shift: where to name each run's worst one, if it is
// misrounded by `floor` or more. A word holds the error as a float, above the inverted index.
struct Worst {
    u64 *of_runs, shift;
    double floor;
};

// The inputs of one cell that have one outcome. An input is named by its index plus one.
struct Group {
    u64 not_low, high;  // Of the errors' ranks, or of the mismatches' keys.
    u32 count, misrounded;
    u32 champion;  // The largest error, and among equals the lowest pattern.
    u32 unused;
};

struct Channel {
    u64 most_steps;
    u32 first_over_limit, unused;
    u32 sums[CELLS_AT];  // By verdict code, then by bin of the histogram.
};

struct Totals {
    u32 digest[2];
    u32 doubts, unused;
    Channel channels[CHANNELS];
    Group groups[CHANNELS][CELL_WITNESSES];  // The headline's come last, for every cell in turn.
};

struct Streak {
    int group;  // Negative while there is none.
    u32 count, misrounded, champion;
    u64 low, high;
    double size;  // Of the champion's error.
};

// The rest of what a thread has seen of the headline.
struct Sums {
    u64 scores;
    int ranks[2];  // Of the largest absolute and relative error.
    u32 digest[2];
};

constexpr int EIGHTHS = SHORTCUTS ? 8 * SCORE_RANGE + 1 : 1;

// What a block sums up in shared memory.
struct Block {
    Totals totals;  // With the groups of its first cell.
    Sums sums;
    u32 bin_sums[2][BINS];  // Of even and of odd threads, so that a word cannot overflow.
    // Scattered inputs change their cell each time, so their counts meet here: the compared in the
    // low half of a word, and the misrounded in the high half.
    u32 scattered[ASCENDING ? 1 : CELLS];
    // The short rule's small errors, by their size in eighths of an ULP, rounded up. No bin of the
    // histogram splits an eighth.
    u32 eighths[CHANNELS][EIGHTHS];
    // The sizes of `sums.ranks`, or of earlier ones: a write that loses a race only costs time.
    double records[2];
};

#define FOR_EACH(n, count) _Pragma("unroll") for (int n = 0; n < (count); n++)
#define METHOD __device__ __forceinline__
#define INLINE static METHOD

// Of input i, or of a stored one that lies `beyond` it.
INLINE u64 word_at(const Job &job, int column, u32 i, int beyond = 0) {
    if (COUNTED && !column) {
        const u64 pattern = i + (i < (u32)job.gap ? job.offsets[0] : job.offsets[1]);
        return width_of(0) < 64 ? (u32)pattern : pattern;
    }
    const u64 at = job.columns[column];
    switch (width_of(column)) {
        case 8: return __ldg((const unsigned char *)at + i + beyond);
        case 16: return __ldg((const unsigned short *)at + i + beyond);
        case 32: return __ldg((const u32 *)at + i + beyond);
        default: return __ldg((const u64 *)at + i + beyond);
    }
}

INLINE void add_shares(Block &block, int bin, u32 shares) {
    atomicAdd(block.bin_sums[threadIdx.x % 2] + bin, shares);
}

// Ranks are ordered as the errors are.
INLINE u64 rank_of(double error) {
    const u64 word = __double_as_longlong(error);
    return word ^ (((i64)word >> 63) | 1ull << 63);
}

// Whether one input has a lower pattern than another.
INLINE bool precedes(const Job &job, u32 one, u32 other) {
    if (!ASCENDING) {
        FOR_EACH(column, COLUMNS) {
            const u64 a = word_at(job, column, one - 1), b = word_at(job, column, other - 1);
            if (a != b) return a < b;
        }
    }
    return one < other;
}

// Nearly every value is too small to matter, and a read is far cheaper than an atomic.
INLINE void raise_to(u64 *most, u64 value) {
    if (value > *(volatile u64 *)most) atomicMax(most, value);
}

// A champion leaves the size of its error in `sizes`, for its challengers to read.
template <bool by_size>
INLINE void challenge(
    const Job &job, u32 *champion, u32 input, double size, volatile double *sizes
) {
    u32 holder = *(volatile u32 *)champion;
    while (true) {
        if (holder) {
            const double held = by_size ? sizes[holder - 1] : size;
            if (size < held || (size == held && !precedes(job, input, holder))) return;
        }
        if (by_size) {
            sizes[input - 1] = size;
            __threadfence();
        }
        const u32 found = atomicCAS(champion, holder, input);
        if (found == holder) return;
        holder = found;
    }
}

INLINE void raise_group(const Job &job, Group *into, const Group &sum, double size, double *sizes) {
    raise_to(&into->not_low, sum.not_low);
    raise_to(&into->high, sum.high);
    challenge<true>(job, &into->champion, sum.champion, size, sizes);
}

INLINE void merge(const Job &job, Group *into, const Group &sum, double size, double *sizes) {
    atomicAdd(&into->count, sum.count);
    if (sum.misrounded) atomicAdd(&into->misrounded, sum.misrounded);
    raise_group(job, into, sum, size, sizes);
}

// Whether a group of compared inputs has met errors beyond these. Its extremes only grow, so a
// stale copy from the cache will do. The larger of two words is the rank of the larger size.
INLINE bool surpasses(const Group *group, const Group &sum) {
    const u64 not_low = __ldca(&group->not_low), high = __ldca(&group->high);
    const bool larger = max(not_low, high) > max(sum.not_low, sum.high) + 1;
    return larger && not_low >= sum.not_low && high >= sum.high;
}

// Joins the streaks of a warp where they share a group, so that few threads contend for it.
INLINE void join_streaks(Streak &own) {
    FOR_EACH(round, 5) {
#define THEIRS(field) __shfl_xor_sync(~0u, own.field, 1 << round)
        const Streak other = {
            THEIRS(group), THEIRS(count), THEIRS(misrounded), THEIRS(champion),
            THEIRS(low),   THEIRS(high),  THEIRS(size),
        };
        if (other.group != own.group) continue;
        if (threadIdx.x & 1 << round) own.group = -1;
        own.count += other.count;
        own.misrounded += other.misrounded;
        own.low = min(own.low, other.low);
        own.high = max(own.high, other.high);
        if (other.size > own.size || (other.size == own.size && other.champion < own.champion)) {
            own.size = other.size;
            own.champion = other.champion;
        }
    }
}
