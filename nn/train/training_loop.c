#include "nn/train/training_loop.h"

#include <assert.h>
#include <math.h>

#include "core/base/context.h"
#include "core/base/progress.h"
#include "nn/train/checkpoint.h"
#include "nn/train/collapse.h"

// An epoch has collapsed if every step of this many examples at its end has.
static constexpr int COLLAPSE_EXAMPLE_COUNT = 256;
// A network can recover from a collapse in its first epochs.
static constexpr int COLLAPSE_GRACE_EPOCH_COUNT = 4;

typedef struct {
    const TrainingRequest *request;
    AllocationList allocations;
    int steps_per_epoch;
    int *example_order; // the current epoch's permutation
    // The current batch. `batch_labels` is nullptr without labels.
    int *batch_ids;
    int *batch_labels;
    Rng *batch_streams;
    TrainingPosition position;
    Progress progress;
} TrainingLoop;

static void training_loop_init(TrainingLoop *loop, const TrainingRequest *request) {
    int batch_size = request->config.batch_size;
    int example_count = request->examples.example_count;
    assert(batch_size > 0 && example_count > 0);
    *loop = (TrainingLoop){
        .request = request,
        .steps_per_epoch = training_count_steps_per_epoch(example_count, batch_size),
    };
    loop->example_order =
        ALLOCATION_LIST_NEW(&loop->allocations, int, MAX(example_count, batch_size));
    loop->batch_ids = ALLOCATION_LIST_NEW(&loop->allocations, int, batch_size);
    loop->batch_streams = ALLOCATION_LIST_NEW(&loop->allocations, Rng, batch_size);
    if (request->examples.labels) {
        loop->batch_labels = ALLOCATION_LIST_NEW(&loop->allocations, int, batch_size);
    }
}

static void training_loop_deinit(TrainingLoop *loop) {
    allocation_list_deinit(&loop->allocations);
}

static TrainingState get_training_state(TrainingLoop *loop) {
    const TrainingRequest *request = loop->request;
    TrainingState state = {
        .position = &loop->position,
        .parameters = &request->objective->get_backbone(request->model)->parameters,
        .optimizer_state = optimizer_get_state(request->optimizer),
    };
    if (request->objective->get_state) {
        state.objective_state = request->objective->get_state(request->model);
    }
    return state;
}

static void shuffle_examples(TrainingLoop *loop, int epoch) {
    const TrainingRequest *request = loop->request;
    int example_count = request->examples.example_count;
    Rng rng = rng_derive_by_index(rng_derive_by_name(request->rng, "order"), epoch);
    rng_fill_permutation(&rng, loop->example_order, example_count);
    // A set that is smaller than a batch repeats.
    for (int i = example_count; i < request->config.batch_size; i++) {
        loop->example_order[i] = loop->example_order[i - example_count];
    }
}

static void gather_batch(TrainingLoop *loop, int epoch, int step) {
    const TrainingRequest *request = loop->request;
    int batch_size = request->config.batch_size;
    Rng epoch_rng = rng_derive_by_index(rng_derive_by_name(request->rng, "samples"), epoch);
    for (int i = 0; i < batch_size; i++) {
        int order_index = step * batch_size + i;
        int example_index = loop->example_order[order_index];
        loop->batch_ids[i] = request->examples.ids[example_index];
        loop->batch_streams[i] = rng_derive_by_index(epoch_rng, order_index);
        if (loop->batch_labels) {
            loop->batch_labels[i] = request->examples.labels[example_index];
        }
    }
}

static bool run_step(TrainingLoop *loop, int epoch, int step, double *loss, Error *error) {
    const TrainingRequest *request = loop->request;
    gather_batch(loop, epoch, step);
    double learning_rate =
        training_compute_learning_rate(&request->config, epoch, step, loop->steps_per_epoch);
    TrainingBatch batch = {
        .images = request->examples.images,
        .ids = loop->batch_ids,
        .labels = loop->batch_labels,
        .streams = loop->batch_streams,
        .example_count = request->config.batch_size,
        .epoch = epoch,
        .completed_fraction =
            (epoch + (double)step / loop->steps_per_epoch) / request->config.epoch_count,
        .gradient_callback = optimizer_begin_step(request->optimizer, learning_rate),
    };
    if (!request->objective->run_step(request->model, &batch, loss, error)) {
        return false;
    }
    if (!isfinite(*loss)) {
        return error_set_system(
            error, "training diverged: the loss is not finite in epoch %d; lower the learning rate",
            epoch + 1);
    }
    return true;
}

