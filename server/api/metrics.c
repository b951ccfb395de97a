#include "metrics/metrics.h"
#include "api/call.h"
#include "metrics/exposition.h"

static void write_build_info(buffer *out, nns_isa isa)
{
    buffer labels = {0};
    exposition_label(&labels, "version", NNS_VERSION);
    exposition_label(&labels, "isa", nns_isa_name(isa));
    exposition_family(out, "nnservd_build_info", "gauge", "The release, and the kernels in use.");
    exposition_sample(out, "nnservd_build_info", buffer_text(&labels), 1);
    buffer_free_scratch(&labels, out);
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
    metrics_write_process(out, server->start_time);
    call_reply(self, EXPOSITION_CONTENT_TYPE, (http_header){0});
}
