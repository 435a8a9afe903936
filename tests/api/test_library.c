// The shared library, through its public header.
#include <fenv.h>
#include <float.h>
#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>

#include "tests/api/request_helpers.h"
#include "tests/cli/run_helpers.h"

static void expect_status(AlbaStatus status, AlbaStatus expected_status, AlbaContext *context,
                          const char *expected_message) {
    EXPECT(status == expected_status, "status %d: %s", status, alba_context_get_error(context));
    EXPECT_CONTAINS(alba_context_get_error(context), expected_message);
}

static void expect_ok(AlbaStatus status, AlbaContext *context) {
    expect_status(status, ALBA_OK, context, "");
}

static Json *parse_result(const AlbaResult *result) {
    return track_json(json_parse_trusted(alba_result_get_json(result)));
}

TEST(select_gives_the_indices_and_the_json_of_the_program) {
    OWNED(AlbaContext) *context = create_context((AlbaSettings){});
    for (const char *const *strategy = STRINGS("random", "badge", "typiclust", "auto"); *strategy;
         strategy++) {
        AlbaSelectRequest request = create_request(*strategy);
        request.set = STRINGS("learner.c=3");
        OWNED(AlbaResult) *result = nullptr;
        expect_ok(alba_select(context, &request, &result), context);
        ProcessResult program = RUN_EXPECT_SUCCESS(
            "select --strategy %s --budget %d --embeddings E.npy --labels Y.npy --seed 3 --set "
            "learner.c=3 --threads 2 --json",
            *strategy, BUDGET);
        const Json *expected = track_json(json_parse_trusted(program.output));
        assert_true(json_equals(parse_result(result), expected));
        int index_count;
        const int *indices = alba_result_get_indices(result, &index_count);
        assert_true(json_equals(track_json(json_from_ints(indices, index_count)),
                                json_get(expected, "rows")));
    }
}

static void expect_invalid_selection(AlbaSelectRequest request, const char *expected_message) {
    OWNED(AlbaContext) *context = create_context((AlbaSettings){});
    AlbaResult *result = (AlbaResult *)&request;
    expect_status(alba_select(context, &request, &result), ALBA_ERROR_INVALID_INPUT, context,
                  expected_message);
    assert_null(result);
}

TEST(select_with_invalid_request_names_the_member) {
    expect_invalid_selection((AlbaSelectRequest){}, "`strategy` is required");
    expect_invalid_selection((AlbaSelectRequest){.strategy = "random"},
                             "give `embeddings`, `probs` or");
    expect_invalid_selection(create_request("margn"), "`alba list`");
    AlbaSelectRequest valid = create_request("coreset");
    AlbaSelectRequest request = valid;
    request.budget = -1;
    expect_invalid_selection(request, "`budget` must be from 0");
    request = valid;
    request.embeddings.data = nullptr;
    expect_invalid_selection(request, "embeddings has a shape, but");
    request = valid;
    request.embeddings.rank = ALBA_MAX_RANK + 1;
    expect_invalid_selection(request, "embeddings has the rank 9");
    request = valid;
    request.embeddings.shape[0] = -1;
    expect_invalid_selection(request, "axis 0 has the length -1");
    request = valid;
    request.embeddings.shape[0] = request.embeddings.shape[1] = INT32_MAX;
    expect_invalid_selection(request, "too many elements");
    request = valid;
    request.labels.type = ALBA_UINT64 + 1;
    expect_invalid_selection(request, "the elements of labels");
}

TEST(operation_with_null_argument_or_invalid_threads_fails) {
    OWNED(AlbaContext) *context = create_context((AlbaSettings){.threads = -1});
    AlbaSelectRequest request = create_request("random");
    AlbaResult *result;
    assert_int_equal(alba_select(nullptr, &request, &result), ALBA_ERROR_INVALID_INPUT);
    expect_status(alba_select(context, nullptr, &result), ALBA_ERROR_INVALID_INPUT, context,
                  "`request`");
    expect_status(alba_select(context, &request, nullptr), ALBA_ERROR_INVALID_INPUT, context,
                  "`result`");
    expect_status(alba_select(context, &request, &result), ALBA_ERROR_INVALID_INPUT, context,
                  "`threads`");
}

