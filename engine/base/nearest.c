/* Suggests the name that a mistaken one was meant to be. */
#include "base/integers.h"

#include <nnservd.h>

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Longer names are not typed by hand, and this bounds the work that a request can cause. */
#define LONGEST 128
#define LETTERS_PER_SLIP 3
#define SHORTEST_STEM 4

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Letters added, dropped, changed or swapped with their neighbour. Case is free. */
static size_t count_slips(const char *a, size_t a_size, const char *b, size_t b_size)
{
    int rows[3][LONGEST + 1] = {0};
    for (size_t i = 0; i <= a_size; i++) {
        int *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_size; j++) {
            if (!i || !j) {
                row[j] = (int)(i + j);
                continue;
            }
            row[j] = (int)nns_min(nns_min(above[j], row[j - 1]) + 1,
                                  above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = (int)nns_min(row[j], two_above[j - 2] + 1);
        }
    }
    return (size_t)rows[a_size % 3][b_size];
}

void nns_nearest_offer(nns_nearest *nearest, const char *name)
{
    const char *mistaken = nearest->mistaken;
    size_t typed = strnlen(mistaken, LONGEST + 1), size = strnlen(name, LONGEST + 1);
    if (typed > LONGEST || size > LONGEST)
        return;
    size_t shorter = typed < size ? typed : size, longer = typed + size - shorter;
    bool is_stem =
        shorter >= SHORTEST_STEM && (strcasestr(name, mistaken) || strcasestr(mistaken, name));
    if (!is_stem && (longer - shorter) * LETTERS_PER_SLIP > longer)
        return; /* the lengths alone differ by too many slips */
    size_t slips = count_slips(mistaken, typed, name, size);
    bool is_near = is_stem || slips * LETTERS_PER_SLIP <= longer;
    if (!is_near || (nearest->hint[0] && slips >= nearest->distance))
        return;
    nearest->distance = slips;
    snprintf(nearest->hint, sizeof nearest->hint, "; did you mean '%.*s'?", LONGEST, name);
}
