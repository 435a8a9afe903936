// Fails an operation at one allocation after another, and cancels it at one poll after another. The
// linker redirects the allocation functions and the clock here.
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>

#include "al/strategies/registry.h"
#include "core/base/exception.h"
#include "nn/math/eigen.h"
#include "tests/api/request_helpers.h"
#include "tests/support/dataset_fixtures.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

typedef enum {
    FAULT_NONE,
    FAULT_ALLOCATION,
    FAULT_CANCELLATION
} Fault;

static Fault active_fault;
static int failing_event_index;
static atomic_int event_count;

static bool should_fail(Fault fault) {
    return fault == active_fault && event_count++ == failing_event_index;
}

// Running out of memory may leak; cancellation may not. The setting is one of each thread.
static void set_leaks_permitted([[maybe_unused]] bool are_permitted) {
#ifdef __SANITIZE_ADDRESS__
#pragma omp parallel
    (are_permitted ? __lsan_disable : __lsan_enable)();
#endif
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap defines these names
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
int __real_posix_memalign(void **block, size_t alignment, size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *block, size_t size);
int __wrap_posix_memalign(void **block, size_t alignment, size_t size);
double __wrap_clock_get_seconds(void);

void *__wrap_calloc(size_t count, size_t size) {
    return should_fail(FAULT_ALLOCATION) ? nullptr : __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size) {
    return should_fail(FAULT_ALLOCATION) ? nullptr : __real_realloc(block, size);
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
    return should_fail(FAULT_ALLOCATION) ? ENOMEM : __real_posix_memalign(block, alignment, size);
}

// A second passes between readings, so that every check for cancellation polls the callback.
double __wrap_clock_get_seconds(void) {
    static atomic_int reading_count;
    return reading_count++;
}
// NOLINTEND(bugprone-reserved-identifier)

static bool poll_cancellation(void *) {
    return should_fail(FAULT_CANCELLATION);
}

typedef AlbaStatus (*Operation)(AlbaContext *context, const void *request, AlbaResult **result);

static AlbaStatus call_select(AlbaContext *context, const void *request, AlbaResult **result) {
    return alba_select(context, request, result);
}

static AlbaStatus call_embed(AlbaContext *context, const void *request, AlbaResult **result) {
    return alba_embed(context, request, result);
}

static AlbaStatus call_train(AlbaContext *context, const void *request, AlbaResult **result) {
    return alba_train(context, request, result);
}

static AlbaStatus call_run(AlbaContext *context, const void *request, AlbaResult **result) {
    file_remove_tree(((const AlbaRunRequest *)request)->out);
    return alba_run(context, request, result);
}

typedef struct {
    const char *name;
    Operation operation;
    const void *request;
    int max_trial_count; // for each kind of fault
} Subject;

static AlbaStatus call_with_fault(Subject subject, AlbaContext *context, Fault fault,
                                  int event_index) {
    failing_event_index = event_index;
    event_count = 0;
    active_fault = fault;
    OWNED(AlbaResult) *result = nullptr;
    AlbaStatus status = subject.operation(context, subject.request, &result);
    active_fault = FAULT_NONE;
    return status;
}

// Returns the number of events in a call that succeeds.
static int expect_recovery(Subject subject, Fault fault) {
    OWNED(AlbaContext) *context = create_context((AlbaSettings){.is_canceled = poll_cancellation});
    AlbaStatus status = call_with_fault(subject, context, fault, INT_MAX);
    EXPECT(status == ALBA_OK, "%s: %s", subject.name, alba_context_get_error(context));
    int total_count = event_count;
    AlbaStatus fault_status =
        fault == FAULT_ALLOCATION ? ALBA_ERROR_OUT_OF_MEMORY : ALBA_ERROR_CANCELED;
    int stride = CEIL_DIV(total_count, subject.max_trial_count);
    for (int index = 0; index < total_count; index += stride) {
        status = call_with_fault(subject, context, fault, index);
        // The count varies with the threads' schedule.
        AlbaStatus expected_status = event_count > index ? fault_status : ALBA_OK;
        EXPECT(status == expected_status, "%s, event %d: status %d: %s", subject.name, index,
               status, alba_context_get_error(context));
    }
    assert_int_equal(call_with_fault(subject, context, fault, INT_MAX), ALBA_OK);
    return total_count;
}

static void expect_recovery_from_each_fault(Subject subject) {
    set_leaks_permitted(true);
    expect_recovery(subject, FAULT_ALLOCATION);
    set_leaks_permitted(false);
    expect_recovery(subject, FAULT_CANCELLATION);
}

static Subject create_selection_subject(const AlbaSelectRequest *request) {
    return (Subject){.name = request->strategy,
                     .operation = call_select,
                     .request = request,
                     .max_trial_count = 10};
}

TEST(each_strategy_returns_from_faults) {
    const char *const *options = STRINGS("clustering.memberships=fuzzy");
    const char *const *refine_options = STRINGS("depth=1", "batches=9");
    for (int i = 0; i < STRATEGY_COUNT; i++) {
        AlbaSelectRequest request = create_request(STRATEGIES[i]->name);
        request.set = string_equals(request.strategy, "refine") ? refine_options : options;
        if (!string_equals(request.strategy, "external")) {
            expect_recovery_from_each_fault(create_selection_subject(&request));
        }
    }
}

static int count_polls(const char *strategy) {
    AlbaSelectRequest request = create_request(strategy);
    return expect_recovery(create_selection_subject(&request), FAULT_CANCELLATION);
}

TEST(lbfgs_polls_in_its_iterations) {
    constexpr int MIN_ITERATION_COUNT = 10;
    assert_true(count_polls("margin") > count_polls("random") + MIN_ITERATION_COUNT);
}

static bool solve_ring_graph(void) {
    size_t offsets[ROW_COUNT + 1] = {};
    int targets[2 * ROW_COUNT];
    float weights[2 * ROW_COUNT];
    for (int edge = 0; edge < 2 * ROW_COUNT; edge++) {
        int node = edge / 2;
        offsets[node + 1] = edge + 1;
        targets[edge] = (node + (edge % 2 ? 1 : ROW_COUNT - 1)) % ROW_COUNT;
        weights[edge] = 1;
    }
    SparseGraph graph = {.node_count = ROW_COUNT,
                         .edge_offsets = offsets,
                         .edge_targets = targets,
                         .edge_weights = weights};
    double eigenvalue;
    float eigenvector[ROW_COUNT];
    return laplacian_compute_eigenpairs(&graph, 1, &eigenvalue, eigenvector, &error);
}

TEST(arpack_after_cancellation_in_an_iteration_solves_again) {
    test_context.is_canceled = poll_cancellation;
    active_fault = FAULT_CANCELLATION;
    event_count = 0;
    failing_event_index = 10;
    Exception exception = {.is_final = true};
    CATCH_EXCEPTION(&exception, solve_ring_graph());
    active_fault = FAULT_NONE;
    assert_int_equal(exception.error.code, ERROR_CANCELED);
    ASSERT_SUCCESS(solve_ring_graph());
}

TEST(embedding_returns_from_faults) {
    for (int i = 0; i < 4; i++) {
        write_color_jpeg(FORMAT("photos/%d.jpg", i), i % 3, i);
    }
    AlbaEmbedRequest request = {.dataset = "photos", .model = "gradients"};
    expect_recovery_from_each_fault((Subject){
        .name = "embed", .operation = call_embed, .request = &request, .max_trial_count = 50});
}

TEST(training_returns_from_faults) {
    write_mnist_dataset(10, 10);
    AlbaTrainRequest request = {.dataset = "mnist", .set = STRINGS("learner.epochs=1")};
    expect_recovery_from_each_fault((Subject){
        .name = "train", .operation = call_train, .request = &request, .max_trial_count = 5});
}

TEST(run_returns_from_faults) {
    write_mnist_dataset(40, 10);
    AlbaRunRequest request = {
        .config_json = "{\"dataset\": \"mnist\", \"learner\": \"linear\", \"embedding\": "
                       "\"pixels\", \"seeds\": 1, \"strategies\": [\"margin\"], \"budgets\": "
                       "[{\"initial\": 20, \"query\": 5}]}",
        .out = "run",
    };
    expect_recovery_from_each_fault((Subject){
        .name = "run", .operation = call_run, .request = &request, .max_trial_count = 20});
}

RUN_CASES(CASE(each_strategy_returns_from_faults), CASE(lbfgs_polls_in_its_iterations),
          CASE(arpack_after_cancellation_in_an_iteration_solves_again),
          CASE(embedding_returns_from_faults), CASE(training_returns_from_faults),
          CASE(run_returns_from_faults))
