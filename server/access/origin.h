/* Where a request comes from, as far as browsers and proxies tell. */
#ifndef SERVER_ACCESS_ORIGIN_H
#define SERVER_ACCESS_ORIGIN_H

#include "http/http.h"

/* Whether a browser has sent it for a page of another origin. */
bool origin_is_foreign(http_request *request);

/* Whether it shows no sign of a proxy, or of a page that is not this machine's. */
bool origin_is_local(http_request *request);

bool origin_is_loopback_listener(int listener);

#endif
