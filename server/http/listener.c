#include "http/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>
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

static nns_status open_own(const host_port *address, int *socket_fd, address_text *bound,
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

static nns_status take_inherited(int *socket_fd, address_text *bound, nns_error *err)
{
    const int fd = SD_LISTEN_FDS_START;
    int count = sd_listen_fds(0);
    if (count < 0)
        return nns_fail(err, NNS_BAD_INPUT, "cannot take the socket that LISTEN_FDS announces: %s",
                        strerror(-count));
    if (count != 1)
        return nns_fail(err, NNS_BAD_INPUT, "expected one socket from systemd, got %d", count);
    if (sd_is_socket_inet(fd, AF_UNSPEC, SOCK_STREAM, 1, 0) <= 0)
        return nns_fail(err, NNS_BAD_INPUT,
                        "expected a listening TCP socket from systemd: "
                        "use ListenStream=HOST:PORT with Accept=no");

    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[INET6_ADDRSTRLEN + IF_NAMESIZE], port[sizeof "65535"];
    if (fcntl(fd, F_SETFL, O_NONBLOCK) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0 ||
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return nns_fail(err, NNS_INTERNAL, "cannot take the socket from systemd: %m");
    *socket_fd = fd;
    *bound = format_address(host, port);
    return NNS_OK;
}

bool listener_is_inherited(void)
{
    return sd_listen_fds(0) != 0;
}

nns_status listener_open(const host_port *address, int *socket_fd, address_text *bound,
                         nns_error *err)
{
    *socket_fd = -1;
    return listener_is_inherited() ? take_inherited(socket_fd, bound, err)
                                   : open_own(address, socket_fd, bound, err);
}
