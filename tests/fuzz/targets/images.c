/* Decodes an image. Any JPEG or PNG file is an input as it stands. */
#include "fuzz/support/target.h"

#include "images/image_file.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define MAX_PIXELS (1 << 17)
#define BUDGET_BYTES (4 << 20)
#define CHUNK_FRAME_BYTES 12

/* Or nearly every mutation of a PNG would end at its checksum. */
static void mend_checksums(uint8_t *file, size_t size)
{
    if (size < 8 || png_sig_cmp(file, 0, 8) != 0)
        return;
    for (size_t at = 8; at + CHUNK_FRAME_BYTES <= size;) {
        uint32_t length = png_get_uint_32(file + at);
        if (length > size - at - CHUNK_FRAME_BYTES)
            return;
        png_save_uint_32(file + at + 8 + length, (uint32_t)crc32(0, file + at + 4, length + 4));
        at += length + CHUNK_FRAME_BYTES;
    }
}

static uint8_t *filled(size_t bytes, int value)
{
    uint8_t *memory = malloc(bytes ? bytes : 1);
    FUZZ_REQUIRE(memory, "no memory");
    return memset(memory, value, bytes);
}

static bool decode_into(uint8_t *pixels, nns_image_file file, nns_image_size size)
{
    nns_budget budget = {.limit = BUDGET_BYTES};
    nns_error err = {0};
    nns_status status = nns_image_decode(&(nns_decoding){file, size, pixels, &budget, NULL}, &err);
    FUZZ_REQUIRE(budget.used == 0, "bytes are still charged to the budget");
    return fuzz_succeeded(status, &err);
}

/* A pixel that is not written would show a client what another's request left behind. */
static void decode_twice(nns_image_file file, nns_image_size size)
{
    size_t bytes = (size_t)(size.height * size.width * NNS_RGB);
    uint8_t *first = filled(bytes, 0), *second = filled(bytes, UINT8_MAX);
    if (decode_into(first, file, size))
        FUZZ_REQUIRE(decode_into(second, file, size) && memcmp(first, second, bytes) == 0,
                     "the same file gave other pixels");
    free(first);
    free(second);
}

static void measure_and_decode(fuzz_bytes input)
{
    uint8_t *bytes = memcpy(filled(input.size, 0), input.data, input.size);
    mend_checksums(bytes, input.size);
    nns_image_file file = {bytes, input.size};
    nns_image_size size;
    nns_error err = {0};
    if (fuzz_succeeded(nns_image_measure(file, MAX_PIXELS, &size, &err), &err))
        decode_twice(file, size);
    free(bytes);
}

const fuzz_target fuzz_images = {"images", FUZZ_TEXT, measure_and_decode};
