/* A named value read from text, as a row of a table: settings, flags and query parameters. */
#ifndef SERVER_SETTINGS_OPTION_H
#define SERVER_SETTINGS_OPTION_H

#include <nnservd.h>

typedef enum option_type {
    OPTION_SWITCH,  /* bool */
    OPTION_COUNT,   /* int, from `min` to `max` */
    OPTION_SIZE,    /* size_t, from `min` to `max`; takes K, M and G */
    OPTION_SECONDS, /* uint64_t nanoseconds, from a millisecond to `max` seconds */
    OPTION_CHOICE,  /* int: the position among the words of `form`, which "|" separates */
    OPTION_ISA,     /* nns_isa */
    OPTION_PATH,    /* char *, owned */
    OPTION_NAME,    /* the same */
    OPTION_ADDRESS, /* host_port */
    OPTION_SHAPE,   /* shape_list, owned; each use adds one */
} option_type;

typedef struct host_port {
    char host[256];
    uint16_t port;
} host_port;

typedef struct shape_list {
    nns_named_shape *items;
    size_t count;
} shape_list;

/* A table ends with a row that has no name. */
typedef struct option {
    const char *name;
    option_type type;
    bool may_be_zero;    /* for seconds, where that turns something off */
    size_t offset;       /* of the value, in the struct that the table describes */
    const char *form;    /* stands for the value in help */
    const char *initial; /* the default, as text; NULL leaves the value zero */
    const char *help;
    uint64_t min, max;
} option;

/* Ignores case, and takes "_" for "-". Returns NULL if there is no such row. */
const option *option_find(const option *rows, const char *name, size_t name_size);

void options_offer_names(const option *rows, nns_nearest *nearest);

/* The error gives the accepted form and what came; the caller adds where that came from. */
nns_status option_set(const option *row, void *values, const char *text, nns_error *err);

/* For messages: the path, unless it may be the secret itself, given in place of its file's name. */
const char *option_show_secret_path(const char *path);

/* Gives zeroed `values` their defaults. Release them with options_free. */
nns_status options_init(const option *rows, void *values, nns_error *err);
void options_free(const option *rows, void *values);

#endif
