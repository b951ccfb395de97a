/* Changes that keep an input's framing, so that most mutants get past the parser. */
#ifndef TESTS_FUZZ_LIBFUZZER_MUTATE_H
#define TESTS_FUZZ_LIBFUZZER_MUTATE_H

#include "fuzz/support/target.h"

typedef struct fuzz_draft {
    uint8_t *data;
    size_t size, room;
    uint64_t random;
} fuzz_draft;

/* `donor` is another input to take pieces from, or empty. */
void fuzz_mutate(fuzz_draft *draft, fuzz_syntax syntax, fuzz_bytes donor);

/* These return false if they find nothing to change. Their donor is never empty. */
bool fuzz_mutate_protobuf(fuzz_draft *draft, fuzz_bytes donor);
bool fuzz_mutate_json(fuzz_draft *draft, fuzz_bytes donor);
bool fuzz_mutate_words(fuzz_draft *draft, fuzz_bytes donor);

/* libFuzzer's own mutations, which know the dictionary and the operands of comparisons. */
void fuzz_mutate_bytes(fuzz_draft *draft);

/* A random number below `count`, which is not 0. */
size_t fuzz_below(fuzz_draft *draft, size_t count);

/* A number that is small, near `old`, or at the edge of some type. */
int64_t fuzz_telling_integer(fuzz_draft *draft, int64_t old);
float fuzz_telling_float(fuzz_draft *draft);

/* Puts `bytes`, which may lie in the draft, in the place of `size` bytes. False without room. */
bool fuzz_replace(fuzz_draft *draft, size_t start, size_t size, fuzz_bytes bytes);

#endif
