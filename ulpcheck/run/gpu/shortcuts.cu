// Shortcuts past the rules, for a tile of consecutive f32 inputs within one cell, and within one
// piece of each table. shortcuts.py has their judges.
//
// Where all of a thread's inputs have the same verdict, the rules judge the first for them all.
// Elsewhere the short rule judges each, and the rules get its doubts, the mismatches, and whatever
// fails a limit.

// What is left of a thread's inputs, which lie THREADS apart: one, and then each from another on.
struct Left {
    u32 next, then;
    u32 alike = 0;  // Their count, if all have the same verdict. They are then hashed already.

    METHOD u32 take() {
        const u32 taken = next;
        next = SHORTCUTS ? then : next + THREADS;
        then += THREADS;
        return taken;
    }
};

#if SHORTCUTS

constexpr u32 NONE = ~0u;
constexpr int GRAIN = 4;  // A thread's count of inputs must be a multiple of this.
constexpr int BATCH = RESULTS == 1 ? GRAIN : 1;  // So many are fetched ahead of the short rule.

// A thread's inputs, which it numbers from 0.
struct Run {
    const Job &job;
    u32 first, pattern, count;  // The first one's index and pattern.
    u32 pieces[RESULTS * PIECE_WORDS];
    double rows[RESULTS * ROW_LENGTH];

    METHOD u32 index_of(u32 n) const { return first + n * THREADS; }

    // Input n + k. A constant k costs no arithmetic on addresses.
    METHOD void fetch(u32 n, int k, u64 *words) const {
        words[0] = pattern + (n + k) * THREADS;
        FOR_EACH(r, RESULTS) words[1 + r] = word_at(job, 1 + r, index_of(n), k * THREADS);
    }
};

// A channel's figures for a run. An input that holds an extreme is the first among equals.
struct Figures {
    double least = 1e300, greatest = -1e300;
    u32 at_least = 0, at_greatest = 0, most_steps = 0, misrounded = 0;
};

INLINE void hash_words(const u64 *words, Sums &sums) {
    u64 readings[COLUMNS * READINGS] = {};
    FOR_EACH(column, COLUMNS) readings[column * READINGS] = words[column];
    add_to_digest(readings, sums.digest);
}

// Returns whether they are alike, and if so hashes them.
INLINE bool compare_with_first(Run &run, Sums &sums) {
    u64 first[COLUMNS], words[COLUMNS];
    run.fetch(0, 0, first);
    run.fetch(run.count - 1, 0, words);
    if (!may_be_alike(first, words, run.pieces, run.rows)) return false;
    bool alike = true;
    Sums hashed = {};
#pragma unroll 4  // To keep enough loads under way.
    for (u32 start = 0; start < run.count; start += GRAIN) {
        FOR_EACH(k, GRAIN) {
            run.fetch(start, k, words);
            hash_words(words, hashed);
            alike &= is_alike(words, first, run.pieces, run.rows);
        }
    }
    if (alike) sums = hashed;
    return alike;
}

INLINE void count_error(int channel, double error, Block &block, Sums &sums) {
    constexpr u32 EIGHTH = ONE / 8;
    const double size = fabs(error);
    if (size <= SCORE_RANGE) {
        const u32 score = share_of(size);
        atomicAdd(block.eighths[channel] + (score + EIGHTH - 1) / EIGHTH, 1u);
        if (!channel) sums.scores += score;
    } else {
        atomicAdd(block.totals.channels[channel].sums + HISTOGRAM_AT + far_bin(size), 1u);
        if (!channel) add_shares(block, far_bin(size), share_of(size));
    }
}

INLINE void raise_records(const int *ranks, Block &block) {
    FOR_EACH(n, 2) atomicMax(block.sums.ranks + n, ranks[n]);
    const volatile int *const highest = block.sums.ranks;
    const auto sizes = sizes_of_ranks(highest[0], highest[1]);
    volatile double *const records = block.records;
    records[0] = sizes.r0, records[1] = sizes.r1;
}

