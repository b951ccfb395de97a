#ifndef SERVER_HTTP_LISTENER_H
#define SERVER_HTTP_LISTENER_H

#include "settings/option.h"

/* "127.0.0.1:8000" or "[::1]:8000". */
typedef struct address_text {
    char text[sizeof(host_port) + 8];
} address_text;

/* Whether systemd holds the socket, where clients can wait while no server accepts them. */
bool listener_is_inherited(void);

/*
 * Takes systemd's listening socket, or else opens one at `address`, and tells the address that it
 * got. The caller closes it, but must not shut it down: that would end it for systemd too.
 */
nns_status listener_open(const host_port *address, int *socket_fd, address_text *bound,
                         nns_error *err);

#endif
