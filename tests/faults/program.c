/* Makes nnservd itself fail as the file that FAULT_CONTROL names says, from `main` on. */
#include "faults/injector.h"

#include <execinfo.h>
#include <nnservd.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

int __real_main(int argc, char **argv);
nns_status __real_nns_model_load(nns_engine *engine, const char *path, nns_model **model,
                                 nns_error *err);

char *__real_setlocale(int category, const char *locale);

/* glibc leaks a name if it runs out of memory here. */
char *__wrap_setlocale(int category, const char *locale)
{
    fault_pause();
    char *name = __real_setlocale(category, locale);
    fault_resume();
    return name;
}

/* libuv aborts if it cannot grow its table of descriptors, which it does a few times in all. */
static void *spared_realloc(void *block, size_t bytes)
{
    fault_pause();
    void *moved = realloc(block, bytes);
    fault_resume();
    return moved;
}

static void show_abort(int number)
{
    (void)number;
    void *calls[32];
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): neither allocates */
    backtrace_symbols_fd(calls, backtrace(calls, 32), STDERR_FILENO);
}

int __wrap_main(int argc, char **argv)
{
    fault_control *control = fault_start(getenv("FAULT_CONTROL"));
    uv_replace_allocator(malloc, spared_realloc, calloc, free);
    (void)signal(SIGABRT, show_abort);
    int exit_status = __real_main(argc, argv);
    control->armed = false;
    control->held = fault_held();
    return exit_status;
}

/* A load counts as one allocation here: sweep.c fails each of its own, and needs no new process. */
nns_status __wrap_nns_model_load(nns_engine *engine, const char *path, nns_model **model,
                                 nns_error *err)
{
    if (fault_strikes())
        return nns_fail(err, NNS_NO_MEMORY, "out of memory");
    fault_pause();
    nns_status status = __real_nns_model_load(engine, path, model, err);
    fault_resume();
    return status;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
