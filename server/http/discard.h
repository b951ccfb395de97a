/*
 * Lets the rest of a refused body drain away in the kernel. libmicrohttpd would copy it in small
 * reads, and at ten times the capacity that takes a third of the time from the answers.
 */
#ifndef SERVER_HTTP_DISCARD_H
#define SERVER_HTTP_DISCARD_H

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

/*
 * Keeps the socket open behind its owner, who replies and closes at once, until the client closes
 * it too, has sent `most_bytes`, or `deadline_ns` has come. False if that would not pay, or cannot
 * be done now. For one loop only.
 */
bool discard_in_kernel(uv_loop_t *loop, int socket, uint64_t most_bytes, uint64_t deadline_ns);

#endif
