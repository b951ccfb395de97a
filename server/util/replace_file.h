#ifndef SERVER_UTIL_REPLACE_FILE_H
#define SERVER_UTIL_REPLACE_FILE_H

#include <nnservd.h>

/*
 * Afterwards, also after a crash, `path` holds all the bytes or what it held before. A file that is
 * there keeps its permissions, and a link to one is followed. It briefly changes the process's
 * umask.
 */
nns_status replace_file(const char *path, const void *bytes, size_t size, nns_error *err);

#endif
