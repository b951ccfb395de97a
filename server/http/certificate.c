#include "http/certificate.h"

#include "settings/option.h"
#include "util/fail.h"
#include "util/log.h"
#include "util/secret_file.h"

#include <gnutls/x509.h>
#include <stdlib.h>
#include <string.h>

typedef struct pair {
    gnutls_x509_crt_t *chain;
    unsigned chain_length;
    time_t start, expiry; /* of the first in the chain */
    gnutls_x509_privkey_t key;
} pair;

typedef nns_status pem_reader(pair *parts, const gnutls_datum_t *pem, nns_error *err);

/* GnuTLS's own words do not tell how a file came to be unreadable. */
static const char *cause_of(int failure, const gnutls_datum_t *pem)
{
    const char *text = pem->size > 0 ? (const char *)pem->data : "";
    bool is_der = pem->size > 1 && pem->data[0] == 0x30 && !strstr(text, "-----BEGIN");
    if (is_der || strlen(text) < pem->size)
        return "it is UTF-16, or binary as DER and PKCS #12 are; convert it";
    if (strstr(text, "-----\\n"))
        return "it has \\n written out in place of its line breaks";
    for (const char *block = text; (block = strstr(block, "-----BEGIN")); block++) {
        if (!strstr(block, "-----END"))
            return "it is cut short, with no END line";
    }
    return gnutls_strerror(failure);
}

static nns_status read_chain(pair *parts, const gnutls_datum_t *pem, nns_error *err)
{
    gnutls_x509_crt_t *chain;
    unsigned length;
    int failure = gnutls_x509_crt_list_import2(&chain, &length, pem, GNUTLS_X509_FMT_PEM, 0);
    if (failure < 0)
        return nns_fail(err, NNS_BAD_INPUT, "expected certificates in PEM: %s",
                        cause_of(failure, pem));
    parts->start = gnutls_x509_crt_get_activation_time(chain[0]);
    parts->expiry = gnutls_x509_crt_get_expiration_time(chain[0]);
    parts->chain = chain;
    parts->chain_length = length;
    return NNS_OK;
}

static nns_status read_key(pair *parts, const gnutls_datum_t *pem, nns_error *err)
{
    if (gnutls_x509_privkey_init(&parts->key) < 0)
        return fail_no_memory(err);
    int failure = gnutls_x509_privkey_import2(parts->key, pem, GNUTLS_X509_FMT_PEM, NULL, 0);
    if (failure < 0)
        return nns_fail(err, NNS_BAD_INPUT, "expected a private key in PEM, with no passphrase: %s",
                        cause_of(failure, pem));
    return NNS_OK;
}

static nns_status read_pem(const char *setting, const char *path, pem_reader *reader, pair *parts,
                           nns_error *err)
{
    buffer text = {0};
    nns_status status = secret_file_read(path, &text, err);
    if (status == NNS_OK)
        status = reader(parts, &(gnutls_datum_t){(uint8_t *)text.data, (unsigned)text.size}, err);
    secret_free(&text);
    if (status != NNS_OK)
        return nns_fail_within(err, "%s: %s", setting, option_show_secret_path(path));
    return NNS_OK;
}

static nns_status fill(certificate *self, pair *parts, const char *chain_path, const char *key_path,
                       nns_error *err)
{
    TRY(read_pem("tls-cert", chain_path, read_chain, parts, err));
    TRY(read_pem("tls-key", key_path, read_key, parts, err));
    if (gnutls_certificate_allocate_credentials(&self->credentials) < 0)
        return fail_no_memory(err);
    int failure = gnutls_certificate_set_x509_key(self->credentials, parts->chain,
                                                  (int)parts->chain_length, parts->key);
    if (failure == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
        return nns_fail(err, NNS_BAD_INPUT,
                        "tls-key: %s does not match the first certificate in %s", key_path,
                        chain_path);
    if (failure < 0)
        return nns_fail(err, NNS_BAD_INPUT, "tls-cert: %s: %s", chain_path,
                        gnutls_strerror(failure));

    self->expiry = parts->expiry;
    if (self->expiry < time(NULL))
        log_warning("tls-cert: %s has expired", chain_path);
    else if (parts->start > time(NULL))
        log_warning("tls-cert: %s is not valid yet", chain_path);
    return NNS_OK;
}

nns_status certificate_read(const char *chain_path, const char *key_path, certificate **read,
                            nns_error *err)
{
    *read = NULL;
    if (!chain_path && !key_path)
        return NNS_OK;
    if (!chain_path || !key_path)
        return nns_fail(err, NNS_BAD_INPUT, "expected both tls-cert and tls-key, got only %s",
                        chain_path ? "tls-cert" : "tls-key");
    certificate *self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(err);
    self->references = 1;

    pair parts = {0};
    nns_status status = fill(self, &parts, chain_path, key_path, err);
    for (unsigned i = 0; i < parts.chain_length; i++)
        gnutls_x509_crt_deinit(parts.chain[i]);
    gnutls_free(parts.chain);
    gnutls_x509_privkey_deinit(parts.key);
    if (status == NNS_OK)
        *read = self;
    else
        certificate_release(self);
    return status;
}

void certificate_release(certificate *self)
{
    if (!self || --self->references > 0)
        return;
    if (self->credentials)
        gnutls_certificate_free_credentials(self->credentials);
    free(self);
}
