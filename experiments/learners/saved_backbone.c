#include "experiments/learners/saved_backbone.h"

#include "data/datasets/batch.h"

float *saved_backbone_extract_features(const LoadRequest *request, AllocationList *allocations,
                                       Matrix *features, Error *error) {
    [[gnu::cleanup(loaded_backbone_deinit)]] LoadedBackbone loaded = {};
    NetworkPrecision precision = network_precision_resolve(PRECISION_SETTING_AUTO, BACKEND_AUTO);
    if (!model_load_backbone(request->files, 0, precision, &loaded, error)) {
        return nullptr;
    }
    int image_count = request->image_ids.count;
    int feature_count = loaded.backbone.feature_count;
    float *values =
        ALLOCATION_LIST_NEW_ALIGNED(allocations, float, (size_t)image_count *feature_count);
    BatchLoader loader = {.images = request->images, .preprocessing = loaded.preprocessing};
    ImageSource source = {.fill = batch_loader_fill, .context = &loader};
    if (!backbone_extract_features(&loaded.backbone, source, request->image_ids.ids, image_count,
                                   values, error)) {
        return nullptr;
    }
    *features = (Matrix){.data = values, .row_count = image_count, .column_count = feature_count};
    return values;
}
