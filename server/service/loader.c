#include "service/loader.h"

#include "service/warm_up.h"
#include "util/fail.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define STACK_BYTES ((size_t)8 << 20)

/* Most old models are free within moments, but a sequence may keep one for hours. */
#define FIRST_TIDY_PAUSE_NS (NS_PER_SECOND / 500)
#define LONGEST_TIDY_PAUSE_NS (NS_PER_SECOND / 2)

/* Many files are looked at less often, so that watching takes this share of a core at most. */
#define WATCH_PAUSE_PER_CPU_NS 500

#define NEVER UINT64_MAX

STAILQ_HEAD(order_list, loader_order);

struct loader {
    rescanner rescanner;
    loop_caller loop;
    pthread_t thread;
    void (*on_stopped)(void *context);
    void *context;

    pthread_mutex_t lock; /* over `waiting` */
    pthread_cond_t wake;
    struct order_list waiting;

    uint64_t watch_at_ns, tidy_pause_ns; /* the thread's own */
};

static bool is_cancelled(const loader *self)
{
    return atomic_load(&self->rescanner.cancelled);
}

static void end_order(void *context)
{
    loader_order *order = context;
    order->done(order);
}

static nns_status carry_out(loader *self, const loader_order *order, nns_error *err)
{
    if (order->kind == ORDER_LOAD && !is_cancelled(self))
        return rescan_load(&self->rescanner, order->name, err);
    if (order->kind == ORDER_UNLOAD && !is_cancelled(self))
        return rescan_unload(&self->rescanner, order->name, err);
    if (!is_cancelled(self))
        rescan_all(&self->rescanner, RESCAN_CHANGED);
    if (order->kind == ORDER_START && !is_cancelled(self))
        warm_up_heaps(self->rescanner.options.engine, &self->loop);
    return is_cancelled(self) ? nns_fail(err, NNS_CANCELLED, "the server is stopping") : NNS_OK;
}

static void carry_out_all(loader *self, loader_order *first)
{
    bool warns = false;
    for (const loader_order *order = first; order; order = STAILQ_NEXT(order, link))
        warns |= order->kind == ORDER_RESCAN;
    rescan_begin(&self->rescanner, warns);
    for (loader_order *order = first, *next; order; order = next) {
        next = STAILQ_NEXT(order, link);
        order->outcome.status = carry_out(self, order, &order->outcome);
        loop_call(&self->loop, end_order, order);
    }
}

static uint64_t own_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * NS_PER_SECOND + (uint64_t)used.tv_nsec;
}

static void watch_again(loader *self, uint64_t cpu_ns)
{
    const settings *chosen = self->rescanner.options.settings;
    uint64_t usual_ns = chosen->watch_quiet_ns / 2, thrifty_ns = cpu_ns * WATCH_PAUSE_PER_CPU_NS;
    if (chosen->watch)
        self->watch_at_ns = nns_now_ns() + (thrifty_ns > usual_ns ? thrifty_ns : usual_ns);
}

/* It polls: no notification crosses a network file system, or sees a link's target change. */
static void watch(loader *self)
{
    rescanner *disk = &self->rescanner;
    uint64_t start_ns = own_cpu_ns(), builds = disk->builds;
    rescan_begin(disk, false);
    rescan_all(disk, RESCAN_SETTLED);
    watch_again(self, disk->builds == builds && !disk->is_untidy ? own_cpu_ns() - start_ns : 0);
}

/* NULL if it is time for something else. */
static loader_order *wait_for_orders(loader *self)
{
    uint64_t until_ns = self->rescanner.is_untidy ? nns_now_ns() + self->tidy_pause_ns : NEVER;
    until_ns = until_ns < self->watch_at_ns ? until_ns : self->watch_at_ns;
    struct timespec until = {(time_t)(until_ns / NS_PER_SECOND), (long)(until_ns % NS_PER_SECOND)};

    pthread_mutex_lock(&self->lock);
    for (int late = 0; !late && STAILQ_EMPTY(&self->waiting) && !is_cancelled(self);)
        late = until_ns == NEVER ? pthread_cond_wait(&self->wake, &self->lock)
                                 : pthread_cond_timedwait(&self->wake, &self->lock, &until);
    loader_order *first = STAILQ_FIRST(&self->waiting);
    STAILQ_INIT(&self->waiting);
    pthread_mutex_unlock(&self->lock);
    return first;
}

static void free_loader(uv_handle_t *wake)
{
    loader *self = CONTAINER_OF(wake, loader, loop.wake);
    if (self->on_stopped)
        self->on_stopped(self->context);
    rescanner_free(&self->rescanner);
    pthread_cond_destroy(&self->wake);
    free(self);
}

static void wind_up(void *context)
{
    loader *self = context;
    pthread_join(self->thread, NULL);
    for (loader_order *order = STAILQ_FIRST(&self->waiting), *next; order; order = next) {
        next = STAILQ_NEXT(order, link);
        nns_fail(&order->outcome, NNS_CANCELLED, "the server is stopping");
        order->done(order);
    }
    uv_close((uv_handle_t *)&self->loop.wake, free_loader);
}

static void *work(void *argument)
{
    loader *self = argument;
    pthread_setname_np(pthread_self(), "nnservd-loader");
    while (!is_cancelled(self)) {
        uint64_t builds = self->rescanner.builds;
        loader_order *orders = wait_for_orders(self);
        if (orders) {
            carry_out_all(self, orders);
            if (self->watch_at_ns == NEVER)
                watch_again(self, 0);
        }
        if (nns_now_ns() >= self->watch_at_ns)
            watch(self);
        else if (!orders)
            rescan_tidy(&self->rescanner);

        if (orders || self->rescanner.builds > builds)
            self->tidy_pause_ns = FIRST_TIDY_PAUSE_NS;
        else if (self->tidy_pause_ns < LONGEST_TIDY_PAUSE_NS)
            self->tidy_pause_ns *= 2;
    }
    loop_call_last(&self->loop, wind_up, self);
    return NULL;
}

static int start_thread(loader *self)
{
    sigset_t all_signals;
    sigfillset(&all_signals);
    sigdelset(&all_signals, SIGSEGV);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure = pthread_attr_setsigmask_np(&attributes, &all_signals);
    failure = failure ? failure : pthread_create(&self->thread, &attributes, work, self);
    pthread_attr_destroy(&attributes);
    return failure;
}

nns_status loader_start(uv_loop_t *loop, const loader_options *options, loader **started,
                        nns_error *err)
{
    loader *self = malloc(sizeof *self);
    if (!self)
        return fail_no_memory(err);
    *self = (loader){.rescanner = {.options = *options, .loop = &self->loop},
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .waiting = STAILQ_HEAD_INITIALIZER(self->waiting),
                     .watch_at_ns = NEVER};
    if (loop_caller_init(&self->loop, loop, err) != NNS_OK) {
        free(self);
        return err->status;
    }
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);

    int failure = start_thread(self);
    if (failure) {
        uv_close((uv_handle_t *)&self->loop.wake, free_loader);
        return nns_fail(err, NNS_INTERNAL, "cannot start the loader: %s", strerrordesc_np(failure));
    }
    *started = self;
    return NNS_OK;
}

void loader_submit(loader *self, loader_order *order)
{
    pthread_mutex_lock(&self->lock);
    STAILQ_INSERT_TAIL(&self->waiting, order, link);
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->lock);
}

void loader_stop(loader *self, void (*on_stopped)(void *context), void *context)
{
    self->on_stopped = on_stopped;
    self->context = context;
    pthread_mutex_lock(&self->lock);
    atomic_store(&self->rescanner.cancelled, true);
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->lock);
}
