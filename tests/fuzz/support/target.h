/* What libFuzzer and the replay of its finds both drive. */
#ifndef TESTS_FUZZ_SUPPORT_TARGET_H
#define TESTS_FUZZ_SUPPORT_TARGET_H

#include <nnservd.h>

typedef struct fuzz_bytes {
    const uint8_t *data;
    size_t size;
} fuzz_bytes;

/* How an input is framed, and so how to change it without breaking the frame. */
typedef enum fuzz_syntax {
    FUZZ_MODEL,   /* the parts in targets/model.h */
    FUZZ_REQUEST, /* a byte of choices, JSON, and perhaps binary data */
    FUZZ_TEXT,
} fuzz_syntax;

typedef struct fuzz_target {
    const char *name;
    fuzz_syntax syntax;
    void (*run)(fuzz_bytes input); /* aborts on a fault */
} fuzz_target;

extern const fuzz_target fuzz_paddle, fuzz_onnx, fuzz_tflite, fuzz_requantize, fuzz_requests,
    fuzz_settings, fuzz_images, fuzz_networks;

_Noreturn void fuzz_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define FUZZ_REQUIRE(condition, ...) ((condition) ? (void)0 : fuzz_fail(__VA_ARGS__))

/* Whether `status` is success. A failure must have words, and must blame the input. */
bool fuzz_succeeded(nns_status status, const nns_error *err);

/* One thread and a small budget, with the best kernels (0), the generic or the reference ones. */
nns_engine *fuzz_engine(uint8_t choice);
void fuzz_require_empty_budget(const nns_engine *engine);

/* Removes and returns the first byte, or 0 if there is none. */
uint8_t fuzz_take_byte(fuzz_bytes *bytes);

/* Removes and returns what lies before the first border, or all if there is none. */
#define FUZZ_BORDER "\n--part--\n"
fuzz_bytes fuzz_take_part(fuzz_bytes *bytes);

/* Writes FILE or FOLDER/FILE where the process will remove it. The path lasts till the next. */
const char *fuzz_save(const char *name, fuzz_bytes contents);

#endif