// Returns how many it counted.
INLINE u32 count_shortly(Run &run, Left &left, Block &block, Sums &sums, Figures *figures) {
    u64 ahead[BATCH][COLUMNS], batch[BATCH][COLUMNS];
    u32 passed_over = NONE, stop = run.count;
    const volatile double *const records = block.records;
    FOR_EACH(k, BATCH) run.fetch(0, k, ahead[k]);
#pragma unroll 1
    for (u32 start = 0; start < stop; start += BATCH) {
        FOR_EACH(k, BATCH) {
            FOR_EACH(column, COLUMNS) batch[k][column] = ahead[k][column];
            batch[k][0] = run.pattern + (start + k) * THREADS;
        }
        if (start + BATCH < stop) FOR_EACH(k, BATCH) run.fetch(start + BATCH, k, ahead[k]);
        FOR_EACH(k, BATCH) {
            double errors[CHANNELS];
            u32 steps[CHANNELS];
            int ranks[2];
            const bool is_plain = judge_plainly(
                batch[k], run.pieces, run.rows, records[0], records[1], errors, steps, ranks
            );
            if (!is_plain) {
                // A lone doubt is common. After a second, the rules take all the rest.
                if (passed_over != NONE) {
                    stop = start + k;
                    break;
                }
                passed_over = start + k;
                continue;
            }
            hash_words(batch[k], sums);
            FOR_EACH(channel, CHANNELS) {
                Figures &own = figures[channel];
                const double error = errors[channel];
                own.most_steps = max(own.most_steps, steps[channel]);
                own.misrounded += min(steps[channel], 1u);
                if (error < own.least) own.least = error, own.at_least = start + k;
                if (error > own.greatest) own.greatest = error, own.at_greatest = start + k;
                count_error(channel, error, block, sums);
            }
            if (ranks[0]) raise_records(ranks, block);
        }
    }
    left.then = run.index_of(stop);
    left.next = passed_over == NONE ? left.then : run.index_of(passed_over);
    return stop - (passed_over != NONE);
}

// It may start each channel's streak of compared inputs, whose group the caller then sets.
INLINE void take_shortcuts(
    const Job &job, u32 begin, u32 end, Left &left, Block &block, Sums &sums, Streak *streaks,
    u64 *most_steps
) {
    const u32 length = end - begin, first = word_at(job, 0, begin), last = word_at(job, 0, end - 1);
    const bool has_two_readings = FTZ && !(first & 0x7F800000);
    if (length % (GRAIN * THREADS) || last - first != length - 1 || has_two_readings) return;
    Run run = {job, left.next, first + threadIdx.x, length / THREADS};
    if (!copy_pieces(first, last, run.pieces, run.rows, TABLES(job.tables))) return;
    if (compare_with_first(run, sums)) left.alike = run.count;
    if (left.alike || !HAS_FLOATS) return;

    Figures figures[CHANNELS];
    u32 count = 0;
    // A lone result has a loop for each kind of piece that it is likely to meet.
#define COUNT_IF(kind) \
    if (RESULTS == 1 && run.pieces[0] == (kind)) { \
        run.pieces[0] = kind; \
        count = count_shortly(run, left, block, sums, figures); \
    } else
    COUNT_IF(POLYNOMIAL)
    COUNT_IF(HAS_FORMULA ? FORMULA : PLATEAU)
    count = count_shortly(run, left, block, sums, figures);
    if (!count) return;

    FOR_EACH(channel, CHANNELS) {
        const Figures &own = figures[channel];
        const double size = max(-own.least, own.greatest);
        const u32 champion = min(
            -own.least == size ? own.at_least : NONE, own.greatest == size ? own.at_greatest : NONE
        );
        streaks[channel] = {
            -1, count, own.misrounded, run.index_of(champion) + 1,
            rank_of(own.least), rank_of(own.greatest), fabs(size),
        };
        most_steps[channel] = own.most_steps;
        u32 *const counts = block.totals.channels[channel].sums;
        atomicAdd(counts + COMPARED, count - own.misrounded);
        atomicAdd(counts + (COMPARED | MISROUNDED), own.misrounded);
    }
}

#endif
