#include "http/coding.h"

#include "util/fail.h"

#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    DEFAULT_MEMORY_LEVEL = 8,
    LARGEST_STEP_BYTES = 1 << 30, /* zlib counts in 32 bits */
    SCRATCH_BYTES = 64 << 10,
    USUAL_RATIO = 4,
};

const char *coding_name(coding named)
{
    return named == CODING_GZIP ? "gzip" : "deflate";
}

static bool is_word(const char *text, const char *word)
{
    const char *rest = text + strcspn(text, " \t");
    return (size_t)(rest - text) == strlen(word) && strncasecmp(text, word, strlen(word)) == 0 &&
           rest[strspn(rest, " \t")] == '\0';
}

coding coding_of_body(const char *content_encoding)
{
    if (!content_encoding || *content_encoding == '\0' || is_word(content_encoding, "identity"))
        return CODING_IDENTITY;
    if (is_word(content_encoding, "gzip") || is_word(content_encoding, "x-gzip"))
        return CODING_GZIP;
    return is_word(content_encoding, "deflate") ? CODING_DEFLATE : CODING_UNKNOWN;
}

/*
 * Compressing takes longer than a local network saves. Libraries send a list of codings unasked, so
 * only a single one counts as a wish; and not from the two that send "gzip" unasked.
 */
coding coding_of_reply(const char *accept_encoding, const char *user_agent)
{
    coding named = coding_of_body(accept_encoding);
    bool is_default = named == CODING_GZIP && user_agent &&
                      (strstr(user_agent, "Go-http-client/") || strstr(user_agent, "okhttp/"));
    return named == CODING_UNKNOWN || is_default ? CODING_IDENTITY : named;
}

static int window_bits(coding used)
{
    return used == CODING_GZIP ? GZIP_WINDOW_BITS : MAX_WBITS;
}

static uInt step_of(size_t bytes)
{
    return bytes < LARGEST_STEP_BYTES ? (uInt)bytes : LARGEST_STEP_BYTES;
}

typedef struct inflation {
    const buffer *packed;
    coding used;
    size_t most_bytes;
    char *room; /* takes the first `room_bytes`; the rest are only counted */
    size_t room_bytes;
    size_t total;
} inflation;

/* Returns Z_OK once the total is past the limit. */
static int inflate_all(inflation *self, z_stream *stream)
{
    Bytef scratch[SCRATCH_BYTES];
    stream->next_in = (const Bytef *)buffer_text(self->packed);
    const Bytef *end = stream->next_in + self->packed->size;
    int outcome = Z_OK;
    for (self->total = 0; outcome == Z_OK && self->total <= self->most_bytes;) {
        bool keeps = self->total < self->room_bytes;
        uInt step = keeps ? step_of(self->room_bytes - self->total) : SCRATCH_BYTES;
        stream->next_out = keeps ? (Bytef *)self->room + self->total : scratch;
        stream->avail_out = step;
        stream->avail_in = step_of((size_t)(end - stream->next_in));
        outcome = inflate(stream, Z_NO_FLUSH);
        self->total += step - stream->avail_out;
        /* Members of gzip may follow each other. */
        if (outcome == Z_STREAM_END && stream->next_in < end)
            outcome = self->used == CODING_GZIP ? inflateReset(stream) : Z_DATA_ERROR;
    }
    stream->next_out = NULL;
    return outcome;
}

static nns_status run_inflation(inflation *self, nns_error *err)
{
    z_stream stream = {0};
    if (inflateInit2(&stream, window_bits(self->used)) != Z_OK)
        return fail_no_memory(err);
    int outcome = inflate_all(self, &stream);
    const char *fault = outcome == Z_BUF_ERROR   ? "it is cut short"
                        : outcome == Z_NEED_DICT ? "it needs a dictionary"
                        : stream.msg             ? stream.msg
                                                 : "bytes follow its end";
    inflateEnd(&stream);
    if (self->total > self->most_bytes)
        return nns_fail(err, NNS_TOO_LARGE,
                        "expected a body of at most %zu bytes after inflating, got more",
                        self->most_bytes);
    if (outcome == Z_MEM_ERROR)
        return fail_no_memory(err);
    if (outcome != Z_STREAM_END)
        return nns_fail(err, NNS_BAD_INPUT, "the body is not valid %s (Content-Encoding): %s",
                        coding_name(self->used), fault);
    return NNS_OK;
}

static void make_room(inflation *self, buffer *plain, size_t bytes)
{
    buffer_free(plain);
    plain->aligned_at = self->packed->aligned_at;
    self->room = buffer_reserve(plain, bytes);
    self->room_bytes = self->room ? bytes : 0;
}

/* Most bodies fit a guess. The others are measured by it, and inflated again into their size. */
static nns_status inflate_into(inflation *self, buffer *plain, nns_error *err)
{
    size_t guess = self->packed->size * USUAL_RATIO;
    make_room(self, plain, guess < self->most_bytes ? guess : self->most_bytes);
    TRY(run_inflation(self, err));
    if (!self->room || self->total > self->room_bytes) {
        make_room(self, plain, self->total);
        TRY(buffer_check(plain, err));
        TRY(run_inflation(self, err));
    }
    buffer_commit(plain, self->total);
    return NNS_OK;
}

nns_status coding_inflate(buffer *body, coding used, size_t most_bytes, bool *is_excess,
                          nns_error *err)
{
    /* Empty blocks take time and give nothing, so the result's size alone bounds no work. */
    *is_excess = body->size > most_bytes;
    if (*is_excess)
        return nns_fail(err, NNS_TOO_LARGE,
                        "expected a compressed body of at most %zu bytes, got %zu", most_bytes,
                        body->size);
    inflation work = {.packed = body, .used = used, .most_bytes = most_bytes};
    buffer plain = {.engine = body->engine};
    nns_status status = inflate_into(&work, &plain, err);
    *is_excess = work.total > most_bytes;
    if (status != NNS_OK)
        buffer_free(&plain);
    buffer_free(body);
    *body = plain;
    return status;
}

bool coding_deflate(buffer *body, coding wanted)
{
    z_stream stream = {.next_in = (const Bytef *)buffer_text(body)};
    const Bytef *end = stream.next_in + body->size;
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window_bits(wanted), DEFAULT_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;

    buffer packed = {.engine = body->engine};
    size_t bound = deflateBound(&stream, body->size);
    stream.next_out = (Bytef *)buffer_reserve(&packed, bound);
    int outcome = stream.next_out ? Z_OK : Z_MEM_ERROR;
    while (outcome == Z_OK) {
        stream.avail_in = step_of((size_t)(end - stream.next_in));
        stream.avail_out = step_of(bound - stream.total_out);
        outcome = deflate(&stream, stream.next_in + stream.avail_in == end ? Z_FINISH : Z_NO_FLUSH);
    }
    if (outcome == Z_STREAM_END) {
        buffer_commit(&packed, stream.total_out);
        buffer_free(body);
        *body = packed;
    } else {
        buffer_free(&packed);
    }
    deflateEnd(&stream);
    return outcome == Z_STREAM_END;
}
