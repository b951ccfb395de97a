/* The names of an output's classes, from a text with one on each line. */
#ifndef SERVER_CODEC_LABELS_H
#define SERVER_CODEC_LABELS_H

#include "util/buffer.h"

#define LABELS_FILE "labels.txt"
#define LABELS_MAX_BYTES (8 << 20)
#define LABELS_MAX_COUNT (1 << 20)

/* Zeroed, it is empty. */
typedef struct label_set {
    const char *output; /* that a label_filename gives them to, borrowed; NULL for LABELS_FILE */
    buffer text;        /* each ended by a NUL */
    buffer starts;      /* of uint32_t */
    size_t count;
    bool is_inherited;     /* by a network, from one of its parts */
    bool may_end_in_space; /* a line of one space follows: a slip, or an alphabet's last class */
    nns_error fault;       /* for which there are none */
} label_set;

typedef struct label_sets {
    label_set *items;
    size_t count;
} label_sets;

/* Takes UTF-8, or UTF-16 with a byte order mark. After a failure it has no labels. */
nns_status label_set_parse(label_set *self, const buffer *file, nns_error *err);

/* What messages call it: never a path. */
const char *label_set_source(const label_set *self);

bool label_set_has_count(const label_set *self, size_t classes);

/* LABELS_FILE is for any output with as many classes. These two take NULL. */
bool label_set_fits(const label_set *self, size_t classes);
const char *label_of(const label_set *self, size_t classes, size_t index); /* or NULL */

/* Copies the labels of a network's `part`, unless the network has a LABELS_FILE of its own. */
nns_status label_sets_inherit(label_sets *self, const label_sets *part, nns_error *err);
bool label_sets_have_inherited(const label_sets *self);

/*
 * The output's own, else LABELS_FILE, else the only inherited ones for as many classes, else NULL.
 * `self` may be NULL, here and just above.
 */
const label_set *label_sets_find(const label_sets *self, const char *output, size_t classes);

void label_sets_free(label_sets *self);

#endif
