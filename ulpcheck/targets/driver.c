/* The filter that runs a compiled routine under --runner. runner.py puts before this text
   ARGUMENTS, COLUMNS, WIDTHS (of each column, in bytes), LANES, IS_ARRAY, UNWRITTEN and `apply`.

   driver ROUNDING MODE LENGTH reads rows of arguments on stdin, and writes rows of results.
     s  calls the routine on runs of consecutive rows.
     o  calls it on LENGTH copies of each row, and adds a byte of exception flags to each result.
     d  writes 64 bytes that name the C library, and calls nothing. */

#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "--runner needs a little-endian processor"
#endif

enum { CHUNK = 1 << 16, MARGIN = 512, MOST_WIDTH = 8 };

void *ulpcheck_entry(void);

static const size_t widths[COLUMNS] = {WIDTHS};
static unsigned char rows[CHUNK * (COLUMNS * MOST_WIDTH + 1)];
static unsigned char answers[sizeof rows];
static unsigned char *columns[COLUMNS];
static size_t tails[COLUMNS]; /* The bytes of the margin after each column. */

/* Each column has margins and fences, as in fences.py. An emulator pays for each page of a fence,
   so these are narrower. */
static const size_t fence = (size_t)1 << (sizeof(size_t) > 4 ? 27 : 23);

static void fail(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    exit(1);
}

/* A constant size lets the compiler copy in place, which matters under an emulator. */
static void copy(unsigned char *to, const unsigned char *from, size_t width) {
    if (width == 4) memcpy(to, from, 4);
    else if (width == 8) memcpy(to, from, 8);
    else memcpy(to, from, width);
}

/* Spread `count` rows over the columns. With a step of 0, they are all copies of the first.
   Idle lanes repeat the last input. */
static void unpack(const unsigned char *row, size_t step, size_t count) {
    size_t lanes = LANES, padded = (count + lanes - 1) / lanes * lanes, i;
    int c;
    for (c = 0; c < ARGUMENTS; row += widths[c++])
        for (i = 0; i < padded; i++)
            copy(columns[c] + i * widths[c], row + (i < count ? i : count - 1) * step, widths[c]);
    for (; c < COLUMNS; c++) memset(columns[c], UNWRITTEN, padded * widths[c]);
}

static void pack(unsigned char *answer, size_t step, size_t count) {
    size_t i;
    int c;
    for (c = ARGUMENTS; c < COLUMNS; answer += widths[c++])
        for (i = 0; i < count; i++) copy(answer + i * step, columns[c] + i * widths[c], widths[c]);
}

static void on_fault(int number, siginfo_t *info, void *context) {
    static const char text[] = "the routine read or wrote outside an array\n";
    int c;
    (void)context;
    for (c = 0; c < COLUMNS; c++)
        if ((size_t)info->si_addr - (size_t)(columns[c] - MARGIN - fence) < 2 * fence)
            _exit(write(2, text, sizeof text - 1) < 0 ? 2 : 1);
    signal(number, SIG_DFL);
    raise(number);
}

