/* The readers of what an operator writes. The first byte picks one, and the rest is its text. */
#include "fuzz/support/target.h"

#include "access/keys.h"
#include "service/model_config.h"
#include "service/operation.h"
#include "settings/settings.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

static void read_ini(fuzz_bytes text)
{
    settings values = {0};
    nns_error err = {0};
    FUZZ_REQUIRE(options_init(server_settings, &values, &err) == NNS_OK, "%s", err.message);
    FILE *file = fmemopen((void *)text.data, text.size, "r");
    FUZZ_REQUIRE(file, "cannot open the text: %m");
    if (fuzz_succeeded(settings_read_stream(&values, file, "nnservd.ini", &err), &err))
        for (size_t i = 0; i < values.section_count; i++)
            FUZZ_REQUIRE(settings_find_section(&values, values.sections[i].name) ==
                             &values.sections[i],
                         "a section cannot be found by its name");
    fclose(file);
    options_free(server_settings, &values);
    options_free(engine_settings, &values);
    settings_free_sections(&values);
}

static void read_keys(fuzz_bytes text)
{
    key_set keys;
    nns_error err = {0};
    if (!fuzz_succeeded(keys_parse(&keys, (const char *)text.data, text.size, &err), &err))
        return;
    FUZZ_REQUIRE(keys.count > 0, "a file without keys was accepted");
    FUZZ_REQUIRE(keys_role_of(&keys, "", 0) == ROLE_NONE, "the empty key has a role");
    keys_free(&keys);
}

/* The model's inputs stand in for its outputs, which have the same shapes. */
static void answer(const model_config *config, const nns_model_info *model, fuzz_bytes text)
{
    buffer body = {0}, out = {0};
    buffer_append(&body, text.data, text.size);
    infer_request request;
    nns_error err = {0};
    const nns_model_info *shown = model_config_shown(config, model);
    nns_status status = infer_request_decode(&request, fuzz_engine(0), shown, &body, NULL, &err);
    if (status == NNS_OK)
        status = signature_adapt_request(config->signature, &request, &err);
    if (fuzz_succeeded(status, &err)) {
        infer_response response = {"m", "1", &request,
                                   .result = {request.inputs, request.input_count, NULL}};
        fuzz_succeeded(
            signature_encode_response(config->signature, &response, &out, &(size_t){0}, &err),
            &err);
    }
    infer_request_free(&request);
    buffer_free(&body);
    buffer_free(&out);
}

/* A config.pbtxt, and after a border a request whose shapes it may change. */
static void read_model_config(fuzz_bytes text)
{
    static const nns_tensor_info ENDS[] = {{"x", NNS_FP32, .shape = {3, {-1, 2, 3}}},
                                           {"n", NNS_INT64, .shape = {1, {-1}}},
                                           {"any", NNS_BOOL, .shape = {NNS_RANK_UNKNOWN, {0}}}};
    size_t count = 1 + fuzz_take_byte(&text) % COUNT_OF(ENDS);
    nns_model_info model = {"onnx", ENDS, count, ENDS, .output_count = count};
    fuzz_bytes file = fuzz_take_part(&text);
    model_config config = {0};
    nns_error err = {0};
    if (fuzz_succeeded(model_config_parse(&config, (const char *)file.data, file.size, &err),
                       &err) &&
        fuzz_succeeded(model_config_fit(&config, "m", "1", &model, &err), &err)) {
        model_config_serves(&config, "1", 0);
        answer(&config, &model, text);
    }
    model_config_free(&config);
}

/* Lines of NAME=VALUE, as a query or the flags of a command give them. */
static void read_options(const option *rows, fuzz_bytes text)
{
    report_options values = {0};
    char *lines = strndup((const char *)text.data, text.size);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        size_t name_size = strcspn(line, "=");
        const option *row = option_find(rows, line, name_size);
        nns_error err = {0};
        if (row && line[name_size])
            fuzz_succeeded(option_set(row, &values, line + name_size + 1, &err), &err);
    }
    free(lines);
    options_free(rows, &values);
}

static void read_report_options(fuzz_bytes text)
{
    read_options(infer_options, text);
    read_options(summary_options, text);
    read_options(profile_options, text);
}

static void read_labels(fuzz_bytes text)
{
    buffer file = {0};
    buffer_append(&file, text.data, text.size);
    label_sets sets = {calloc(1, sizeof *sets.items), 1};
    nns_error err = {0};
    text_init();
    fuzz_succeeded(label_set_parse(sets.items, &file, &err), &err);
    for (size_t i = 0; i < sets.items->count; i++) {
        const char *label = label_of(sets.items, sets.items->count, i);
        FUZZ_REQUIRE(!label || !strpbrk(label, "\r\n"), "a label has more than one line");
    }
    label_sets_free(&sets);
    buffer_free(&file);
}

static void run(fuzz_bytes input)
{
    static void (*const READERS[])(fuzz_bytes text) = {read_ini, read_report_options, read_keys,
                                                       read_model_config, read_labels};
    uint8_t choice = fuzz_take_byte(&input);
    READERS[choice % COUNT_OF(READERS)](input);
}

const fuzz_target fuzz_settings = {"settings", FUZZ_TEXT, run};
