#ifndef SERVER_HTTP_LISTENER_H
#define SERVER_HTTP_LISTENER_H

#include "settings/option.h"

/* "127.0.0.1:8000" or "[::1]:8000". */
typedef struct address_text {
    char text[sizeof(host_port) + 8];
} address_text;

/* Opens a listening socket, which the caller closes, and tells the address that it got. */
nns_status listener_open(const host_port *address, int *socket_fd, address_text *bound,
                         nns_error *err);

#endif
