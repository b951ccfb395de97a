/*
 * Whether a plan's next run is shared among threads. What that gains depends on how fast the cores
 * pass data, which differs tenfold between machines, and on a virtual one from minute to minute.
 * So a plan of short kernels tries the other way now and then, and keeps the faster. The answer
 * has the same bits either way.
 */
#ifndef NNS_RUNTIME_SHARING_H
#define NNS_RUNTIME_SHARING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define NNS_COMPARED_RUNS 3

typedef struct nns_sharing {
    bool is_settled; /* it never tries the other way */
    atomic_bool shares;
    atomic_bool is_in_use; /* by the one run at a time that is timed, which owns the rest */
    int turn;              /* counts up to the trial, which begins at 0 */
    int pause;             /* the runs between two trials */
    uint64_t usual_ns[NNS_COMPARED_RUNS], tried_ns[NNS_COMPARED_RUNS];
    double other_ns; /* what the way that lost the last trial took */
} nns_sharing;

typedef struct nns_sharing_turn {
    bool shares;
    bool is_timed; /* then nns_sharing_end must follow */
} nns_sharing_turn;

/* How many workers a kernel can keep busy, if it takes about this long on one. */
int nns_sharing_workers(double kernel_ns);

/* For a plan with so many kernels for more than one worker, which take about `ns` on one. */
void nns_sharing_init(nns_sharing *sharing, int64_t kernels, double ns);

/* Whether any run is ever shared. */
bool nns_sharing_is_possible(const nns_sharing *sharing);

nns_sharing_turn nns_sharing_begin(nns_sharing *sharing);

/* `ns` is how long the run took, or 0 if it failed. */
void nns_sharing_end(nns_sharing *sharing, uint64_t ns);

#endif
