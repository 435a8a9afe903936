// The training images are recorded as a bottom-k sketch: the k smallest 64-bit content hashes,
// which are a uniform sample that does not depend on names or order. Up to k images it is exact.
// Of n > k images, an overlap of m is missed with a probability of about (1 - k/n)^m.
//
// The sketch's text is the ascending hashes in hexadecimal, without separators.
#include "experiments/models/model_provenance.h"

#include <inttypes.h>
#include <stdio.h>

constexpr int MAX_SKETCH_SIZE = 4096;
constexpr int HASH_DIGIT_COUNT = 16;

typedef struct {
    char digits[HASH_DIGIT_COUNT + 1];
} SketchEntry;

static SketchEntry format_sketch_entry(const ImageSet *images, int id) {
    SketchEntry entry;
    snprintf(entry.digits, sizeof entry.digits, "%0*" PRIx64, HASH_DIGIT_COUNT,
             images->content_hashes[id].low);
    return entry;
}

// With a fixed digit count, this is the numeric order.
static int compare_sketch_entries(const void *left, const void *right) {
    return memcmp(left, right, HASH_DIGIT_COUNT);
}

ModelProvenance model_provenance_from_images(const ImageSet *images, ImageIds training_images) {
    if (!image_set_is_file_backed(images) || training_images.count == 0) {
        return (ModelProvenance){};
    }
    AUTO_FREE SketchEntry *entries = NEW(SketchEntry, training_images.count);
    for (int index = 0; index < training_images.count; index++) {
        entries[index] = format_sketch_entry(images, training_images.ids[index]);
    }
    qsort(entries, training_images.count, sizeof *entries, compare_sketch_entries);
    StringBuffer sketch = {};
    for (int index = 0; index < MIN(training_images.count, MAX_SKETCH_SIZE); index++) {
        string_buffer_append(&sketch, entries[index].digits, HASH_DIGIT_COUNT);
    }
    return (ModelProvenance){.image_sketch = sketch.data};
}

Json *model_provenance_to_json(const ModelProvenance *provenance) {
    if (!provenance->is_pretrained && !provenance->image_sketch) {
        return nullptr;
    }
    Json *json = json_create_object();
    if (provenance->is_pretrained) {
        json_add_string(json, "key", hash_to_hex(provenance->pretraining_key).digits);
        json_add_number(json, "loss", provenance->loss);
    }
    if (provenance->image_sketch) {
        json_add_string(json, "image_sketch", provenance->image_sketch);
    }
    return json;
}

static ModelProvenance model_provenance_from_json(const Json *json) {
    const char *image_sketch = json_get_string(json, "image_sketch");
    return (ModelProvenance){
        .is_pretrained = json_get(json, "key") != nullptr,
        .pretraining_key = hash_from_hex(json_get_string(json, "key")),
        .loss = json_get_double(json, "loss"),
        .image_sketch = *image_sketch ? string_copy(image_sketch) : nullptr,
    };
}

ModelProvenance model_provenance_read(const ModelFiles *files) {
    const char *text = model_files_get_entry(files, MODEL_PROVENANCE_ENTRY);
    // The entry is optional, and the model's checksum detects damage to it.
    Error ignored;
    OWNED(Json) *json = json_parse(text, strlen(text), &ignored);
    return model_provenance_from_json(json);
}

void model_provenance_deinit(ModelProvenance *provenance) {
    free(provenance->image_sketch);
    *provenance = (ModelProvenance){};
}

static int find_sketched_image(const char *sketch, const ImageSet *images, ImageIds candidates) {
    size_t entry_count = strlen(sketch) / HASH_DIGIT_COUNT;
    for (int index = 0; index < candidates.count; index++) {
        SketchEntry entry = format_sketch_entry(images, candidates.ids[index]);
        if (bsearch(entry.digits, sketch, entry_count, HASH_DIGIT_COUNT, compare_sketch_entries)) {
            return candidates.ids[index];
        }
    }
    return NO_IMAGE;
}

bool model_provenance_check_held_out(const ModelFiles *files, const ImageSet *images,
                                     ImageIds held_out_images, Error *error) {
    [[gnu::cleanup(model_provenance_deinit)]] ModelProvenance provenance =
        model_provenance_read(files);
    if (!image_set_is_file_backed(images) || !provenance.image_sketch) {
        return true;
    }
    int id = find_sketched_image(provenance.image_sketch, images, held_out_images);
    if (id == NO_IMAGE) {
        return true;
    }
    return error_set_invalid_input(
        error,
        "it was trained on images that are held out for testing here, such as %s. Train it without "
        "them: run " OPERATION_NAME("pretrain " PARAMETER_NAME(
            "set") " dataset.test_share=...") " on this directory, with the test_share that is "
                                              "used here",
        images->file_paths[id]);
}
