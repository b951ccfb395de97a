/* The daemon's life: listen, load, serve and reload until a signal, finish what was accepted. */
#include "api/api.h"
#include "cli/site.h"
#include "cli/supervisor.h"
#include "codec/infer.h"
#include "http/listener.h"
#include "util/fail.h"
#include "util/figure.h"
#include "util/log.h"
#include "util/text.h"

#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SPARE_FILES = 64, /* for model files, the loop and the log */
    MOST_DISCARDS = 256,
    LARGEST_REUSED_BYTES = 16 << 20,
    MOST_KEPT_BYTES = 32 << 20,
};

static const int watched_signals[] = {SIGTERM, SIGINT, SIGHUP};

typedef struct daemon_state {
    api api;
    site *place;
    int listener; /* until the HTTP server has it; else -1 */
    address_text address;
    uv_signal_t signals[COUNT_OF(watched_signals)];
    size_t signal_count;
    supervisor supervisor;
    uv_timer_t drain;

    loader_order scan; /* the first, and then that of each SIGHUP */
    bool is_scanning, is_scan_wanted;
    int running_parts; /* of the loader and the HTTP server */
    nns_error *err;    /* why it could not start */
} daemon_state;

static void log_ready(const served_model *served)
{
    log_info("model '%s' version %s is ready: %s, %s", served->name, served->version,
             nns_model_describe(served->model)->format,
             figure_bytes((int64_t)nns_model_memory_bytes(served->model)).text);
}

/*
 * By default the C library gives a body's memory back at once, and the next body pays a fault for
 * each page. Loading is better off that way, so this comes after it.
 */
static void reuse_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BYTES);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT_BYTES);
}

static void on_head(void *context, http_request *request)
{
    daemon_state *self = context;
    api_admit(&self->api, request);
}

static void on_request(void *context, http_request *request)
{
    daemon_state *self = context;
    api_handle(&self->api, request);
}

/* Closes what still keeps the loop running. */
static void wind_up(daemon_state *self)
{
    if (self->listener >= 0)
        close(self->listener);
    if (self->api.sequences)
        sequences_close(self->api.sequences);
    if (self->api.scheduler)
        scheduler_close(self->api.scheduler);
    access_free(self->api.access);
    supervisor_close(&self->supervisor);
    uv_close((uv_handle_t *)&self->drain, NULL);
    for (size_t i = 0; i < self->signal_count; i++)
        uv_close((uv_handle_t *)&self->signals[i], NULL);
    /* Freeing the models takes a while yet. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
}

static void on_part_stopped(void *context)
{
    daemon_state *self = context;
    if (--self->running_parts == 0)
        wind_up(self);
}

static void on_drained(uv_timer_t *drain)
{
    const api *routes = &CONTAINER_OF(drain, daemon_state, drain)->api;
    scheduler_hurry(routes->scheduler);
    http_server_stop(routes->http);
}

/* Readiness fails from now on. */
static void stop(daemon_state *self, uint64_t drain_ns)
{
    self->api.draining = true;
    signal(SIGINT, SIG_DFL); /* whoever presses Ctrl-C now will not wait */
    if (self->api.loader)
        loader_stop(self->api.loader, on_part_stopped, self);
    if (self->api.http) {
        http_server_drain(self->api.http);
        if (drain_ns > 0)
            uv_timer_start(&self->drain, on_drained, drain_ns / 1000000, 0);
        else
            on_drained(&self->drain);
    }
    if (self->running_parts == 0)
        wind_up(self);
}

/* Connections come first: discards only save time. */
static void fit_to_file_limit(http_options *options)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0)
        return;
    int room = files.rlim_cur > SPARE_FILES ? (int)MIN(files.rlim_cur - SPARE_FILES, INT_MAX) : 1;
    if (room < options->max_connections) {
        log_warning("the limit on open files leaves room for %d connections, not %d", room,
                    options->max_connections);
        options->max_connections = room;
    }
    options->max_discards = MIN(options->max_discards, room - options->max_connections);
}

static nns_status start_http(daemon_state *self, nns_error *err)
{
    api *routes = &self->api;
    const settings *chosen = routes->settings;
    http_options options = {
        .engine = routes->engine,
        .max_body_bytes = chosen->max_body_bytes,
        .timeout_ns = chosen->timeout_ns,
        .max_connections = chosen->max_connections,
        .max_discards = MOST_DISCARDS,
        .access_log = chosen->access_log,
        .tls_cert = chosen->tls_cert,
        .tls_key = chosen->tls_key,
        .offset_header = INFER_JSON_SIZE_HEADER,
        .on_head = on_head,
        .on_request = on_request,
        .on_stopped = on_part_stopped,
        .context = self,
    };
    fit_to_file_limit(&options);
    int listener = self->listener;
    self->listener = -1;
    TRY(http_server_start(&self->place->loop, listener, &options, &routes->http, err));
    self->running_parts++;
    return NNS_OK;
}

static void scan(daemon_state *self, order_kind kind)
{
    self->is_scanning = true;
    self->is_scan_wanted = false;
    self->scan.kind = kind;
    loader_submit(self->api.loader, &self->scan);
}

