/* Who may ask for what. It belongs to the loop's thread. */
#ifndef SERVER_ACCESS_ACCESS_H
#define SERVER_ACCESS_ACCESS_H

#include "access/keys.h"
#include "http/http.h"
#include "settings/settings.h"

typedef struct access_rules access_rules;

/* Reads the keys. `listener` is only looked at, to see who can reach it; -1 for none. */
nns_status access_create(const settings *chosen, int listener, access_rules **created,
                         nns_error *err);

/* Reads the keys and the certificate as a server would, and keeps nothing. */
nns_status access_check(const settings *chosen, nns_error *err);

/* Reads the keys again, and logs the outcome. After a failure the old ones stay. */
void access_reload(access_rules *self);

/* Takes NULL too. */
void access_free(access_rules *self);

bool access_has_keys(const access_rules *self);
bool access_is_key(const access_rules *self, const char *text);

typedef struct access_verdict {
    role held;
    int status;         /* 0 if the request may go on; else 401 or 403 */
    const char *reason; /* quotes nothing of the request */
} access_verdict;

access_verdict access_judge(access_rules *self, http_request *request, role needed);

/* How many requests have got `status`, which is 401 or 403. */
uint64_t access_refusals(const access_rules *self, int status);

/* Appends `text`, without the key that the request came with. */
void access_append_without_key(buffer *out, const char *text, http_request *request);

#endif
