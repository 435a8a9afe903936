// Stores one transformed tile as GEMM operands, a vector of channels at a time.
//
// An int16 tile has one scale, which depends on all of its values. So they are kept in f32 until
// tile_writer_finish quantizes them.
#pragma once

#include <math.h>

#include "nn/kernels/operand.h"

typedef struct {
    char *destination; // the tile's row at point 0
    ptrdiff_t point_stride;
    int point_count;
    // The remaining members are for int16. A channel's energy is its sum of squares over the
    // points.
    TileScale *scale;
    FloatVector *values; // [vector of channels][point]
    FloatVector energy_sums;
    FloatVector max_energies;
} TileWriter;

// The length of TileWriter.values.
constexpr int TILE_WRITER_VECTOR_COUNT = KERNELS_INT16 ? MAX_TILE_VALUE_COUNT / LANES : 1;

ALWAYS_INLINE char *get_tile_row(WinogradBuffer buffer, int tile) {
    return buffer.data + (tile - buffer.first_tile) * buffer.tile_stride;
}

ALWAYS_INLINE TileWriter tile_writer_init(const ConvAlgorithm *algorithm, WinogradBuffer buffer,
                                          int tile, FloatVector *values) {
    return (TileWriter){
        .destination = get_tile_row(buffer, tile),
        .point_stride = buffer.point_stride,
        .point_count = algorithm->transform_size * algorithm->transform_size,
        .scale = buffer.scales + (tile - buffer.first_tile),
        .values = values,
    };
}

#if KERNELS_INT16

ALWAYS_INLINE void tile_writer_store(TileWriter *writer, int channel, int point, FloatVector value,
                                     FloatVector *energy) {
    writer->values[(size_t)channel / LANES * writer->point_count + point] = value;
    *energy += value * value;
}

ALWAYS_INLINE void tile_writer_add_energy(TileWriter *writer, FloatVector energy) {
    writer->energy_sums += energy;
    writer->max_energies = vec_max(writer->max_energies, energy);
}

// The whole tile's norm bounds that of each point's row, and a channel's bounds each of its values.
ALWAYS_INLINE void tile_writer_finish(const TileWriter *writer, int channel_count) {
    float max_magnitude = sqrtf(vec_reduce_max(writer->max_energies));
    float norm_unit = sqrtf(vec_reduce_sum(writer->energy_sums)) * (1.F / MAX_INT16_ROW_NORM);
    float magnitude_unit = max_magnitude * (1.F / MAX_INT16_MAGNITUDE) + MIN_OPERAND_UNIT;
    float unit = magnitude_unit > norm_unit ? magnitude_unit : norm_unit; // NaN if the norm is
    *writer->scale = (TileScale){.unit = unit, .max_magnitude = max_magnitude};

    const float multiplier = 1 / unit;
    const FloatVector *values = writer->values;
    for (int channel = 0; channel < channel_count; channel += 2 * LANES) {
        char *destination = writer->destination + channel * sizeof(Element);
        _Pragma("GCC unroll 6") for (int point = 0; point < writer->point_count; point++) {
            int16_store_pair(destination, values[point] * multiplier,
                             values[writer->point_count + point] * multiplier);
            destination += writer->point_stride;
        }
        values += 2 * writer->point_count;
    }
}

#else

ALWAYS_INLINE void tile_writer_store(TileWriter *writer, int channel, int point, FloatVector value,
                                     FloatVector *) {
    tensor_store(writer->destination + point * writer->point_stride, channel, value);
}

ALWAYS_INLINE void tile_writer_add_energy(TileWriter *, FloatVector) {
}

ALWAYS_INLINE void tile_writer_finish(const TileWriter *, int) {
}

#endif
