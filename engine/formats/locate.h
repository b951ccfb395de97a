/* What the searches for a model and for a network's part share. `folder` is a descriptor. */
#ifndef NNS_FORMATS_LOCATE_H
#define NNS_FORMATS_LOCATE_H

#include <stdbool.h>

/* Shows it each entry. False if the folder cannot be opened. */
bool nns_visit_folder(const char *path, void (*visit)(void *context, int folder, const char *name),
                      void *context);

bool nns_entry_is_file(int folder, const char *path);
bool nns_entry_is_named_like_program(int folder, const char *path);

#endif
