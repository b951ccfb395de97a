/*
 * The changes that the loader's thread makes to the repository. Each is made on the loop while the
 * caller waits, so the repository needs no lock.
 */
#ifndef SERVER_SERVICE_REPOSITORY_EDITS_H
#define SERVER_SERVICE_REPOSITORY_EDITS_H

#include "service/loop_call.h"
#include "service/repository.h"

/* As repository_expect, served_update and served_withdraw. */
served_model *edit_expect(loop_caller *loop, repository *models, const finding *found);
void edit_update(loop_caller *loop, served_model *served, candidate *built,
                 const nns_error *outcome);
void edit_withdraw(loop_caller *loop, served_model *served, bool stays_listed);

/* As repository_tidy. It also frees the unused models, on the caller's thread. */
bool edit_tidy(loop_caller *loop, repository *models, sequences *states, bool by_layer);

void edit_mark_unreadable(loop_caller *loop, served_model *served, bool is_unreadable);

#endif
