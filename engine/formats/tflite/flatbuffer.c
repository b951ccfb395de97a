#include "formats/tflite/flatbuffer.h"

#include <string.h>

#define WORD 4 /* a reference, a count, or a table's way to its vtable */
#define VTABLE_HEAD 4
#define SLOT_BYTES 2

/* A table costs more than its bytes, as whoever reads it keeps a record of it. */
#define TABLE_COST 32
#define LEAST_ALLOWANCE (1 << 20)
#define ALLOWANCE_PER_BYTE 8

static bool holds(nns_flat_file *file, uint64_t position, uint64_t size, const char *what)
{
    if (position > file->size || size > file->size - position)
        NNS_FLAT_REJECT(file, "the file is cut short or corrupt: %s lies outside it", what);
    return !nns_flat_failed(file);
}

static bool charge(nns_flat_file *file, uint64_t cost)
{
    file->allowance -= (int64_t)cost;
    if (file->allowance < 0)
        NNS_FLAT_REJECT(file, "the file refers to the same tables or vectors too often");
    return !nns_flat_failed(file);
}

static int64_t load(const nns_flat_file *file, uint64_t position, nns_dtype dtype)
{
    uint64_t aligned = 0;
    memcpy(&aligned, file->bytes + position, nns_dtype_size(dtype));
    return nns_tensor_integer(&(nns_tensor){dtype, .data = &aligned}, 0);
}

static float load_float(const nns_flat_file *file, uint64_t position)
{
    float value;
    memcpy(&value, file->bytes + position, sizeof value);
    return value;
}

static uint64_t follow(const nns_flat_file *file, uint64_t reference)
{
    return reference + (uint64_t)load(file, reference, NNS_UINT32);
}

static nns_flat_table table_behind(nns_flat_file *file, uint64_t reference)
{
    nns_flat_table absent = {.file = file};
    uint64_t position = follow(file, reference);
    if (position == reference)
        NNS_FLAT_REJECT(file, "the file is corrupt: a reference leads to itself");
    if (!holds(file, position, WORD, "a table") || !charge(file, TABLE_COST))
        return absent;
    uint64_t vtable = (uint64_t)((int64_t)position - load(file, position, NNS_INT32));
    if (!holds(file, vtable, VTABLE_HEAD, "a vtable"))
        return absent;
    int64_t size = load(file, vtable, NNS_UINT16);
    if (!holds(file, vtable, (uint64_t)size, "a vtable"))
        return absent;
    return (nns_flat_table){file, position, vtable,
                            (int)nns_max(size - VTABLE_HEAD, 0) / SLOT_BYTES};
}

nns_flat_table nns_flat_open(nns_flat_file *file, const uint8_t *bytes, size_t size, nns_error *err)
{
    *file = (nns_flat_file){bytes, size, LEAST_ALLOWANCE + ALLOWANCE_PER_BYTE * (int64_t)size, err};
    err->status = NNS_OK;
    return holds(file, 0, WORD, "its head") ? table_behind(file, 0)
                                            : (nns_flat_table){.file = file};
}

uint64_t nns_flat_field(nns_flat_table table, int slot, size_t size)
{
    if (slot >= table.slot_count)
        return 0;
    uint64_t entry = table.vtable + VTABLE_HEAD + SLOT_BYTES * (uint64_t)slot;
    uint64_t offset = (uint64_t)load(table.file, entry, NNS_UINT16);
    uint64_t position = table.position + offset;
    return offset && holds(table.file, position, size, "a field") ? position : 0;
}

int64_t nns_flat_integer(nns_flat_table table, int slot, nns_dtype dtype, int64_t absent)
{
    uint64_t field = nns_flat_field(table, slot, nns_dtype_size(dtype));
    return field ? load(table.file, field, dtype) : absent;
}

float nns_flat_float(nns_flat_table table, int slot)
{
    uint64_t field = nns_flat_field(table, slot, sizeof(float));
    return field ? load_float(table.file, field) : 0;
}

nns_flat_table nns_flat_child(nns_flat_table table, int slot)
{
    uint64_t field = nns_flat_field(table, slot, WORD);
    return field ? table_behind(table.file, field) : (nns_flat_table){.file = table.file};
}

static nns_flat_vector find_vector(nns_flat_table table, int slot, nns_dtype dtype, bool is_charged)
{
    nns_flat_file *file = table.file;
    nns_flat_vector absent = {file, .dtype = dtype};
    uint64_t field = nns_flat_field(table, slot, WORD);
    if (!field || !holds(file, follow(file, field), WORD, "a vector"))
        return absent;
    uint64_t head = follow(file, field);
    uint64_t count = (uint64_t)load(file, head, NNS_UINT32);
    uint64_t size = count * nns_dtype_size(dtype);
    if (!holds(file, head + WORD, size, "a vector") || !charge(file, is_charged ? size : 0))
        return absent;
    return (nns_flat_vector){file, head + WORD, count, dtype};
}

nns_flat_vector nns_flat_numbers(nns_flat_table table, int slot, nns_dtype dtype)
{
    return find_vector(table, slot, dtype, true);
}

nns_flat_vector nns_flat_tables(nns_flat_table table, int slot)
{
    return find_vector(table, slot, NNS_UINT32, true);
}

nns_flat_vector nns_flat_blob(nns_flat_table table, int slot)
{
    return find_vector(table, slot, NNS_UINT8, false);
}

const char *nns_flat_string(nns_flat_table table, int slot)
{
    nns_flat_file *file = table.file;
    nns_flat_vector text = nns_flat_numbers(table, slot, NNS_UINT8);
    if (!text.position || !holds(file, text.position, text.count + 1, "a string"))
        return NULL;
    if (file->bytes[text.position + text.count])
        NNS_FLAT_REJECT(file, "the file is corrupt: a string has no end");
    return nns_flat_failed(file) ? NULL : (const char *)file->bytes + text.position;
}

int64_t nns_flat_integer_at(nns_flat_vector vector, size_t index)
{
    return load(vector.file, vector.position + index * nns_dtype_size(vector.dtype), vector.dtype);
}

float nns_flat_float_at(nns_flat_vector vector, size_t index)
{
    return load_float(vector.file, vector.position + index * sizeof(float));
}

nns_flat_table nns_flat_table_at(nns_flat_vector vector, size_t index)
{
    return table_behind(vector.file, vector.position + index * WORD);
}
