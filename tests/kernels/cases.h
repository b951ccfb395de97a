#ifndef TESTS_KERNELS_CASES_H
#define TESTS_KERNELS_CASES_H

#include "nets/sketch.h"

/*
 * Builds a net around one kernel: at random, with sizes around the vector and tile widths; or, if
 * `typical`, at a size from a real network, for timing. NULL if the draw was not a valid net.
 */
typedef const value *case_builder(sketch *s, bool typical);

typedef struct kernel_case {
    const char *name;
    const char *kernel; /* part of "name:implementation": most draws must really run it */
    case_builder *build;
    int draws;
    double tolerance;
} kernel_case;

/* Ends with a case that has no name. */
extern const kernel_case kernel_cases[];

/* Whole nets, for what the planner does between kernels: views, joins, fusion and reuse. */
case_builder random_net;

/* Prints our matrix product beside OpenBLAS's. */
void compare_with_openblas(void);

#endif
