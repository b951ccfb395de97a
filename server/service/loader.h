/*
 * The thread that loads, reloads, unloads and frees models, one at a time, off the loop and outside
 * the pool. With the setting `watch` it also looks at their files. Call all of this on the loop.
 */
#ifndef SERVER_SERVICE_LOADER_H
#define SERVER_SERVICE_LOADER_H

#include "service/rescan.h"

typedef enum order_kind {
    ORDER_START,
    ORDER_RESCAN,
    ORDER_LOAD,
    ORDER_UNLOAD,
} order_kind;

/* Embed this in your own struct, and keep it until `done` is called. */
typedef struct loader_order {
    order_kind kind;
    const char *name;                         /* to load or unload */
    void (*done)(struct loader_order *order); /* on the loop */

    nns_error outcome; /* as of rescan_load; NNS_CANCELLED if the loader was stopped */
    STAILQ_ENTRY(loader_order) link;
} loader_order;

typedef struct loader loader;

nns_status loader_start(uv_loop_t *loop, const loader_options *options, loader **started,
                        nns_error *err);

/*
 * Orders are done in their order, each by the files as they were at some time after it was given.
 * Those that wait together share one scan, and one loading of each model.
 */
void loader_submit(loader *self, loader_order *order);

/* Cuts its work short, ends every order, frees itself, and calls `on_stopped`, if there is one. */
void loader_stop(loader *self, void (*on_stopped)(void *context), void *context);

#endif
