/* Reads the stored variables of a program, from one file or from a file each. */
#include "formats/paddle/paddle.h"
#include "formats/paddle/program_desc.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the files are read as they are");

/* Several times what a type and the most dimensions take. */
#define MAX_DESCRIPTION_BYTES 512

static nns_status check_left(const nns_file *file, uint64_t bytes, nns_error *err)
{
    if (file->position <= file->size && bytes <= file->size - file->position)
        return NNS_OK;
    return nns_fail(err, NNS_BAD_MODEL,
                    "the file is cut: it ends at byte %" PRIu64 ", but %" PRIu64
                    " bytes should follow byte %" PRIu64,
                    file->size, bytes, file->position);
}

static nns_status read_version(nns_file *file, nns_error *err)
{
    uint32_t version;
    NNS_TRY(nns_file_read(file, &version, sizeof version, err));
    if (version != 0)
        return nns_fail(err, NNS_BAD_MODEL,
                        "no tensor of Paddle's: byte %" PRIu64 " has version %" PRIu32 ", not 0",
                        file->position - sizeof version, version);
    return NNS_OK;
}

/* Sequence offsets mean nothing for a weight. */
static nns_status skip_lod(nns_file *file, nns_error *err)
{
    uint64_t levels, bytes;
    NNS_TRY(nns_file_read(file, &levels, sizeof levels, err));
    if (levels > NNS_MAX_RANK)
        return nns_fail(err, NNS_BAD_MODEL, "it claims %" PRIu64 " LoD levels", levels);
    for (; levels; levels--) {
        NNS_TRY(nns_file_read(file, &bytes, sizeof bytes, err));
        NNS_TRY(check_left(file, bytes, err));
        file->position += bytes;
    }
    return NNS_OK;
}

static nns_status read_header(nns_builder *b, nns_file *file, nns_tensor_info *stored)
{
    nns_error *err = b->err;
    NNS_TRY(read_version(file, err));
    NNS_TRY(skip_lod(file, err));
    NNS_TRY(read_version(file, err));
    uint32_t size;
    uint8_t description[MAX_DESCRIPTION_BYTES];
    NNS_TRY(nns_file_read(file, &size, sizeof size, err));
    if (size > sizeof description)
        return nns_fail(err, NNS_BAD_MODEL, "its description claims %" PRIu32 " bytes", size);
    NNS_TRY(nns_file_read(file, description, size, err));
    nns_paddle_parse_tensor_desc(nns_proto_open(description, size, &b->scratch, err), stored);
    return err->status;
}

/* Paddle has written a scalar both as [] and as [1]. */
static bool is_scalar(const nns_shape *shape)
{
    return shape->rank == 0 || (shape->rank == 1 && shape->dims[0] == 1);
}

static bool fits(const nns_shape *stored, const nns_shape *declared)
{
    if (!nns_shape_is_concrete(stored))
        return false;
    if (stored->rank != declared->rank)
        return is_scalar(stored) && is_scalar(declared);
    for (int i = 0; i < stored->rank; i++)
        if (declared->dims[i] >= 0 && declared->dims[i] != stored->dims[i])
            return false;
    return true;
}

static nns_status read_tensor(nns_builder *b, nns_file *file, const nns_tensor_info *declared)
{
    nns_error *err = b->err;
    nns_tensor_info stored = {.name = declared->name};
    NNS_TRY(read_header(b, file, &stored));
    if (stored.dtype != declared->dtype || !fits(&stored.shape, &declared->shape))
        return nns_fail(err, NNS_BAD_MODEL, "the program declares %s %s, but the file holds %s %s",
                        nns_dtype_name(declared->dtype), nns_shape_format(&declared->shape).text,
                        nns_dtype_name(stored.dtype), nns_shape_format(&stored.shape).text);
    size_t bytes;
    if (nns_shape_size(&stored.shape, stored.dtype, NULL, &bytes, err) != NNS_OK)
        return err->status = NNS_BAD_MODEL;
    NNS_TRY(check_left(file, bytes, err));

    const nns_value *weight = nns_builder_add_weight(b, &stored);
    NNS_NEED(weight, err);
    uint8_t *data = weight->constant.data;
    NNS_TRY(nns_file_read(file, data, bytes, err));
    if (stored.dtype == NNS_BOOL)
        for (size_t i = 0; i < bytes; i++)
            data[i] = data[i] != 0;
    return NNS_OK;
}

static nns_status read_tensors(nns_builder *b, nns_file *file, const nns_tensor_info *declared,
                               size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (read_tensor(b, file, &declared[i]) != NNS_OK)
            return nns_fail_within(b->err, "parameter '%s'", declared[i].name);
    if (file->position != file->size)
        return nns_fail(b->err, NNS_BAD_MODEL,
                        "%" PRIu64 " bytes follow the last parameter that the program declares",
                        file->size - file->position);
    return NNS_OK;
}

static nns_status read_file(nns_builder *b, nns_files *files, const char *name,
                            const nns_tensor_info *declared, size_t count)
{
    nns_file file;
    NNS_TRY(nns_file_open(files, name, &file, b->err));
    nns_status status = read_tensors(b, &file, declared, count);
    nns_file_close(&file);
    return status == NNS_OK ? NNS_OK : nns_fail_within(b->err, "%s", name);
}

/* The file that holds all parameters, or NULL if each has its own. */
static const char *combined_file(nns_builder *b, const nns_files *files, const char *program_file)
{
    const char *ending = strrchr(program_file, '.');
    bool is_prefixed = ending && strcmp(program_file, "__model__.json") != 0;
    if (is_prefixed && (strcmp(ending, ".pdmodel") == 0 || strcmp(ending, ".json") == 0))
        return NNS_SCRATCH_FORMAT(b, "%.*s.pdiparams", (int)(ending - program_file), program_file);
    if (nns_files_contain(files, "__params__"))
        return "__params__";
    return nns_files_contain(files, "params") ? "params" : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const nns_tensor_info *)a)->name, ((const nns_tensor_info *)b)->name);
}

void nns_paddle_read_parameters(nns_builder *b, const nns_paddle_program *program, nns_files *files,
                                const char *program_file)
{
    nns_info_list stored = {0};
    for (size_t i = 0; i < program->variables.count; i++) {
        const nns_paddle_variable *variable = &program->variables.items[i];
        if (!variable->is_stored)
            continue;
        if (!nns_paddle_is_plain_tensor(variable))
            NNS_BUILDER_FAIL(b, NNS_UNSUPPORTED, "%s: the parameter '%s' " NNS_PADDLE_NOT_PLAIN,
                             program_file, variable->declared.name);
        NNS_SCRATCH_APPEND(b, &stored, variable->declared);
    }
    if (nns_builder_failed(b) || !stored.count)
        return;

    /* A combined file has no names: their bytewise order is all that tells its tensors apart. */
    qsort(stored.items, stored.count, sizeof *stored.items, compare_names);
    const char *combined = combined_file(b, files, program_file);
    if (combined)
        read_file(b, files, combined, stored.items, stored.count);
    for (size_t i = 0; !combined && i < stored.count && !nns_builder_failed(b); i++)
        read_file(b, files, stored.items[i].name, &stored.items[i], 1);
}
