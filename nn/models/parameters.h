// A model's parameters: one flat f32 array, and a table that gives its tensors PyTorch's names and
// shapes.
#pragma once

#include "core/base/random.h"
#include "core/formats/safetensors.h"

typedef enum {
    INITIALIZER_ZEROS,
    INITIALIZER_ONES,
    INITIALIZER_NORMAL, // `init_scale` is the standard deviation
    INITIALIZER_UNIFORM // from -`init_scale` to `init_scale`
} Initializer;

// A tensor of rank 4 is a convolution's filters, and is stored in the kernels' blocked order.
typedef struct [[gnu::designated_init]] {
    char name[56]; // also names the random stream of its initial values
    int rank;
    int shape[4];
    Initializer initializer;
    float init_scale;
    size_t offset;        // set by parameters_add
    size_t element_count; // set by parameters_add
} Parameter;

// Starts as {}.
typedef struct {
    Parameter *tensors;
    int tensor_count;
    float *values;
    size_t value_count;
} Parameters;

// Receives a backward pass's gradients one part at a time, while the part and its parameters are in
// cache. The pass does not read those parameters again, so the callback may update them at once.
typedef struct [[gnu::designated_init]] {
    void (*on_gradient)(void *context, size_t offset, const float *gradient, size_t value_count);
    void *context;
} GradientCallback;

// Appends `tensor` under the name "<module>.<tensor.name>", and returns its offset.
size_t parameters_add(Parameters *parameters, const char *module, Parameter tensor);
// Allocates `values` without initializing them. Call it once, after the last parameters_add.
void parameters_allocate(Parameters *parameters);
void parameters_deinit(Parameters *parameters);
// The result does not depend on the thread count.
void parameters_initialize_values(Parameters *parameters, Rng rng);

// Reads the first `tensor_count` tensors of the table from `tensors`.
[[nodiscard]] bool parameters_load(Parameters *parameters, int tensor_count,
                                   const Safetensors *tensors, Error *error);
// Writes a safetensors file. `metadata` is an object of strings, or nullptr.
[[nodiscard]] bool parameters_save(const Parameters *parameters, const Json *metadata,
                                   const char *path, Error *error);

// The content of that file in memory, for a caller that derives metadata from it, such as a
// checksum.
typedef struct {
    Safetensors tensors;
    float *values; // what `tensors.data` views, in PyTorch's order
} ParameterExport;

void parameter_export_init(ParameterExport *exported, const Parameters *parameters,
                           const Json *metadata);
void parameter_export_deinit(ParameterExport *exported);
[[nodiscard]] bool parameter_export_write(const ParameterExport *exported, const char *path,
                                          Error *error);
