#include "access/origin.h"

#include <arpa/inet.h>
#include <string.h>

/* The web page sends it. No other origin's can, since no preflight is ever granted. */
#define PAGE_HEADER "Nnservd-Page"

/* "HOST" or "HOST:PORT"; empty for the origin "null". */
static const char *authority_of(const char *origin)
{
    const char *separator = strstr(origin, "://");
    return separator ? separator + strlen("://") : "";
}

bool origin_is_foreign(http_request *request)
{
    const char *site = http_request_header(request, "Sec-Fetch-Site");
    if (site)
        return strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;

    /* Over plain HTTP browsers send only this, and a proxy may have rewritten Host. */
    const char *origin = http_request_header(request, "Origin");
    if (!origin || http_request_header(request, PAGE_HEADER))
        return false;
    const char *host = http_request_header(request, "Host");
    return !host || *host == '\0' || strcasecmp(authority_of(origin), host) != 0;
}

static bool is_loopback_v4(const void *address)
{
    return *(const uint8_t *)address == IN_LOOPBACKNET;
}

static bool names_loopback(const char *authority)
{
    char host[INET6_ADDRSTRLEN];
    size_t size = *authority == '[' ? strcspn(authority, "]") : strcspn(authority, ":");
    if (size >= sizeof host)
        return false;
    *(char *)mempcpy(host, authority, size) = '\0';

    struct in_addr address;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1") == 0 ||
           (inet_pton(AF_INET, host, &address) == 1 && is_loopback_v4(&address));
}

bool origin_is_local(http_request *request)
{
    if (http_request_header(request, "Forwarded") ||
        http_request_header(request, "X-Forwarded-For") ||
        http_request_header(request, "X-Real-IP"))
        return false;
    /* A site that points its name at 127.0.0.1 passes for our origin, but keeps that name. */
    const char *origin = http_request_header(request, "Origin");
    return !origin || names_loopback(authority_of(origin));
}

bool origin_is_loopback_listener(int listener)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {0};
    socklen_t size = sizeof bound;
    if (getsockname(listener, &bound.any, &size) != 0)
        return false;
    if (bound.any.sa_family == AF_INET)
        return is_loopback_v4(&bound.v4.sin_addr);
    if (bound.any.sa_family != AF_INET6)
        return bound.any.sa_family == AF_UNIX;
    const struct in6_addr *v6 = &bound.v6.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(v6) ||
           (IN6_IS_ADDR_V4MAPPED(v6) && is_loopback_v4(v6->s6_addr + 12));
}
