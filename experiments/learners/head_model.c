#include "experiments/learners/head_model.h"

HeadModel *head_model_create(int feature_count, int class_count) {
    size_t parameter_count = (size_t)class_count * (feature_count + 1);
    HeadModel *model =
        memory_allocate_zeroed(1, sizeof(HeadModel) + parameter_count * sizeof(float));
    model->feature_count = feature_count;
    return model;
}

void head_model_destroy(LearnerModel *model) {
    free(model);
}

LinearHead head_model_get_head(const LearnerModel *model) {
    const HeadModel *head_model = model;
    return (LinearHead){.parameters = head_model->parameters,
                        .feature_count = head_model->feature_count};
}
