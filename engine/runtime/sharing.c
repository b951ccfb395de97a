#include "runtime/sharing.h"

#include "base/integers.h"
#include "base/pool.h"

#include <math.h>

/* Handing out tiles and hearing of their end takes about this long. */
#define LEAST_NS_PER_WORKER 1000

/* Of a whole run: below the first, sharing cannot pay for a wake-up; from the second, it mostly
 * does. */
#define LEAST_RUN_NS 40000
#define LONG_RUN_NS 1000000

/* Kernels this long gain on any machine. */
#define LONG_KERNEL_NS 200000

#define LEAST_PAUSE 8
#define MOST_PAUSE 512
/* A long run is seldom better off alone for long: mostly a helper's core was taken for a while. */
#define MOST_PAUSE_OF_LONG_RUN_ALONE 32
#define CLEAR_LOSS 1.25
#define CAUSE_FOR_DOUBT 1.1

int nns_sharing_workers(double kernel_ns)
{
    return (int)fmax(1, fmin(kernel_ns / LEAST_NS_PER_WORKER, NNS_MAX_TEAM));
}

void nns_sharing_init(nns_sharing *sharing, int64_t kernels, double ns)
{
    bool always = ns >= LONG_RUN_NS && ns >= LONG_KERNEL_NS * (double)kernels;
    *sharing = (nns_sharing){.is_settled = always || ns < LEAST_RUN_NS,
                             .shares = ns >= LONG_RUN_NS,
                             .turn = -LEAST_PAUSE,
                             .pause = LEAST_PAUSE,
                             .other_ns = INFINITY};
}

bool nns_sharing_is_possible(const nns_sharing *sharing)
{
    return !sharing->is_settled || atomic_load(&sharing->shares);
}

nns_sharing_turn nns_sharing_begin(nns_sharing *sharing)
{
    bool is_timed = !sharing->is_settled && !atomic_exchange(&sharing->is_in_use, true);
    bool is_trial = is_timed && sharing->turn >= 0;
    return (nns_sharing_turn){atomic_load(&sharing->shares) != is_trial, is_timed};
}

static double median(const uint64_t *ns)
{
    int64_t a = (int64_t)ns[0], b = (int64_t)ns[1];
    return (double)nns_clamp((int64_t)ns[2], nns_min(a, b), nns_max(a, b));
}

static void end_trial(nns_sharing *sharing, double tried_ns)
{
    double usual_ns = median(sharing->usual_ns), loss = tried_ns / usual_ns;
    if (loss < 1)
        atomic_store(&sharing->shares, !atomic_load(&sharing->shares));
    int growth = loss >= CLEAR_LOSS ? 4 : 2;
    bool is_long_alone = usual_ns >= LONG_RUN_NS && !atomic_load(&sharing->shares);
    int most = is_long_alone ? MOST_PAUSE_OF_LONG_RUN_ALONE : MOST_PAUSE;
    sharing->pause = loss < 1 ? LEAST_PAUSE : (int)nns_min((int64_t)sharing->pause * growth, most);
    sharing->turn = -sharing->pause;
    sharing->other_ns = fmax(usual_ns, tried_ns);
}

/* The pause ends early once the usual way has become slower than the other was. */
static void note_usual_run(nns_sharing *sharing, uint64_t ns)
{
    sharing->usual_ns[-sharing->turn % NNS_COMPARED_RUNS] = ns;
    sharing->turn++;
    if (sharing->turn + sharing->pause >= LEAST_PAUSE &&
        median(sharing->usual_ns) > CAUSE_FOR_DOUBT * sharing->other_ns)
        sharing->turn = 0;
}

/* A trial's first run only moves the tensors to other caches, and is not compared. */
static void note_tried_run(nns_sharing *sharing, uint64_t ns)
{
    int turn = sharing->turn++;
    if (turn == 0)
        return;
    sharing->tried_ns[turn - 1] = ns;
    if (turn == NNS_COMPARED_RUNS)
        end_trial(sharing, median(sharing->tried_ns));
    else if (turn == 1 && (double)ns >= CLEAR_LOSS * median(sharing->usual_ns))
        end_trial(sharing, (double)ns);
}

void nns_sharing_end(nns_sharing *sharing, uint64_t ns)
{
    if (ns && sharing->turn < 0)
        note_usual_run(sharing, ns);
    else if (ns)
        note_tried_run(sharing, ns);
    atomic_store(&sharing->is_in_use, false);
}