static bool has_denormals(void) {
    volatile float min_normal = FLT_MIN;
    volatile float half = min_normal / 2;
    return half != 0;
}

static int get_test_rounding_mode(void) {
    return omp_get_thread_num() == 0 ? FE_UPWARD : FE_TOWARDZERO;
}

TEST(select_neither_depends_on_nor_changes_the_state_of_the_callers_threads) {
    OWNED(AlbaContext) *context = create_context((AlbaSettings){.threads = 3});
    AlbaSelectRequest request = create_request("typiclust");
    OWNED(AlbaResult) *expected = nullptr;
    expect_ok(alba_select(context, &request, &expected), context);

    omp_set_max_active_levels(4);
#pragma omp parallel
    {
        fesetenv(FE_DFL_ENV);
        fesetround(get_test_rounding_mode());
    }
    OWNED(AlbaResult) *result = nullptr;
    AlbaStatus status = alba_select(context, &request, &result);
    int unchanged_count = 0;
#pragma omp parallel reduction(+ : unchanged_count)
    unchanged_count += has_denormals() && fegetround() == get_test_rounding_mode();

    expect_ok(status, context);
    assert_int_equal(unchanged_count, 2);
    assert_int_equal(omp_get_max_threads(), 2);
    assert_int_equal(omp_get_max_active_levels(), 4);
    assert_string_equal(alba_result_get_json(result), alba_result_get_json(expected));
}

typedef struct {
    AlbaSelectRequest request;
    int thread_count;
    char *json; // nullptr if a call failed, or two calls differed
} SelectionJob;

static void *select_repeatedly(void *argument) {
    SelectionJob *job = argument;
    OWNED(AlbaContext) *context = create_context((AlbaSettings){.threads = job->thread_count});
    AUTO_FREE char *json = nullptr;
    for (int i = 0; i < 5; i++) {
        OWNED(AlbaResult) *result = nullptr;
        if (alba_select(context, &job->request, &result) != ALBA_OK) {
            return nullptr;
        }
        json = json ? json : string_copy(alba_result_get_json(result));
        if (!string_equals(json, alba_result_get_json(result))) {
            return nullptr;
        }
    }
    job->json = TAKE(json);
    return nullptr;
}

// Spectral clustering of this many rows calls ARPACK.
TEST(contexts_on_concurrent_threads_give_their_serial_results) {
    SelectionJob jobs[2];
    const char *expected_json[COUNT_OF(jobs)];
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        jobs[i] = (SelectionJob){.request = create_request("balanced"), .thread_count = i + 1};
        jobs[i].request.embeddings.shape[1] -= i;
        select_repeatedly(&jobs[i]);
        assert_non_null(jobs[i].json);
        expected_json[i] = allocation_list_add(&scratch, TAKE(jobs[i].json));
    }
    pthread_t threads[COUNT_OF(jobs)];
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        assert_int_equal(pthread_create(&threads[i], nullptr, select_repeatedly, &jobs[i]), 0);
    }
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        pthread_join(threads[i], nullptr);
    }
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        assert_non_null(jobs[i].json);
        assert_string_equal(allocation_list_add(&scratch, jobs[i].json), expected_json[i]);
    }
}

static void append_log(void *log, AlbaLogLevel, const char *message) {
    string_buffer_append_string(log, message);
}

TEST(log_callback_receives_rendered_messages) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer log = {};
    OWNED(AlbaContext) *context =
        create_context((AlbaSettings){.on_log = append_log, .user_data = &log});
    AlbaSelectRequest request = create_request("margin");
    OWNED(AlbaResult) *result = nullptr;
    expect_ok(alba_select(context, &request, &result), context);
    EXPECT_CONTAINS(log.data, "no `probs` given");
}

static bool has_program_started(void *) {
    return file_exists("started");
}

