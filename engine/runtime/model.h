#ifndef NNS_RUNTIME_MODEL_H
#define NNS_RUNTIME_MODEL_H

#include "formats/formats.h"
#include "runtime/engine.h"

/* One reading of a model's files, and the program made from it. */
typedef struct nns_reading {
    nns_region region;
    nns_import import;
    bool has_program;
    nns_program program;
    NNS_LIST(struct nns_reading) parts; /* of a network that is read again */
} nns_reading;

typedef struct nns_served_tensor {
    int value;
    const nns_quantization *quantization;
} nns_served_tensor;

struct nns_model {
    atomic_int references;
    nns_engine *engine;
    nns_budget account;
    nns_model_info info;
    nns_reading reading; /* no program if operators are missing */
    nns_evictable evictable;
    nns_tally tally;

    /* As the file has it, with only the constants that steer shapes: enough for a summary. */
    nns_graph described;
    nns_names input_names;  /* to positions */
    nns_names tensor_names; /* the file's names for what a request may ask for, to `tensors` */
    NNS_LIST(nns_served_tensor) tensors;
    nns_state *initial_state; /* if it has variables */
    NNS_LIST(nns_part) parts;
    nns_region parts_region; /* it outlasts the reading, whose plans are borrowed from them */

    const char *path; /* as the caller gave it */
    pthread_mutex_t files_lock;
    nns_files *files;
    const char *program_file;
    uint64_t checksum;
};

/* As nns_model_load, of a file that is in memory. `name` is for messages, and must outlive it. */
nns_status nns_model_load_bytes(nns_engine *engine, const char *name, const uint8_t *bytes,
                                size_t size, nns_model **model, nns_error *err);

/*
 * Reads the files again, for a program in which no value is erased. Its values have the numbers
 * that the model's own have. Free the reading even if this fails.
 */
nns_status nns_model_reread(nns_model *model, nns_reading *reading, nns_error *err);
void nns_reading_free(nns_reading *reading);

#endif
