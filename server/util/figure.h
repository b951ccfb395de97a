/* Counts, sizes and times as people read them. */
#ifndef SERVER_UTIL_FIGURE_H
#define SERVER_UTIL_FIGURE_H

#include <stdint.h>

/* Returned by value, so that they can stand in a printf argument list. */
typedef struct figure {
    char text[32];
} figure;

figure figure_count(int64_t count);             /* "1,234,567"; "unknown" if negative */
figure figure_brief(int64_t count);             /* "12,345", "1.23 M"; "unknown" if negative */
figure figure_bytes(int64_t bytes);             /* "1.18 MiB"; "unknown" if negative */
figure figure_duration(uint64_t ns);            /* "12.3 ms" */
figure figure_share(double part, double whole); /* "12.3%"; "" unless both are positive */

#endif
