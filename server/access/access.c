#include "access/access.h"

nns_status access_create(const settings *chosen, int listener, access_rules **created,
                         nns_error *err)
{
    (void)chosen;
    (void)listener;
    (void)err;
    *created = NULL;
    return NNS_OK;
}

void access_reload(access_rules *self)
{
    (void)self;
}

void access_free(access_rules *self)
{
    (void)self;
}
