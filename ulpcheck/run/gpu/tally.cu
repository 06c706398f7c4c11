// Judges a chunk of inputs and tallies their verdicts.
//
// A block takes one tile of consecutive inputs, and gives what the shortcuts leave of it to the
// rules. Each thread sums up a streak of inputs of one group in registers; streaks of the tile's
// first cell meet in shared memory; and the rest, with the block's totals, go to global memory.
// Only sums and maxima are kept, so order cannot show.

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS) tally(
    const __grid_constant__ Job job, const Filter filter, const Worst worst, u32 count, u32 tile,
    Totals *totals, u64 *summed, u32 *doubts, double *sizes
) {
    __shared__ Block block;
    Totals &own = block.totals;
    for (u32 n = threadIdx.x; n < sizeof block / sizeof(u32); n += THREADS) ((u32 *)&block)[n] = 0;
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
        const int cell = streak.group / CELL_WITNESSES;
        atomicAdd(block.scattered + cell, sum.count | sum.misrounded << 16);
        if (!surpasses(into, sum)) raise_group(job, into, sum, streak.size, sizes);
    };

    Sums sums = {};
    u64 most_steps[CHANNELS] = {};
    Streak streaks[CHANNELS] = {};
    FOR_EACH(channel, CHANNELS) streaks[channel].group = -1;
    const bool whole = filter.low == 0 && filter.high == ~0ull;
    const auto is_filtered_out = [&] {
        return !whole && first_key_of(words, axes) - filter.low > filter.high - filter.low;
    };

    Left left = {begin + threadIdx.x, begin + threadIdx.x + THREADS};
#if SHORTCUTS
    const auto passes_at = [&](u32 i) {
        words[0] = word_at(job, 0, i);
        return !is_filtered_out();
    };
    if (one_cell && !filter.flag && passes_at(begin) && passes_at(end - 1)) {
        take_shortcuts(job, begin, end, left, block, sums, streaks, most_steps);
        FOR_EACH(n, CHANNELS) if (streaks[n].count) streaks[n].group = first_group(n);
    }
#endif

    MemoryWord memory[MEMORY] = {};
    i64 codes[CHANNELS] = {};
    double errors[CHANNELS] = {};
    u64 steps[CHANNELS] = {};
    u32 first_over_limit[CHANNELS] = {};
    int ranks[2] = {};

    FOR_EACH(column, COLUMNS) ahead[column] = word_at(job, column, min(left.next, end - 1));
    while (left.next < end) {
        // The next input is fetched while this one is judged.
        const u32 i = left.take();
        FOR_EACH(column, COLUMNS) {
            words[column * READINGS] = ahead[column];
            ahead[column] = word_at(job, column, min(left.next, end - 1));
        }
        if (is_filtered_out()) continue;
        if (!SHORTCUTS || !left.alike) add_to_digest(words, sums.digest);
        judge_input(words, memory, codes, errors, steps, ranks, TABLES(job.tables));
        // Doubts are listed singly, a run of mismatches has to give both its ends, and a relative
        // limit that the first input misses may be met further along a line.
        const bool leads = SHORTCUTS && left.alike && i < begin + THREADS;
        const bool for_all = leads && (codes[0] & (OUTCOME | OVER_LIMIT)) <= COMPARED;
        const u32 weight = for_all ? left.alike : 1;
        if (for_all) left.next = end;
        if ((codes[0] & OUTCOME) == DOUBT) {
            doubts[atomicAdd(&totals->doubts, 1u)] = i;
            continue;
        }
        if (GATED && (codes[0] & filter.flag) != filter.flag) continue;
        FOR_EACH(n, 2) sums.ranks[n] = max(sums.ranks[n], ranks[n]);
        FOR_EACH(channel, CHANNELS) {
            const int code = codes[channel], outcome = code & OUTCOME;
            u32 *const counts = own.channels[channel].sums;
            atomicAdd(counts + code, weight);
            if (outcome == SKIPPED) continue;

            const double size = fabs(errors[channel]);
            u64 rank = rank_of(errors[channel]);
            if (outcome == COMPARED) {
                const int bin = histogram_bin(size);
                const u64 shares = share_of(size) * weight;
                atomicAdd(counts + HISTOGRAM_AT + bin, weight);
                if (!channel && bin < SCORED_BINS) sums.scores += shares;
                if (!channel && bin >= SCORED_BINS) add_shares(block, bin, shares);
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
            streak.count += weight;
            streak.misrounded += code & MISROUNDED ? weight : 0;
            streak.low = min(streak.low, rank);
            streak.high = max(streak.high, rank);
            const bool tied = (SHORTCUTS || !ASCENDING) && size == streak.size;
            if (size > streak.size || (tied && precedes(job, i + 1, streak.champion))) {
                streak.size = size;
                streak.champion = i + 1;
            }
        }
    }

    FOR_EACH(round, 5) sums.scores += __shfl_xor_sync(~0u, sums.scores, 1 << round);
    if (threadIdx.x % 32 == 0 && sums.scores) atomicAdd(&block.sums.scores, sums.scores);
    FOR_EACH(n, 2) {
        atomicMax(&block.sums.ranks[n], sums.ranks[n]);
        atomicAdd(&block.sums.digest[n], sums.digest[n]);
    }
    FOR_EACH(channel, CHANNELS) {
        Channel &ours = own.channels[channel];
        if (ASCENDING) join_streaks(streaks[channel]);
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
        double *const held = sizes + (u64)channel * count;
        for (u32 n = threadIdx.x; n < CELLS_AT; n += THREADS) {
            if (ours.sums[n]) atomicAdd(&all.sums[n], ours.sums[n]);
        }
        for (u32 n = threadIdx.x; n < EIGHTHS; n += THREADS) {
            const u32 found = block.eighths[channel][n];
            if (found) atomicAdd(all.sums + HISTOGRAM_AT + histogram_bin(n / 8.0), found);
        }
        for (u32 n = threadIdx.x; n < CELL_WITNESSES; n += THREADS) {
            const Group &sum = own.groups[channel][n];
            if (!sum.count) continue;
            const double size = ((volatile double *)held)[sum.champion - 1];
            merge(job, global_groups(channel) + first_group(channel) + n, sum, size, held);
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
        if (block.scattered[n]) atomicAdd(&all.count, block.scattered[n] & 0xFFFF);
        if (block.scattered[n] >> 16) atomicAdd(&all.misrounded, block.scattered[n] >> 16);
    }
    for (u32 n = threadIdx.x; n < BINS; n += THREADS) {
        const u64 shares = (u64)block.bin_sums[0][n] + block.bin_sums[1][n];
        if (shares) atomicAdd(summed + BIN_SUMS_AT + n, shares);
    }
    if (threadIdx.x == THREADS / 2) {  // Its warp has no other merge to wait for.
        atomicAdd(summed + SCORES_LOW, block.sums.scores);
        atomicMax(summed + MAX_ABSOLUTE, (u64)block.sums.ranks[0]);
        atomicMax(summed + MAX_RELATIVE, (u64)block.sums.ranks[1]);
        FOR_EACH(n, 2) atomicAdd(&totals->digest[n], block.sums.digest[n]);
    }
}

// Copies some inputs, with their results, into the rows of a matrix.
extern "C" __global__ void gather(
    const __grid_constant__ Job job, const u32 *inputs, u32 count, u64 *rows
) {
    for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        FOR_EACH(column, COLUMNS) rows[(u64)column * count + i] = word_at(job, column, inputs[i]);
    }
}
