#include "util/buffer.h"

#include "util/fail.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 256,
    ALIGNMENT = 64, /* of the engine's memory; malloc's divides it */
};

static bool is_charged(const buffer *self, size_t capacity)
{
    return self->engine && capacity > BUFFER_LARGEST_UNCHARGED;
}

static size_t padding_of(const buffer *self)
{
    return -self->aligned_at % ALIGNMENT;
}

static void release_data(buffer *self)
{
    char *block = self->data ? self->data - padding_of(self) : NULL;
    if (is_charged(self, self->capacity))
        nns_free(block);
    else
        free(block);
}

static bool grow(buffer *self, size_t capacity)
{
    nns_error err;
    bool charged = is_charged(self, capacity);
    size_t bytes = padding_of(self) + capacity;
    char *block = charged ? nns_engine_alloc(self->engine, bytes, &err) : malloc(bytes);
    if (!block) {
        self->status = charged ? err.status : NNS_NO_MEMORY;
        self->refused_bytes = charged ? capacity : 0;
        return false;
    }
    char *data = memcpy(block + padding_of(self), buffer_text(self), self->size + 1);
    release_data(self);
    self->data = data;
    self->capacity = capacity;
    return true;
}

char *buffer_reserve(buffer *self, size_t extra)
{
    if (extra > SIZE_MAX / 4)
        buffer_fail(self);
    if (self->status != NNS_OK)
        return NULL;

    size_t needed = self->size + extra + 1;
    if (needed > self->capacity) {
        size_t doubled = self->capacity ? 2 * self->capacity : FIRST_CAPACITY;
        if (!grow(self, needed > doubled ? needed : doubled))
            return NULL;
    }
    return self->data + self->size;
}

void buffer_commit(buffer *self, size_t written)
{
    self->size += written;
    self->data[self->size] = '\0';
}

void buffer_append(buffer *self, const void *bytes, size_t size)
{
    char *room = size ? buffer_reserve(self, size) : NULL;
    if (room) {
        memcpy(room, bytes, size);
        buffer_commit(self, size);
    }
}

void buffer_puts(buffer *self, const char *text)
{
    buffer_append(self, text, strlen(text));
}

void buffer_vprintf(buffer *self, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, measured);
    va_end(measured);

    char *room = buffer_reserve(self, size);
    if (room) {
        vsnprintf(room, size + 1, format, arguments);
        buffer_commit(self, size);
    }
}

void buffer_printf(buffer *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(self, format, arguments);
    va_end(arguments);
}

void buffer_repeat(buffer *self, char byte, size_t count)
{
    char *room = buffer_reserve(self, count);
    if (room) {
        memset(room, byte, count);
        buffer_commit(self, count);
    }
}

const char *buffer_text(const buffer *self)
{
    return self->data ? self->data : "";
}

void buffer_fail(buffer *self)
{
    if (self->status == NNS_OK)
        self->status = NNS_NO_MEMORY;
}

nns_status buffer_check(const buffer *self, nns_error *err)
{
    if (self->status == NNS_OK)
        return NNS_OK;
    if (self->refused_bytes == 0)
        return fail_no_memory(err);
    return nns_fail(err, self->status, "a buffer of %zu bytes %s the memory budget of %zu bytes",
                    self->refused_bytes,
                    self->status == NNS_TOO_LARGE ? "exceeds" : "does not now fit",
                    nns_engine_settings(self->engine).max_memory_bytes);
}

void buffer_free(buffer *self)
{
    release_data(self);
    *self = (buffer){.engine = self->engine};
}

void buffer_free_scratch(buffer *scratch, buffer *out)
{
    if (scratch->status != NNS_OK)
        buffer_fail(out);
    buffer_free(scratch);
}
