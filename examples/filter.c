/* expf as a filter: floats in on stdin, and their results out on stdout. */
#include <math.h>
#include <stdio.h>

int main(void) {
    static float values[1 << 14];
    size_t count;
    while ((count = fread(values, sizeof(float), 1 << 14, stdin)) > 0) {
        for (size_t i = 0; i < count; i++) values[i] = expf(values[i]);
        fwrite(values, sizeof(float), count, stdout);
    }
}
