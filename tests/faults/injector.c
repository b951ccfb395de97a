#include "faults/injector.h"

#include "base/budget.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_FRAMES 48

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __interceptor_##name
size_t __sanitizer_get_current_allocated_bytes(void);

/* LeakSanitizer knows the dynamic linker's blocks by their caller, which our malloc hides. */
const char *__lsan_default_suppressions(void)
{
    return "leak:ld-linux";
}

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
#else
#define REAL(name) __libc_##name
#endif

void *REAL(malloc)(size_t bytes);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *block, size_t bytes);
void REAL(free)(void *block);
void *__real_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset);
int __real_munmap(void *start, size_t bytes);
void *__real_nns_alloc(nns_budget *budget, size_t bytes, nns_error *err);
nns_status __real_nns_budget_charge(nns_budget *budget, size_t bytes, nns_error *err);
nns_status __real_nns_pages_map(nns_budget *budget, size_t bytes, nns_pages *pages, nns_error *err);

static fault_control *control;
static bool is_steered; /* by another process, which cannot ask for the stack */
static _Atomic int64_t blocks, pages_mapped;
static _Thread_local int pauses;
static void *failed_stack[MOST_FRAMES];
static int failed_depth;

fault_control *fault_start(const char *file)
{
    backtrace(failed_stack, 1); /* its first call loads the unwinder */
    int descriptor = file ? open(file, O_RDWR) : -1;
    control = __real_mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE,
                          MAP_SHARED | (file ? 0 : MAP_ANONYMOUS), descriptor, 0);
    if (control == MAP_FAILED)
        abort();
    is_steered = file;
    if (file)
        close(descriptor);
    return control;
}

void fault_pause(void)
{
    pauses++;
}

void fault_resume(void)
{
    pauses--;
}

/* An address's place in its page is the same in every process. */
static bool is_new_stack(int frames)
{
    void *calls[MOST_FRAMES];
    fault_pause();
    int depth = backtrace(calls, frames < MOST_FRAMES ? frames : MOST_FRAMES);
    fault_resume();
    uint64_t hash = (uint64_t)control->manner + 1;
    for (int i = 0; i < depth; i++)
        hash = (hash ^ hash >> 29 ^ (uintptr_t)calls[i] % 4096 << 2) * 0x9E3779B97F4A7C15 + 1;
    for (uint64_t probe = 0; probe < FAULT_STACK_SLOTS; probe++) {
        uint64_t found = 0, slot = ((hash >> 32) + probe) % FAULT_STACK_SLOTS;
        if (atomic_compare_exchange_strong(&control->failed_stacks[slot], &found, hash))
            return true;
        if (found == hash)
            return false;
    }
    abort();
}

static bool strikes(bool in_budget)
{
    if (!control || !control->armed || pauses || in_budget != (control->manner == FAULT_BUDGET))
        return false;
    int64_t count = ++control->count, none = 0;
    if (control->failed_at)
        return control->manner == FAULT_FOR_GOOD;
    if (count <= control->spared || (control->frames && !is_new_stack((int)control->frames)) ||
        !atomic_compare_exchange_strong(&control->failed_at, &none, count))
        return false;
    fault_pause();
    failed_depth = backtrace(failed_stack, MOST_FRAMES);
    if (is_steered)
        fault_print_stack();
    fault_resume();
    return true;
}

bool fault_strikes(void)
{
    if (!strikes(false))
        return false;
    errno = ENOMEM;
    return true;
}

void fault_print_stack(void)
{
    backtrace_symbols_fd(failed_stack, failed_depth, STDERR_FILENO);
}

int64_t fault_held(void)
{
#ifdef __SANITIZE_ADDRESS__
    /* Its strdup and their like do not pass through here. */
    return (int64_t)__sanitizer_get_current_allocated_bytes() + pages_mapped;
#else
    return blocks + pages_mapped;
#endif
}

/* ---- The heap ---- */

static void *counted(void *block)
{
    blocks += block != NULL;
    return block;
}

void *malloc(size_t size)
{
    return fault_strikes() ? NULL : counted(REAL(malloc)(size));
}

void *calloc(size_t nmemb, size_t size)
{
    return fault_strikes() ? NULL : counted(REAL(calloc)(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
    if (!ptr)
        return malloc(size);
    blocks -= size == 0;
    return size && fault_strikes() ? NULL : REAL(realloc)(ptr, size);
}

void free(void *ptr)
{
    blocks -= ptr != NULL;
    REAL(free)(ptr);
}

#ifdef __SANITIZE_ADDRESS__
/* The sanitizer calls this as a thread starts, and aborts if it finds no memory. */
int pthread_getattr_np(pthread_t th, pthread_attr_t *attr)
{
    fault_pause();
    int (*real)(pthread_t, pthread_attr_t *) = dlsym(RTLD_NEXT, "pthread_getattr_np");
    int failure = real(th, attr);
    fault_resume();
    return failure;
}
#endif

/* ---- Mappings ---- */

static int64_t pages_in(size_t bytes)
{
    return ((int64_t)bytes + getpagesize() - 1) / getpagesize();
}

void *__wrap_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset)
{
    void *start =
        fault_strikes() ? MAP_FAILED : __real_mmap(at, bytes, protection, flags, file, offset);
    pages_mapped += start == MAP_FAILED ? 0 : pages_in(bytes);
    return start;
}

int __wrap_munmap(void *start, size_t bytes)
{
    pages_mapped -= pages_in(bytes);
    return __real_munmap(start, bytes);
}

/* ---- The budget ---- */

/* What a full budget does: its eviction may take plans and arenas from under the caller. */
static bool budget_refuses(nns_budget *budget, size_t bytes, nns_error *err)
{
    if (!budget || !strikes(true))
        return false;
    nns_budget *root = budget->parent ? budget->parent : budget;
    if (root->reclaim)
        root->reclaim(root->context);
    nns_fail(err, NNS_NO_MEMORY, "needs %zu bytes, but the memory budget is in use", bytes);
    err->refused_bytes = bytes;
    return true;
}

void *__wrap_nns_alloc(nns_budget *budget, size_t bytes, nns_error *err)
{
    return budget_refuses(budget, bytes, err) ? NULL : __real_nns_alloc(budget, bytes, err);
}

nns_status __wrap_nns_budget_charge(nns_budget *budget, size_t bytes, nns_error *err)
{
    return budget_refuses(budget, bytes, err) ? NNS_NO_MEMORY
                                              : __real_nns_budget_charge(budget, bytes, err);
}

nns_status __wrap_nns_pages_map(nns_budget *budget, size_t bytes, nns_pages *pages, nns_error *err)
{
    return budget_refuses(budget, bytes, err) ? NNS_NO_MEMORY
                                              : __real_nns_pages_map(budget, bytes, pages, err);
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
