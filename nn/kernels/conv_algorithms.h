// Winograd-style bilinear algorithms for one tile of a one-dimensional convolution:
//
//     y = Aᵀ [(G g) ⊙ (Bᵀ d)]
//
// with input tile d and filter g. Nested along both axes, each algorithm turns a convolution into
// transform_size² independent GEMMs, one for each point of the transform domain.
#pragma once

constexpr int MAX_TRANSFORM_SIZE = 6;

// The comments give the multiplications per output value; a direct 3x3 convolution takes 9.
typedef enum {
    CONV_WINOGRAD_4,          // F(4x4, 3x3): 2.25; its rounding error is too large for bf16
    CONV_WINOGRAD_4_BALANCED, // the same for int16, with transform rows of similar norms
    CONV_WINOGRAD_2,          // F(2x2, 3x3): 4
    CONV_TOEPLITZ,            // a feature map of at most 2x2, by Karatsuba's algorithm: 2.25
    CONV_STRIDED,             // 3x3, stride 2: F(2, 2) on even inputs, direct on odd inputs: 6.25
    CONV_STRIDED_POINTWISE,   // 1x1, stride 2: 1
    CONV_POINTWISE,           // 1x1, stride 1: 1
    CONV_ALGORITHM_COUNT
} ConvAlgorithmId;

typedef float TransformMatrix[MAX_TRANSFORM_SIZE][MAX_TRANSFORM_SIZE];

// All sizes are along one axis.
typedef struct [[gnu::designated_init]] {
    const char *name; // appears in benchmark reports
    int kernel_size;
    int stride;
    int padding;
    int input_tile_size;
    int transform_size;
    int output_tile_size;
    TransformMatrix input_transform;  // Bᵀ: transform_size x input_tile_size
    TransformMatrix filter_transform; // G: transform_size x kernel_size
    TransformMatrix output_transform; // Aᵀ: output_tile_size x transform_size
} ConvAlgorithm;

// Defined in the header so that the compiler can fold the coefficients into each transform.
// clang-format off
static const ConvAlgorithm CONV_ALGORITHMS[CONV_ALGORITHM_COUNT] = {
    [CONV_WINOGRAD_4] = {
        .name = "winograd-4", .kernel_size = 3, .stride = 1, .padding = 1,
        .input_tile_size = 6, .transform_size = 6, .output_tile_size = 4,
        .input_transform = {{4,  0, -5,  0, 1, 0},
                            {0, -4, -4,  1, 1, 0},
                            {0,  4, -4, -1, 1, 0},
                            {0, -2, -1,  2, 1, 0},
                            {0,  2, -1, -2, 1, 0},
                            {0,  4,  0, -5, 0, 1}},
        .filter_transform = {{ 1 / 4.F,   0,         0},
                             {-1 / 6.F,  -1 / 6.F,  -1 / 6.F},
                             {-1 / 6.F,   1 / 6.F,  -1 / 6.F},
                             { 1 / 24.F,  1 / 12.F,  1 / 6.F},
                             { 1 / 24.F, -1 / 12.F,  1 / 6.F},
                             { 0,         0,         1}},
        .output_transform = {{1, 1,  1, 1,  1, 0},
                             {0, 1, -1, 2, -2, 0},
                             {0, 1,  1, 4,  4, 0},
                             {0, 1, -1, 8, -8, 1}},
    },
    // The interpolation points are 0, ±2/3, ±3/2 and infinity.
    [CONV_WINOGRAD_4_BALANCED] = {
        .name = "winograd-4", .kernel_size = 3, .stride = 1, .padding = 1,
        .input_tile_size = 6, .transform_size = 6, .output_tile_size = 4,
        .input_transform = {{1,  0,       -97 / 36.F,  0,          1,       0},
                            {0, -3 / 2.F,  -9 / 4.F,   2 / 3.F,    1,       0},
                            {0,  3 / 2.F,  -9 / 4.F,  -2 / 3.F,    1,       0},
                            {0, -1,        -2 / 3.F,   9 / 4.F,    3 / 2.F, 0},
                            {0,  1,        -2 / 3.F,  -9 / 4.F,    3 / 2.F, 0},
                            {0,  1,         0,       -97 / 36.F,   0,       1}},
        .filter_transform = {{  1,            0,          0},
                             {-81 / 130.F,  -27 / 65.F, -18 / 65.F},
                             {-81 / 130.F,   27 / 65.F, -18 / 65.F},
                             { 18 / 65.F,    27 / 65.F,  81 / 130.F},
                             { 18 / 65.F,   -27 / 65.F,  81 / 130.F},
                             {  0,            0,          1}},
        .output_transform = {{1, 1,         1,        8 / 27.F,  8 / 27.F, 0},
                             {0, 2 / 3.F,  -2 / 3.F,  4 / 9.F,  -4 / 9.F,  0},
                             {0, 4 / 9.F,   4 / 9.F,  2 / 3.F,   2 / 3.F,  0},
                             {0, 8 / 27.F, -8 / 27.F, 1,        -1,        1}},
    },
    [CONV_WINOGRAD_2] = {
        .name = "winograd-2", .kernel_size = 3, .stride = 1, .padding = 1,
        .input_tile_size = 4, .transform_size = 4, .output_tile_size = 2,
        .input_transform = {{1,  0, -1, 0},
                            {0,  1,  1, 0},
                            {0, -1,  1, 0},
                            {0, -1,  0, 1}},
        .filter_transform = {{1,    0,    0},
                             {0.5F, 0.5F, 0.5F},
                             {0.5F, -0.5F, 0.5F},
                             {0,    0,    1}},
        .output_transform = {{1, 1,  1, 0},
                             {0, 1, -1, 1}},
    },
    [CONV_TOEPLITZ] = {
        .name = "whole-map", .kernel_size = 3, .stride = 1, .padding = 0,
        .input_tile_size = 2, .transform_size = 3, .output_tile_size = 2,
        .input_transform = {{1, 1},
                            {0, 1},
                            {1, 0}},
        .filter_transform = {{0,  1, 0},
                             {0, -1, 1},
                             {1, -1, 0}},
        .output_transform = {{1, 1, 0},
                             {1, 0, 1}},
    },
    [CONV_STRIDED] = {
        .name = "strided", .kernel_size = 3, .stride = 2, .padding = 1,
        .input_tile_size = 5, .transform_size = 5, .output_tile_size = 2,
        .input_transform = {{1, 0, -1, 0, 0},
                            {0, 0,  1, 0, 0},
                            {0, 0, -1, 0, 1},
                            {0, 1,  0, 0, 0},
                            {0, 0,  0, 1, 0}},
        .filter_transform = {{1, 0, 0},
                             {1, 0, 1},
                             {0, 0, 1},
                             {0, 1, 0},
                             {0, 1, 0}},
        .output_transform = {{1, 1, 0, 1, 0},
                             {0, 1, 1, 0, 1}},
    },
    [CONV_STRIDED_POINTWISE] = {
        .name = "shortcut", .kernel_size = 1, .stride = 2, .padding = 0,
        .input_tile_size = 1, .transform_size = 1, .output_tile_size = 1,
        .input_transform = {{1}},
        .filter_transform = {{1}},
        .output_transform = {{1}},
    },
    [CONV_POINTWISE] = {
        .name = "pointwise", .kernel_size = 1, .stride = 1, .padding = 0,
        .input_tile_size = 1, .transform_size = 1, .output_tile_size = 1,
        .input_transform = {{1}},
        .filter_transform = {{1}},
        .output_transform = {{1}},
    },
};
// clang-format on
