#include "nn/models/parameters.h"

#include <assert.h>

#include "core/base/memory.h"
#include "nn/kernels/kernels.h"

size_t parameters_add(Parameters *parameters, const char *module, Parameter tensor) {
    AUTO_FREE char *full_name = string_format("%s.%s", module, tensor.name);
    size_t name_bytes = strlen(full_name) + 1;
    assert(name_bytes <= sizeof tensor.name);
    memcpy(tensor.name, full_name, name_bytes);
    tensor.offset = parameters->value_count;
    tensor.element_count = 1;
    for (int i = 0; i < tensor.rank; i++) {
        tensor.element_count *= (size_t)tensor.shape[i];
    }
    parameters->tensors =
        memory_resize(parameters->tensors, parameters->tensor_count + 1, sizeof tensor);
    parameters->tensors[parameters->tensor_count] = tensor;
    parameters->tensor_count++;
    parameters->value_count += tensor.element_count;
    return tensor.offset;
}

void parameters_allocate(Parameters *parameters) {
    parameters->values = memory_allocate_aligned(parameters->value_count * sizeof(float));
}

void parameters_deinit(Parameters *parameters) {
    free(parameters->tensors);
    free(parameters->values);
    *parameters = (Parameters){};
}

static void initialize_chunk(const Parameter *tensor, Rng rng, float *values, size_t value_count) {
    switch (tensor->initializer) {
    case INITIALIZER_ZEROS:
        memset(values, 0, value_count * sizeof(float));
        break;
    case INITIALIZER_ONES:
        for (size_t i = 0; i < value_count; i++) {
            values[i] = 1;
        }
        break;
    case INITIALIZER_NORMAL:
        rng_fill_normal(&rng, values, (int64_t)value_count, tensor->init_scale);
        break;
    case INITIALIZER_UNIFORM:
        for (size_t i = 0; i < value_count; i++) {
            values[i] = (float)rng_next_in_range(&rng, -tensor->init_scale, tensor->init_scale);
        }
        break;
    }
}

void parameters_initialize_values(Parameters *parameters, Rng rng) {
    // Each chunk has its own random stream, so this size determines the values.
    constexpr size_t CHUNK_SIZE = 1 << 14;
    for (int i = 0; i < parameters->tensor_count; i++) {
        const Parameter *tensor = &parameters->tensors[i];
        Rng tensor_rng = rng_derive_by_name(rng, tensor->name);
#pragma omp parallel for if (tensor->element_count > CHUNK_SIZE)
        for (size_t first = 0; first < tensor->element_count; first += CHUNK_SIZE) {
            initialize_chunk(tensor, rng_derive_by_index(tensor_rng, first),
                             parameters->values + tensor->offset + first,
                             MIN(CHUNK_SIZE, tensor->element_count - first));
        }
    }
}

typedef enum {
    TO_PYTORCH_ORDER,
    TO_BLOCKED_ORDER
} ReorderDirection;

// Filters are [output][input][position] in PyTorch, and here
// [output / FILTER_BLOCK_SIZE][input][position][output % FILTER_BLOCK_SIZE].
static void reorder_tensor(const Parameter *tensor, ReorderDirection direction, const float *source,
                           float *destination) {
    if (tensor->rank < 4) {
        memcpy(destination, source, tensor->element_count * sizeof(float));
        return;
    }
    size_t filter_size = tensor->element_count / tensor->shape[0];
#pragma omp parallel for
    for (size_t block_offset = 0; block_offset < tensor->element_count;
         block_offset += FILTER_BLOCK_SIZE * filter_size) {
        for (size_t k = 0; k < filter_size; k++) {
            for (size_t output = 0; output < FILTER_BLOCK_SIZE; output++) {
                size_t blocked_index = block_offset + k * FILTER_BLOCK_SIZE + output;
                size_t pytorch_index = block_offset + output * filter_size + k;
                if (direction == TO_PYTORCH_ORDER) {
                    destination[pytorch_index] = source[blocked_index];
                } else {
                    destination[blocked_index] = source[pytorch_index];
                }
            }
        }
    }
}

bool parameters_load(Parameters *parameters, int tensor_count, const Safetensors *tensors,
                     Error *error) {
    for (int i = 0; i < tensor_count; i++) {
        const Parameter *tensor = &parameters->tensors[i];
        AUTO_FREE float *stored_values =
            safetensors_read_floats(tensors, tensor->name, tensor->rank, tensor->shape, error);
        if (!stored_values) {
            return false;
        }
        reorder_tensor(tensor, TO_BLOCKED_ORDER, stored_values,
                       parameters->values + tensor->offset);
    }
    return true;
}

bool parameters_save(const Parameters *parameters, const Json *metadata, const char *path,
                     Error *error) {
    [[gnu::cleanup(parameter_export_deinit)]] ParameterExport exported = {};
    parameter_export_init(&exported, parameters, metadata);
    return parameter_export_write(&exported, path, error);
}

void parameter_export_init(ParameterExport *exported, const Parameters *parameters,
                           const Json *metadata) {
    SafetensorsWriter writer = safetensors_begin(metadata);
    size_t data_bytes = parameters->value_count * sizeof(float);
    float *values = memory_allocate_aligned(data_bytes);
    for (int i = 0; i < parameters->tensor_count; i++) {
        const Parameter *tensor = &parameters->tensors[i];
        safetensors_add_tensor(&writer, tensor->name, tensor->rank, tensor->shape);
        reorder_tensor(tensor, TO_PYTORCH_ORDER, parameters->values + tensor->offset,
                       values + tensor->offset);
    }
    *exported = (ParameterExport){
        .tensors = {.header = writer.header, .data = {.data = values, .size = data_bytes}},
        .values = values,
    };
}

void parameter_export_deinit(ParameterExport *exported) {
    json_destroy(exported->tensors.header);
    free(exported->values);
    *exported = (ParameterExport){};
}

bool parameter_export_write(const ParameterExport *exported, const char *path, Error *error) {
    // safetensors_finish destroys its writer's header.
    SafetensorsWriter writer = {.header = json_copy(exported->tensors.header)};
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer header = safetensors_finish(&writer);
    ByteView parts[] = {{.data = header.data, .size = header.length}, exported->tensors.data};
    return file_write(path, parts, COUNT_OF(parts), error);
}
