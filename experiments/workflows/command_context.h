// One data set, one seed and one pipeline, outside any experiment: what the workflows train, embed,
// pretrain and query operate on.
#pragma once

#include "experiments/config/pipeline_config.h"
#include "experiments/labeling/labels.h"
#include "experiments/workflows/arguments.h"

typedef struct {
    PipelineConfig *config;
    Dataset *dataset;
    uint64_t seed;
    Subset subset;         // the seed's pool and test set
    LearnerConfig learner; // with the defaults that depend on the images
    DatasetContext dataset_context;
    Trainer trainer;
} CommandContext;

typedef struct [[gnu::designated_init]] {
    // "dataset", "learner", "embedding", "clustering" and "precision"; may be nullptr.
    const Json *settings;
    const char *dataset;     // a name or a directory; nullptr if `settings` has the data set
    StringArray assignments; // override both
    // The data set is a directory without labels, and the default learner is the linear one.
    bool has_own_labels;
    bool has_optional_labels;   // a directory need not be sorted into valid classes
    const char *data_directory; // nullptr for the default
    int seed;
} CommandContextRequest;

[[nodiscard]] CommandContext *command_context_create(const CommandContextRequest *request,
                                                     Error *error);
// The same for a directory whose labels are the user's own.
[[nodiscard]] CommandContext *command_context_create_for_directory(const char *image_directory,
                                                                   StringArray assignments,
                                                                   int seed, Error *error);
// Destroy its feature providers and learner states first.
void command_context_destroy(CommandContext *context);
DEFINE_CLEANUP(CommandContext, command_context_destroy)

// Makes a training write checkpoints to the cache, and resume from them. Call it before
// command_context_create_provider.
void command_context_enable_checkpoints(CommandContext *context);
// The features of the context's pool.
FeatureProvider *command_context_create_provider(CommandContext *context, int class_count);
bool command_context_can_save_model(const CommandContext *context);
// Matches the label files to the context's images. `class_list` may be nullptr.
[[nodiscard]] bool command_context_read_labels(const CommandContext *context,
                                               StringArray label_paths,
                                               LabelColumnNames column_names,
                                               const char *class_list, Labels *labels,
                                               Error *error);

// The pool's labeled rows. The result borrows from `labels`.
LabeledExamples labels_get_pool_examples(const Labels *labels);
// Fails unless the training labels have two classes or more.
[[nodiscard]] bool labels_check_two_classes(const Labels *labels, Error *error);
