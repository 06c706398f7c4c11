// Judges a chunk of inputs and tallies their verdicts. program.py puts the job's constants, and the
// functions that hold the rules, before this file; counts.py reads what it leaves.
//
// A block takes one tile of consecutive inputs. Each thread sums up a streak of inputs of one group
// in registers; streaks of the tile's first cell meet in shared memory; and the rest, with the
// block's totals, go to global memory. Only sums and maxima are kept, so order cannot show.

struct Job {
    u64 columns[COLUMNS];  // The addresses of the arguments, then of the results.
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

#define FOR_EACH(n, count) _Pragma("unroll") for (int n = 0; n < (count); n++)
#define INLINE static __device__ __forceinline__

INLINE u64 word_at(const Job &job, int column, u32 i) {
    const u64 at = job.columns[column];
    switch (width_of(column)) {
        case 8: return __ldg((const unsigned char *)at + i);
        case 16: return __ldg((const unsigned short *)at + i);
        case 32: return __ldg((const u32 *)at + i);
        default: return __ldg((const u64 *)at + i);
    }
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

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS) tally(
    const __grid_constant__ Job job, const Filter filter, const Worst worst, u32 count, u32 tile,
    Totals *totals, u64 *summed, u32 *doubts, double *sizes
) {
    __shared__ Totals own;
    __shared__ u32 bin_sums[BINS];
    // Scattered inputs change their cell each time, so their counts meet here: the compared in the
    // low half of a word, and the misrounded in the high half.
    __shared__ u32 scattered[ASCENDING ? 1 : CELLS];
    for (u32 n = threadIdx.x; n < (ASCENDING ? 1 : CELLS); n += THREADS) scattered[n] = 0;
    for (u32 n = threadIdx.x; n < BINS; n += THREADS) bin_sums[n] = 0;
    for (u32 n = threadIdx.x; n < sizeof own / sizeof(u32); n += THREADS) ((u32 *)&own)[n] = 0;
    __syncthreads();

    const u32 begin = blockIdx.x * tile, end = min(count, begin + tile);
    u64 *const axes = (u64 *)job.axes;
    u64 words[COLUMNS * READINGS] = {}, ahead[COLUMNS];
    const auto cell_at = [&](u32 i) {
        FOR_EACH(column, COLUMNS) words[column * READINGS] = word_at(job, column, i);
        return cell_of(words, axes);
    };
    const int home = cell_at(begin);
    const bool one_cell = ASCENDING && COLUMNS == RESULTS + 1 && cell_at(end - 1) == home;

    const auto global_groups = [&](int channel) {
        return (Group *)totals->groups + (CHANNELS - 1 - channel) * CELL_WITNESSES;
    };
    const auto first_group = [&](int channel) { return channel ? 0 : home * CELL_WITNESSES; };
    const auto finish = [&](int channel, const Streak &streak) {
        if (streak.group < 0) return;
        const u32 near = streak.group - first_group(channel);
        Group *into = global_groups(channel) + streak.group;
        if (near < CELL_WITNESSES) into = &own.groups[channel][near];
        const Group sum = {
            ~streak.low, streak.high, streak.count, streak.misrounded, streak.champion
        };
        if (ASCENDING || channel || near < CELL_WITNESSES || streak.group % CELL_WITNESSES) {
            merge(job, into, sum, streak.size, sizes + (u64)channel * count);
            return;
        }
        atomicAdd(scattered + streak.group / CELL_WITNESSES, sum.count | sum.misrounded << 16);
        if (!surpasses(into, sum)) raise_group(job, into, sum, streak.size, sizes);
    };

    MemoryWord memory[MEMORY] = {};
    i64 codes[CHANNELS] = {};
    double errors[CHANNELS] = {};
    u64 steps[CHANNELS] = {}, most_steps[CHANNELS] = {};
    u32 first_over_limit[CHANNELS] = {}, digest[2] = {};
    int ranks[2] = {}, top_ranks[2] = {};  // Of the absolute and the relative error.
    u64 scores = 0;
    const bool whole = filter.low == 0 && filter.high == ~0ull;
    Streak streaks[CHANNELS] = {};
    FOR_EACH(channel, CHANNELS) streaks[channel].group = -1;

    u32 i = begin + threadIdx.x;
    FOR_EACH(column, COLUMNS) ahead[column] = word_at(job, column, min(i, end - 1));
    for (; i < end; i += THREADS) {
        // The next input is fetched while this one is judged.
        FOR_EACH(column, COLUMNS) {
            words[column * READINGS] = ahead[column];
            ahead[column] = word_at(job, column, min(i + THREADS, end - 1));
        }
        if (!whole && first_key_of(words, axes) - filter.low > filter.high - filter.low) continue;
        add_to_digest(words, digest);
        judge_input(words, memory, codes, errors, steps, ranks, TABLES(job.tables));
        if ((codes[0] & OUTCOME) == DOUBT) {
            doubts[atomicAdd(&totals->doubts, 1u)] = i;
            continue;
        }
        if (GATED && (codes[0] & filter.flag) != filter.flag) continue;
        FOR_EACH(n, 2) top_ranks[n] = max(top_ranks[n], ranks[n]);
        FOR_EACH(channel, CHANNELS) {
            const int code = codes[channel], outcome = code & OUTCOME;
            u32 *const sums = own.channels[channel].sums;
            atomicAdd(sums + code, 1u);
            if (outcome == SKIPPED) continue;

            const double size = fabs(errors[channel]);
            const u64 error = __double_as_longlong(errors[channel]);
            u64 rank = error ^ (((i64)error >> 63) | 1ull << 63);  // Ordered as the errors are.
            if (outcome == COMPARED) {
                const int bin = histogram_bin(size);
                atomicAdd(sums + HISTOGRAM_AT + bin, 1u);
                if (!channel && bin < SCORED_BINS) scores += share_of(size);
                if (!channel && bin >= SCORED_BINS) atomicAdd(bin_sums + bin, (u32)share_of(size));
                most_steps[channel] = max(most_steps[channel], steps[channel]);
                if (SEARCHING && !channel && code & MISROUNDED && size >= worst.floor) {
                    const u64 rough = __float_as_uint(size);
                    raise_to(worst.of_runs + (i >> worst.shift), rough << 32 | ~i);
                }
            } else {
                rank = key_of(words, axes);
            }
            u32 &first = first_over_limit[channel];
            const bool over = GATED && code & OVER_LIMIT;
            if (over && (!first || precedes(job, i + 1, first))) first = i + 1;

            Streak &streak = streaks[channel];
            const int slot = outcome - COMPARED;
            if (!(channel || one_cell) || streak.group != first_group(channel) + slot) {
                const int group = (channel ? 0 : cell_of(words, axes) * CELL_WITNESSES) + slot;
                if (group != streak.group) {
                    finish(channel, streak);
                    streak = {group, 0, 0, i + 1, rank, rank, size};
                }
            }
            streak.count += 1;
            streak.misrounded += (code & MISROUNDED) != 0;
            streak.low = min(streak.low, rank);
            streak.high = max(streak.high, rank);
            const bool tied = !ASCENDING && size == streak.size;
            if (size > streak.size || (tied && precedes(job, i + 1, streak.champion))) {
                streak.size = size;
                streak.champion = i + 1;
            }
        }
    }

    for (int apart = 16; apart; apart /= 2) scores += __shfl_xor_sync(~0u, scores, apart);
    if (threadIdx.x % 32 == 0) atomicAdd(summed + SCORES_LOW, scores);
    raise_to(summed + MAX_ABSOLUTE, top_ranks[0]);
    raise_to(summed + MAX_RELATIVE, top_ranks[1]);
    FOR_EACH(n, 2) atomicAdd(&own.digest[n], digest[n]);
    FOR_EACH(channel, CHANNELS) {
        Channel &ours = own.channels[channel];
        finish(channel, streaks[channel]);
        raise_to(&ours.most_steps, most_steps[channel]);
        if (const u32 first = first_over_limit[channel]) {
            challenge<false>(job, &ours.first_over_limit, first, 0, nullptr);
        }
    }
    __syncthreads();

    for (int channel = 0; channel < CHANNELS; channel++) {
        const Channel &ours = own.channels[channel];
        Channel &all = totals->channels[channel];
        double *const left = sizes + (u64)channel * count;
        for (u32 n = threadIdx.x; n < CELLS_AT; n += THREADS) {
            if (ours.sums[n]) atomicAdd(&all.sums[n], ours.sums[n]);
        }
        for (u32 n = threadIdx.x; n < CELL_WITNESSES; n += THREADS) {
            const Group &sum = own.groups[channel][n];
            if (!sum.count) continue;
            const double size = ((volatile double *)left)[sum.champion - 1];
            merge(job, global_groups(channel) + first_group(channel) + n, sum, size, left);
        }
        if (threadIdx.x == THREADS - 1) {
            raise_to(&all.most_steps, ours.most_steps);
            if (const u32 first = ours.first_over_limit) {
                challenge<false>(job, &all.first_over_limit, first, 0, nullptr);
            }
        }
    }
    for (u32 n = threadIdx.x; !ASCENDING && n < CELLS; n += THREADS) {
        Group &all = global_groups(0)[n * CELL_WITNESSES];
        if (scattered[n]) atomicAdd(&all.count, scattered[n] & 0xFFFF);
        if (scattered[n] >> 16) atomicAdd(&all.misrounded, scattered[n] >> 16);
    }
    for (u32 n = threadIdx.x; n < BINS; n += THREADS) {
        if (bin_sums[n]) atomicAdd(summed + BIN_SUMS_AT + n, (u64)bin_sums[n]);
    }
    for (u32 n = threadIdx.x; n < 2; n += THREADS) atomicAdd(&totals->digest[n], own.digest[n]);
}

// Copies some inputs, with their results, into the rows of a matrix.
extern "C" __global__ void gather(
    const __grid_constant__ Job job, const u32 *inputs, u32 count, u64 *rows
) {
    for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        FOR_EACH(column, COLUMNS) rows[(u64)column * count + i] = word_at(job, column, inputs[i]);
    }
}
