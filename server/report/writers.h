/* The engine's summaries and profiles, written out. A failure to write sticks in the buffer. */
#ifndef SERVER_REPORT_WRITERS_H
#define SERVER_REPORT_WRITERS_H

#include "report/requests.h"
#include "util/buffer.h"

/* `depth` counts the levels of modules and nested networks to show. */
#define SUMMARY_ALL_LEVELS 0

static inline int summary_depth_within(int depth)
{
    return depth == SUMMARY_ALL_LEVELS ? depth : depth - 1;
}

void summary_write_json(buffer *out, const char *model, const nns_summary *summary, int depth);
void summary_write_csv(buffer *out, const nns_summary *summary, int depth);

/* Text in full, and text that fits `width` columns. */
void summary_write_text(buffer *out, const char *model, const nns_summary *summary, int depth);
void summary_write_fitted(buffer *out, const char *model, const nns_summary *summary, int depth,
                          size_t width);

/* `requests` is NULL unless the profile is of live traffic. A `width` of 0 is no limit. */
void profile_write_json(buffer *out, const char *model, const nns_profile *profile,
                        const request_stats *requests);
void profile_write_text(buffer *out, const char *model, const nns_profile *profile,
                        const request_stats *requests, size_t width);

/* The latest run, in Chrome's trace event format. */
void profile_write_trace(buffer *out, const char *model, const nns_profile *profile);

#endif