static void expect_no_child_process(void) {
    assert_int_equal(waitpid(-1, nullptr, WNOHANG), -1);
}

// It would sleep for longer than the test's timeout.
#define ENDLESS_COMMAND "[\"sh\", \"-c\", \"touch started; exec sleep 1000\"]"

TEST(cancellation_kills_an_external_strategy_and_leaves_the_context_usable) {
    OWNED(AlbaContext) *context =
        create_context((AlbaSettings){.is_canceled = has_program_started});
    AlbaSelectRequest request = create_request("external");
    request.set = STRINGS("command=" ENDLESS_COMMAND);
    OWNED(AlbaResult) *result = nullptr;
    expect_status(alba_select(context, &request, &result), ALBA_ERROR_CANCELED, context,
                  "canceled");
    expect_no_child_process();

    file_remove_tree("started");
    request = create_request("random");
    expect_ok(alba_select(context, &request, &result), context);
    assert_string_equal(alba_context_get_error(context), "");
}

TEST(cancellation_kills_the_jobs_of_a_run) {
    write_mnist_experiment(LINEAR_CONFIG);
    OWNED(AlbaContext) *context =
        create_context((AlbaSettings){.is_canceled = has_program_started});
    AlbaRunRequest request = {
        .config = "config.json",
        .jobs = 2,
        .set = STRINGS("strategies=[{\"name\": \"external\", \"command\": " ENDLESS_COMMAND "}]"),
    };
    AlbaResult *result;
    expect_status(alba_run(context, &request, &result), ALBA_ERROR_CANCELED, context, "canceled");
    expect_no_child_process();
}

TEST(run_in_two_jobs_writes_the_programs_results_and_returns_their_rows) {
    write_mnist_experiment(LINEAR_CONFIG);
    RUN_EXPECT_SUCCESS("run config.json --out baseline --threads 1");
    const char *expected_csv = read_text("baseline/results.csv");
    OWNED(AlbaContext) *context = create_context((AlbaSettings){});
    AlbaRunRequest request = {.config_json = LINEAR_CONFIG, .out = "library", .jobs = 2};
    OWNED(AlbaResult) *result = nullptr;
    expect_ok(alba_run(context, &request, &result), context);
    assert_string_equal(read_text("library/results.csv"), expected_csv);
    const Json *records = json_get(parse_result(result), "records");
    assert_int_equal(json_get_length(records), count_occurrences(expected_csv, "\n") - 1);
    assert_string_equal(json_get_string(json_get_first(records), "strategy"), "random");
    assert_true(json_is_null(json_get(json_get_first(records), "accuracy")));
    assert_int_equal(json_get_int(json_get_item(records, 1), "labeled"), 10);
}

TEST(run_finds_bundled_configs) {
    OWNED(AlbaContext) *context = create_context((AlbaSettings){});
    AlbaResult *result;
    assert_int_not_equal(alba_run(context, &(AlbaRunRequest){.config = "demo"}, &result), ALBA_OK);
    EXPECT_CONTAINS(alba_context_get_error(context), "`alba fetch fashion-mnist --data ");
    expect_status(alba_run(context, &(AlbaRunRequest){.config = "absent"}, &result),
                  ALBA_ERROR_NOT_FOUND, context, "no bundled config");
}

RUN_CASES(CASE(select_gives_the_indices_and_the_json_of_the_program),
          CASE(select_with_invalid_request_names_the_member),
          CASE(operation_with_null_argument_or_invalid_threads_fails),
          CASE(select_neither_depends_on_nor_changes_the_state_of_the_callers_threads),
          CASE(contexts_on_concurrent_threads_give_their_serial_results),
          CASE(log_callback_receives_rendered_messages),
          CASE(cancellation_kills_an_external_strategy_and_leaves_the_context_usable),
          CASE(cancellation_kills_the_jobs_of_a_run),
          CASE(run_in_two_jobs_writes_the_programs_results_and_returns_their_rows),
          CASE(run_finds_bundled_configs))
