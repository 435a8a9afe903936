#include "tests/fuzz/parsers.h"

#include <assert.h>

#include "core/formats/npy.h"
#include "core/formats/safetensors.h"
#include "data/datasets/readers.h"
#include "data/datasets/registry.h"
#include "experiments/config/experiment_config.h"
#include "experiments/labeling/class_names.h"
#include "experiments/labeling/label_key.h"
#include "experiments/labeling/matching.h"

// Keeps the compiler from removing the reads.
static volatile double sink;

static void read_array(const Array *array, ByteView file) {
    int64_t count = array_get_element_count(array);
    const char *start = file.data;
    const char *data = array->data;
    assert(count >= 0 && data >= start && data + array_get_byte_count(array) <= start + file.size);
    AUTO_FREE float *values = NEW(float, count);
    array_to_floats(array, 0, count, values);
    sink = count ? array_get_element(array, count - 1) : 0;
    sink = array_format_shape(array).text[0];
}

static bool parse_npy(ByteView file, Error *error) {
    Array array;
    if (!npy_parse(file, &array, error)) {
        return false;
    }
    read_array(&array, file);
    return true;
}

static bool parse_safetensors(ByteView file, Error *error) {
    [[gnu::cleanup(safetensors_deinit)]] Safetensors tensors = {};
    if (!safetensors_parse(file, &tensors, error)) {
        return false;
    }
    Array tensor;
    JSON_EACH (entry, tensors.header) {
        if (safetensors_find_tensor(&tensors, json_get_key(entry), &tensor, error)) {
            read_array(&tensor, file);
        }
    }
    sink = json_get_length(safetensors_get_metadata(&tensors));
    return true;
}

static void read_dataset(const Dataset *dataset) {
    const ImageSet *images = &dataset->images;
    int sample_count = images->image_size * images->image_size * images->channel_count;
    for (int id = 0; id < images->image_count; id++) {
        assert(dataset->labels[id] >= 0 && dataset->labels[id] < dataset->class_count);
        sink = images->pixels[id][sample_count - 1];
    }
}

static bool parse_cifar(ByteView file, Error *error) {
    static const char *const kind_names[] = {"cifar10", "cifar100"};
    bool is_accepted = false;
    for (int i = 0; i < COUNT_OF(kind_names); i++) {
        OWNED(Dataset) *dataset = dataset_create_empty(dataset_find_kind(kind_names[i]));
        if (cifar_parse(dataset, file, error)) {
            read_dataset(dataset);
            is_accepted = true;
        }
    }
    return is_accepted;
}

// The input is the label file's length in one byte, the label file, and the image file. The labels
// are copied to a block of their own, so that the sanitizer detects a read past their end.
static bool parse_idx(ByteView file, Error *error) {
    const uint8_t *bytes = file.data;
    if (file.size == 0 || bytes[0] >= file.size) {
        return error_set_invalid_input(error, "the input is shorter than its label file");
    }
    size_t label_bytes = bytes[0];
    AUTO_FREE uint8_t *label_copy = NEW(uint8_t, label_bytes);
    memcpy(label_copy, bytes + 1, label_bytes);
    ByteView label_file = {.data = label_copy, .size = label_bytes};
    ByteView image_file = {.data = bytes + 1 + label_bytes, .size = file.size - 1 - label_bytes};
    OWNED(Dataset) *dataset = dataset_create_empty(dataset_find_kind("mnist"));
    if (!idx_parse(dataset, image_file, label_file, error)) {
        return false;
    }
    read_dataset(dataset);
    return true;
}

static bool parse_config(ByteView file, Error *error) {
    OWNED(Json) *user_config = json_parse(file.data, file.size, error);
    if (!json_is_object(user_config)) {
        return error_set_invalid_input(error, "the input is not a JSON object");
    }
    OWNED(ExperimentConfig) *config = experiment_config_create(user_config, error);
    if (!config) {
        return false;
    }
    OWNED(ExperimentConfig) *reparsed = experiment_config_create(config->json, error);
    assert(reparsed && json_equals(config->json, reparsed->json));
    return true;
}

// Matches the records to an image directory that does not exist, and infers their classes.
static bool resolve_labels(const LabelFile *file, Error *error) {
    const char *paths[] = {"a/1.jpg", "a/3.png", "b/2.jpg", "b/3.jpg", "b/=4.jpg", "b/\u00e9.jpg"};
    Hash hashes[] = {{.low = 1}, {.low = 2}, {.low = 3}, {.low = 4}, {.low = 5}, {.low = 5}};
    ImageSet images = {.image_count = COUNT_OF(paths),
                       .train_count = COUNT_OF(paths),
                       .root_directory = "",
                       .file_paths = paths,
                       .file_hashes = hashes,
                       .content_hashes = hashes};
    PathIndex index = path_index_create(&images, file->allocations);
    index.root_path = "/nonexistent/photos/";
    index.root_component = strstr(index.root_path, "/photos/");
    const PathMatch *matches = matching_match_records(&index, file);
    LabelUse *uses = ALLOCATION_LIST_NEW(file->allocations, LabelUse, file->record_count);
    int use_count = 0;
    for (int i = 0; i < file->record_count; i++) {
        const LabelRecord *record = &file->records[i];
        assert(matches[i].id >= AMBIGUOUS_IMAGE && matches[i].id < images.image_count);
        if (*record->label && label_key_compute(record->label, file->allocations)) {
            uses[use_count++] = (LabelUse){.spelling = record->label,
                                           .location = record->location,
                                           .image_path = matches[i].name};
        }
    }
    ClassList classes;
    return class_names_assign(uses, use_count, nullptr, file->allocations, &classes, error);
}

static bool parse_labels(ByteView content, Error *error) {
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    char *text = ALLOCATION_LIST_NEW(&allocations, char, content.size + 1);
    memcpy(text, content.data, content.size);
    LabelFile named_file = {.allocations = &allocations,
                            .path = "labels",
                            .requested_columns = {.file = "url", .label = "cat,dog"}};
    sink = label_file_parse(&named_file, text, content.size, error);
    LabelFile file = {.allocations = &allocations, .path = "labels"};
    return label_file_parse(&file, text, content.size, error) && resolve_labels(&file, error);
}

const FuzzedParser FUZZED_PARSERS[] = {
    {.name = "npy", .parse = parse_npy},
    {.name = "safetensors", .parse = parse_safetensors},
    {.name = "idx", .parse = parse_idx},
    {.name = "cifar", .parse = parse_cifar},
    {.name = "config", .parse = parse_config},
    {.name = "labels", .parse = parse_labels},
    {},
};
