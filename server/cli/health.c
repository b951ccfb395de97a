/* Asks a running server whether it is ready, for containers that hold no other HTTP client. */
#include "cli/invocation.h"
#include "util/buffer.h"
#include "util/fail.h"
#include "util/macros.h"
#include "util/whole_file.h"

#include <argz.h>
#include <errno.h>
#include <gnutls/gnutls.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

static const char question[] = "GET /v2/health/ready HTTP/1.0\r\n\r\n";

/* The start of a reply, up to its status. */
typedef struct reply_start {
    char text[sizeof "HTTP/1.1 200"];
} reply_start;

static const char *socket_failure(void)
{
    return strerror(errno == EAGAIN || errno == EINPROGRESS ? ETIMEDOUT : errno);
}

/* Returns the socket, or -1. Linux takes 0.0.0.0 and :: for this machine. */
static int connect_to(const settings *server, nns_error *err)
{
    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%u", server->listen.port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *candidates;
    int failure = getaddrinfo(server->listen.host, port, &hints, &candidates);
    if (failure) {
        nns_fail(err, NNS_NOT_FOUND, "%s", gai_strerror(failure));
        return -1;
    }

    struct timeval patience = {.tv_sec = (time_t)(server->timeout_ns / NS_PER_SECOND),
                               .tv_usec = (long)(server->timeout_ns % NS_PER_SECOND / 1000)};
    int fd = -1;
    for (const struct addrinfo *next = candidates; next && fd < 0; next = next->ai_next) {
        fd = socket(next->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
            setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
            connect(fd, next->ai_addr, next->ai_addrlen) != 0) {
            nns_fail(err, NNS_NOT_FOUND, "%s", socket_failure());
            if (fd >= 0)
                close(fd);
            fd = -1;
        }
    }
    freeaddrinfo(candidates);
    return fd;
}

static nns_status ask_plainly(int fd, reply_start *reply, nns_error *err)
{
    if (send(fd, question, strlen(question), 0) < 0 ||
        recv(fd, reply->text, sizeof reply->text - 1, MSG_WAITALL) < 0)
        return nns_fail(err, NNS_INTERNAL, "%s", socket_failure());
    return NNS_OK;
}

/* Returns a negative code of GnuTLS on failure. */
static ssize_t converse(gnutls_session_t session, reply_start *reply)
{
    ssize_t result = gnutls_handshake(session);
    if (result >= 0)
        result = gnutls_record_send(session, question, strlen(question));
    return result < 0 ? result : gnutls_record_recv(session, reply->text, sizeof reply->text - 1);
}

/* The certificate is not checked: it bears a public name, not `listen`, and no secret is sent. */
static nns_status ask_over_tls(int fd, reply_start *reply, nns_error *err)
{
    gnutls_certificate_credentials_t credentials;
    if (gnutls_certificate_allocate_credentials(&credentials) < 0)
        return fail_no_memory(err);
    gnutls_session_t session;
    ssize_t result = gnutls_init(&session, GNUTLS_CLIENT | GNUTLS_NO_TICKETS);
    if (result >= 0) {
        gnutls_transport_set_int(session, fd);
        result = gnutls_set_default_priority(session);
        if (result >= 0)
            result = gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials);
        if (result >= 0)
            result = converse(session, reply);
        gnutls_deinit(session);
    }
    gnutls_certificate_free_credentials(credentials);
    if (result < 0)
        return nns_fail(err, NNS_INTERNAL, "TLS: %s",
                        result == GNUTLS_E_AGAIN ? strerror(ETIMEDOUT)
                                                 : gnutls_strerror((int)result));
    return NNS_OK;
}

static nns_status ask(const settings *server, nns_error *err)
{
    int fd = connect_to(server, err);
    if (fd < 0)
        return err->status;
    reply_start reply = {0};
    nns_status asked = (server->tls_cert ? ask_over_tls : ask_plainly)(fd, &reply, err);
    close(fd);
    TRY(asked);

    char status[sizeof "200"];
    if (sscanf(reply.text, "HTTP/1.%*1[01] %3[0-9]", status) != 1)
        return nns_fail(err, NNS_BAD_INPUT, "no reply in HTTP; if it speaks TLS, give tls-cert");
    if (strcmp(status, "200") != 0)
        return nns_fail(err, NNS_BAD_INPUT, "not ready (status %s)", status);
    return NNS_OK;
}

static nns_status check_readiness(const settings *server, nns_error *err)
{
    if (ask(server, err) != NNS_OK)
        return nns_fail_within(err, "the server at %s port %u", server->listen.host,
                               server->listen.port);
    puts("ready");
    return NNS_OK;
}

/* `words` end with NULL. Those before "serve" may be an init's, as with `docker run --init`. */
static nns_status check_like(char **words, const settings *otherwise, nns_error *err)
{
    const command *serve = command_named("serve");
    while (*words && strcmp(*words, serve->name) != 0)
        words++;
    if (!*words)
        return check_readiness(otherwise, err);

    invocation served;
    nns_status status = invocation_read(&served, serve, words + 1, err) == EXIT_SUCCESS
                            ? check_readiness(&served.settings, err)
                            : err->status;
    invocation_free(&served, serve);
    return status;
}

static nns_status check_process(int pid, const settings *otherwise, nns_error *err)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    buffer line = {0};
    int failure = whole_file_read(path, &line);
    nns_status status = buffer_check(&line, err);
    if (status == NNS_OK && failure)
        status = nns_fail(err, NNS_NOT_FOUND, "cannot read the command line of process %d: %s", pid,
                          strerrordesc_np(failure));
    char **words = calloc(argz_count(line.data, line.size) + 1, sizeof *words);
    if (!words) {
        status = fail_no_memory(err);
    } else if (status == NNS_OK) {
        argz_extract(line.data, line.size, words);
        status = check_like(words, otherwise, err);
    }
    free(words);
    buffer_free(&line);
    return status;
}

nns_status run_health(const invocation *given, nns_engine *engine, nns_error *err)
{
    (void)engine;
    signal(SIGPIPE, SIG_IGN);
    return given->pid ? check_process(given->pid, &given->settings, err)
                      : check_readiness(&given->settings, err);
}
