// Model files for tests, and functions that corrupt files.
#pragma once

#include "nn/models/resnet.h"
#include "tests/support/dataset_fixtures.h"

typedef struct [[gnu::designated_init]] {
    const char *name;
    int rank;
    int shape[4];
} TensorSpec;

static inline void add_tensor(SafetensorsWriter *writer, TensorSpec tensor) {
    safetensors_add_tensor(writer, tensor.name, tensor.rank, tensor.shape);
}

static inline void add_module(SafetensorsWriter *writer, TensorSpec weight) {
    const char *module = weight.name;
    weight.name = FORMAT("%s.weight", module);
    add_tensor(writer, weight);
    safetensors_add_tensor(writer, FORMAT("%s.bias", module), 1, weight.shape);
}

// `directory`/model.safetensors, in timm's layout: a transformer with one block, one head, and
// 4 x 4 patches of 8 pixels. `extra_module` may be nullptr.
static inline void write_tiny_transformer(const char *directory, const char *extra_module) {
    static const TensorSpec MODULES[] = {
        {.name = "patch_embed.proj", .rank = 4, .shape = {64, 3, 8, 8}},
        {.name = "blocks.0.norm1", .rank = 1, .shape = {64}},
        {.name = "blocks.0.attn.qkv", .rank = 2, .shape = {192, 64}},
        {.name = "blocks.0.attn.proj", .rank = 2, .shape = {64, 64}},
        {.name = "blocks.0.norm2", .rank = 1, .shape = {64}},
        {.name = "blocks.0.mlp.fc1", .rank = 2, .shape = {64, 64}},
        {.name = "blocks.0.mlp.fc2", .rank = 2, .shape = {64, 64}},
        {.name = "norm", .rank = 1, .shape = {64}},
    };
    SafetensorsWriter writer = safetensors_begin(nullptr);
    add_tensor(&writer, (TensorSpec){.name = "cls_token", .rank = 3, .shape = {1, 1, 64}});
    add_tensor(&writer, (TensorSpec){.name = "pos_embed", .rank = 3, .shape = {1, 17, 64}});
    for (int i = 0; i < COUNT_OF(MODULES); i++) {
        add_module(&writer, MODULES[i]);
    }
    if (extra_module) {
        add_module(&writer, (TensorSpec){.name = extra_module, .rank = 1, .shape = {64}});
    }
    Rng rng = rng_create(1);
    ByteView data = {.data = create_random_floats(&rng, writer.data_bytes / sizeof(float)),
                     .size = writer.data_bytes};
    StringBuffer header = safetensors_finish(&writer);
    ByteView parts[] = {{.data = allocation_list_add(&scratch, header.data), .size = header.length},
                        data};
    ASSERT_SUCCESS(file_create_directory(directory, &error));
    ASSERT_SUCCESS(
        file_write(FORMAT("%s/model.safetensors", directory), parts, COUNT_OF(parts), &error));
}

// The same for a ResNet-18 with the imagenet stem.
static inline void write_resnet(const char *directory, const char *extra_module) {
    Parameters parameters = {};
    ResNetShape shape = {.spec = &RESNET_18,
                         .stem = STEM_IMAGENET,
                         .image_size = 32,
                         .channel_count = 3,
                         .batch_size = 1,
                         .kernels = kernels_get_for_isa(cpu_get_isa(), PRECISION_F32)};
    resnet_destroy(resnet_create(&parameters, shape));
    if (extra_module) {
        parameters_add(&parameters, extra_module,
                       (Parameter){.name = "bias", .rank = 1, .shape = {64}});
    }
    parameters_allocate(&parameters);
    parameters_initialize_values(&parameters, rng_create(1));
    ASSERT_SUCCESS(file_create_directory(directory, &error));
    ASSERT_SUCCESS(
        parameters_save(&parameters, nullptr, FORMAT("%s/model.safetensors", directory), &error));
    parameters_deinit(&parameters);
}

// `images_per_class` images in each of the classes red and green.
static inline void write_class_images(const char *directory, int images_per_class) {
    for (int i = 0; i < 2 * images_per_class; i++) {
        write_color_jpeg(FORMAT("%s/%s/%d.jpg", directory, i % 2 ? "green" : "red", i), i % 2, i);
    }
}

// The file's bytes; released when the case ends.
static inline ByteView read_bytes(const char *path) {
    StringBuffer content;
    ASSERT_SUCCESS(file_read(path, SIZE_MAX, &content, &error));
    return (ByteView){.data = allocation_list_add(&scratch, content.data), .size = content.length};
}

static inline bool files_are_equal(const char *left_path, const char *right_path) {
    ByteView left = read_bytes(left_path);
    ByteView right = read_bytes(right_path);
    return left.size == right.size && memcmp(left.data, right.data, left.size) == 0;
}

static inline void flip_last_bit(const char *path) {
    ByteView content = read_bytes(path);
    ((char *)content.data)[content.size - 1] ^= 1;
    write_bytes(path, content.data, content.size);
}

// Replaces the first occurrence of `old_text` with `new_text` of the same length.
static inline void replace_in_file(const char *path, const char *old_text, const char *new_text) {
    ByteView content = read_bytes(path);
    char *match = memmem(content.data, content.size, old_text, strlen(old_text));
    EXPECT(match, "%s does not contain %s", path, old_text);
    memcpy(match, new_text, strlen(old_text));
    write_bytes(path, content.data, content.size);
}