// The examples that the given number of epochs and further steps process.
static int64_t count_examples(const TrainingLoop *loop, int64_t epoch_count, int step_count) {
    return (epoch_count * loop->steps_per_epoch + step_count) * loop->request->config.batch_size;
}

static bool has_step_collapsed(const TrainingRequest *request) {
    const Backbone *backbone = request->objective->get_backbone(request->model);
    Matrix features = {.data = backbone->features,
                       .row_count = backbone->shape.batch_size,
                       .column_count = backbone->feature_count};
    return collapse_is_detected(features) ||
           collapse_is_detected(request->objective->get_outputs(request->model));
}

static bool is_collapse_checked(const TrainingRequest *request, int epoch) {
    return request->objective->get_outputs &&
           epoch >= MIN(COLLAPSE_GRACE_EPOCH_COUNT, request->config.epoch_count - 1);
}

static bool run_epoch(TrainingLoop *loop, Error *error) {
    const TrainingRequest *request = loop->request;
    int epoch = (int)loop->position.completed_epoch_count;
    shuffle_examples(loop, epoch);
    double mean_loss = 0;
    bool has_collapsed = is_collapse_checked(request, epoch);
    int first_checked_step =
        loop->steps_per_epoch - CEIL_DIV(COLLAPSE_EXAMPLE_COUNT, request->config.batch_size);
    for (int step = 0; step < loop->steps_per_epoch; step++) {
        double loss = 0;
        if (!context_check_not_canceled(error) || !run_step(loop, epoch, step, &loss, error)) {
            return false;
        }
        mean_loss += loss / loop->steps_per_epoch;
        if (has_collapsed && step >= first_checked_step) {
            has_collapsed = has_step_collapsed(request);
        }
        progress_update(&loop->progress, count_examples(loop, epoch, step + 1));
    }
    if (has_collapsed) {
        return error_set_system(error,
                                "training collapsed: all images have the same output in epoch %d; "
                                "lower the learning rate or the weight decay, or restore the "
                                "recipe's other settings",
                                epoch + 1);
    }
    loop->position = (TrainingPosition){.completed_epoch_count = epoch + 1, .loss = mean_loss};
    if (request->on_epoch_end) {
        return request->on_epoch_end(request->user_data, epoch, mean_loss, error);
    }
    return true;
}

static bool has_remaining_epochs(const TrainingLoop *loop) {
    return loop->position.completed_epoch_count < loop->request->config.epoch_count;
}

static bool run_remaining_epochs(TrainingLoop *loop, Error *error) {
    const TrainingRequest *request = loop->request;
    double checkpoint_time = clock_get_seconds();
    while (has_remaining_epochs(loop)) {
        if (!run_epoch(loop, error)) {
            return false;
        }
        bool is_checkpoint_due =
            clock_get_seconds() - checkpoint_time >= request->min_checkpoint_interval_seconds;
        if (request->checkpoint_path && is_checkpoint_due && has_remaining_epochs(loop)) {
            TrainingState state = get_training_state(loop);
            if (!training_state_save(&state, request->checkpoint_path, error)) {
                return false;
            }
            checkpoint_time = clock_get_seconds();
        }
    }
    return true;
}

bool training_run(const TrainingRequest *request, TrainingReport *report, Error *error) {
    [[gnu::cleanup(training_loop_deinit)]] TrainingLoop loop = {};
    training_loop_init(&loop, request);
    if (request->checkpoint_path) {
        TrainingState state = get_training_state(&loop);
        if (!training_state_restore(&state, request->checkpoint_path, error)) {
            return false;
        }
    }

    int64_t resumed_count = count_examples(&loop, loop.position.completed_epoch_count, 0);
    int64_t total_count = count_examples(&loop, request->config.epoch_count, 0);
    double start_time = clock_get_seconds();
    loop.progress = progress_start("training", "images", resumed_count, total_count);
    bool is_complete = run_remaining_epochs(&loop, error);
    progress_finish();
    if (!is_complete) {
        return false;
    }
    *report = (TrainingReport){
        .loss = loop.position.loss,
        .image_count = total_count - resumed_count,
        .seconds = clock_get_seconds() - start_time,
        .first_step_time = start_time,
    };
    return true;
}
