// Calls workflows in this process, as a library's user would.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "experiments/workflows/predict.h"
#include "experiments/workflows/query.h"
#include "experiments/workflows/train.h"
#include "tests/support/dataset_fixtures.h"

constexpr int CLASS_COUNT = 2;
constexpr int IMAGE_COUNT = 12;
constexpr int LABELED_COUNT = 8;
static const char *const CLASS_NAMES[CLASS_COUNT] = {"red", "green"};
static const char *const LABEL_PATHS[] = {"labels.csv"};
static const char *const PIXEL_EMBEDDING[] = {"embedding=pixels"};

// Image i has class i % CLASS_COUNT. One further label matches no image, which is logged.
static void write_images_and_labels(void) {
    ASSERT_SUCCESS(file_create_directory("images", &error));
    const char *labels = "file,label\nabsent.jpg,red\n";
    for (int i = 0; i < IMAGE_COUNT; i++) {
        write_color_jpeg(FORMAT("images/%02d.jpg", i), i % CLASS_COUNT, i);
        if (i < LABELED_COUNT) {
            labels = FORMAT("%s%02d.jpg,%s\n", labels, i, CLASS_NAMES[i % CLASS_COUNT]);
        }
    }
    write_text("labels.csv", labels);
}

static TrainRequest create_train_request(void) {
    return (TrainRequest){
        .dataset = "images",
        .label_paths = {.items = LABEL_PATHS, .item_count = 1},
        .output_path = "model.safetensors",
        .assignments = {.items = PIXEL_EMBEDDING, .item_count = 1},
        .seed = 1,
    };
}

static void append_log_message(void *user_data, LogLevel, const char *message) {
    string_buffer_append_format(user_data, "%s\n", message);
}

// Redirects standard output and standard error to one file.
typedef struct {
    int saved_output;
    int saved_error_output;
} OutputCapture;

static OutputCapture start_capture(const char *path) {
    fflush(nullptr);
    OutputCapture capture = {
        .saved_output = dup(STDOUT_FILENO),
        .saved_error_output = dup(STDERR_FILENO),
    };
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_true(descriptor >= 0);
    dup2(descriptor, STDOUT_FILENO);
    dup2(descriptor, STDERR_FILENO);
    close(descriptor);
    return capture;
}

static void stop_capture(OutputCapture capture) {
    fflush(nullptr);
    dup2(capture.saved_output, STDOUT_FILENO);
    dup2(capture.saved_error_output, STDERR_FILENO);
    close(capture.saved_output);
    close(capture.saved_error_output);
}

TEST(train_then_predict_logs_to_callback_and_prints_nothing) {
    write_images_and_labels();
    StringBuffer log = {};
    Context context = test_context;
    context.on_log = append_log_message;
    context.user_data = &log;
    TrainRequest train_request = create_train_request();
    PredictRequest predict_request = {
        .model_path = "model.safetensors",
        .images = "images",
        .output_path = "predictions.csv",
    };
    TrainResult training = {};
    PredictResult prediction = {};

    OutputCapture capture = start_capture("captured.txt");
    ContextScope scope = context_enter(&context);
    bool has_succeeded = workflow_train_classifier(&train_request, &training, &error) &&
                         workflow_predict_labels(&predict_request, &prediction, &error);
    context_leave(&scope);
    stop_capture(capture);

    ASSERT_SUCCESS(has_succeeded);
    assert_string_equal(read_text("captured.txt"), "");
    assert_non_null(log.data);
    EXPECT_CONTAINS(log.data, "absent.jpg");

    assert_int_equal(training.labeled_count, LABELED_COUNT);
    assert_true(isnan(training.accuracy));
    assert_true(training.has_statistics);
    assert_int_equal(training.statistics.image_count, IMAGE_COUNT);
    assert_int_equal(training.statistics.class_count, CLASS_COUNT);
    assert_string_equal(training.statistics.classes[0].name, "green");
    assert_int_equal(training.statistics.classes[0].labeled_count, LABELED_COUNT / CLASS_COUNT);

    assert_int_equal(prediction.prediction_count, IMAGE_COUNT);
    for (int i = 0; i < IMAGE_COUNT; i++) {
        assert_string_equal(prediction.predictions[i].image_name, FORMAT("%02d.jpg", i));
        assert_string_equal(prediction.predictions[i].class_name, CLASS_NAMES[i % CLASS_COUNT]);
    }
    StringBuffer csv = predict_result_to_csv(&prediction);
    assert_string_equal(read_text("predictions.csv"), csv.data);

    string_buffer_deinit(&csv);
    string_buffer_deinit(&log);
    predict_result_deinit(&prediction);
    train_result_deinit(&training);
}

TEST(train_with_conflicting_parameters_names_them_without_flags) {
    TrainRequest request = create_train_request();
    request.labeled_count = 1;
    TrainResult result;
    assert_false(workflow_train_classifier(&request, &result, &error));
    assert_int_equal(error.code, ERROR_INVALID_INPUT);
    EXPECT_CONTAINS(error.message, PARAMETER_NAME("labeled"));
    assert_null(strstr(error.message, "--"));
}

TEST(query_of_all_unlabeled_images_reaches_full_coverage) {
    write_images_and_labels();
    QueryRequest request = {
        .image_directory = "images",
        .budget = IMAGE_COUNT - LABELED_COUNT,
        .output_directory = "round",
        .label_paths = {.items = LABEL_PATHS, .item_count = 1},
        .strategy = "random",
        .assignments = {.items = PIXEL_EMBEDDING, .item_count = 1},
        .seed = 1,
    };
    QueryResult result;
    ASSERT_SUCCESS(workflow_query_images(&request, &result, &error));
    assert_int_equal(result.selected_count, request.budget);
    const char *exported_csv = read_text("round/picks.csv");
    for (int i = 0; i < result.selected_count; i++) {
        assert_true(strtol(result.paths[i], nullptr, 10) >= LABELED_COUNT);
        EXPECT_CONTAINS(exported_csv, result.paths[i]);
    }
    assert_true(result.statistics.coverage < result.statistics.coverage_with_selection);
    EXPECT_NEAR(result.statistics.coverage_with_selection, 1, 1e-5);
    query_result_deinit(&result);
}

RUN_CASES(CASE(train_then_predict_logs_to_callback_and_prints_nothing),
          CASE(train_with_conflicting_parameters_names_them_without_flags),
          CASE(query_of_all_unlabeled_images_reaches_full_coverage))
