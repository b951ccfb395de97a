/* What an operator can set, by flag, by NNSERVD_* variable or in an INI file. */
#ifndef SERVER_SETTINGS_SETTINGS_H
#define SERVER_SETTINGS_SETTINGS_H

#include "settings/option.h"

typedef struct settings {
    nns_engine_options engine;
    host_port listen;
    char *models;
    int max_queue;
    size_t max_body_bytes;
    uint64_t timeout_ns;
    int max_connections;
    int max_sequences;
    uint64_t sequence_idle_ns;
    int log_format;
    bool access_log;
    bool layer_metrics;
    bool watch;
    uint64_t drain_ns;
    char *keys;
    char *tls_cert;
    char *tls_key;
} settings;

/* Both tables describe `settings`. The engine's apply to every command. */
extern const option engine_settings[];
extern const option server_settings[];

/* Each source overrides what is there, so read them from the weakest to the strongest. */
nns_status settings_read_file(settings *self, const char *path, nns_error *err);
nns_status settings_read_environment(const option *rows, void *values, nns_error *err);

#endif
