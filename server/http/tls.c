/* The parts of a TLS session that libmicrohttpd does not see to. */
#include "http/internal.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

/* NOLINTBEGIN(readability-non-const-parameter): GnuTLS's signature */
int tls_no_certificate(gnutls_session_t session, const struct gnutls_cert_retr_st *asked,
                       gnutls_pcert_st **chain, unsigned *chain_length, gnutls_ocsp_data_st **ocsp,
                       unsigned *ocsp_length, gnutls_privkey_t *key, unsigned *flags)
{
    (void)session, (void)asked, (void)chain, (void)chain_length;
    (void)ocsp, (void)ocsp_length, (void)key, (void)flags;
    return -1;
}
/* NOLINTEND(readability-non-const-parameter) */

static gnutls_session_t session_of(const connection *self)
{
    return MHD_get_connection_info(self->handle, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
}

/* libmicrohttpd would try an unfinished handshake again and again, without ever waiting. */
static ssize_t receive(gnutls_transport_ptr_t context, void *data, size_t size)
{
    connection *self = context;
    ssize_t got = recv(self->socket, data, size, 0);
    if (got < 0 && errno == EAGAIN && !self->has_asked) {
        roster_park(self);
        errno = EAGAIN;
    }
    return got;
}

/* GnuTLS asks this within a handshake. Reading tells the same, without blocking. */
static int can_receive(gnutls_transport_ptr_t context, unsigned milliseconds)
{
    (void)context;
    (void)milliseconds;
    return 1;
}

bool tls_begin(connection *self)
{
    gnutls_session_t session = session_of(self);
    gnutls_transport_ptr_t receiver, sender;
    gnutls_transport_get_ptr2(session, &receiver, &sender);
    gnutls_transport_set_ptr2(session, self, sender);
    gnutls_transport_set_pull_function(session, receive);
    gnutls_transport_set_pull_timeout_function(session, can_receive);

    self->certificate = self->server->certificate;
    self->certificate->references++;
    return gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE,
                                  self->certificate->credentials) == GNUTLS_E_SUCCESS;
}

void tls_end(connection *self)
{
    certificate_release(self->certificate);
}

bool tls_send_aside(connection *self, const char *text)
{
    size_t size = strlen(text);
    if (self->certificate)
        return gnutls_record_send(session_of(self), text, size) == (ssize_t)size;
    ssize_t sent = send(self->socket, text, size, MSG_DONTWAIT);
    return sent < 0 || (size_t)sent == size;
}
