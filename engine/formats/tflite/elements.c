/* A constant's elements, which a file may pack two to a byte, or store without their zeros. */
#include "formats/tflite/model.h"

#include <string.h>

enum {
    SPARSITY_ORDER,
    SPARSITY_BLOCK_MAP,
    SPARSITY_LEVELS,
};

enum {
    LEVEL_IS_SPARSE,
    LEVEL_DENSE_SIZE,
    LEVEL_SEGMENTS_TAG,
    LEVEL_INDICES_TAG = LEVEL_SEGMENTS_TAG + 2,
};

/* Each axis may be cut into blocks, and the cells of a block are then one more axis. */
#define MOST_LEVELS (2 * NNS_MAX_RANK)

/* One axis, as it is walked. A sparse one lists the cells under each cell of the level above. */
typedef struct level {
    int64_t size, stride;
    bool is_sparse;
    nns_flat_vector segments, indices;
} level;

typedef struct walk {
    const nns_tflite_tensor *tensor;
    nns_flat_file file;
    uint8_t *elements;
    level levels[MOST_LEVELS];
    int level_count;
    int64_t stored, taken;
} walk;

static void copy_element(const nns_tflite_tensor *tensor, uint8_t *elements, int64_t to,
                         int64_t from)
{
    size_t size = nns_dtype_size(tensor->info.dtype);
    if (tensor->type == NNS_TFLITE_INT4)
        elements[to] = (uint8_t)((((tensor->data[from / 2] >> from % 2 * 4) & 15) ^ 8) - 8);
    else if (tensor->type == NNS_TFLITE_BOOL)
        elements[to] = tensor->data[from] != 0;
    else
        memcpy(elements + to * size, tensor->data + from * size, size);
}

static nns_flat_vector read_index_vector(nns_flat_table table, int tag_slot)
{
    static const nns_dtype BY_TAG[] = {NNS_INT32, NNS_INT32, NNS_UINT16, NNS_UINT8};
    int64_t tag = nns_flat_integer(table, tag_slot, NNS_UINT8, 0);
    if (tag >= (int64_t)NNS_COUNT(BY_TAG))
        NNS_FLAT_REJECT(table.file, "its sparse indices are of an unknown type");
    return nns_flat_numbers(nns_flat_child(table, tag_slot + 1), 0,
                            BY_TAG[tag % NNS_COUNT(BY_TAG)]);
}

/* The size and stride of each of the tensor's axes, counted in blocks, and then of the blocks'. */
static bool measure_axes(const nns_shape *shape, nns_flat_vector block_map,
                         const int64_t *block_sizes, level *axes)
{
    int64_t strides[NNS_MAX_RANK];
    nns_shape_strides(shape, strides);
    for (int i = 0; i < shape->rank; i++)
        axes[i] = (level){shape->dims[i], .stride = strides[i]};
    for (size_t i = 0; i < block_map.count; i++) {
        int64_t cut = nns_flat_integer_at(block_map, i);
        int64_t size = block_sizes[i];
        if (cut < 0 || cut >= shape->rank || size < 1 || axes[cut].size % size)
            return false;
        axes[shape->rank + i] = (level){size, .stride = axes[cut].stride};
        axes[cut].size /= size;
        axes[cut].stride *= size;
    }
    return true;
}

