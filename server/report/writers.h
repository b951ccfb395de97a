/* The engine's summaries and profiles, written out. A failure to write sticks in the buffer. */
#ifndef SERVER_REPORT_WRITERS_H
#define SERVER_REPORT_WRITERS_H

#include "util/buffer.h"

/* `depth` counts the levels of nested networks to show. */
void summary_write_json(buffer *out, const char *model, const nns_summary *summary, int depth);
void summary_write_text(buffer *out, const char *model, const nns_summary *summary, int depth);
void summary_write_csv(buffer *out, const nns_summary *summary, int depth);

void profile_write_json(buffer *out, const char *model, const nns_profile *profile);
void profile_write_text(buffer *out, const char *model, const nns_profile *profile);

/* The latest run, in Chrome's trace event format. */
void profile_write_trace(buffer *out, const char *model, const nns_profile *profile);

#endif
