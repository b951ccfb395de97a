#include "fuzz/libfuzzer/mutate.h"

#include "base/integers.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

size_t fuzz_below(fuzz_draft *draft, size_t count)
{
    draft->random = draft->random * 6364136223846793005 + 1442695040888963407;
    return (draft->random >> 33) % count;
}

int64_t fuzz_telling_integer(fuzz_draft *draft, int64_t old)
{
    static const int EDGES[] = {4, 5, 6, 7, 8, 15, 16, 20, 30, 31, 31, 32, 40, 62, 63, 63};
    uint64_t step = fuzz_below(draft, 3) - 1;
    switch (fuzz_below(draft, 6)) {
    case 0:
        return (int64_t)((uint64_t)old + (step ? step : (uint64_t)old));
    case 1:
    case 2: {
        uint64_t edge = (UINT64_C(1) << EDGES[fuzz_below(draft, NNS_COUNT(EDGES))]) + step;
        return (int64_t)(fuzz_below(draft, 3) ? edge : -edge);
    }
    case 3:
        return (int64_t)step;
    default:
        return (int64_t)fuzz_below(draft, 16) - 4;
    }
}

float fuzz_telling_float(fuzz_draft *draft)
{
    static const float FLOATS[] = {0,    0.5f,  1,     3,       1e-3f,   1e-9f,    1e-42f, 1e4f,
                                   3e9f, 1e19f, 1e30f, FLT_MIN, FLT_MAX, INFINITY, NAN};
    float chosen = FLOATS[fuzz_below(draft, NNS_COUNT(FLOATS))];
    return fuzz_below(draft, 4) ? chosen : -chosen;
}

bool fuzz_replace(fuzz_draft *draft, size_t start, size_t size, fuzz_bytes bytes)
{
    if (draft->size - size + bytes.size > draft->room)
        return false;
    uint8_t *copy = malloc(bytes.size + 1), *place = draft->data + start;
    FUZZ_REQUIRE(copy, "no memory");
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    memmove(place + bytes.size, place + size, draft->size - start - size);
    memcpy(place, copy, bytes.size);
    free(copy);
    draft->size += bytes.size - size;
    return true;
}

void fuzz_mutate_bytes(fuzz_draft *draft)
{
    if (draft->room)
        draft->size = LLVMFuzzerMutate(draft->data, draft->size, draft->room);
}

/* A FlatBuffer's offsets allow no insertion, so its numbers are changed where they lie. */
bool fuzz_mutate_words(fuzz_draft *draft, fuzz_bytes donor)
{
    if (draft->size < 8 || donor.size < 4)
        return false;
    uint8_t *place = draft->data + fuzz_below(draft, draft->size / 4 - 1) * 4;
    int32_t old;
    memcpy(&old, place, sizeof old);
    int64_t integer = fuzz_telling_integer(draft, old);
    float real = fuzz_telling_float(draft);
    size_t choice = fuzz_below(draft, 10);
    if (choice < 4)
        memcpy(place, &integer, choice ? 4 : 8);
    else if (choice < 6)
        memcpy(place, &real, 4);
    else if (choice < 7)
        memcpy(place, donor.data + fuzz_below(draft, donor.size / 4) * 4, 4);
    else if (choice < 8) /* as an entry of a vtable, this drops a field */
        memset(place + fuzz_below(draft, 2) * 2, 0, 2);
    else /* types, operator codes and options are single bytes */
        place[fuzz_below(draft, 4)] = (uint8_t)fuzz_below(draft, choice == 8 ? 20 : 160);
    return true;
}

static bool mutate_program(fuzz_draft *draft, fuzz_bytes donor)
{
    if (draft->size >= 8 && memcmp(draft->data + 4, "TFL3", 4) == 0)
        return fuzz_mutate_words(draft, donor);
    if (draft->size && draft->data[0] == '{')
        return fuzz_mutate_json(draft, donor);
    return fuzz_mutate_protobuf(draft, donor);
}

static bool mutate_trial(fuzz_draft *draft, fuzz_bytes donor)
{
    (void)donor;
    if (!draft->size)
        return false;
    size_t choice = fuzz_below(draft, 3);
    size_t byte =
        choice == 0 ? 128 + fuzz_below(draft, 16) : fuzz_below(draft, choice == 1 ? 8 : 256);
    draft->data[fuzz_below(draft, draft->size)] = (uint8_t)byte;
    return true;
}

static void mutate_part(fuzz_draft *draft, fuzz_bytes part, fuzz_bytes donor,
                        bool (*mutate)(fuzz_draft *draft, fuzz_bytes donor))
{
    size_t room = draft->room - draft->size + part.size;
    fuzz_draft inner = {malloc(room + 1), 0, room, draft->random};
    FUZZ_REQUIRE(inner.data, "no memory");
    fuzz_replace(&inner, 0, 0, part);
    if (!mutate(&inner, donor.size ? donor : part))
        fuzz_mutate_bytes(&inner);
    draft->random = inner.random;
    fuzz_replace(draft, (size_t)(part.data - draft->data), part.size,
                 (fuzz_bytes){inner.data, inner.size});
    free(inner.data);
}

static void mutate_model(fuzz_draft *draft, fuzz_bytes donor)
{
    fuzz_bytes rest = {draft->data, draft->size};
    fuzz_bytes program = fuzz_take_part(&rest), parameters = fuzz_take_part(&rest);
    size_t choice = fuzz_below(draft, 16);
    if (choice < 2 && rest.size)
        mutate_part(draft, rest, rest, mutate_trial);
    else if (choice < 4 && parameters.size)
        mutate_part(draft, parameters, parameters, fuzz_mutate_words);
    else
        mutate_part(draft, program, donor.size ? fuzz_take_part(&donor) : donor, mutate_program);
}

void fuzz_mutate(fuzz_draft *draft, fuzz_syntax syntax, fuzz_bytes donor)
{
    fuzz_bytes whole = {draft->data, draft->size};
    if (syntax == FUZZ_MODEL && fuzz_below(draft, 16)) {
        mutate_model(draft, donor);
    } else if (syntax == FUZZ_REQUEST && fuzz_below(draft, 2)) {
        mutate_part(draft, whole, donor, fuzz_mutate_json);
    } else if (donor.size) {
        size_t start = fuzz_below(draft, donor.size);
        fuzz_bytes piece = {donor.data + start, fuzz_below(draft, donor.size - start) + 1};
        fuzz_replace(draft, fuzz_below(draft, draft->size + 1), 0, piece);
    } else {
        fuzz_mutate_bytes(draft);
    }
}
