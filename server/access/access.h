/* Who may ask for what. It belongs to the loop's thread. */
#ifndef SERVER_ACCESS_ACCESS_H
#define SERVER_ACCESS_ACCESS_H

#include "settings/settings.h"

typedef struct access_rules access_rules;

/* Reads the keys. `listener` is only looked at, to see who can reach it; -1 for none. */
nns_status access_create(const settings *chosen, int listener, access_rules **created,
                         nns_error *err);

/* Reads them again, and logs the outcome. After a failure the old ones stay. */
void access_reload(access_rules *self);

/* Takes NULL too. */
void access_free(access_rules *self);

#endif
