#include "codec/json_scan.h"

#include <string.h>

#define SEARCH_BLOCK_BYTES 16384

static const char *skip_any(const char *at, const char *end, const char *bytes)
{
    at += strspn(at, bytes);
    return at < end ? at : end;
}

bool json_take(json_span *rest, const char *token)
{
    size_t size = strlen(token);
    rest->at = skip_any(rest->at, rest->end, JSON_SPACES);
    bool is_next = size <= json_span_size(*rest) && memcmp(rest->at, token, size) == 0;
    rest->at += is_next ? size : 0;
    return is_next;
}

char json_first_leaf(json_span text)
{
    const char *leaf = skip_any(text.at, text.end, JSON_SPACES "[");
    return *(leaf < text.end ? leaf : "");
}

const char *json_skip_string(const char *at, const char *end)
{
    for (at++; at < end && *at != '"'; at++)
        at += *at == '\\' && at + 1 < end;
    return at < end ? at + 1 : end;
}

/* The next quote or closing brace, or `end`. In blocks, so that the second search is in cache. */
static const char *find_quote_or_brace(const char *at, const char *end)
{
    for (size_t size; at < end; at += size) {
        size = end - at < SEARCH_BLOCK_BYTES ? (size_t)(end - at) : SEARCH_BLOCK_BYTES;
        const char *quote = memchr(at, '"', size);
        const char *brace = memchr(at, '}', quote ? (size_t)(quote - at) : size);
        if (quote || brace)
            return brace ? brace : quote;
    }
    return end;
}

/*
 * Returns the end of the array that opens at `at`, or NULL. It is the last bracket before the next
 * key or brace, which memchr finds at the speed of memory. The array's reader pairs the brackets.
 */
static const char *skip_array(const char *at, const char *end)
{
    for (;;) {
        const char *stop = find_quote_or_brace(at, end);
        const char *next = stop < end && *stop == '"' ? json_skip_string(stop, end) : end;
        if (next == end || next[strspn(next, JSON_SPACES)] == ':') {
            const char *bracket = memrchr(at, ']', (size_t)(stop - at));
            return bracket ? bracket + 1 : NULL;
        }
        at = next;
    }
}

static bool opens_plain_array(const char *at, const char *end)
{
    return at < end && *at == '[' && json_first_leaf((json_span){at, end}) != '{';
}

/*
 * The same for an object, or a list of them. Their members' arrays are passed as quickly, but only
 * after a key: each search for a quote then ends where the next can start.
 */
static const char *skip_objects(const char *at, const char *end)
{
    for (size_t depth = 0; at && at < end;) {
        if (*at == '"') {
            json_span rest = {json_skip_string(at, end), end};
            bool is_key = json_take(&rest, ":");
            at = skip_any(rest.at, end, JSON_SPACES);
            at = is_key && opens_plain_array(at, end) ? skip_array(at, end) : at;
        } else {
            char c = *at++;
            depth += c == '[' || c == '{';
            if ((c == ']' || c == '}') && --depth == 0)
                return at;
        }
    }
    return NULL;
}

bool json_take_value(json_span *rest, json_span *value)
{
    const char *at = skip_any(rest->at, rest->end, JSON_SPACES), *end;
    if (at == rest->end)
        return false;
    if (opens_plain_array(at, rest->end))
        end = skip_array(at, rest->end);
    else if (*at == '[' || *at == '{')
        end = skip_objects(at, rest->end);
    else if (*at == '"')
        end = json_skip_string(at, rest->end);
    else
        end = at + strcspn(at, JSON_SPACES ",]}");
    if (!end || end == at || end > rest->end)
        return false;
    *value = (json_span){at, end};
    rest->at = end;
    return true;
}
