/*
 * The nnservd engine: loads saved neural networks, runs them, and explains them.
 *
 * An engine owns a memory budget and a pool of workers. Models are loaded on the caller's thread
 * and run on a worker. Every function may be called from any thread, except that a function which
 * takes an nns_worker must be called from the job that was handed that worker.
 *
 * Structs that the caller fills may gain fields: zero them first, as designated initializers do.
 */
#ifndef NNSERVD_H
#define NNSERVD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NNS_VERSION "0.1.0"

/* ---- Errors ---- */

typedef enum nns_status {
    NNS_OK = 0,
    NNS_BAD_INPUT,   /* the request's names, types, shapes or values */
    NNS_BAD_MODEL,   /* a file that is cut, corrupt or mismatched */
    NNS_UNSUPPORTED, /* a valid model that needs what the engine lacks */
    NNS_NOT_FOUND,   /* a file that is missing or cannot be read */
    NNS_TOO_LARGE,   /* can never fit the memory budget */
    NNS_NO_MEMORY,   /* does not fit now; may fit later */
    NNS_CHANGED,     /* the model's file was needed again and no longer holds what was loaded */
    NNS_CANCELLED,   /* the request's own callback asked to stop */
    NNS_INTERNAL,    /* the operating system refused, or a fault of ours */
} nns_status;

/* The message may quote names from a model file or a request: treat it as untrusted bytes. */
typedef struct nns_error {
    nns_status status;
    char message[1024];
    size_t refused_bytes; /* what the budget had no room for now, if that is the cause; else 0 */
} nns_error;

