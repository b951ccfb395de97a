#ifndef NNS_REPORT_SUMMARY_H
#define NNS_REPORT_SUMMARY_H

#include "report/report.h"

/* What a summary keeps behind its public part, so that it can be grouped later. */
typedef struct nns_kept_summary {
    nns_summary summary;
    const nns_import *import;
    nns_layer_summary **entries; /* by layer */
    const char **modules;        /* likewise */
} nns_kept_summary;

#endif
