#include "images/orientation.h"

#include "base/integers.h"

#include <string.h>

#define EXIF_PREFIX "Exif\0"
#define TIFF_HEADER_BYTES 8
#define TIFF_ENTRY_BYTES 12
#define TIFF_ORIENTATION 0x112
#define TIFF_LONG 4
#define XMP_ORIENTATION "tiff:Orientation"

/* A transposed strip is short runs far apart, which no CPU foresees. */
#define FETCHED_RUNS 8

/* What is done to the stored image: it is transposed first, and then mirrored. */
typedef struct turn {
    bool transposes, mirrors_rows, mirrors_columns;
} turn;

static const turn TURNS[] = {
    [2] = {.mirrors_columns = true},
    [3] = {.mirrors_rows = true, .mirrors_columns = true},
    [4] = {.mirrors_rows = true},
    [5] = {.transposes = true},
    [6] = {.transposes = true, .mirrors_columns = true},
    [7] = {.transposes = true, .mirrors_rows = true, .mirrors_columns = true},
    [8] = {.transposes = true, .mirrors_rows = true},
};

static uint32_t tiff_integer(const uint8_t *tiff, size_t at, size_t bytes)
{
    bool is_big_endian = tiff[0] == 'M';
    uint32_t value = 0;
    for (size_t i = 0; i < bytes; i++)
        value = value << 8 | tiff[at + (is_big_endian ? i : bytes - 1 - i)];
    return value;
}

void nns_orientation_from_exif(nns_orientation_tags *tags, const uint8_t *exif, size_t size)
{
    if (size >= sizeof EXIF_PREFIX && memcmp(exif, EXIF_PREFIX, sizeof EXIF_PREFIX) == 0) {
        exif += sizeof EXIF_PREFIX;
        size -= sizeof EXIF_PREFIX;
    }
    if (size < TIFF_HEADER_BYTES ||
        (memcmp(exif, "II*\0", 4) != 0 && memcmp(exif, "MM\0*", 4) != 0))
        return;
    size_t directory = tiff_integer(exif, 4, 4);
    if (directory > size - 2)
        return;
    size_t count = (size_t)nns_min(tiff_integer(exif, directory, 2),
                                   (int64_t)(size - directory - 2) / TIFF_ENTRY_BYTES);
    for (size_t i = 0; i < count && !tags->exif; i++) {
        size_t entry = directory + 2 + i * TIFF_ENTRY_BYTES;
        bool is_long = tiff_integer(exif, entry + 2, 2) == TIFF_LONG;
        if (tiff_integer(exif, entry, 2) == TIFF_ORIENTATION)
            tags->exif = tiff_integer(exif, entry + 8, is_long ? 4 : 2);
    }
}

/* It is an attribute, as in tiff:Orientation="6", or an element. */
void nns_orientation_from_xmp(nns_orientation_tags *tags, const uint8_t *xmp, size_t size)
{
    const uint8_t *name = memmem(xmp, size, XMP_ORIENTATION, strlen(XMP_ORIENTATION));
    if (!name || xmp + size - name < (ptrdiff_t)strlen(XMP_ORIENTATION "=\"6"))
        return;
    const uint8_t *after = name + strlen(XMP_ORIENTATION);
    uint8_t digit = after[after[0] == '>' ? 1 : 2];
    if (digit >= '1' && digit <= '8')
        tags->xmp = digit - '0';
}

static turn turn_of(nns_orientation_tags tags)
{
    uint32_t orientation = tags.exif ? tags.exif : tags.xmp;
    return TURNS[orientation < NNS_COUNT(TURNS) ? orientation : 1];
}

nns_image_size nns_upright_size(nns_image_size stored, nns_orientation_tags tags)
{
    return turn_of(tags).transposes ? (nns_image_size){stored.width, stored.height} : stored;
}

nns_canvas nns_canvas_on(uint8_t *upright, nns_image_size stored, nns_orientation_tags tags)
{
    turn t = turn_of(tags);
    nns_image_size size = nns_upright_size(stored, tags);
    int64_t row = size.width * NNS_RGB;
    int64_t down = t.mirrors_rows ? -row : row, across = t.mirrors_columns ? -NNS_RGB : NNS_RGB;
    uint8_t *origin = upright + (t.mirrors_rows ? (size.height - 1) * row : 0) +
                      (t.mirrors_columns ? row - NNS_RGB : 0);
    return t.transposes ? (nns_canvas){stored, origin, across, down}
                        : (nns_canvas){stored, origin, down, across};
}

/* Pixels go as words, whose fourth byte the next overwrites. At either end it might lie outside. */
static void gather_pixels(uint8_t *to, const uint8_t *from, int64_t step, int64_t count)
{
    memcpy(to, from, NNS_RGB);
    for (int64_t i = 1; i < count - 1; i++)
        memcpy(to + i * NNS_RGB, from + i * step, sizeof(uint32_t));
    memcpy(to + (count - 1) * NNS_RGB, from + (count - 1) * step, NNS_RGB);
}

/* `lines` runs of `count` pixels. Steps and strides are in bytes, and `to_step` is a pixel's. */
static void copy_runs(uint8_t *to, int64_t to_step, int64_t to_stride, const uint8_t *from,
                      int64_t step, int64_t stride, int64_t count, int64_t lines)
{
    if (to_step < 0) {
        to += (count - 1) * to_step;
        from += (count - 1) * step;
        step = -step;
    }
    for (int64_t i = 0; i < lines; i++) {
        const uint8_t *ahead = to + nns_min(i + FETCHED_RUNS, lines - 1) * to_stride;
        for (int half = 0; half <= 2; half++)
            __builtin_prefetch(ahead + half * (count * NNS_RGB - 1) / 2, 1);
        gather_pixels(to + i * to_stride, from + i * stride, step, count);
    }
}

void nns_canvas_paint(const nns_canvas *canvas, int64_t first, int64_t count, const uint8_t *rows,
                      int64_t stride)
{
    uint8_t *to = canvas->origin + first * canvas->down;
    int64_t width = canvas->stored.width;
    if (canvas->across == NNS_RGB || canvas->across == -NNS_RGB)
        copy_runs(to, canvas->across, canvas->down, rows, NNS_RGB, stride, width, count);
    else
        copy_runs(to, canvas->down, canvas->across, rows, stride, NNS_RGB, count, width);
}
