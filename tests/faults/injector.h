/*
 * Makes allocations fail, in programs that are linked with it. It stands in for malloc, so it also
 * reaches the C library, jansson and the HTTP libraries; the linker's --wrap gives it the rest.
 */
#ifndef TESTS_FAULTS_INJECTOR_H
#define TESTS_FAULTS_INJECTOR_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define FAULT_STACK_SLOTS (1 << 18)

typedef enum fault_manner {
    FAULT_ONCE,     /* the system refuses one allocation */
    FAULT_FOR_GOOD, /* and all that follow */
    FAULT_BUDGET,   /* the budget evicts what it can, and refuses one charge */
    FAULT_MANNERS,
} fault_manner;

/* tests/faults/control.py has the same layout, and shares it with a process through a file. */
typedef struct fault_control {
    _Atomic int64_t armed;
    _Atomic int64_t manner;
    _Atomic int64_t spared;    /* how many allocations succeed before one may fail */
    _Atomic int64_t frames;    /* unless 0, spare also those whose innermost calls have failed */
    _Atomic int64_t count;     /* of allocations since it was armed */
    _Atomic int64_t failed_at; /* the count at the failure, or 0 */
    _Atomic int64_t held;      /* `fault_held` at the end of the process */
    _Atomic uint64_t failed_stacks[FAULT_STACK_SLOTS];
} fault_control;

/* Call it first. With no file, the control is the process's own. */
fault_control *fault_start(const char *file);

/* Between the two, the calling thread's allocations neither count nor fail. */
void fault_pause(void);
void fault_resume(void);

/* Counts one allocation from the system, and says whether it fails. */
bool fault_strikes(void);

/* A figure that rises with the heap and the mappings in use, and falls back as they are freed. */
int64_t fault_held(void);

/* Writes the calls that led to the latest failure to standard error, for addr2line. */
void fault_print_stack(void);

#endif
