#include "service/rescan.h"

#include "service/repository_edits.h"
#include "util/fail.h"
#include "util/log.h"

#include <string.h>
#include <sys/stat.h>

/* Watching tries again what failed for a passing cause, after this many times the quiet time. */
#define QUIET_TIMES_PER_RETRY 30

/* A part any deeper waits for its own turn, and its networks are then built again. */
#define DEEPEST_LINEAGE 16

void rescan_tidy(rescanner *self)
{
    const loader_options *options = &self->options;
    if (self->is_untidy)
        self->is_untidy = edit_tidy(self->loop, options->models, options->sequences,
                                    options->settings->layer_metrics);
}

static void withdraw(rescanner *self, served_model *served, bool stays_listed)
{
    bool was_served = !served_is_withdrawn(served) && !served->loading;
    edit_withdraw(self->loop, served, stays_listed);
    self->is_untidy = true;
    model_origin_forget_attempt(&served->origin);
    if (was_served)
        log_info("model '%s' version %s is %s", served->name, served->version,
                 stays_listed ? "unloaded" : "removed");
}

/* ---- Finding ---- */

static nns_status discover_arguments(const loader_options *options, findings *found, nns_error *err)
{
    for (size_t i = 0; i < options->argument_count; i++)
        TRY(discover_argument(found, options->arguments[i], err));
    return NNS_OK;
}

static nns_status expect_all(const loader_options *options, findings *found, nns_error *err)
{
    TRY(discover_arguments(options, found, err));
    if (options->settings->models)
        TRY(discover_folder(found, options->settings->models, true, err));
    for (size_t i = 0; i < found->count; i++) {
        const finding *next = &found->items[i];
        if (next->rival)
            return nns_fail(
                err, NNS_BAD_INPUT,
                "%s and %s are both model '%s' version %s; rename one, or use NAME=MODEL",
                next->path, next->rival, next->name, next->version);
        if (!repository_expect(options->models, next->name, next->version))
            return fail_no_memory(err);
    }
    return NNS_OK;
}

nns_status rescan_prepare(const loader_options *options, nns_error *err)
{
    findings found = {0};
    nns_status status = expect_all(options, &found, err);
    findings_free(&found);
    return status;
}

static nns_status discover_all(rescanner *self, bool warns, nns_error *err)
{
    const char *folder = self->options.settings->models;
    TRY(discover_arguments(&self->options, &self->found, err));
    if (!folder)
        return NNS_OK;
    size_t named = self->found.count;
    TRY(discover_folder(&self->found, folder, warns, err));

    struct stat info;
    if (stat(folder, &info) != 0)
        return nns_fail(err, NNS_NOT_FOUND, "cannot read the folder %s: %m", folder);
    if (self->found.count > named)
        self->device = info.st_dev;
    else if (self->device && self->device != info.st_dev)
        return nns_fail(err, NNS_NOT_FOUND, "the folder %s seems to have lost its mount", folder);
    return NNS_OK;
}

void rescan_begin(rescanner *self, bool warns)
{
    findings_free(&self->found);
    self->scan++;
    nns_error err;
    nns_status status = discover_all(self, warns, &err);
    if (status != NNS_OK && (warns || self->scan_status == NNS_OK))
        log_error("%s; its models stay as they are", err.message);
    self->scan_status = status;
}

/* The findings of one name, and how far they have been dealt with. */
typedef struct versions {
    const char *name;
    const finding *found;
    size_t count;
    rescan_kind kind;
    bool is_one_of_all; /* so the parts that it names are due for this scan too */
    size_t wanted, ready, good;
    bool is_unsettled;
    nns_error first_failure;
} versions;

static versions versions_of(const rescanner *self, const char *name, rescan_kind kind)
{
    versions all = {.name = name, .kind = kind};
    for (size_t i = self->found.count; i-- > 0;) {
        if (strcmp(self->found.items[i].name, name) == 0) {
            all.found = &self->found.items[i];
            all.count++;
        }
    }
    return all;
}

static served_model *entry_of(const rescanner *self, const finding *found)
{
    served_model *served = repository_first_version(self->options.models, found->name);
    while (served && strcmp(served->version, found->version) != 0)
        served = served_next_version(served);
    return served;
}

/* ---- One version ---- */

static void mark_unreadable(rescanner *self, served_model *served, bool is_unreadable)
{
    if (served->is_unreadable == is_unreadable)
        return;
    edit_mark_unreadable(self->loop, served, is_unreadable);
    if (is_unreadable && self->scan_status == NNS_OK)
        log_error("model '%s' version %s stays as it is: its files cannot be read", served->name,
                  served->version);
}

