#include "metrics/metrics.h"
#include "api/call.h"
#include "metrics/exposition.h"
#include "util/log.h"

static void write_build_info(buffer *out, nns_isa isa)
{
    buffer labels = {0};
    exposition_label(&labels, "version", NNS_VERSION);
    exposition_label(&labels, "isa", nns_isa_name(isa));
    exposition_family(out, "nnservd_build_info", "gauge", "The release, and the kernels in use.");
    exposition_sample(out, "nnservd_build_info", buffer_text(&labels), 1);
    buffer_free_scratch(&labels, out);
}

static void write_access(buffer *out, const api *server)
{
    static const char refusals[] = "nnservd_access_refusals_total";
    exposition_family(out, refusals, "counter", "Requests refused for their key or their origin.");
    exposition_sample(out, refusals, "code=\"401\"",
                      (double)access_refusals(server->access, HTTP_UNAUTHORIZED));
    exposition_sample(out, refusals, "code=\"403\"",
                      (double)access_refusals(server->access, HTTP_FORBIDDEN));
    exposition_single(out, "nnservd_evictions_total", "counter",
                      "Idle or slow clients that were cut off to make room for others.",
                      (double)http_server_evictions(server->http));
    exposition_single(out, "nnservd_log_lines_dropped_total", "counter",
                      "Lines that the log's reader was too slow for.", (double)log_lines_dropped());
    time_t expiry = http_server_certificate_expiry(server->http);
    if (expiry)
        exposition_single(out, "nnservd_certificate_expiry_timestamp_seconds", "gauge",
                          "When the certificate in use expires.", (double)expiry);
}

void handle_metrics(const call *self)
{
    const api *server = self->api;
    nns_engine_options engine = nns_engine_settings(server->engine);
    buffer *out = &self->request->reply;
    out->engine = NULL; /* metrics matter most when the budget is spent */

    metrics_write_models(out, server->models, server->scheduler, server->sequences,
                         server->settings->layer_metrics);
    write_build_info(out, engine.isa);
    exposition_single(out, "nnservd_threads", "gauge", "Size of the worker pool.", engine.threads);
    exposition_single(out, "nnservd_connections", "gauge", "Open HTTP connections.",
                      (double)http_server_connections(server->http));
    exposition_single(out, "nnservd_connection_limit", "gauge", "Connections that may be open.",
                      http_server_connection_limit(server->http));
    exposition_single(out, "nnservd_queue_limit", "gauge", "The setting max-queue.",
                      server->settings->max_queue);
    exposition_single(out, "nnservd_memory_used_bytes", "gauge", "Memory charged to the budget.",
                      (double)nns_engine_memory_used(server->engine));
    exposition_single(out, "nnservd_memory_budget_bytes", "gauge", "The memory budget.",
                      (double)engine.max_memory_bytes);
    write_access(out, server);
    metrics_write_process(out, server->start_time);
    call_reply(self, EXPOSITION_CONTENT_TYPE, (http_header){0});
}
