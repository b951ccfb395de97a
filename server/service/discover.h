/* Finds models in the file system and names them. It opens none of them. */
#ifndef SERVER_SERVICE_DISCOVER_H
#define SERVER_SERVICE_DISCOVER_H

#include <nnservd.h>

#define DEFAULT_VERSION "1"

typedef struct finding {
    char *name, *version, *path;
    char *folder; /* that holds the model or its versions; NULL for a file that lies loose */
    char *rival;  /* another path that gives this name and version, or NULL */
} finding;

/* Ordered by name, then by rising version. Zeroed, it is empty. */
typedef struct findings {
    finding *items;
    size_t count, capacity;
} findings;

/* Adds MODEL or NAME=MODEL. A folder of numbered versions adds each of them. */
nns_status discover_argument(findings *models, const char *argument, nns_error *err);

/* Adds the model files, model folders and NAME/VERSION folders in `folder`. */
nns_status discover_folder(findings *models, const char *folder, bool warns, nns_error *err);

/* Adds the file, folder or NAME/VERSION folder that the engine has found beside a network. */
nns_status discover_part(findings *models, const nns_part *part, nns_error *err);

void findings_free(findings *self);

#endif