/* Looks at a version's files, and returns whether they may be acted on. */
static bool has_settled(const rescanner *self, model_origin *origin, versions *all)
{
    model_origin_look(origin);
    bool is_settled = all->kind != RESCAN_SETTLED ||
                      nns_now_ns() - origin->seen_ns >= self->options.settings->watch_quiet_ns;
    all->is_unsettled |= !is_settled;
    return is_settled;
}

static bool may_pass(nns_status failure)
{
    return failure == NNS_NO_MEMORY || failure == NNS_NOT_FOUND || failure == NNS_CHANGED ||
           failure == NNS_INTERNAL;
}

static bool is_due(const rescanner *self, const served_model *served, rescan_kind kind)
{
    const model_origin *origin = &served->origin;
    if (origin->tried_scan == self->scan)
        return false;
    if (kind == RESCAN_FORCED || !model_origin_was_tried(origin))
        return true;
    uint64_t pause_ns = QUIET_TIMES_PER_RETRY * self->options.settings->watch_quiet_ns;
    return may_pass(served->last_load.status) &&
           (kind == RESCAN_CHANGED || nns_now_ns() - origin->tried_ns >= pause_ns);
}

static void report(const rescanner *self, const served_model *served, const finding *found)
{
    if (served->last_load.status == NNS_OK)
        self->options.on_ready(served);
    else
        log_error("model '%s' version %s %s: %s%s%s: %s", served->name, served->version,
                  served->ready ? "stays as it was" : "is not ready", found->path,
                  found->rival ? " and " : "", found->rival ? found->rival : "",
                  served->last_load.message);
}

static void adopt(rescanner *self, served_model *served, candidate *built, const nns_error *outcome)
{
    model_origin *origin = &served->origin;
    bool is_repeat = outcome->status != NNS_OK && outcome->status == served->last_load.status &&
                     model_origin_was_tried(origin) &&
                     !sought_parts_have_changed(&origin->parts, self->options.models);
    edit_update(self->loop, served, built, outcome);
    self->is_untidy = true;
    model_origin_note_attempt(origin, built, outcome->status == NNS_OK, self->scan);
    if (served->last_load.status == NNS_OK)
        origin->build = self->builds;
    if (!is_repeat)
        report(self, served, built->found);
}

/* At the start no older model can stand in. One that then went without its file may go on so. */
static bool may_ignore_config(const rescanner *self, const served_model *before)
{
    return self->scan == 1 || (before && before->config.fault.status != NNS_OK);
}

typedef struct building {
    candidate built;
    rescanner *owner;
    const versions *all;
} building;

static nns_status find_part(candidate *built, const char *name, nns_model **part, nns_error *err);

static void attempt(rescanner *self, served_model *served, const finding *found, versions *all)
{
    model_origin *origin = &served->origin;
    const served_model *before =
        served->ready ? served : repository_find(self->options.models, served->name, NULL);
    building work = {.owner = self, .all = all};
    candidate *built = &work.built;
    *built = (candidate){.engine = self->options.engine,
                         .settings = self->options.settings,
                         .models = self->options.models,
                         .cancelled = &self->cancelled,
                         .found = found,
                         .predecessor = before ? before->model : NULL,
                         .was_batched = before && before->batching.max_batch > 0,
                         .watched = &origin->files,
                         .may_ignore_config = may_ignore_config(self, before),
                         .find_part = find_part};
    size_t known_files = origin->files.paths.count;
    nns_error outcome = {0};
    lineage own = {served->name, self->loading, self->loading ? self->loading->depth + 1 : 1};
    self->loading = &own;
    outcome.status = found->rival ? nns_fail(&outcome, NNS_BAD_MODEL,
                                             "two files or folders have this name; remove one")
                                  : candidate_build(built, &outcome);
    self->loading = own.outer;
    self->builds++;
    if (outcome.status != NNS_OK && served->ready && nns_model_describe(served->model)->part_count)
        nns_fail_within(&outcome, "the network keeps the parts that it had");

    /* A file that only the attempt has brought to light may still be in the midst of a copy. */
    if (all->kind == RESCAN_SETTLED && outcome.status != NNS_OK &&
        (outcome.status == NNS_CHANGED || origin->files.paths.count > known_files)) {
        model_origin_note_stamp(origin);
        all->is_unsettled = true;
    } else if (outcome.status == NNS_OK || !atomic_load(&self->cancelled)) {
        adopt(self, served, built, &outcome);
    }
    candidate_free(built);
}

