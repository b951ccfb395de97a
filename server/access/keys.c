#include "access/keys.h"

#include "util/fail.h"
#include "util/macros.h"
#include "util/text.h"

#include <gnutls/crypto.h>
#include <stdlib.h>
#include <string.h>

typedef struct key_entry {
    uint64_t digest[4];
    role granted;
    int line;
} key_entry;

typedef struct span {
    const char *start;
    size_t size;
} span;

const char *role_name(role named)
{
    static const char *const names[] = {[ROLE_NONE] = "none",
                                        [ROLE_INFER] = "infer",
                                        [ROLE_INSPECT] = "inspect",
                                        [ROLE_ADMIN] = "admin"};
    return names[named];
}

static bool take_digest(key_entry *entry, const char *key, size_t size)
{
    return gnutls_hash_fast(GNUTLS_DIG_SHA256, key, size, entry->digest) == 0;
}

/* All ones if the digests are equal, else 0; without a branch. */
static uint64_t match_mask(const key_entry *a, const key_entry *b)
{
    uint64_t difference = 0;
    for (size_t i = 0; i < COUNT_OF(a->digest); i++)
        difference |= a->digest[i] ^ b->digest[i];
    return ((difference | -difference) >> 63) - 1;
}

role keys_role_of(const key_set *self, const char *key, size_t size)
{
    key_entry given;
    if (size > KEY_MAX_BYTES || !take_digest(&given, key, size))
        return ROLE_NONE;
    uint64_t above_none = 0;
    for (size_t i = 0; i < self->count; i++)
        above_none |=
            match_mask(&given, &self->entries[i]) & (self->entries[i].granted - ROLE_NONE);
    return (role)(ROLE_NONE + above_none);
}

static span skip(span *rest, size_t size)
{
    span skipped = {rest->start, size};
    *rest = (span){rest->start + size, rest->size - size};
    return skipped;
}

static bool starts_with(span text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.start, prefix, strlen(prefix)) == 0;
}

static span take_until(span *rest, char either, char other)
{
    size_t size = 0;
    while (size < rest->size && rest->start[size] != either && rest->start[size] != other)
        size++;
    return skip(rest, size);
}

static span take_line(span *rest)
{
    /* Files that were joined have one in the middle. */
    if (starts_with(*rest, BYTE_ORDER_MARK))
        skip(rest, strlen(BYTE_ORDER_MARK));
    span line = take_until(rest, '\r', '\n');
    skip(rest, starts_with(*rest, "\r\n") ? 2 : rest->size > 0);
    return line;
}

/* Empty at the end of the line, and at a comment. */
static span take_word(span *line)
{
    while (starts_with(*line, " ") || starts_with(*line, "\t"))
        skip(line, 1);
    return starts_with(*line, "#") ? skip(line, 0) : take_until(line, ' ', '\t');
}

static role role_named(span word)
{
    for (role next = ROLE_INFER; next <= ROLE_ADMIN; next++) {
        const char *name = role_name(next);
        if (word.size == strlen(name) && strncasecmp(word.start, name, word.size) == 0)
            return next;
    }
    return ROLE_NONE;
}

static bool is_visible_ascii(span word)
{
    for (size_t i = 0; i < word.size; i++) {
        if ((unsigned char)word.start[i] <= ' ' || (unsigned char)word.start[i] > '~')
            return false;
    }
    return true;
}

/* What is wrong with the words of a line, or NULL. */
static const char *fault_of(span name, span key, span extra)
{
    if (!is_visible_ascii(name) || !is_visible_ascii(key))
        return "expected ASCII, got another character, such as a no-break space";
    if (role_named(name) == ROLE_NONE)
        return "expected ROLE KEY, where ROLE is infer, inspect or admin, got another first word";
    if (key.size == 0)
        return "expected a key after the role, got none (a # starts a comment)";
    if (extra.size > 0)
        return "expected ROLE KEY, got more words (a # starts a comment)";
    if (starts_with(key, "\"") || starts_with(key, "'"))
        return "expected a key without quotes";
    return NULL;
}

static nns_status add_key(key_set *self, key_entry added, nns_error *err)
{
    for (size_t i = 0; i < self->count; i++) {
        const key_entry *earlier = &self->entries[i];
        if (!match_mask(&added, earlier))
            continue;
        if (earlier->granted == added.granted)
            return NNS_OK;
        return nns_fail(err, NNS_BAD_INPUT, "line %d gives the same key another role",
                        earlier->line);
    }
    if (self->count == KEYS_MAX_COUNT)
        return nns_fail(err, NNS_BAD_INPUT, "expected at most %d keys, got more", KEYS_MAX_COUNT);
    self->entries[self->count++] = added;
    return NNS_OK;
}

static nns_status read_line(key_set *self, span line, int number, nns_error *err)
{
    span name = take_word(&line);
    if (name.size == 0)
        return NNS_OK;
    span key = take_word(&line);
    const char *fault = fault_of(name, key, take_word(&line));
    if (fault)
        return nns_fail(err, NNS_BAD_INPUT, "%s", fault);
    if (key.size > KEY_MAX_BYTES)
        return nns_fail(err, NNS_BAD_INPUT, "expected a key of at most %d bytes, got more",
                        KEY_MAX_BYTES);
    if (key.size < KEY_ADVISED_BYTES && self->short_key_line == 0)
        self->short_key_line = number;

    key_entry entry = {.granted = role_named(name), .line = number};
    if (!take_digest(&entry, key.start, key.size))
        return nns_fail(err, NNS_INTERNAL, "cannot compute SHA-256");
    return add_key(self, entry, err);
}

static nns_status read_lines(key_set *self, span rest, nns_error *err)
{
    if (rest.size > 0 && memchr(rest.start, '\0', rest.size))
        return nns_fail(err, NNS_BAD_INPUT, "expected UTF-8 text, got NUL bytes, as in UTF-16");
    for (int number = 1; rest.size > 0; number++) {
        if (read_line(self, take_line(&rest), number, err) != NNS_OK)
            return nns_fail_within(err, "line %d", number);
    }
    if (self->count == 0)
        return nns_fail(err, NNS_BAD_INPUT, "expected lines of ROLE KEY, got none");
    return NNS_OK;
}

nns_status keys_parse(key_set *self, const char *text, size_t size, nns_error *err)
{
    *self = (key_set){.entries = calloc(KEYS_MAX_COUNT, sizeof *self->entries)};
    if (!self->entries)
        return fail_no_memory(err);
    nns_status status = read_lines(self, (span){text, size}, err);
    if (status != NNS_OK)
        keys_free(self);
    return status;
}

void keys_free(key_set *self)
{
    free(self->entries);
    *self = (key_set){0};
}
