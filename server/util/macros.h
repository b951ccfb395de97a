#ifndef SERVER_UTIL_MACROS_H
#define SERVER_UTIL_MACROS_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_index)                                                                  \
    __attribute__((format(printf, (format_index), (format_index) + 1)))

#define NS_PER_SECOND UINT64_C(1000000000)

#endif
