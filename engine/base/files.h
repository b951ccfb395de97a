/*
 * The files of one model. Loaders read through this and nothing else, so that a model can be read
 * a second time, from the descriptors held since the first, and be known to be the same.
 */
#ifndef NNS_BASE_FILES_H
#define NNS_BASE_FILES_H

#include "base/region.h"

typedef struct nns_files nns_files;

typedef struct nns_file {
    nns_files *files;
    const char *name; /* within the folder: this is what messages show */
    int descriptor;
    bool held;
    uint64_t size;
    uint64_t position;
} nns_file;

nns_status nns_files_open(nns_budget *budget, const char *folder, nns_files **files,
                          nns_error *err);

/* A folder with one file, which holds a copy of `bytes`. Close it also after a failure. */
nns_status nns_files_open_bytes(nns_budget *budget, const char *name, const uint8_t *bytes,
                                size_t size, nns_files **files, nns_error *err);
void nns_files_close(nns_files *files);

/* Has `note` told of each file before it is looked for; NULL ends that. Keep `folder` till then. */
void nns_files_note(nns_files *files, const char *folder, nns_file_note *note, void *context);

/* A checksum of everything read since opening or rewinding. */
uint64_t nns_files_checksum(const nns_files *files);

/* Starts another reading, which sees only the files that the first one opened. */
void nns_files_rewind(nns_files *files);

bool nns_files_contain(const nns_files *files, const char *name);

/* `name` may come from a model: it must lead to a regular file, and not by "/" or "..". */
nns_status nns_file_open(nns_files *files, const char *name, nns_file *file, nns_error *err);
void nns_file_close(nns_file *file);

/* Reads on from `position`. Too few bytes are NNS_BAD_MODEL; the caller adds the file's name. */
nns_status nns_file_read(nns_file *file, void *destination, size_t bytes, nns_error *err);

/* The whole of a file, in memory that the caller frees with nns_free. */
nns_status nns_files_read_whole(nns_files *files, const char *name, nns_budget *budget,
                                uint8_t **contents, size_t *size, nns_error *err);

#endif
