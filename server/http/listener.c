#include "http/listener.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static address_text format_address(const char *host, const char *port)
{
    address_text address;
    snprintf(address.text, sizeof address.text, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host,
             port);
    return address;
}

/* Returns the socket and overwrites `port` with the one that it got, or returns -errno. */
static int listen_at(const struct addrinfo *candidate, char *port, size_t port_size)
{
    int fd = socket(candidate->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;

    const int on = 1;
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(fd, candidate->ai_addr, candidate->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &size) != 0) {
        int cause = errno;
        close(fd);
        return -cause;
    }
    getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, port_size, NI_NUMERICSERV);
    return fd;
}

nns_status listener_open(const host_port *address, int *socket_fd, address_text *bound,
                         nns_error *err)
{
    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *candidates;
    int failure = getaddrinfo(address->host, port, &hints, &candidates);
    int fd = -1;
    if (!failure) {
        for (const struct addrinfo *next = candidates; next && fd < 0; next = next->ai_next)
            fd = listen_at(next, port, sizeof port);
        freeaddrinfo(candidates);
    }

    *socket_fd = fd;
    *bound = format_address(address->host, port);
    if (fd < 0)
        return nns_fail(err, NNS_INTERNAL, "cannot listen on %s: %s", bound->text,
                        failure ? gai_strerror(failure) : strerror(-fd));
    return NNS_OK;
}
