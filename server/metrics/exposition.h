/* Prometheus's text format. `labels` is what stands between the braces, and may be empty. */
#ifndef SERVER_METRICS_EXPOSITION_H
#define SERVER_METRICS_EXPOSITION_H

#include "service/traffic.h"
#include "util/buffer.h"

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Adds a label, with a value of any bytes. */
void exposition_label(buffer *labels, const char *name, const char *value);

void exposition_family(buffer *out, const char *name, const char *type, const char *help);
void exposition_sample(buffer *out, const char *name, const char *labels, double value);
void exposition_histogram(buffer *out, const char *name, const char *labels,
                          const histogram *values, const histogram_bounds *bounds);

/* A family with one sample and no labels. */
void exposition_single(buffer *out, const char *name, const char *type, const char *help,
                       double value);

#endif