static void reserve_columns(void) {
    struct sigaction action;
    int c;
    for (c = 0; c < COLUMNS; c++) {
        /* Only an array routine can tell the ends of a column, so no other needs wide fences. */
        size_t before = IS_ARRAY ? fence : 0, size = IS_ARRAY ? 2 * fence : 1 << 20;
        unsigned char *first = mmap(0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (first == MAP_FAILED) fail("there is no memory left for the routine's arrays");
        columns[c] = first + before + MARGIN;
    }
    memset(&action, 0, sizeof action);
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO;
    if (IS_ARRAY) sigaction(SIGSEGV, &action, 0);
}

/* Arguments and results have different marks, so that copying one margin to the other shows. */
static int mark_of(int c) { return c < ARGUMENTS ? 0x3F : 0xA5; }

/* Make just `count` items of each column accessible, with margins that hold any last vector. */
static void resize_columns(size_t count) {
    static size_t opened[COLUMNS];
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    int c;
    for (c = 0; c < COLUMNS; c++) {
        unsigned char *first = columns[c] - MARGIN;
        size_t end = MARGIN + count * widths[c], size = (end + MARGIN + page - 1) / page * page;
        if (mprotect(first, size, PROT_READ | PROT_WRITE) ||
            (size < opened[c] && mprotect(first + size, opened[c] - size, PROT_NONE)))
            fail("there is no memory left for the routine's arrays");
        opened[c] = size;
        tails[c] = size - end;
        memset(first, mark_of(c), MARGIN);
        memset(first + end, mark_of(c), tails[c]);
    }
}

static int is_marked(const unsigned char *margin, size_t size, int mark) {
    return margin[0] == mark && memcmp(margin, margin + 1, size - 1) == 0;
}

static void check_margins(size_t count) {
    int c;
    for (c = 0; IS_ARRAY && c < COLUMNS; c++) {
        if (!is_marked(columns[c] - MARGIN, MARGIN, mark_of(c)))
            fail("the routine wrote before the start of an array");
        if (!is_marked(columns[c] + count * widths[c], tails[c], mark_of(c)))
            fail("the routine wrote past the end of an array");
    }
}

/* The rounding mode and flush-to-zero, as arithmetic shows them. It raises exception flags. */
static unsigned modes(void) {
    static volatile double one = 1, nudge = 0x1p-60, normal = 0x1p-1022, subnormal = 0x1p-1074;
    volatile double above = one + nudge, below = one - nudge, negative = -one - nudge;
    union { double value; unsigned long long bits; } half;
    half.value = normal / 2;
    return (above > 1) | (below < 1) << 1 | (negative < -1) << 2 | (half.bits == 0) << 3 |
           (subnormal / nudge == 0) << 4 | (unsigned)fegetround() << 5;
}

/* Each batch is a new process, so a setting that a call makes could not hold for all inputs. */
static void check_modes(unsigned expected) {
    if (modes() != expected)
        fail("the routine left the rounding mode or flush-to-zero changed; restore the setting "
             "before it returns, or make it in a constructor");
}

/* In the numbering of native_flags.py. */
static unsigned char raised(void) {
    int flags = fetestexcept(FE_ALL_EXCEPT);
    return (flags & FE_INVALID ? 1 : 0) | (flags & FE_DIVBYZERO ? 2 : 0) |
           (flags & FE_OVERFLOW ? 4 : 0) | (flags & FE_UNDERFLOW ? 8 : 0);
}

/* The linker's --wrap makes this the program's entry, so the user's source may have a main. */
int __wrap_main(int argc, char **argv) {
    FILE *out = fdopen(dup(1), "wb");
    size_t in_step = 0, out_step = 0, count, length, i;
    void *routine;
    fenv_t environment;
    unsigned expected;
    int c, mode;

    if (argc != 4 || !out) fail("the runner must pass on the program's arguments and its stdout");
    dup2(2, 1); /* What the routine prints must not land among its results. */
    mode = argv[2][0];
    length = strtoul(argv[3], 0, 10);
    routine = ulpcheck_entry();
    if (!prepare()) fail("this processor cannot give its vectors the length that --lanes asks for");
    if (mode == 'd') {
        char text[64] = "";
#ifdef __GLIBC__
        snprintf(text, sizeof text, "%d glibc %s", (int)LANES, gnu_get_libc_version());
#else
        snprintf(text, sizeof text, "%d", (int)LANES);
#endif
        fwrite(text, sizeof text, 1, out);
        return fclose(out) != 0;
    }
    c = argv[1][0];
    /* Unless another is asked for, the mode is the one that loading the routine left. */
    if (c != 'n' && fesetround(c == 'u' ? FE_UPWARD : c == 'd' ? FE_DOWNWARD : FE_TOWARDZERO))
        fail("this processor lacks that rounding mode");
    expected = modes();
    feclearexcept(FE_ALL_EXCEPT);
    fegetenv(&environment);
    reserve_columns();
    for (c = 0; c < COLUMNS; c++) *(c < ARGUMENTS ? &in_step : &out_step) += widths[c];
    out_step += mode == 'o';
    while ((count = fread(rows, in_step, CHUNK, stdin)) > 0) {
        size_t items = mode == 's' ? count : IS_ARRAY || length == 1 ? length : LANES;
        resize_columns(items);
        if (mode == 's') {
            unpack(rows, in_step, count);
            fesetenv(&environment);
            apply(routine, columns, count);
            check_modes(expected);
            pack(answers, out_step, count);
        }
        for (i = 0; mode == 'o' && i < count; i++) {
            unpack(rows + i * in_step, 0, items);
            fesetenv(&environment);
            apply(routine, columns, items);
            answers[(i + 1) * out_step - 1] = raised();
            pack(answers + i * out_step, out_step, 1);
        }
        check_margins(items);
        fwrite(answers, out_step, count, out);
    }
    return fclose(out) != 0;
}
