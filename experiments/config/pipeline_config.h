// The settings that an experiment and a single command share: "dataset", "embedding", "learner",
// "clustering", "precision" and "backend".
#pragma once

#include "experiments/config/dataset_config.h"
#include "experiments/embeddings/clustering.h"
#include "experiments/embeddings/embedding_method.h"
#include "experiments/learners/learner.h"

typedef enum {
    // "dataset" and "embedding" may be lists. The caller has validated the keys of the object.
    PIPELINE_USE_EXPERIMENT,
    // One data set and one embedding, and no other keys. "test_share" defaults to 0.
    PIPELINE_USE_COMMAND,
    // The same, on a whole image directory with the user's labels. The default learner is linear.
    PIPELINE_USE_OWN_LABELS,
} PipelineUse;

typedef struct {
    DatasetConfig *datasets;
    int dataset_count;
    EmbeddingConfig *embeddings;
    int embedding_count;
    LearnerConfig learner; // still needs learner_config_init_for_images
    ClusteringConfig clustering;
    PrecisionSetting precision;
    Backend backend;
} PipelineConfig;

// The rows of "precision" and "backend" in an option table.
#define PIPELINE_PRECISION_OPTION                                                                  \
    {.name = "precision",                                                                          \
     .type = OPTION_CHOICE,                                                                        \
     .default_value = "\"auto\"",                                                                  \
     .help = "auto is bf16 where that is faster than f32",                                         \
     .choices = PRECISION_SETTING_CHOICES,                                                         \
     .field = OPTION_FIELD(PipelineConfig, precision)}
#define PIPELINE_BACKEND_OPTION                                                                    \
    {.name = "backend",                                                                            \
     .type = OPTION_CHOICE,                                                                        \
     .help =                                                                                       \
         "what computes convolutions and dense layers (default: auto, which is onednn with AMX)",  \
     .choices = BACKEND_CHOICES,                                                                   \
     .field = OPTION_FIELD(PipelineConfig, backend)}

[[nodiscard]] PipelineConfig *pipeline_config_create(const Json *user_options, PipelineUse use,
                                                     Error *error);
void pipeline_config_destroy(PipelineConfig *config);
DEFINE_CLEANUP(PipelineConfig, pipeline_config_destroy)

// Sets the canonical "dataset" and "embedding", as lists, and "learner" and "clustering".
void pipeline_config_set_json_keys(const PipelineConfig *config, Json *object);
