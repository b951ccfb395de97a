/* Finds and reads the labels in a model's folders. */
#ifndef SERVER_SERVICE_MODEL_LABELS_H
#define SERVER_SERVICE_MODEL_LABELS_H

#include "service/discover.h"
#include "service/model_config.h"

/*
 * Gives `shown` the labels of `found`: LABELS_FILE, and those that `config` names. A bad file only
 * warns. The optional `note` hears of each path before it is looked at.
 */
nns_status model_labels_read(signature *shown, const model_config *config, const finding *found,
                             nns_file_note *note, void *context, nns_error *err);

/*
 * For a model that a command has loaded by itself: its own signature, with its labels and those of
 * its parts. Release `read` also after a failure.
 */
nns_status model_labels_read_unserved(const finding *found, const nns_model *model,
                                      signature **read, nns_error *err);

#endif
