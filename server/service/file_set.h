/* Tells whether any of some files have changed, without reading them. It may block. */
#ifndef SERVER_SERVICE_FILE_SET_H
#define SERVER_SERVICE_FILE_SET_H

#include "service/name_set.h"

/* Digests of the files' names, inodes, sizes and times. */
typedef struct file_stamp {
    uint64_t visible;
    uint64_t hidden;    /* dot files: no part of a model, but where rsync makes its copies */
    bool is_unreadable; /* a look failed, other than for want of the file */
} file_stamp;

/* Zeroed, it is empty. */
typedef struct file_set {
    name_set paths;
    file_stamp stamp; /* of each path, as it was when last looked at */
} file_set;

/* Adds a path and looks at it, unless it is there. A folder stands for the files directly in it. */
nns_status file_set_add(file_set *self, const char *path, nns_error *err);

/* The stamp that it would have now. */
file_stamp file_set_look(const file_set *self);

void file_set_free(file_set *self);

#endif
