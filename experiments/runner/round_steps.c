#include "experiments/runner/round_steps.h"

#include "core/base/progress.h"
#include "experiments/runner/rerun.h"
#include "experiments/runner/schedule.h"
#include "experiments/selection/dataset_pool.h"

static constexpr char SCORE_KIND[] = "score";
static constexpr char SELECTION_KIND[] = "choice";
// Faster work is repeated after a stop, which costs less than a file for each result.
static constexpr double MIN_STORED_WORK_SECONDS = 0.5;

static bool is_worth_storing(const LearnerState *state, double start_seconds) {
    return state->learner->is_expensive ||
           clock_get_seconds() - start_seconds > MIN_STORED_WORK_SECONDS;
}

static bool compute_score(const Oracle *oracle, LearnerState *state, ScoreRecord *score,
                          Error *error) {
    *score = (ScoreRecord){.has_machine = state->learner->is_expensive};
    double earlier_inference_seconds = state->inference_report.seconds;
    if (!oracle_evaluate_accuracy(oracle, state, &score->accuracy, error)) {
        return false;
    }
    score->training_seconds = state->training_report.seconds;
    score->testing_seconds = state->inference_report.seconds - earlier_inference_seconds;
    if (score->has_machine) {
        score->machine = machine_get_current(state->trainer->dataset_context->precision.resolved);
    }
    return true;
}

bool round_get_or_compute_score(const Oracle *oracle, LearnerState *state, int generation,
                                ScoreRecord *score, Error *error) {
    const Store *store = &state->provider->store;
    Hash key = rerun_extend_key(state->key, generation);
    OWNED(Json) *stored = nullptr;
    if (!store_get_json(store, SCORE_KIND, key, &stored, error)) {
        return false;
    }
    if (stored) {
        *score = score_record_from_json(stored);
        return true;
    }
    double start_seconds = clock_get_seconds();
    if (!compute_score(oracle, state, score, error)) {
        return false;
    }
    if (!is_worth_storing(state, start_seconds)) {
        return true;
    }
    OWNED(Json) *json = score_record_to_json(score);
    return store_put_json(store, SCORE_KIND, key, json, error);
}

void timed_selection_deinit(TimedSelection *timed) {
    selection_destroy(timed->selection);
    *timed = (TimedSelection){};
}

static Json *timed_selection_to_json(const TimedSelection *timed) {
    Json *json = selection_to_json(timed->selection);
    json_add_number(json, "seconds", timed->seconds);
    return json;
}

static TimedSelection timed_selection_from_json(const Json *json) {
    return (TimedSelection){
        .selection = selection_from_json(json),
        .seconds = json_get_double(json, "seconds"),
    };
}

static bool compute_selection_key(const RunnableTask *runnable, LearnerState *state,
                                  int round_number, const Selection *previous, Hash *key,
                                  Error *error) {
    LabeledExamples examples = state->examples;
    OWNED(Json) *previous_notes = selection_notes_to_json(previous);
    *key = round_extend_key_by_strategy(store_create_key(SELECTION_KIND), runnable->strategy);
    *key = strategy_config_extend_key_by_pool_size(*key, runnable->strategy,
                                                   state->provider->row_count);
    *key = rerun_extend_key(*key, runnable->generation);
    *key = hash_bytes(*key, examples.row_indices, examples.example_count * sizeof(int));
    *key = hash_number(*key, round_number);
    *key = hash_number(*key, runnable->task->query_count);
    *key = hash_json(*key, previous_notes);
    unsigned inputs = round_get_required_inputs(runnable->strategy, state->trainer->config);
    if (inputs & INPUTS_FROM_LEARNER) {
        *key = hash_join(*key, state->key);
    }
    return feature_provider_extend_key(state->provider, inputs, key, error);
}

static bool compute_selection(const RunnableTask *runnable, LearnerState *state, int round_number,
                              const Selection *previous, TimedSelection *timed, Error *error) {
    RoundRequest request = {
        .strategy = runnable->strategy,
        .round_number = round_number,
        .budget = MAX(runnable->task->query_count, 0),
        .previous_state = previous ? &previous->state : nullptr,
        .removed_fraction = runnable->removed_fraction,
    };
    double start_seconds = clock_get_seconds();
    timed->selection = select_round_batch(dataset_pool_get_view(state), &request, error);
    timed->seconds = clock_get_seconds() - start_seconds;
    return timed->selection != nullptr;
}

bool round_get_or_compute_selection(const RunnableTask *runnable, LearnerState *state,
                                    int round_number, const Selection *previous,
                                    TimedSelection *timed, Error *error) {
    *timed = (TimedSelection){};
    if (strategy_config_runs_program(runnable->strategy)) {
        return compute_selection(runnable, state, round_number, previous, timed, error);
    }
    Hash key;
    if (!compute_selection_key(runnable, state, round_number, previous, &key, error)) {
        return false;
    }
    const Store *store = &state->provider->store;
    OWNED(Json) *stored = nullptr;
    if (!store_get_json(store, SELECTION_KIND, key, &stored, error)) {
        return false;
    }
    if (stored) {
        *timed = timed_selection_from_json(stored);
        return true;
    }
    double start_seconds = clock_get_seconds();
    if (!compute_selection(runnable, state, round_number, previous, timed, error)) {
        return false;
    }
    if (!is_worth_storing(state, start_seconds) && !task_shares_selections(runnable)) {
        return true;
    }
    OWNED(Json) *json = timed_selection_to_json(timed);
    if (!store_put_json(store, SELECTION_KIND, key, json, error)) {
        timed_selection_deinit(timed);
        return false;
    }
    return true;
}
