/* Reads a file into a buffer. Each function returns 0 or an errno, for its caller to word. */
#ifndef SERVER_UTIL_WHOLE_FILE_H
#define SERVER_UTIL_WHOLE_FILE_H

#include "util/buffer.h"

#define WHOLE_FILE_IRREGULAR (-1)

/* Of any kind of file. A NULL `path` is the standard input. */
int whole_file_read(const char *path, buffer *contents);

/*
 * Gives WHOLE_FILE_IRREGULAR for a pipe or the like, which could block, and ENOENT whichever part
 * of the path is missing. It stops one byte past `most`, which shows that there are too many.
 */
int whole_file_read_regular(const char *path, size_t most, buffer *contents);

#endif
