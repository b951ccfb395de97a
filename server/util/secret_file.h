#ifndef SERVER_UTIL_SECRET_FILE_H
#define SERVER_UTIL_SECRET_FILE_H

#include "util/buffer.h"

#define SECRET_FILE_MAX_BYTES (1 << 20)

/* Messages leave the path to the caller. Call secret_free after a failure too. */
nns_status secret_file_read(const char *path, buffer *contents, nns_error *err);

/* Wipes the bytes first. */
void secret_free(buffer *contents);

#endif
