#include "util/figure.h"

#include <inttypes.h>
#include <stdio.h>

#define LEAST_ROUNDED 100000

figure figure_count(int64_t count)
{
    if (count < 0)
        return (figure){"unknown"};

    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    figure result = {0};
    char *at = result.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return result;
}

/* Three significant digits, in the largest of `units` that keeps the value at 1 or more. */
static figure scaled(double value, double step, const char *const *units)
{
    size_t unit = 0;
    for (; value >= step && units[unit + 1]; unit++)
        value /= step;
    int decimals = unit == 0 || value >= 100 ? 0 : value >= 10 ? 1 : 2;
    figure result;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}

figure figure_brief(int64_t count)
{
    static const char *const units[] = {"", "k", "M", "G", "T", "P", "E", NULL};
    return count < LEAST_ROUNDED ? figure_count(count) : scaled((double)count, 1000, units);
}

figure figure_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
    return bytes < 0 ? figure_count(bytes) : scaled((double)bytes, 1024, units);
}

figure figure_duration(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return scaled((double)ns, 1000, units);
}

figure figure_share(double part, double whole)
{
    figure result = {0};
    if (part > 0 && whole > 0)
        snprintf(result.text, sizeof result.text, "%.1f%%", 100 * part / whole);
    return result;
}
