/* What a report shows that its reader should know, as a JSON list of {"kind", "text", ...}. */
#ifndef SERVER_REPORT_FINDINGS_H
#define SERVER_REPORT_FINDINGS_H

#include "report/requests.h"
#include "util/json.h"

/* A finding names this many of the layers or kernels at fault. */
#define FINDING_CULPRITS 3

/* Of a summary that has value ranges. */
json_t *summary_findings(const nns_summary *summary);

/* The costliest first. `requests` may be NULL. */
json_t *profile_findings(const nns_profile *profile, const request_stats *requests);

/* Frees `text`, and takes over `layers`. */
json_t *finding_create(const char *kind, buffer *text, json_t *layers);

/* Takes over the list. `otherwise` is what to say if it is empty. */
void findings_write_text(buffer *out, json_t *findings, const char *otherwise, size_t width);

#endif