static void tell_ready(const daemon_state *self)
{
    supervisor_tell_ready(repository_count_ready(self->api.models),
                          repository_count(self->api.models));
}

static void on_loaded(daemon_state *self)
{
    if (!self->api.http && start_http(self, self->err) != NNS_OK) {
        stop(self, 0);
        return;
    }
    self->api.loaded = true;
    reuse_freed_memory();
    tell_ready(self);
    if (self->is_scan_wanted)
        supervisor_tell_reloading();
    log_info("listening on %s://%s", self->api.settings->tls_cert ? "https" : "http",
             self->address.text);
}

static void on_reloaded(const daemon_state *self)
{
    if (!self->is_scan_wanted)
        tell_ready(self);
    size_t count = repository_count(self->api.models);
    log_info("reloaded: %zu of %zu model%s ready", repository_count_ready(self->api.models), count,
             text_plural(count));
}

static void on_scanned(loader_order *order)
{
    daemon_state *self = CONTAINER_OF(order, daemon_state, scan);
    self->is_scanning = false;
    if (self->api.draining)
        return;
    site_warn_of_idle_settings(self->place);
    if (repository_count_ready(self->api.models) == 0)
        log_warning("no model is ready, so the server is not");
    if (self->api.loaded)
        on_reloaded(self);
    else
        on_loaded(self);
    if (self->is_scan_wanted && !self->api.draining)
        scan(self, ORDER_RESCAN);
}

/* A scan under way may have passed what has just changed, so one more follows it. */
static void reload(daemon_state *self)
{
    if (self->api.loaded)
        supervisor_tell_reloading();
    access_reload(self->api.access);
    if (self->api.http)
        http_server_reload(self->api.http);
    if (self->is_scanning)
        self->is_scan_wanted = true;
    else
        scan(self, ORDER_RESCAN);
}

static void on_signal(uv_signal_t *handle, int number)
{
    daemon_state *self = handle->data;
    if (self->api.draining)
        return;
    if (number == SIGHUP) {
        reload(self);
        return;
    }
    supervisor_tell_stopping();
    stop(self, number == SIGTERM ? self->api.settings->drain_ns : 0);
    log_info("stopping on SIG%s, once the accepted requests are answered", sigabbrev_np(number));
}

static nns_status watch_signals(daemon_state *self, uv_loop_t *loop, nns_error *err)
{
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++) {
        uv_signal_t *handle = &self->signals[i];
        int failure = uv_signal_init(loop, handle);
        self->signal_count += !failure;
        handle->data = self;
        if (failure || (failure = uv_signal_start(handle, on_signal, watched_signals[i])))
            return nns_fail(err, NNS_INTERNAL, "cannot watch signals: %s", uv_strerror(failure));
    }
    return NNS_OK;
}

static nns_status start(daemon_state *self, uv_loop_t *loop, nns_error *err)
{
    api *routes = &self->api;
    const settings *chosen = routes->settings;
    uv_timer_init(loop, &self->drain);
    supervisor_start(&self->supervisor, loop);
    TRY(watch_signals(self, loop, err));
    TRY(scheduler_create(loop, routes->engine, &routes->scheduler, err));
    TRY(sequences_create(loop, routes->scheduler, (size_t)chosen->max_sequences,
                         chosen->sequence_idle_ns, &routes->sequences, err));

    int listener;
    TRY(listener_open(&chosen->listen, &listener, &self->address, err));
    self->listener = listener;
    TRY(access_create(chosen, listener, &routes->access, err));
    /* In systemd's queue, clients wait for the models and get no error. */
    TRY(listener_is_inherited() ? access_check(chosen, err) : start_http(self, err));

    self->place->loading.sequences = routes->sequences;
    self->place->loading.on_ready = log_ready;
    TRY(loader_start(loop, &self->place->loading, &routes->loader, err));
    self->running_parts++;

    nns_engine_options engine = nns_engine_settings(routes->engine);
    log_info("nnservd " NNS_VERSION " starts at %s: %d thread%s, %s kernels, a budget of %s",
             self->address.text, engine.threads, text_plural((uint64_t)engine.threads),
             engine.no_optimize ? "reference" : nns_isa_name(engine.isa),
             figure_bytes((int64_t)engine.max_memory_bytes).text);
    scan(self, ORDER_START);
    return NNS_OK;
}

static nns_status serve(site *place, nns_error *err)
{
    daemon_state self = {
        .api = {.settings = place->settings,
                .engine = place->engine,
                .models = &place->models,
                .start_time = (double)time(NULL)},
        .place = place,
        .listener = -1,
        .scan.done = on_scanned,
        .err = err,
    };
    err->status = start(&self, &place->loop, err);
    if (err->status != NNS_OK)
        stop(&self, 0);
    uv_run(&place->loop, UV_RUN_DEFAULT);
    if (err->status == NNS_OK)
        log_info("stopped");
    return err->status;
}

nns_status run_serve(const invocation *given, nns_engine *engine, nns_error *err)
{
    log_set_format((log_format)given->settings.log_format);
    return site_run(given, engine, serve, err);
}