static nns_status serve_version(rescanner *self, const finding *found, versions *all,
                                nns_error *err)
{
    served_model *served = entry_of(self, found);
    if (!served || served_is_withdrawn(served))
        served = edit_expect(self->loop, self->options.models, found);
    all->wanted++;
    if (!served)
        return fail_no_memory(err);
    served->origin.is_wanted = true;
    all->ready += served->ready;
    if (model_origin_watch(&served->origin, found, err) != NNS_OK) {
        adopt(self, served, &(candidate){.found = found}, err);
        return err->status;
    }

    if (has_settled(self, &served->origin, all)) {
        bool is_out_of_sight = served->ready && served->origin.seen.is_unreadable;
        mark_unreadable(self, served, is_out_of_sight && all->kind != RESCAN_FORCED);
        all->ready -= served->ready;
        if (!served->is_unreadable && is_due(self, served, all->kind))
            attempt(self, served, found, all);
        all->ready += served->ready;
    }
    all->good += served->ready && served->last_load.status == NNS_OK;
    *err = served->last_load;
    return err->status;
}

/* ---- One name ---- */

static void serve(rescanner *self, const finding *found, versions *all)
{
    nns_error err;
    if (serve_version(self, found, all, &err) != NNS_OK && all->first_failure.status == NNS_OK) {
        all->first_failure = err;
        nns_fail_within(&all->first_failure, "version %s", found->version);
    }
}

static bool serves_any(const model_config *policy, const versions *all)
{
    for (size_t i = 0; i < all->count; i++) {
        if (model_config_serves(policy, all->found[i].version, 0))
            return true;
    }
    return false;
}

/* From the highest down. Only ready versions count as newer, so a bad one displaces no good one. */
static void serve_versions(rescanner *self, versions *all)
{
    const finding *highest = &all->found[all->count - 1];
    model_config policy = {0};
    nns_error err;
    bool has_policy =
        (!highest->folder || model_config_read(&policy, highest->folder, &err) == NNS_OK) &&
        serves_any(&policy, all);
    for (size_t i = all->count; i-- > 0 && !atomic_load(&self->cancelled);) {
        const finding *found = &all->found[i];
        if (has_policy ? model_config_serves(&policy, found->version, all->ready)
                       : found == highest ||
                             repository_find(self->options.models, found->name, found->version))
            serve(self, found, all);
    }
    model_config_free(&policy);
}

/* Else nothing would show why files that came after the unloading are not served. */
static void list_as_unloaded(rescanner *self, const finding *found)
{
    served_model *served = edit_expect(self->loop, self->options.models, found);
    if (!served)
        return;
    withdraw(self, served, true);
    served->origin.is_wanted = true;
    log_info("model '%s' version %s stays unloaded until a request loads it", served->name,
             served->version);
}

static void keep_unloaded(rescanner *self, const versions *all)
{
    bool is_listed = false;
    for (size_t i = 0; i < all->count; i++) {
        served_model *served = entry_of(self, &all->found[i]);
        if (served && !served->is_removed)
            is_listed = served->origin.is_wanted = true;
    }
    if (!is_listed && all->count > 0)
        list_as_unloaded(self, &all->found[all->count - 1]);
}

static bool is_unwanted(const served_model *served)
{
    return !served->origin.is_wanted && !served->is_removed;
}

/* Else a version that the first scan had no memory to find would seem to load for ever. */
static void give_up_loading(rescanner *self, served_model *served)
{
    nns_error outcome;
    fail_no_memory(&outcome);
    edit_update(self->loop, served, &(candidate){0}, &outcome);
}

static void remove_unwanted(rescanner *self, versions *all)
{
    served_model *first = repository_first_version(self->options.models, all->name);
    bool is_in_doubt =
        self->scan_status == NNS_NO_MEMORY || (self->scan_status != NNS_OK && all->count == 0);
    for (served_model *served = first; served; served = served_next_version(served))
        if (is_unwanted(served) && has_settled(self, &served->origin, all))
            mark_unreadable(self, served, is_in_doubt || served->origin.seen.is_unreadable);

    for (served_model *served = first; served; served = served_next_version(served))
        if (is_unwanted(served) && served->loading && self->scan_status == NNS_NO_MEMORY)
            give_up_loading(self, served);

    bool lacks_successor = all->wanted > 0 && all->good == 0;
    for (served_model *served = first; served; served = served_next_version(served))
        if (is_unwanted(served) && !all->is_unsettled && !served->is_unreadable &&
            !(served->ready && lacks_successor))
            withdraw(self, served, false);
}

static void follow(rescanner *self, versions *all)
{
    for (served_model *served = repository_first_version(self->options.models, all->name); served;
         served = served_next_version(served))
        served->origin.is_wanted = false;
    if (name_set_has(&self->unloaded_names, all->name))
        keep_unloaded(self, all);
    else if (all->count > 0)
        serve_versions(self, all);
    if (!atomic_load(&self->cancelled))
        remove_unwanted(self, all);
}

