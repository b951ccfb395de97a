/* Lines on their way to standard error, which a thread of its own writes. */
#ifndef SERVER_UTIL_LOG_QUEUE_H
#define SERVER_UTIL_LOG_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

/* The thread calls `on_dropped` when it has caught up after a loss. It ends with the process. */
bool log_queue_start(void (*on_dropped)(uint64_t count));

/* Never waits for the reader. A flood of other lines leaves room for urgent ones. */
void log_queue_add(const char *line, bool is_urgent);

uint64_t log_queue_dropped(void);

#endif
