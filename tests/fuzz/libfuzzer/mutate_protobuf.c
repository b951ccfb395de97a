/* Changes one field of a message whose schema is not known, and mends the lengths around it. */
#include "fuzz/libfuzzer/mutate.h"

#include <pb_decode.h>
#include <pb_encode.h>
#include <string.h>

#define MOST_FIELDS 4096
#define MOST_DEPTH 16
#define NO_PARENT (-1)

/* From `start` lie the tag, from `length` the length of a string, and from `value` its value. */
typedef struct field {
    size_t start, length, value, end;
    pb_wire_type_t wire_type;
    int parent;
    uint32_t kind; /* a hash of the field numbers that lead to it */
    bool is_message;
} field;

typedef struct outline {
    fuzz_bytes bytes;
    int count;
    field fields[MOST_FIELDS];
} outline;

/* Whatever reads as a message is taken for one. */
static bool add_fields(outline *o, size_t start, size_t end, int parent, int depth)
{
    int first = o->count;
    pb_istream_t stream = pb_istream_from_buffer(o->bytes.data + start, end - start);
    while (stream.bytes_left) {
        field f = {.start = end - stream.bytes_left, .parent = parent};
        uint32_t number;
        uint64_t size = 0;
        bool at_end, ok = pb_decode_tag(&stream, &f.wire_type, &number, &at_end);
        bool is_string = ok && f.wire_type == PB_WT_STRING;
        f.length = end - stream.bytes_left;
        ok = ok && number > 0 && number < 32 && (!is_string || pb_decode_varint(&stream, &size));
        f.value = end - stream.bytes_left;
        ok = ok && (is_string ? pb_read(&stream, NULL, size) : pb_skip_field(&stream, f.wire_type));
        if (!ok || o->count == MOST_FIELDS) {
            o->count = first;
            return false;
        }
        f.end = end - stream.bytes_left;
        f.kind = (parent == NO_PARENT ? 0 : o->fields[parent].kind) * 37 + number;
        int index = o->count++;
        o->fields[index] = f;
        /* Two bytes are more often a name, such as "x0". */
        o->fields[index].is_message = (size > 2 || (size == 2 && o->bytes.data[f.value] < ' ')) &&
                                      depth < MOST_DEPTH &&
                                      add_fields(o, f.value, f.end, index, depth + 1);
    }
    return true;
}

static bool read_outline(outline *o, fuzz_bytes bytes)
{
    o->bytes = bytes;
    o->count = 0;
    return add_fields(o, 0, bytes.size, NO_PARENT, 0) && o->count;
}

static fuzz_bytes varint(uint64_t number, uint8_t room[10])
{
    pb_ostream_t stream = pb_ostream_from_buffer(room, 10);
    pb_encode_varint(&stream, number);
    return (fuzz_bytes){room, stream.bytes_written};
}

/* Replaces some of what the field `holder` holds. */
static bool replace(fuzz_draft *draft, const outline *o, int holder, size_t start, size_t end,
                    fuzz_bytes bytes)
{
    size_t old_size = draft->size;
    bool fits = fuzz_replace(draft, start, end - start, bytes);
    for (; fits && holder != NO_PARENT; holder = o->fields[holder].parent) {
        const field *f = &o->fields[holder];
        size_t length = f->end - f->value + draft->size - old_size;
        fits =
            fuzz_replace(draft, f->length, f->value - f->length, varint(length, (uint8_t[10]){0}));
    }
    return fits;
}

/* A random field that is of this kind or, without `kind`, a short string, as names are. */
static const field *pick(fuzz_draft *draft, const outline *o, const uint32_t *kind)
{
    const field *picked = NULL;
    size_t seen = 0;
    for (const field *f = o->fields; f < o->fields + o->count; f++) {
        bool is_name = f->wire_type == PB_WT_STRING && !f->is_message && f->end - f->value < 32;
        if ((kind ? f->kind == *kind : is_name) && fuzz_below(draft, ++seen) == 0)
            picked = f;
    }
    return picked;
}

static bool change_string(fuzz_draft *draft, const outline *o, const field *f)
{
    int index = (int)(f - o->fields);
    size_t size = f->end - f->value, choice = fuzz_below(draft, 8);
    const field *name = pick(draft, o, NULL);
    if (choice == 0)
        return replace(draft, o, index, f->value, f->end, (fuzz_bytes){0});
    if (choice < 3 && name)
        return replace(draft, o, index, f->value, f->end,
                       (fuzz_bytes){o->bytes.data + name->value, name->end - name->value});
    if (choice < 7 && size && size % 4 == 0) { /* a tensor's elements */
        size_t width = size % 8 == 0 && choice < 5 ? 8 : 4;
        int64_t integer = fuzz_telling_integer(draft, 1);
        float real = fuzz_telling_float(draft);
        memcpy(draft->data + f->value + fuzz_below(draft, size / width) * width,
               choice == 6 ? (void *)&real : &integer, width);
        return true;
    }
    uint8_t room[64];
    fuzz_draft piece = {room, size < 32 ? size : 32, sizeof room, 0};
    size_t end = f->value + piece.size;
    memcpy(room, draft->data + f->value, piece.size);
    fuzz_mutate_bytes(&piece);
    return replace(draft, o, index, f->value, end, (fuzz_bytes){room, piece.size});
}

static bool change_value(fuzz_draft *draft, const outline *o, const field *f)
{
    if (f->wire_type == PB_WT_STRING)
        return change_string(draft, o, f);
    float real = fuzz_telling_float(draft);
    fuzz_bytes bytes = {(const uint8_t *)&real, sizeof real};
    double wide = real;
    uint8_t room[10];
    if (f->wire_type == PB_WT_64BIT)
        bytes = (fuzz_bytes){(const uint8_t *)&wide, sizeof wide};
    else if (f->wire_type == PB_WT_VARINT)
        bytes = varint((uint64_t)fuzz_telling_integer(draft, draft->data[f->value]), room);
    return replace(draft, o, f->parent, f->value, f->end, bytes);
}

bool fuzz_mutate_protobuf(fuzz_draft *draft, fuzz_bytes donor)
{
    static outline own, other;
    if (!read_outline(&own, (fuzz_bytes){draft->data, draft->size}))
        return false;
    const field *f = &own.fields[fuzz_below(draft, (size_t)own.count)];
    /* Numbers are few among the fields, and decide most. */
    for (int tries = 0; tries < 2 && f->wire_type == PB_WT_STRING; tries++)
        f = &own.fields[fuzz_below(draft, (size_t)own.count)];

    size_t choice = fuzz_below(draft, 8);
    if (choice < 5 && !f->is_message)
        return change_value(draft, &own, f);
    if (choice == 5)
        return replace(draft, &own, f->parent, f->start, f->end, (fuzz_bytes){0});
    const field *like = read_outline(&other, donor) ? pick(draft, &other, &f->kind) : NULL;
    if (!like)
        return change_value(draft, &own, f);
    fuzz_bytes taken = {donor.data + like->start, like->end - like->start};
    return replace(draft, &own, f->parent, choice % 2 ? f->start : f->end, f->end, taken);
}
