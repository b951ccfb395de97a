/* The keys of a file of ROLE KEY lines. Only their digests are kept. */
#ifndef SERVER_ACCESS_KEYS_H
#define SERVER_ACCESS_KEYS_H

#include <nnservd.h>

#define KEYS_MAX_COUNT 4096
#define KEY_MAX_BYTES 1024
#define KEY_ADVISED_BYTES 16

/* Each may do all that those before it may. */
typedef enum role {
    ROLE_NONE = 1, /* not 0, so that a route that names no role is open to nobody */
    ROLE_INFER,
    ROLE_INSPECT,
    ROLE_ADMIN,
} role;

const char *role_name(role named);

typedef struct key_set {
    struct key_entry *entries;
    size_t count;
    int short_key_line; /* of the first with fewer than KEY_ADVISED_BYTES, or 0 */
} key_set;

/* No message quotes the text. After a failure there is nothing to free. */
nns_status keys_parse(key_set *self, const char *text, size_t size, nns_error *err);

/* ROLE_NONE for an unknown key. The time tells nothing of any key in the set. */
role keys_role_of(const key_set *self, const char *key, size_t size);

void keys_free(key_set *self);

#endif
