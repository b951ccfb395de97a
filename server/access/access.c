#include "access/access.h"

#include "access/origin.h"
#include "http/certificate.h"
#include "util/fail.h"
#include "util/log.h"
#include "util/secret_file.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

/* A message may quote only the start of a key. Less than this is likelier to be its own words. */
#define LEAST_HIDDEN_BYTES 8

#define EXPECTED_HEADER "expected the header \"Authorization: Bearer KEY\""

struct access_rules {
    const char *path; /* of the keys, or NULL */
    key_set keys;
    bool is_loopback;
    uint64_t unauthorized, forbidden;
};

static nns_status read_keys(const char *path, key_set *keys, nns_error *err)
{
    buffer text = {0};
    nns_status status = secret_file_read(path, &text, err);
    if (status == NNS_OK)
        status = keys_parse(keys, text.data, text.size, err);
    secret_free(&text);
    if (status != NNS_OK)
        return nns_fail_within(err, "keys: %s", option_show_secret_path(path));
    if (keys->short_key_line)
        log_warning("keys: %s: line %d: a key of under %d characters may be guessed", path,
                    keys->short_key_line, KEY_ADVISED_BYTES);
    return NNS_OK;
}

nns_status access_create(const settings *chosen, int listener, access_rules **created,
                         nns_error *err)
{
    access_rules *self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(err);
    self->path = chosen->keys;
    self->is_loopback = listener < 0 || origin_is_loopback_listener(listener);
    if (self->path && read_keys(self->path, &self->keys, err) != NNS_OK) {
        free(self);
        return err->status;
    }
    if (!self->is_loopback && !self->path)
        log_info("there are no keys: whoever can connect may infer and inspect, but not load");
    else if (!self->is_loopback && !chosen->tls_cert)
        log_warning("without tls-cert, keys cross the network as plain text");
    *created = self;
    return NNS_OK;
}

nns_status access_check(const settings *chosen, nns_error *err)
{
    key_set keys = {0};
    if (chosen->keys)
        TRY(read_keys(chosen->keys, &keys, err));
    keys_free(&keys);

    certificate *read;
    TRY(certificate_read(chosen->tls_cert, chosen->tls_key, &read, err));
    certificate_release(read);
    return NNS_OK;
}

void access_reload(access_rules *self)
{
    if (!self->path)
        return;
    key_set fresh = {0};
    nns_error err;
    if (read_keys(self->path, &fresh, &err) != NNS_OK) {
        log_error("%s; the old keys stay", err.message);
        return;
    }
    keys_free(&self->keys);
    self->keys = fresh;
    log_info("the keys are reloaded: %zu key%s", fresh.count, text_plural(fresh.count));
}

void access_free(access_rules *self)
{
    if (self)
        keys_free(&self->keys);
    free(self);
}

bool access_has_keys(const access_rules *self)
{
    return self->path != NULL;
}

bool access_is_key(const access_rules *self, const char *text)
{
    return self->path && keys_role_of(&self->keys, text, strlen(text)) != ROLE_NONE;
}

/* Returns its size, which is 0 if there is none. */
static size_t find_key(http_request *request, const char **key)
{
    static const char scheme[] = "Bearer ";
    const char *header = http_request_header(request, "Authorization");
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return 0;
    *key = header + strlen(scheme) + strspn(header + strlen(scheme), " \t");
    size_t size = strlen(*key);
    while (size > 0 && strchr(" \t", (*key)[size - 1]))
        size--;
    return size;
}

static access_verdict judge_by_key(const access_rules *self, http_request *request, role needed)
{
    const char *key;
    size_t size = find_key(request, &key);
    if (size == 0)
        return (access_verdict){ROLE_NONE, HTTP_UNAUTHORIZED,
                                http_request_header(request, "Authorization")
                                    ? EXPECTED_HEADER ", got one of another form"
                                    : EXPECTED_HEADER ", got no key"};
    role held = keys_role_of(&self->keys, key, size);
    if (held == ROLE_NONE)
        return (access_verdict){held, HTTP_UNAUTHORIZED, "the key is not known"};
    if (held >= needed)
        return (access_verdict){.held = held};

    const char *reason = "expected a key with the role inspect or admin, got one with infer";
    if (needed == ROLE_ADMIN)
        reason = held == ROLE_INFER ? "expected a key with the role admin, got one with infer"
                                    : "expected a key with the role admin, got one with inspect";
    return (access_verdict){held, HTTP_FORBIDDEN, reason};
}

static access_verdict judge_by_place(const access_rules *self, http_request *request, role needed)
{
    if (needed <= ROLE_INSPECT)
        return (access_verdict){.held = ROLE_INSPECT};
    if (!self->is_loopback)
        return (access_verdict){ROLE_INSPECT, HTTP_FORBIDDEN,
                                "without keys, load and unload work only on a loopback listener"};
    if (!origin_is_local(request))
        return (access_verdict){ROLE_INSPECT, HTTP_FORBIDDEN,
                                "without keys, load and unload work only from this machine: not "
                                "through a proxy, nor from a page of another host"};
    return (access_verdict){.held = ROLE_ADMIN};
}

static access_verdict judge(const access_rules *self, http_request *request, role needed)
{
    if (needed == ROLE_NONE)
        return (access_verdict){.held = ROLE_NONE};
    if (needed < ROLE_NONE)
        return (access_verdict){ROLE_NONE, HTTP_FORBIDDEN, "no role may use this route"};
    if (!http_request_only_reads(request) && origin_is_foreign(request))
        return (access_verdict){ROLE_NONE, HTTP_FORBIDDEN,
                                "a page of another origin may not send this request"};
    return (self->path ? judge_by_key : judge_by_place)(self, request, needed);
}

access_verdict access_judge(access_rules *self, http_request *request, role needed)
{
    access_verdict verdict = judge(self, request, needed);
    self->unauthorized += verdict.status == HTTP_UNAUTHORIZED;
    self->forbidden += verdict.status == HTTP_FORBIDDEN;
    return verdict;
}

uint64_t access_refusals(const access_rules *self, int status)
{
    return status == HTTP_UNAUTHORIZED ? self->unauthorized : self->forbidden;
}

void access_append_without_key(buffer *out, const char *text, http_request *request)
{
    const char *key, *found;
    size_t size = find_key(request, &key);
    while (size >= LEAST_HIDDEN_BYTES &&
           (found = memmem(text, strlen(text), key, LEAST_HIDDEN_BYTES))) {
        buffer_append(out, text, (size_t)(found - text));
        buffer_puts(out, "[key]");
        size_t same = 0;
        while (same < size && found[same] == key[same])
            same++;
        text = found + same;
    }
    buffer_puts(out, text);
}