static bool read_levels(walk *w, nns_flat_table sparsity)
{
    const nns_shape *shape = &w->tensor->shape;
    nns_flat_vector order = nns_flat_numbers(sparsity, SPARSITY_ORDER, NNS_INT32);
    nns_flat_vector block_map = nns_flat_numbers(sparsity, SPARSITY_BLOCK_MAP, NNS_INT32);
    nns_flat_vector tables = nns_flat_tables(sparsity, SPARSITY_LEVELS);
    size_t count = (size_t)shape->rank + block_map.count;
    if (block_map.count > (size_t)shape->rank || order.count != count || tables.count != count)
        return false;
    int64_t dense_sizes[MOST_LEVELS] = {0};
    bool is_walked[MOST_LEVELS] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t axis = (uint64_t)nns_flat_integer_at(order, i);
        if (axis >= count || is_walked[axis])
            return false;
        is_walked[axis] = true;
        dense_sizes[axis] =
            nns_flat_integer(nns_flat_table_at(tables, i), LEVEL_DENSE_SIZE, NNS_INT32, 0);
    }
    level axes[MOST_LEVELS];
    if (!measure_axes(shape, block_map, dense_sizes + shape->rank, axes))
        return false;
    for (size_t i = 0; i < count; i++) {
        nns_flat_table table = nns_flat_table_at(tables, i);
        level *next = &w->levels[w->level_count++];
        *next = axes[nns_flat_integer_at(order, i)];
        next->is_sparse = nns_flat_integer(table, LEVEL_IS_SPARSE, NNS_UINT8, 0);
        next->segments = read_index_vector(table, LEVEL_SEGMENTS_TAG);
        next->indices = read_index_vector(table, LEVEL_INDICES_TAG);
    }
    return true;
}

/* `parent` numbers the cell above among those stored. No more cells are visited than there are. */
/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_LEVELS deep */
static bool scatter(walk *w, int depth, int64_t parent, int64_t place)
{
    if (depth == w->level_count) {
        if (w->taken < w->stored)
            copy_element(w->tensor, w->elements, place, w->taken);
        return w->taken++ < w->stored;
    }
    const level *axis = &w->levels[depth];
    int64_t first = parent * axis->size;
    int64_t end = first + axis->size;
    if (axis->is_sparse) {
        if (parent + 1 >= (int64_t)axis->segments.count)
            return false;
        first = nns_flat_integer_at(axis->segments, (size_t)parent);
        end = nns_flat_integer_at(axis->segments, (size_t)parent + 1);
        if (first < 0 || end < first || end - first > axis->size ||
            end > (int64_t)axis->indices.count)
            return false;
    }
    for (int64_t i = first; i < end; i++) {
        int64_t cell = axis->is_sparse ? nns_flat_integer_at(axis->indices, (size_t)i) : i - first;
        if (cell < 0 || cell >= axis->size || i > INT32_MAX ||
            !scatter(w, depth + 1, i, place + cell * axis->stride))
            return false;
    }
    return true;
}

static nns_status densify(const nns_tflite_model *model, const nns_tflite_tensor *tensor,
                          void *elements, nns_error *err)
{
    size_t bytes = model->buffers[tensor->buffer].size;
    size_t stored =
        tensor->type == NNS_TFLITE_INT4 ? 2 * bytes : bytes / nns_dtype_size(tensor->info.dtype);
    walk w = {tensor, *model->file, elements, .stored = (int64_t)stored};
    w.file.err = err;
    err->status = NNS_OK;
    nns_flat_table sparsity = tensor->sparsity;
    sparsity.file = &w.file;
    if (!read_levels(&w, sparsity) || !scatter(&w, 0, 0, 0))
        NNS_FLAT_REJECT(&w.file, "its sparse layout does not fit its shape and its buffer");
    return err->status == NNS_OK ? NNS_OK : nns_fail_within(err, "tensor '%s'", tensor->info.name);
}

nns_status nns_tflite_read_elements(const nns_tflite_model *model, const nns_tflite_tensor *tensor,
                                    void *elements, nns_error *err)
{
    int64_t count = nns_shape_count(&tensor->shape);
    size_t bytes = (size_t)count * nns_dtype_size(tensor->info.dtype);
    if (!count)
        return NNS_OK;
    if (tensor->sparsity.position || !tensor->data) {
        memset(elements, 0, bytes);
        return tensor->data ? densify(model, tensor, elements, err) : NNS_OK;
    }
    if (tensor->type != NNS_TFLITE_INT4 && tensor->type != NNS_TFLITE_BOOL)
        memcpy(elements, tensor->data, bytes);
    else
        for (int64_t i = 0; i < count; i++)
            copy_element(tensor, elements, i, i);
    return NNS_OK;
}
