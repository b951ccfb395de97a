#include "requantize/flat_writer.h"

#include "base/integers.h"

#include <string.h>

#define WORD NNS_FLAT_REFERENCE_BYTES
#define BLOB_ALIGNMENT 16 /* what runtimes expect of weights */
#define VTABLE_HEAD 2     /* entries: its own size, and the table's */

static void refuse_size(nns_flat_writer *w)
{
    nns_fail(w->old->err, NNS_UNSUPPORTED, "the result would pass the 2 GiB of a FlatBuffer");
}

static void reserve(nns_flat_writer *w, size_t capacity)
{
    uint8_t *bytes = nns_alloc(w->region->budget, capacity, w->old->err);
    if (!bytes)
        return;
    if (w->size)
        memcpy(bytes, w->bytes, w->size);
    nns_free(w->bytes);
    w->bytes = bytes;
    w->capacity = capacity;
}

/* Adds `size` zero bytes, of which the one at `head` is aligned. Returns their place. */
static size_t extend(nns_flat_writer *w, size_t size, size_t head, size_t alignment)
{
    size_t place = (size_t)nns_round_up((int64_t)(w->size + head), (int64_t)alignment) - head;
    if (!nns_flat_failed(w->old) && place + size > NNS_FLAT_MAX_BYTES)
        refuse_size(w);
    if (!nns_flat_failed(w->old) && place + size > w->capacity)
        reserve(w, place + size + w->capacity);
    if (nns_flat_failed(w->old) || !w->bytes)
        return 0;
    memset(w->bytes + w->size, 0, place + size - w->size);
    w->size = place + size;
    return place;
}

static void put(nns_flat_writer *w, size_t place, const void *bytes, size_t size)
{
    if (size && w->bytes && !nns_flat_failed(w->old))
        memcpy(w->bytes + place, bytes, size);
}

static void put_integer(nns_flat_writer *w, size_t place, uint64_t value, size_t size)
{
    put(w, place, &value, size);
}

static void link_later(nns_flat_writer *w, nns_flat_slot link)
{
    if (!nns_flat_failed(w->old))
        (void)NNS_APPEND(w->region, &w->links, w->old->err, link);
}

static size_t size_of(char kind)
{
    if (kind == NNS_FLAT_ABSENT || kind == NNS_FLAT_BYTE)
        return kind == NNS_FLAT_BYTE;
    return kind == NNS_FLAT_LONG || kind == NNS_FLAT_OLD_POSITION ? sizeof(uint64_t) : WORD;
}

nns_flat_writer nns_flat_begin(nns_flat_file *old, nns_region *region)
{
    nns_flat_writer w = {.old = old, .region = region};
    extend(&w, WORD + WORD, 0, WORD);
    put(&w, WORD, old->bytes + WORD, WORD); /* the format's identifier */
    return w;
}

nns_status nns_flat_finish(nns_flat_writer *w, const uint8_t **bytes, size_t *size)
{
    size_t start = extend(w, 0, 0, NNS_ALIGNMENT);
    for (size_t i = 0; i < w->links.count && !nns_flat_failed(w->old); i++) {
        const nns_flat_slot *link = &w->links.items[i];
        bool is_reference = link->kind == NNS_FLAT_OLD_CHILD;
        if (is_reference && start + link->value > NNS_FLAT_MAX_BYTES)
            refuse_size(w);
        put_integer(w, link->place, start + link->value - (is_reference ? link->place : 0),
                    size_of(link->kind));
    }
    if (!nns_flat_failed(w->old))
        reserve(w, start + w->old->size);
    put(w, start, w->old->bytes, w->old->size);
    if (nns_flat_failed(w->old)) {
        nns_free(w->bytes);
        return nns_failure(w->old->err->status);
    }
    *bytes = w->bytes;
    *size = start + w->old->size;
    return nns_region_adopt(w->region, w->bytes, w->old->err);
}

void nns_flat_check_known(nns_flat_table table, size_t known, const char *what)
{
    for (int slot = (int)known; slot < table.slot_count; slot++)
        if (nns_flat_field(table, slot, 1))
            nns_fail(table.file->err, NNS_UNSUPPORTED,
                     "%s has field %d of a newer schema, which would be lost", what, slot);
}

