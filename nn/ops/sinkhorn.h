// The Sinkhorn-Knopp algorithm: soft assignments of rows to columns that use all columns equally.
#pragma once

typedef struct [[gnu::designated_init]] {
    float *scores; // row_count x column_count, from -1 to 1; overwritten
    int row_count;
    int column_count;
    float epsilon; // the weight of the assignments' entropy; at least 0.02, or f32 overflows
    int iteration_count;
    float *row_scales;    // scratch
    float *column_scales; // scratch
} SinkhornArgs;

// Writes the assignments of the first `output_row_count` rows, each of which sums to 1.
void sinkhorn_assign_rows(const SinkhornArgs *args, int output_row_count, float *assignments);
