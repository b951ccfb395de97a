#include "service/model_origin.h"

#include "util/fail.h"

nns_status model_origin_watch(model_origin *self, const finding *found, nns_error *err)
{
    TRY(file_set_add(&self->files, found->path, err));
    if (found->folder)
        TRY(file_set_add(&self->files, found->folder, err));
    return found->rival ? file_set_add(&self->files, found->rival, err) : NNS_OK;
}

void model_origin_look(model_origin *self)
{
    self->files.stamp = file_set_look(&self->files);
    model_origin_note_stamp(self);
}

void model_origin_note_stamp(model_origin *self)
{
    const file_stamp *now = &self->files.stamp, *seen = &self->seen;
    if (!self->seen_ns || now->visible != seen->visible || now->hidden != seen->hidden ||
        now->is_unreadable != seen->is_unreadable)
        self->seen_ns = nns_now_ns();
    self->seen = *now;
}

bool model_origin_was_tried(const model_origin *self)
{
    return self->tried_ns && self->tried == self->files.stamp.visible;
}

void model_origin_note_attempt(model_origin *self, candidate *built, bool succeeded, uint64_t scan)
{
    if (succeeded) {
        file_set_free(&self->files);
        self->files = built->files;
        built->files = (file_set){0};
    }
    sought_parts_free(&self->parts);
    self->parts = built->parts;
    built->parts = (sought_parts){0};
    self->seen = self->files.stamp;
    self->tried = self->files.stamp.visible;
    self->tried_ns = nns_now_ns();
    self->tried_scan = scan;
}

void model_origin_forget_attempt(model_origin *self)
{
    self->tried_ns = self->tried_scan = 0;
}

void model_origin_free(model_origin *self)
{
    file_set_free(&self->files);
    sought_parts_free(&self->parts);
}
