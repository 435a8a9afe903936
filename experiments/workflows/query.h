// Selects which of the user's images to label next, and writes the files for labeling them.
#pragma once

#include "experiments/labeling/page.h"
#include "experiments/workflows/arguments.h"
#include "experiments/workflows/labeling_statistics.h"
#include "experiments/workflows/learning_curve.h"

typedef struct QueryRequest QueryRequest;

// What is left once a round has been labeled.
typedef struct {
    int candidate_count;
    bool can_save_model;
} NextStep;

struct [[gnu::designated_init]] QueryRequest {
    const char *image_directory;
    int budget;           // images for the strategy to select
    int validation_count; // images to draw at random, in addition
    const char *output_directory;
    StringArray label_paths;       // of all earlier rounds
    const char *class_list;        // "cat,dog", or nullptr
    LabelColumnNames column_names; // in the files of `label_paths`
    const char *strategy;
    // To the strategy's options, "learner", "embedding", "clustering" or "precision".
    StringArray assignments;
    int seed;
    // Optional. Spells the command that the page shows, in `allocations`.
    PageCommand (*format_next_command)(const QueryRequest *request, NextStep next_step,
                                       AllocationList *allocations);
};

typedef struct {
    // Relative to the image directory: the strategy's in the order of selection, then the
    // validation images.
    const char **paths;
    int selected_count;
    int validation_count;
    LabelingStatistics statistics;
    LearningCurve curve;
    PageCommand next_command;
    AllocationList allocations;
} QueryResult;

[[nodiscard]] bool workflow_query_images(const QueryRequest *request, QueryResult *result,
                                         Error *error);
void query_result_deinit(QueryResult *result);
Json *query_result_to_json(const QueryResult *result);

// Whether "key.path=value" sets a key of the pipeline, as opposed to an option of the strategy.
bool query_is_pipeline_assignment(const char *assignment);
