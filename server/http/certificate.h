/* A certificate chain with its private key. Connections keep the one that they began with. */
#ifndef SERVER_HTTP_CERTIFICATE_H
#define SERVER_HTTP_CERTIFICATE_H

#include <gnutls/gnutls.h>
#include <nnservd.h>

typedef struct certificate {
    gnutls_certificate_credentials_t credentials;
    time_t expiry;
    size_t references; /* counted on the loop's thread */
} certificate;

/* Gives NULL if both paths are NULL. Warns of one that clients would refuse today. */
nns_status certificate_read(const char *chain_path, const char *key_path, certificate **read,
                            nns_error *err);

/* Takes NULL too. */
void certificate_release(certificate *self);

#endif
