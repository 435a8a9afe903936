// `alba evaluate`.
#include <stdio.h>

#include "tests/cli/color_helpers.h"

static void train_model(void) {
    write_color_photos(12);
    write_text("training.csv", "file,label\n0.jpg,red\n1.jpg,green\n2.jpg,blue\n");
    RUN_EXPECT_SUCCESS("train --dataset photos --labels training.csv --out model" PIXELS);
}

TEST(evaluate_with_labels_gives_recalls_and_confusions) {
    train_model();
    write_text("survey.csv", "frame,notes,hue\n3.jpg,a,Red\n6.jpg,b,Red\n4.jpg,c,Red\n"
                             "7.jpg,d,green\n5.jpg,e,=violet\n8.jpg,f,?\n");
    const Json *result = RUN_FOR_JSON("evaluate model photos --labels survey.csv --file-column "
                                      "frame --label-column hue --out confusion.csv");
    EXPECT_NEAR(json_get_double(result, "accuracy"), 3.0 / 5, 1e-12);
    EXPECT_NEAR(json_get_double(result, "balanced_accuracy"), (2.0 / 3 + 1 + 0) / 3, 1e-12);
    EXPECT_NEAR(json_get_double(json_get(result, "recall"), "red"), 2.0 / 3, 1e-12);
    assert_true(json_is_null(json_get(json_get(result, "recall"), "blue")));
    assert_string_equal(read_text("confusion.csv"),
                        "true_class,blue,green,red,'=violet\nblue,0,0,0,0\ngreen,0,1,0,0\n"
                        "red,0,1,2,0\n'=violet,1,0,0,0\n");
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("evaluate model photos --labels training.csv").output,
                    "that the model was not trained on");
}

TEST(evaluate_with_held_out_images_scores_only_those) {
    train_model();
    write_text("validation.csv",
               "file,label,alba_split\n3.jpg,red,validation\n4.jpg,red,validation\n");
    EXPECT_CONTAINS(
        RUN_EXPECT_SUCCESS("evaluate model photos --labels training.csv validation.csv").output,
        "Accuracy: 50.0% (95% interval 9.5 to 90.5), from 2 held-out images");
    static const char *const paths[] = {"train/red/0", "train/green/1", "train/red/2",
                                        "test/red/3",  "test/green/4",  "test/green/5"};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        write_color_jpeg(FORMAT("sorted/%s.jpg", paths[i]), i % COLOR_COUNT, 100 + i);
    }
    const Json *result = RUN_FOR_JSON("evaluate model sorted");
    assert_int_equal(json_get_int(result, "tested"), 3);
    EXPECT_NEAR(json_get_double(result, "accuracy"), 2.0 / 3, 1e-12);
}

TEST(evaluate_on_a_built_in_data_set_matches_train) {
    write_mnist_dataset(60, 40);
    const Json *trained =
        RUN_FOR_JSON("train --dataset mnist --labeled 12 --set learner=linear --out model" PIXELS);
    // A path would take precedence over the name.
    ASSERT_SUCCESS(file_create_directory("data", &error));
    assert_int_equal(rename("mnist", "data/mnist"), 0);
    EXPECT_NEAR(json_get_double(RUN_FOR_JSON("evaluate model mnist --data data"), "accuracy"),
                json_get_double(trained, "accuracy"), 1e-12);
}

TEST(evaluate_with_bad_input_fails_without_data_loss) {
    train_model();
    RUN_EXPECT_USAGE_ERROR("no labelled images", "evaluate model photos");
    RUN_EXPECT_USAGE_ERROR("need --labels", "evaluate model photos --label-column hue");
    RUN_EXPECT_USAGE_ERROR("no model", "evaluate absent photos --labels training.csv");
    write_text("animals.csv", "file,label\n0.jpg,cat\n1.jpg,dog\n");
    RUN_EXPECT_USAGE_ERROR("none of the labels'", "evaluate model photos --labels animals.csv");
    RUN_EXPECT_USAGE_ERROR("animals.csv",
                           "evaluate model photos --labels training.csv --out animals.csv");
    EXPECT_CONTAINS(read_text("animals.csv"), "cat");
}

RUN_CASES(CASE(evaluate_with_labels_gives_recalls_and_confusions),
          CASE(evaluate_with_held_out_images_scores_only_those),
          CASE(evaluate_on_a_built_in_data_set_matches_train),
          CASE(evaluate_with_bad_input_fails_without_data_loss))
