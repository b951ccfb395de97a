/* What is known of a version's files, and of the last attempt to load them. For the loader. */
#ifndef SERVER_SERVICE_MODEL_ORIGIN_H
#define SERVER_SERVICE_MODEL_ORIGIN_H

#include "service/candidate.h"

typedef struct model_origin {
    file_set files;
    file_stamp seen;
    uint64_t seen_ns;    /* since when they have been so */
    uint64_t tried;      /* their visible stamp at the last attempt */
    uint64_t tried_ns;   /* or 0 */
    uint64_t tried_scan; /* or 0 */
    uint64_t build;      /* tells its model from every other that has been loaded */
    sought_parts parts;  /* at the last attempt */
    bool is_wanted;      /* by the current scan */
} model_origin;

/* Adds the paths at which the version was found to those that are looked at. */
nns_status model_origin_watch(model_origin *self, const finding *found, nns_error *err);

/* Looks at the files again. */
void model_origin_look(model_origin *self);

/* Takes the files as they were last looked at, which starts their quiet time if they differ. */
void model_origin_note_stamp(model_origin *self);

/* Whether the last attempt was on the files as they were last looked at. */
bool model_origin_was_tried(const model_origin *self);

/* Takes over what `built` has sought; and its files, if it `succeeded`. */
void model_origin_note_attempt(model_origin *self, candidate *built, bool succeeded, uint64_t scan);

void model_origin_forget_attempt(model_origin *self);
void model_origin_free(model_origin *self);

#endif
