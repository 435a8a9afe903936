#include "experiments/runner/task.h"

#include <math.h>

#include "al/algorithms/class_counts.h"
#include "core/base/context.h"
#include "experiments/runner/round_steps.h"

static constexpr int MAX_THUMBNAIL_COUNT = 16;
static constexpr int THUMBNAIL_SIZE = 96;

typedef struct {
    const int *row_indices;
    int row_count;
} PoolRows;

// What the loop carries from one round to the next.
typedef struct {
    const TaskRequest *request;
    TaskRecord *record;
    LearnerState *state;      // on the current labeled set
    TimedSelection selection; // that led to `state`; {} in round 0
} TaskProgress;

static bool owns_state(const TaskProgress *progress) {
    return progress->state != progress->request->initial_state;
}

static void task_progress_deinit(TaskProgress *progress) {
    if (owns_state(progress)) {
        learner_state_destroy(progress->state);
    }
    timed_selection_deinit(&progress->selection);
    task_record_destroy(progress->record);
}

// Call it once no stopped run could need the model again.
static void remove_checkpoint(const TaskProgress *progress) {
    if (owns_state(progress)) {
        learner_state_remove_checkpoint(progress->state);
    }
}

// The paths are borrowed from the data set.
static ImageList list_images(const Oracle *oracle, PoolRows rows, AllocationList *allocations) {
    const ImageSet *images = &oracle->dataset->images;
    int *ids = ALLOCATION_LIST_NEW(allocations, int, rows.row_count);
    for (int index = 0; index < rows.row_count; index++) {
        ids[index] = oracle->provider->subset.pool_ids[rows.row_indices[index]];
    }
    if (!image_set_is_file_backed(images)) {
        return (ImageList){.ids = ids, .image_count = rows.row_count};
    }
    const char **paths = ALLOCATION_LIST_NEW(allocations, const char *, rows.row_count);
    for (int index = 0; index < rows.row_count; index++) {
        paths[index] = images->file_paths[ids[index]];
    }
    return (ImageList){.paths = paths, .image_count = rows.row_count};
}

// Evaluates the current model, and records it with the rows that its round added or removed.
static bool record_round(TaskProgress *progress, PoolRows changed_rows, Error *error) {
    const Oracle *oracle = progress->request->oracle;
    LearnerState *state = progress->state;
    ScoreRecord score = {.accuracy = NAN};
    int generation = owns_state(progress) ? progress->request->runnable->generation : 0;
    if (progress->request->runnable->is_evaluated &&
        !round_get_or_compute_score(oracle, state, generation, &score, error)) {
        return false;
    }
    AllocationList *allocations = &progress->record->allocations;
    LabeledExamples examples = state->examples;
    int class_count = oracle->dataset->class_count;
    int *class_counts = count_labels_by_class(examples.labels, examples.example_count, class_count);
    RoundRecord round = {
        .labeled_count = examples.example_count,
        .class_counts = allocation_list_add(allocations, class_counts),
        .class_count = class_count,
        .selected_images = list_images(oracle, changed_rows, allocations),
        .notes = selection_notes_to_json(progress->selection.selection),
        .selection_seconds = progress->selection.seconds,
        .model_key = state->key,
        .score = score,
    };
    task_record_add_round(progress->record, round);
    return true;
}

// The record holds the thumbnails, so that a report needs no data set.
static bool record_thumbnails(TaskRecord *record, const Oracle *oracle, PoolRows rows,
                              Error *error) {
    const Dataset *dataset = oracle->dataset;
    int count = MIN(rows.row_count, MAX_THUMBNAIL_COUNT - record->thumbnail_count);
    for (int index = 0; index < count; index++) {
        int id = oracle->provider->subset.pool_ids[rows.row_indices[index]];
        AUTO_FREE char *url =
            image_set_create_thumbnail_url(&dataset->images, id, THUMBNAIL_SIZE, error);
        if (!url) {
            return false;
        }
        task_record_add_thumbnail(record, dataset->class_names[dataset->labels[id]], url);
    }
    return true;
}

static LearnerState *add_labels(const Oracle *oracle, LabeledExamples examples, PoolRows added,
                                Error *error) {
    int row_count = examples.example_count + added.row_count;
    AUTO_FREE int *row_indices = NEW(int, row_count);
    memcpy(row_indices, examples.row_indices, examples.example_count * sizeof(int));
    memcpy(row_indices + examples.example_count, added.row_indices, added.row_count * sizeof(int));
    return oracle_label_rows(oracle, row_indices, row_count, error);
}

