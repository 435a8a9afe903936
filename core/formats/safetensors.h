// The safetensors format: a 64-bit length, a JSON header, then the tensors' bytes.
#pragma once

#include "core/formats/array.h"
#include "core/formats/json.h"
#include "core/os/file.h"

// Borrows the bytes that it was parsed from.
typedef struct {
    Json *header;
    ByteView data;
} Safetensors;

// Checks every entry against the size of `file`.
[[nodiscard]] bool safetensors_parse(ByteView file, Safetensors *tensors, Error *error);
void safetensors_deinit(Safetensors *tensors);
bool safetensors_has_tensor(const Safetensors *tensors, const char *name);
[[nodiscard]] bool safetensors_find_tensor(const Safetensors *tensors, const char *name,
                                           Array *tensor, Error *error);
// Fails unless the tensor has the given shape. The caller frees the result.
[[nodiscard]] float *safetensors_read_floats(const Safetensors *tensors, const char *name, int rank,
                                             const int *shape, Error *error);
// An object of strings, or nullptr.
const Json *safetensors_get_metadata(const Safetensors *tensors);

// Builds the length and the header for f32 tensors whose bytes follow in the order added.
typedef struct {
    Json *header;
    size_t data_bytes;
} SafetensorsWriter;

// Copies `metadata`, an object of strings or nullptr.
SafetensorsWriter safetensors_begin(const Json *metadata);
void safetensors_add_tensor(SafetensorsWriter *writer, const char *name, int rank,
                            const int *shape);
// Releases `writer`. The caller owns the result.
StringBuffer safetensors_finish(SafetensorsWriter *writer);
