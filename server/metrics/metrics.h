/* The metric families, in Prometheus's text format. A failure to write sticks in the buffer. */
#ifndef SERVER_METRICS_METRICS_H
#define SERVER_METRICS_METRICS_H

#include "service/repository.h"
#include "util/buffer.h"

void metrics_write_models(buffer *out, const repository *models, scheduler *queues,
                          sequences *states, bool by_layer);

/* The process_* families that Prometheus's own client libraries give. */
void metrics_write_process(buffer *out, double start_time);

#endif