static LearnerState *remove_labels(const Oracle *oracle, LabeledExamples examples, PoolRows removed,
                                   Error *error) {
    AUTO_FREE bool *is_removed = NEW(bool, oracle->provider->row_count);
    for (int index = 0; index < removed.row_count; index++) {
        is_removed[removed.row_indices[index]] = true;
    }
    AUTO_FREE int *row_indices = NEW(int, examples.example_count);
    int row_count = 0;
    for (int index = 0; index < examples.example_count; index++) {
        if (!is_removed[examples.row_indices[index]]) {
            row_indices[row_count++] = examples.row_indices[index];
        }
    }
    return oracle_label_rows(oracle, row_indices, row_count, error);
}

// Replaces the current state by one on the labeled set after `selected_rows`.
static bool advance_state(TaskProgress *progress, PoolRows selected_rows, Error *error) {
    const TaskRequest *request = progress->request;
    LabeledExamples examples = progress->state->examples;
    LearnerState *next_state = request->runnable->removed_fraction > 0
                                   ? remove_labels(request->oracle, examples, selected_rows, error)
                                   : add_labels(request->oracle, examples, selected_rows, error);
    if (!next_state) {
        return false;
    }
    remove_checkpoint(progress);
    if (owns_state(progress)) {
        learner_state_destroy(progress->state);
    }
    progress->state = next_state;
    return true;
}

static bool run_round(TaskProgress *progress, int round_number, Error *error) {
    const TaskRequest *request = progress->request;
    const RunnableTask *runnable = request->runnable;
    TimedSelection timed;
    if (!round_get_or_compute_selection(runnable, progress->state, round_number,
                                        progress->selection.selection, &timed, error)) {
        return false;
    }
    timed_selection_deinit(&progress->selection);
    progress->selection = timed;
    PoolRows selected_rows = {
        .row_indices = timed.selection->indices,
        .row_count = timed.selection->index_count,
    };
    if (!advance_state(progress, selected_rows, error)) {
        return false;
    }
    // An external program selects again in every run, which must not repeat the training.
    progress->state->should_store_model =
        round_number < runnable->task->round_count &&
        strategy_config_runs_program(runnable->strategy) &&
        (strategy_config_get_inputs(runnable->strategy) & INPUTS_FROM_LEARNER);
    if (!record_round(progress, selected_rows, error)) {
        return false;
    }
    return !request->records_thumbnails ||
           record_thumbnails(progress->record, request->oracle, selected_rows, error);
}

bool task_run(const TaskRequest *request, Error *error) {
    [[gnu::cleanup(task_progress_deinit)]] TaskProgress progress = {
        .request = request,
        .record = task_record_create(),
        .state = request->initial_state,
    };
    PoolRows initial_rows = {
        .row_indices = request->initial_state->examples.row_indices,
        .row_count = request->initial_state->examples.example_count,
    };
    if (!record_round(&progress, initial_rows, error)) {
        return false;
    }
    const ExperimentTask *task = request->runnable->task;
    for (int round_number = 1; round_number <= task->round_count; round_number++) {
        if (!context_check_not_canceled(error) || !run_round(&progress, round_number, error)) {
            return false;
        }
    }
    const DatasetContext *dataset_context = &request->runnable->pipeline->source->context;
    progress.record->machine = machine_get_current(dataset_context->precision.resolved);
    if (!task_record_write(&dataset_context->store, task->key, progress.record, error)) {
        return false;
    }
    remove_checkpoint(&progress);
    return true;
}

bool task_run_initial_steps(const TaskRequest *request, Error *error) {
    LearnerState *state = request->initial_state;
    if (!state->learner->is_expensive) {
        return true;
    }
    const RunnableTask *runnable = request->runnable;
    ScoreRecord score;
    if (runnable->is_evaluated &&
        !round_get_or_compute_score(request->oracle, state, 0, &score, error)) {
        return false;
    }
    if (runnable->task->round_count == 0 || strategy_config_runs_program(runnable->strategy)) {
        return true;
    }
    [[gnu::cleanup(timed_selection_deinit)]] TimedSelection timed = {};
    return round_get_or_compute_selection(runnable, state, 1, nullptr, &timed, error);
}
