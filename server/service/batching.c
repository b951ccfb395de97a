#include "service/batching.h"

#define NS_PER_MICROSECOND UINT64_C(1000)

static const model_section *section_of(const char *name, const settings *chosen)
{
    static const model_section none = {
        .max_queue = SETTING_UNSET, .max_batch = SETTING_UNSET, .batch_delay_us = SETTING_UNSET};
    const model_section *section = settings_find_section(chosen, name);
    return section ? section : &none;
}

int max_queue_of(const char *name, const settings *chosen, const model_config *config)
{
    int own = section_of(name, chosen)->max_queue;
    if (own != SETTING_UNSET)
        return own;
    return config->max_queue > 0 ? config->max_queue : chosen->max_queue;
}

batching batching_of(const char *name, const settings *chosen, const model_config *config)
{
    const model_section *section = section_of(name, chosen);
    batching wanted = {chosen->max_batch, (uint64_t)chosen->batch_delay_us * NS_PER_MICROSECOND};
    if (config->dynamic_batching)
        wanted = (batching){config->max_batch_size, config->batch_delay_ns};
    if (section->max_batch != SETTING_UNSET)
        wanted.max_batch = section->max_batch;
    if (section->batch_delay_us != SETTING_UNSET)
        wanted.delay_ns = (uint64_t)section->batch_delay_us * NS_PER_MICROSECOND;
    return wanted.max_batch > 1 ? wanted : (batching){0};
}