/* ---- Networks ---- */

static void renew_network(rescanner *self, served_model *served)
{
    if (served_is_withdrawn(served) || atomic_load(&self->cancelled) ||
        !sought_parts_have_changed(&served->origin.parts, self->options.models))
        return;
    versions all = versions_of(self, served->name, RESCAN_CHANGED);
    for (size_t i = 0; i < all.count; i++)
        if (strcmp(all.found[i].version, served->version) == 0)
            attempt(self, served, &all.found[i], &all);
}

/* A network that is built again may be a part itself. */
static void renew_networks(rescanner *self)
{
    for (uint64_t builds = UINT64_MAX; builds != self->builds;) {
        builds = self->builds;
        for (served_model *served = TAILQ_FIRST(self->options.models); served;
             served = TAILQ_NEXT(served, link))
            renew_network(self, served);
    }
    rescan_tidy(self);
}

static void load_part_first(rescanner *self, const versions *network, const char *name)
{
    const served_model *served = repository_find(self->options.models, name, NULL);
    versions all = versions_of(self, name, network->is_one_of_all ? network->kind : RESCAN_CHANGED);
    all.is_one_of_all = network->is_one_of_all;
    if (all.count > 0 && (all.is_one_of_all || !served || served->loading))
        follow(self, &all);
    for (served_model *version = repository_first_version(self->options.models, name); version;
         version = served_next_version(version))
        renew_network(self, version);
}

static nns_status find_part(candidate *built, const char *name, nns_model **part, nns_error *err)
{
    const building *work = CONTAINER_OF(built, building, built);
    rescanner *self = work->owner;
    if (!lineage_includes(self->loading, name) && self->loading->depth < DEEPEST_LINEAGE)
        load_part_first(self, work->all, name);
    return sought_parts_take(&built->parts, self->options.models, self->loading, name, part, err);
}

/* ---- Orders ---- */

/* Entries go only in rescan_tidy, so the walk and the name that it borrows are safe. */
static void follow_vanished(rescanner *self, rescan_kind kind)
{
    size_t passed = 0;
    for (served_model *served = TAILQ_FIRST(self->options.models); served;
         served = TAILQ_NEXT(served, link)) {
        int order = 1;
        while (passed < self->found.count &&
               (order = strcmp(self->found.items[passed].name, served->name)) < 0)
            passed++;
        if (order != 0 && !served_next_version(served))
            follow(self, &(versions){.name = served->name, .kind = kind});
    }
}

/* What has gone goes first, and each old model as soon as it can, to make room for the next. */
void rescan_all(rescanner *self, rescan_kind kind)
{
    follow_vanished(self, kind);
    rescan_tidy(self);
    const finding *items = self->found.items;
    for (size_t i = 0; i < self->found.count && !atomic_load(&self->cancelled);) {
        versions all = {
            .name = items[i].name, .found = &items[i], .kind = kind, .is_one_of_all = true};
        for (; i < self->found.count && strcmp(items[i].name, all.name) == 0; i++)
            all.count++;
        uint64_t builds = self->builds;
        follow(self, &all);
        if (self->builds > builds)
            rescan_tidy(self);
    }
    renew_networks(self);
}

nns_status rescan_load(rescanner *self, const char *name, nns_error *err)
{
    versions all = versions_of(self, name, RESCAN_FORCED);
    if (all.count == 0 && self->scan_status != NNS_OK)
        return nns_fail(err, NNS_NO_MEMORY, "the models folder cannot be read now");
    if (all.count == 0)
        return nns_fail(err, NNS_NOT_FOUND, "there is no such model on the server's disk");

    name_set_remove(&self->unloaded_names, name);
    follow(self, &all);
    renew_networks(self);
    if (atomic_load(&self->cancelled))
        return nns_fail(err, NNS_CANCELLED, "the server is stopping");
    *err = all.first_failure;
    if (err->status == NNS_NOT_FOUND)
        err->status = NNS_BAD_MODEL;
    return err->status;
}

nns_status rescan_unload(rescanner *self, const char *name, nns_error *err)
{
    served_model *served = repository_first_version(self->options.models, name);
    if (served || versions_of(self, name, RESCAN_FORCED).count > 0)
        TRY(name_set_add(&self->unloaded_names, name, err));
    for (; served; served = served_next_version(served))
        if (!served->is_removed)
            withdraw(self, served, true);
    renew_networks(self);
    return NNS_OK;
}

void rescanner_free(rescanner *self)
{
    findings_free(&self->found);
    name_set_free(&self->unloaded_names);
}