nns_flat_record nns_flat_inherit(nns_flat_table table, const char *layout, const char *what)
{
    nns_flat_record record = {0};
    nns_flat_check_known(table, strlen(layout), what);
    for (int slot = 0; layout[slot]; slot++) {
        char kind = layout[slot];
        uint64_t field = nns_flat_field(table, slot, size_of(kind)), value = 0;
        if (!field)
            continue;
        memcpy(&value, table.file->bytes + field, size_of(kind));
        if (kind == NNS_FLAT_OLD_CHILD)
            value += field;
        if (kind == NNS_FLAT_OLD_CHILD && value >= table.file->size)
            NNS_FLAT_REJECT(table.file, "the file is corrupt: %s refers past its end", what);
        /* Positions 0 and 1 stand for none. */
        nns_flat_set(&record, slot,
                     kind == NNS_FLAT_OLD_POSITION && value <= 1 ? NNS_FLAT_LONG : kind, value);
    }
    return record;
}

void nns_flat_write_table(nns_flat_writer *w, size_t referrer, nns_flat_record *record)
{
    uint16_t vtable[VTABLE_HEAD + NNS_FLAT_MAX_SLOTS] = {0};
    size_t used = 0, table_size = WORD, alignment = WORD;
    /* With the widest fields first, only the first needs aligning. */
    for (size_t width = sizeof(uint64_t); width; width /= 2) {
        for (size_t slot = 0; slot < NNS_FLAT_MAX_SLOTS; slot++) {
            if (size_of(record->slots[slot].kind) != width)
                continue;
            vtable[VTABLE_HEAD + slot] = (uint16_t)table_size;
            table_size += width;
            used = slot >= used ? slot + 1 : used;
            alignment = width > alignment ? width : alignment;
        }
    }
    vtable[0] = (uint16_t)((VTABLE_HEAD + used) * sizeof *vtable);
    vtable[1] = (uint16_t)table_size;
    size_t vtable_place = extend(w, vtable[0], 0, sizeof *vtable);
    size_t table = extend(w, table_size, WORD, alignment);
    put(w, vtable_place, vtable, vtable[0]);
    put_integer(w, table, table - vtable_place, WORD);
    put_integer(w, referrer, table - referrer, WORD);

    for (size_t slot = 0; slot < used; slot++) {
        nns_flat_slot *field = &record->slots[slot];
        field->place = table + vtable[VTABLE_HEAD + slot];
        put_integer(w, field->place, field->value, size_of(field->kind));
        if (field->kind == NNS_FLAT_OLD_CHILD || field->kind == NNS_FLAT_OLD_POSITION)
            link_later(w, *field);
    }
}

static size_t write_vector(nns_flat_writer *w, size_t referrer, size_t count, size_t size,
                           size_t alignment)
{
    size_t place = extend(w, WORD + size, WORD, alignment > WORD ? alignment : WORD);
    put_integer(w, place, count, WORD);
    put_integer(w, referrer, place - referrer, WORD);
    return place + WORD;
}

void nns_flat_write_numbers(nns_flat_writer *w, size_t referrer, const void *numbers, size_t count,
                            size_t size)
{
    put(w, write_vector(w, referrer, count, count * size, size), numbers, count * size);
}

void nns_flat_write_blob(nns_flat_writer *w, size_t referrer, const void *bytes, size_t size)
{
    put(w, write_vector(w, referrer, size, size, BLOB_ALIGNMENT), bytes, size);
}

void nns_flat_write_string(nns_flat_writer *w, size_t referrer, const char *text)
{
    size_t length = strlen(text);
    put(w, write_vector(w, referrer, length, length + 1, WORD), text, length);
}

size_t nns_flat_write_references(nns_flat_writer *w, size_t referrer, size_t count)
{
    return write_vector(w, referrer, count, count * WORD, WORD);
}

void nns_flat_refer_to_old(nns_flat_writer *w, size_t referrer, nns_flat_table table)
{
    link_later(w, (nns_flat_slot){NNS_FLAT_OLD_CHILD, table.position, referrer});
}
