/* The terms on which a request may wait in its model's queue. */
#ifndef SERVER_API_ADMISSION_H
#define SERVER_API_ADMISSION_H

#include "api/call.h"

task_terms admission_terms(const call *routed, size_t body_bytes);

/* What a queue counts of the memory that a request holds: as much as the budget does. */
size_t admission_bytes(size_t held_bytes);

/*
 * Before the body is read: sets the request's refusal if the queue has no room, but never replies.
 * `declared_size` is 0 if not known.
 */
void admission_check(const call *self, uint64_t declared_size);

#endif
