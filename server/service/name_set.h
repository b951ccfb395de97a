/* A set of strings, which holds its own copies. */
#ifndef SERVER_SERVICE_NAME_SET_H
#define SERVER_SERVICE_NAME_SET_H

#include <nnservd.h>

/* Zeroed, it is empty. */
typedef struct name_set {
    void *tree;
    size_t count;
} name_set;

bool name_set_has(const name_set *self, const char *name);
nns_status name_set_add(name_set *self, const char *name, nns_error *err);
void name_set_remove(name_set *self, const char *name);
void name_set_visit(const name_set *self, void (*visit)(const char *name, void *context),
                    void *context);
void name_set_free(name_set *self);

#endif