/* Fills `err` and returns `status`. */
nns_status nns_fail(nns_error *err, nns_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "CONTEXT: " before the message already in `err`, and returns its status. */
nns_status nns_fail_within(nns_error *err, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Finds what a mistaken name was meant to be. Start with {.mistaken = name}, and offer each. */
typedef struct nns_nearest {
    const char *mistaken;
    char hint[160]; /* "; did you mean 'NAME'?", to end a message with; "" if none is near */
    size_t distance;
} nns_nearest;

void nns_nearest_offer(nns_nearest *nearest, const char *name);

/* ---- Tensors ---- */

typedef enum nns_dtype {
    NNS_DTYPE_UNKNOWN = 0,
    NNS_BOOL, /* one byte, 0 or 1 */
    NNS_UINT8,
    NNS_UINT16,
    NNS_UINT32,
    NNS_UINT64,
    NNS_INT8,
    NNS_INT16,
    NNS_INT32,
    NNS_INT64,
    NNS_FP16,
    NNS_BF16,
    NNS_FP32,
    NNS_FP64,
} nns_dtype;

/* Names are those of the Open Inference Protocol: "FP32", "INT64". */
const char *nns_dtype_name(nns_dtype dtype);
nns_dtype nns_dtype_from_name(const char *name);
size_t nns_dtype_size(nns_dtype dtype);
bool nns_dtype_is_float(nns_dtype dtype);

#define NNS_MAX_RANK 8

/* In descriptions only, `rank` may be one of these, and a dimension may be -1: open. */
#define NNS_RANK_UNKNOWN (-1)
#define NNS_RANK_OMITTED (-2) /* an optional operand that was left out */

typedef struct nns_shape {
    int rank;
    int64_t dims[NNS_MAX_RANK];
} nns_shape;

/*
 * The one check for every size that comes from outside. Refuses a bad rank, a negative dimension
 * and a size past 2^46 bytes, so that arithmetic on a shape that passed cannot overflow.
 * `count` and `bytes` may be NULL.
 */
nns_status nns_shape_size(const nns_shape *shape, nns_dtype dtype, size_t *count, size_t *bytes,
                          nns_error *err);

/* "[1, 3, 48, 192]", returned by value so that it can stand in a printf argument list. */
typedef struct nns_shape_text {
    char text[NNS_MAX_RANK * 22 + 3];
} nns_shape_text;
nns_shape_text nns_shape_format(const nns_shape *shape);

/* Dense, row-major, and aligned to its element size. */
typedef struct nns_tensor {
    nns_dtype dtype;
    nns_shape shape;
    void *data;
} nns_tensor;

/* Convert `count` elements, which lie `stride` apart from element `first` on, of any type. */
void nns_tensor_read_reals(const nns_tensor *tensor, int64_t first, int64_t stride, int64_t count,
                           double *reals);
void nns_tensor_write_reals(const nns_tensor *tensor, int64_t first, int64_t stride, int64_t count,
                            const double *reals);

typedef struct nns_named_tensor {
    const char *name;
    nns_tensor tensor;
} nns_named_tensor;

/* What a tensor's integers stand for: real = scale (integer - zero point). */
typedef struct nns_quantization {
    size_t count; /* 1, or one for each cell of `axis` */
    int axis;
    const float *scales;
    const int64_t *zero_points;
} nns_quantization;

/* A tensor without its data. `name` is NULL for an omitted operand. */
typedef struct nns_tensor_info {
    const char *name;
    nns_dtype dtype;
    nns_shape shape;
    const nns_quantization *quantization; /* or NULL */
    bool is_file; /* a model input that is decoded as an image: a UINT8 vector of its file */
} nns_tensor_info;

/* ---- Engine ---- */

typedef enum nns_isa {
    NNS_ISA_BEST = 0,
    NNS_ISA_GENERIC,
    NNS_ISA_AVX2,
    NNS_ISA_AVX512,
    NNS_ISA_NEON,
} nns_isa;

const char *nns_isa_name(nns_isa isa);
bool nns_isa_from_name(const char *name, nns_isa *isa);

#define NNS_MAX_THREADS 1024

typedef struct nns_engine_options {
    int threads;             /* 0: the CPUs that affinity and the cgroup's quota allow */
    nns_isa isa;             /* a cap: the best kernels at or below it that this CPU runs */
    bool no_optimize;        /* reference kernels, unfused */
    size_t max_memory_bytes; /* 0: three quarters of what the cgroup or the machine allows */
} nns_engine_options;

typedef struct nns_engine nns_engine;

/* Also sets OpenBLAS, for the whole process, to one thread. */
nns_status nns_engine_create(const nns_engine_options *options, nns_engine **engine,
                             nns_error *err);

/* Waits for submitted jobs. Release every model, report and allocation first. */
void nns_engine_destroy(nns_engine *engine);

/* The options in force, with every default resolved. */
nns_engine_options nns_engine_settings(const nns_engine *engine);

/* Bytes now charged to the budget. */
size_t nns_engine_memory_used(const nns_engine *engine);

/* Uninitialized memory, aligned to 64 bytes and charged to the budget. NULL fills `err`. */
void *nns_engine_alloc(nns_engine *engine, size_t bytes, nns_error *err);
void nns_free(void *memory);

/* Nanoseconds on the monotonic clock that every time in this header uses. */
uint64_t nns_now_ns(void);

typedef struct nns_worker nns_worker;

/* Embed this in your own struct. The engine does not touch it once `run` has been called. */
typedef struct nns_job {
    void (*run)(struct nns_job *job, nns_worker *worker);
    struct nns_job *next; /* the engine's */
} nns_job;

/* Jobs start in the order given. The queue has no limit of its own. */
void nns_engine_submit(nns_engine *engine, nns_job *job);

/* Runs `function` as a job and waits for it. Not for use from a job. */
void nns_engine_call(nns_engine *engine, void (*function)(void *context, nns_worker *worker),
                     void *context);

/* ---- Models ---- */

/* Immutable and reference-counted. */
typedef struct nns_model nns_model;

typedef struct nns_unsupported {
    const char *type;
    size_t count;
    const char *reason; /* NULL if the type is unknown; else what its first use needs */
    const char *domain; /* with `opset`, where the format versions its operators; else NULL */
    int64_t opset;
} nns_unsupported;

/* A model that a composed network names, and holds a reference to. */
typedef struct nns_part {
    const char *name;
    nns_model *model;
    const char *path; /* that it was loaded from */
} nns_part;

typedef struct nns_model_info {
    const char *format; /* "paddle", "onnx", "tflite", or "network" for a net.json */
    const nns_tensor_info *inputs;
    size_t input_count;
    const nns_tensor_info *outputs;
    size_t output_count;
    const nns_unsupported *unsupported;
    size_t unsupported_count;
    size_t variable_count; /* tensors that one run leaves for the next: see nns_state */
    const nns_part *parts; /* each once, and without their own */
    size_t part_count;
    bool dims_are_hints; /* so a request may differ from an input's fixed dimensions */
} nns_model_info;

/* Whether `path` is named like a model file, or is a folder that holds one. Reads no file. */
bool nns_model_is_at(const char *path);

/* The version that a folder of this name holds: a number with no leading zero. Otherwise 0. */
uint64_t nns_version_named(const char *name);

/*
 * `path` is a model file, a Paddle prefix, or a folder that holds one model. A model with operators
 * that the engine lacks still loads, for its summary. Messages name files without their folder.
 * The parts of a net.json are loaded from beside its folder.
 */
nns_status nns_model_load(nns_engine *engine, const char *path, nns_model **model, nns_error *err);
nns_model *nns_model_retain(nns_model *model);
void nns_model_release(nns_model *model);

/* Whether anything holds it beside one reference: another caller, a network or a state. */
bool nns_model_is_shared(const nns_model *model);

/*
 * As nns_model_load. It calls `note` before it looks for a file, with the file's path, which may
 * come again. A failure of `note` ends the loading.
 */
typedef nns_status nns_file_note(void *context, const char *path, nns_error *err);
nns_status nns_model_load_noting(nns_engine *engine, const char *path, nns_file_note *note,
                                 void *context, nns_model **model, nns_error *err);

/* Gives a network a reference to the model that it calls `name`, which is of the same engine. */
typedef nns_status nns_part_finder(void *context, const char *name, nns_model **part,
                                   nns_error *err);

/* Each is optional. */
typedef struct nns_load_options {
    nns_file_note *note;
    nns_part_finder *find_part; /* so that a network shares the models that are loaded already */
    void *context;
} nns_load_options;

nns_status nns_model_load_with(nns_engine *engine, const char *path,
                               const nns_load_options *options, nns_model **model, nns_error *err);

/* Declared names and shapes, valid as long as the model. */
const nns_model_info *nns_model_describe(const nns_model *model);

/* NNS_UNSUPPORTED, with every missing operator in the message, if the model cannot run. */
nns_status nns_model_check_runnable(const nns_model *model, nns_error *err);

/* Weights, plans and descriptions. A network's parts count their own. */
size_t nns_model_memory_bytes(const nns_model *model);

/* ---- Running ---- */

/*
 * The variables of a model, as one run left them. A state is immutable: a run reads one and makes
 * another, so the caller moves on when it likes, and a failure loses nothing. It is charged to the
 * budget, and holds a reference to its model.
 */
typedef struct nns_state nns_state;

void nns_state_free(nns_state *state);

typedef struct nns_request {
    /* In any order; never written to. A quantized input also takes FP32. */
    const nns_named_tensor *inputs;
    size_t input_count;
    const char *const *outputs; /* of the model or of any layer; none means the model's */
    size_t output_count;
    bool live; /* count this run in the model's kernel counters and live profile */
    bool (*cancelled)(void *context); /* optional; asked between kernels, so keep it cheap */
    void *context;
    const bool *dequantize; /* optional: for each of `outputs`, whether to give it as FP32 */
    const nns_state *state; /* NULL for the model's initial state */
    bool keep_state;        /* have nns_model_run give the next state */
} nns_request;

/*
 * Borrowed from the worker, the model and the request: valid until the job ends or runs anything
 * else, and only while the model and the request's names, inputs and state live.
 */
typedef struct nns_result {
    const nns_named_tensor *outputs;
    size_t output_count;
    nns_state *next_state; /* the caller's to free; NULL without `keep_state` or variables */
} nns_result;

/* Checks names, types and ranks, plans on the first sight of these shapes, and runs. */
nns_status nns_model_run(nns_model *model, nns_worker *worker, const nns_request *request,
                         nns_result *result, nns_error *err);

typedef struct nns_named_shape {
    const char *name;
    nns_shape shape;
} nns_named_shape;

/*
 * Makes up one tensor for each of the model's inputs, in their order: floats seeded, in [0, 1),
 * and integers 1. An input that `shapes` leaves out has its declared shape, with 1 for an open
 * batch and a trial size for other open dimensions. Free the array with nns_free.
 */
nns_status nns_model_make_inputs(nns_model *model, const nns_named_shape *shapes,
                                 size_t shape_count, nns_named_tensor **inputs, nns_error *err);

/*
 * The input shapes of one of its latest runs, 0 being the last, with repeats left out; false if it
 * remembers no more. `shapes` has room for each input. Names live as long as the model.
 */
bool nns_model_recall_shapes(nns_model *model, size_t age, nns_named_shape *shapes);

/* ---- Summary ---- */

#define NNS_COST_UNKNOWN (-1)

typedef enum nns_attribute_kind {
    NNS_ATTRIBUTE_BOOL, /* held in `integers` */
    NNS_ATTRIBUTE_INTEGER,
    NNS_ATTRIBUTE_FLOAT32, /* held in `reals`; print it with a float's digits */
    NNS_ATTRIBUTE_FLOAT64,
    NNS_ATTRIBUTE_STRING,
} nns_attribute_kind;

typedef struct nns_attribute {
    const char *name;
    nns_attribute_kind kind;
    bool is_list; /* if not, `count` is 1 */
    size_t count;
    const int64_t *integers;
    const double *reals;
    const char *const *strings;
} nns_attribute;

/* Over the finite elements; NaN where there are none. */
typedef struct nns_value_stats {
    bool known;
    double min, max, mean;
    uint64_t non_finite;
    uint64_t count, infinite;       /* all the elements; those of `non_finite` that are no NaN */
    uint64_t at_lowest, at_highest; /* integers of 8 or 16 bits that lie at their type's limits */
} nns_value_stats;

typedef struct nns_layer_summary {
    const char *name;
    const char *type;
    const nns_attribute *attributes;
    size_t attribute_count;
    const nns_tensor_info *inputs;
    size_t input_count;
    const nns_tensor_info *outputs;
    size_t output_count;
    const nns_value_stats *output_stats; /* one for each output, or NULL if nothing was run */
    int64_t parameters;
    int64_t parameter_bytes;
    int64_t macs;                           /* or NNS_COST_UNKNOWN */
    const char *note;                       /* why something is unknown, or NULL */
    const struct nns_layer_summary *layers; /* of a nested network */
    size_t layer_count;
    const char *module;                 /* "encoder/layer.0/attention", or NULL */
    const nns_value_stats *input_stats; /* as `output_stats`; those of weights are not known */
    int64_t activation_bytes;           /* of its outputs, or NNS_COST_UNKNOWN */
    int64_t shared_parameters;          /* that it reads and an earlier layer counts */
    size_t grouped;                     /* in a module's entry: the operators within; else 0 */
} nns_layer_summary;

typedef struct nns_summary {
    nns_model_info model; /* with the shapes of this summary in place of the declared ones */
    const nns_layer_summary *layers;
    size_t layer_count;
    int64_t parameters;
    int64_t parameter_bytes;
    int64_t macs;                  /* or NNS_COST_UNKNOWN */
    int64_t peak_activation_bytes; /* layer by layer, unfused; or NNS_COST_UNKNOWN */
    const char *const *assumed;    /* inputs whose open dimensions were filled in */
    size_t assumed_count;
    const char *note;         /* the first layer's note, or NULL */
    int64_t activation_bytes; /* the layers' together, or NNS_COST_UNKNOWN */
    size_t operator_count;    /* of the top level, also once they are grouped */
    /* After a run: those of the model's ends, and the layers where such values first appear. */
    const nns_value_stats *input_stats, *output_stats;
    const nns_layer_summary *first_nan, *first_infinity; /* or NULL */
} nns_summary;

/* Runs nothing. Shapes that the caller gave and the model cannot take are NNS_BAD_INPUT. */
nns_status nns_model_summarize(nns_model *model, const nns_named_shape *shapes, size_t shape_count,
                               nns_summary **summary, nns_error *err);

/* Runs the request's inputs, and adds the range of every layer's outputs. */
nns_status nns_model_summarize_run(nns_model *model, nns_worker *worker, const nns_request *request,
                                   nns_summary **summary, nns_error *err);

/* Nests the layers, once, in an entry of type "module" for each module that holds several. */
nns_status nns_summary_group(nns_summary *summary, nns_error *err);

void nns_summary_free(nns_summary *summary);

/* ---- Profile ---- */

#define NNS_MAX_PROFILE_RUNS 10000

typedef struct nns_time_stats {
    uint64_t min, median, mean, p99;
} nns_time_stats;

/* One of the convolutions or pools that a kernel runs line by line. */
typedef struct nns_kernel_stage {
    const char *layer;
    double share; /* of the kernel's arithmetic, which stands in for that of its time */
} nns_kernel_stage;

typedef struct nns_kernel_profile {
    const char *name;           /* "conv" */
    const char *implementation; /* "f32_igemm_6x16_avx2", or "reference" */
    const char *const *layers;
    size_t layer_count;
    uint64_t calls; /* in one run */
    const nns_shape *input_shapes;
    size_t input_count;
    const nns_shape *output_shapes;
    size_t output_count;
    nns_time_stats time_ns;
    uint64_t last_start_ns, last_duration_ns; /* in the latest run, from its start: for traces */
    int64_t macs;
    int64_t bytes_moved;
    double gflops;
    double peak_fraction; /* of the limit that `memory_bound` names, on the threads it may use */
    bool memory_bound;
    int64_t bytes_added, total_bytes, tensors_added, total_tensors; /* live activations */
    const char *module;              /* of its first layer, or NULL */
    uint64_t wait_ns;                /* the part of its mean spent waiting for other threads */
    int threads;                     /* that worked on it in the latest run; 0 if not known */
    double flops;                    /* the work that `gflops` counts */
    double limit_gflops, limit_gbps; /* the two that `peak_fraction` chooses from */
    const nns_kernel_stage *stages;  /* of a pipeline; other kernels have none */
    size_t stage_count;
} nns_kernel_profile;

/* Several kernels together: those of one name, or those within a module, a branch or a loop. */
typedef struct nns_profile_total {
    const char *name;
    int depth; /* from 1. A module comes before those within it. */
    uint64_t calls, mean_ns;
    int64_t macs;
    double gflops;
} nns_profile_total;

/* A stretch of the latest run in which one thread worked on a kernel, or waited in it. */
typedef struct nns_profile_span {
    size_t kernel;
    int thread; /* 0 is the one that took the request */
    bool waiting;
    uint64_t start_ns, duration_ns;
} nns_profile_span;

typedef struct nns_profile {
    uint64_t runs;
    int threads;
    nns_isa isa;
    nns_time_stats total_ns;
    int64_t peak_bytes, new_bytes, new_tensors;
    const char *const *kernel_names; /* distinct, in order of first use */
    size_t kernel_name_count;
    const nns_kernel_profile *kernels;
    size_t kernel_count;
    const char *const *layers_without_kernel; /* views, and what was folded away or not needed */
    size_t layers_without_kernel_count;
    const nns_profile_total *by_kernel, *by_module; /* slowest first; in the model's order */
    const nns_profile_span *spans;
    size_t by_kernel_count, by_module_count, span_count;
} nns_profile;

/*
 * Warms up, then times every kernel over `runs` runs. It stops early, after at least one run, once
 * `max_ns` have passed; 0 sets no limit.
 */
nns_status nns_model_profile(nns_model *model, nns_worker *worker, const nns_request *request,
                             int runs, uint64_t max_ns, nns_profile **profile, nns_error *err);

/*
 * From the latest timed runs of `live` requests; `runs` is 0 before the first. An engine's first
 * profile measures the CPU's limits for some milliseconds, so keep this off an event loop.
 */
nns_status nns_model_live_profile(nns_model *model, nns_profile **profile, nns_error *err);

void nns_profile_free(nns_profile *profile);

/* Totals over `live` requests. They never fall. Calls and MACs are exact; times are sampled. */
typedef struct nns_kernel_counter {
    const char *kernel;
    const char *layer; /* the first that the kernel stands for, or ""; NULL unless `by_layer` */
    uint64_t calls;
    uint64_t macs;
    uint64_t ns;
} nns_kernel_counter;

/*
 * One counter for each kernel name, or for each pair of kernel name and layer. It is quick and
 * draws on no budget. Names live as long as the model; free the array with nns_free.
 */
nns_status nns_model_kernel_counters(nns_model *model, bool by_layer, nns_kernel_counter **counters,
                                     size_t *count, nns_error *err);

/* ---- Requantizing ---- */

typedef enum nns_treatment {
    NNS_TREATED_AS_INT16,
    NNS_TREATED_AS_FLOAT, /* between DEQUANTIZE and QUANTIZE, for want of an int16 kernel */
    NNS_TREATED_AS_INT8,  /* between conversions, as it works on the integers themselves */
    NNS_TREATMENT_COUNT,
} nns_treatment;

typedef struct nns_treated_operators {
    const char *type;
    nns_treatment treatment;
    size_t count;
} nns_treated_operators;

typedef struct nns_requantize_counts {
    size_t activations, constants, biases, variables;
    size_t restored_relus; /* that only the 8-bit range had applied */
    size_t memory_plans;   /* of tflite-micro, dropped from the metadata as they no longer fit */
} nns_requantize_counts;

/*
 * The absolute difference, in real numbers, from float arithmetic with the same weights and each
 * activation clamped to its int16 range.
 */
typedef struct nns_deviation {
    double mean, max;
} nns_deviation;

/* An input or output of the model. */
typedef struct nns_requantized_end {
    nns_tensor_info before, after;
    nns_deviation error_before, error_after; /* of an output */
    nns_deviation clipping; /* of float without the clamps: what no requantizing removes */
} nns_requantized_end;

typedef struct nns_requantized {
    /* Everything that cannot be converted. If there is any, the rest is empty. */
    const char *const *obstacles;
    size_t obstacle_count;

    const uint8_t *file;
    size_t file_size;
    nns_requantize_counts changed;
    const nns_treated_operators *operators;
    size_t operator_count;
    const nns_requantized_end *inputs, *outputs;
    size_t input_count, output_count;
    int samples;            /* on which the errors were measured */
    const char *unmeasured; /* why there were none, or NULL */
} nns_requantized;

/*
 * Makes a TFLite file with int16 activations from a model with int8 ones, and runs both. The errors
 * are those on the inputs of `sample`; if it is NULL, on made-up inputs that cover their ranges.
 */
nns_status nns_model_requantize(nns_model *model, nns_worker *worker, const nns_request *sample,
                                nns_requantized **requantized, nns_error *err);
void nns_requantized_free(nns_requantized *requantized);

/* ---- JSON ---- */

struct json_t;
struct json_error_t;

/*
 * jansson's json_loadb, made safe against a lack of memory, which is its only failure: bad syntax
 * gives a NULL `root`. Its first use, and that of loading a Paddle model in JSON, wraps jansson's
 * allocator for the whole process.
 */
nns_status nns_json_parse(const char *text, size_t size, size_t flags, struct json_t **root,
                          struct json_error_t *syntax, nns_error *err);

/* A clause to end the message of that syntax error, such as "; JSON has no comments", or "". */
const char *nns_json_advice(const char *text, size_t size, const struct json_error_t *syntax);

#ifdef __cplusplus
}
#endif

#endif
