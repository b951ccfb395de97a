/* Finds models in the file system and names them. It opens none of them. */
#ifndef SERVER_SERVICE_DISCOVER_H
#define SERVER_SERVICE_DISCOVER_H

#include "service/repository.h"

/* Adds MODEL or NAME=MODEL. A folder of numbered versions adds each of them. */
nns_status discover_argument(repository *models, const char *argument, nns_error *err);

/* Adds the model files, model folders and NAME/VERSION folders in `folder`. */
nns_status discover_folder(repository *models, const char *folder, nns_error *err);

#endif
