/* What an operator can set, by flag, by NNSERVD_* variable or in an INI file. */
#ifndef SERVER_SETTINGS_SETTINGS_H
#define SERVER_SETTINGS_SETTINGS_H

#include "settings/option.h"

#include <stdio.h>

#define SETTING_UNSET (-1)

/* A [model NAME] section of the file. What it leaves out is SETTING_UNSET. */
typedef struct model_section {
    char *name;
    int line;
    int max_queue, max_batch, batch_delay_us;
} model_section;

typedef struct settings {
    nns_engine_options engine;
    host_port listen;
    char *models;
    int max_queue;
    int max_batch;
    int batch_delay_us;
    size_t max_body_bytes;
    uint64_t timeout_ns;
    int max_connections;
    int max_sequences;
    uint64_t sequence_idle_ns;
    int log_format;
    bool access_log;
    bool layer_metrics;
    bool watch;
    uint64_t watch_quiet_ns;
    uint64_t drain_ns;
    char *keys;
    char *tls_cert;
    char *tls_key;
    model_section *sections; /* ordered by name */
    size_t section_count;
} settings;

/* Both tables describe `settings`. The engine's apply to every command. */
extern const option engine_settings[];
extern const option server_settings[];

extern const option section_settings[]; /* of a model_section */

/* Each source overrides what is there, so read them from the weakest to the strongest. */
nns_status settings_read_file(settings *self, const char *path, nns_error *err);
nns_status settings_read_stream(settings *self, FILE *file, const char *path, nns_error *err);
nns_status settings_read_environment(const option *rows, void *values, nns_error *err);

/* Only of those that nearly name a setting: Kubernetes makes up others, such as NNSERVD_PORT. */
void settings_warn_of_mistaken_variables(void);

/* NULL if the model has none. */
const model_section *settings_find_section(const settings *self, const char *name);

/* Also after a failed reading. The tables' values are for options_free. */
void settings_free_sections(settings *self);

#endif
