// Splits, copies, sizes and bit depths of image directories.
#include <unistd.h>

#include "data/datasets/registry.h"
#include "data/datasets/scan.h"
#include "data/datasets/subset.h"
#include "tests/support/dataset_fixtures.h"
#include "tests/support/images.h"

static Dataset *open_directory(const char *path, DirectoryLayout layout) {
    Dataset *dataset = dataset_open_directory(path, layout, &error);
    ASSERT_SUCCESS(dataset);
    return dataset;
}

static int read_first_sample(const Dataset *dataset, const char *path) {
    Image image;
    int id = image_set_find_file(&dataset->images, path);
    ASSERT_SUCCESS(image_set_load_image(&dataset->images, id, 0, &image, &error));
    int sample = image_get_sample(&image, 0, 0, 0);
    image_deinit(&image);
    return sample;
}

TEST(split_directories_are_never_classes) {
    static const char *const LAYOUTS[][2] = {
        {"training_set", "test_set"},
        {"seg_train/seg_train", "seg_test/seg_test"},
        {"Train Data", "Test Data"},
        {"trainset", "testset"},
        {"train2017", "val2017"},
        {"Training", "PublicTest"},
        {"data/train", "data/holdout"},
        {"train/images", "eval"},
        {"pool", "test"},
        {".", "test"},
    };
    for (int index = 0; index < COUNT_OF(LAYOUTS); index++) {
        write_class_directories(FORMAT("%d/%s", index, LAYOUTS[index][0]), 6, 0, 8);
        write_class_directories(FORMAT("%d/%s", index, LAYOUTS[index][1]), 4, 100, 8);
        for (DirectoryLayout layout = LAYOUT_SPLITS; layout <= LAYOUT_CLASSES; layout++) {
            Dataset *dataset = open_directory(FORMAT("%d", index), layout);
            EXPECT(dataset->images.train_count == 6 && dataset->images.image_count == 10, "%s",
                   LAYOUTS[index][0]);
            if (layout == LAYOUT_CLASSES) {
                assert_int_equal(dataset->class_count, 2);
                assert_string_equal(dataset->class_names[dataset->labels[9]], "b");
            }
            dataset_close(dataset);
        }
    }
}

TEST(splits_inside_class_directories_are_recognized) {
    static const char *const PATHS[] = {"a/train/0.png", "b/train/1.png", "a/test/2.png",
                                        "b/test/3.png"};
    for (int index = 0; index < COUNT_OF(PATHS); index++) {
        write_noise_png(FORMAT("images/%s", PATHS[index]), index, 8);
    }
    Dataset *dataset = open_directory("images", LAYOUT_CLASSES);
    assert_int_equal(dataset->images.train_count, 2);
    for (int id = 0; id < COUNT_OF(PATHS); id++) {
        assert_string_equal(dataset->images.file_paths[id], PATHS[id]);
        assert_int_equal(dataset->labels[id], id % 2);
    }
    dataset_close(dataset);
}

TEST(classes_named_with_split_keywords_stay_classes) {
    static const char *const NAMES[][2] = {
        {"freight_train", "test_tube"}, {"invalid", "valid"}, {"bus", "train"}};
    for (int index = 0; index < COUNT_OF(NAMES); index++) {
        write_noise_png(FORMAT("%d/%s/0.png", index, NAMES[index][0]), 0, 8);
        write_noise_png(FORMAT("%d/%s/1.png", index, NAMES[index][1]), 1, 8);
        Dataset *dataset = open_directory(FORMAT("%d", index), LAYOUT_CLASSES);
        assert_int_equal(dataset->images.train_count, 2);
        assert_string_equal(dataset->class_names[1], NAMES[index][1]);
        dataset_close(dataset);
    }
}

TEST(unlabeled_layout_holds_out_every_test_split_and_keeps_unsorted_images) {
    static const char *const PATHS[] = {"new/0.png", "train/1.png", "test/2.png", "val/3.png"};
    for (int index = 0; index < COUNT_OF(PATHS); index++) {
        write_noise_png(FORMAT("images/%s", PATHS[index]), index, 8);
    }
    Dataset *dataset = open_directory("images", LAYOUT_SPLITS);
    assert_int_equal(dataset->images.train_count, 2);
    for (int id = 0; id < COUNT_OF(PATHS); id++) {
        assert_int_equal(image_set_find_file(&dataset->images, PATHS[id]), id);
    }
    dataset_close(dataset);
}

TEST(test_directory_without_training_split_is_held_out) {
    write_noise_png("images/0.png", 0, 8);
    write_noise_png("images/test/1.png", 1, 8);
    for (DirectoryLayout layout = LAYOUT_SPLITS; layout <= LAYOUT_CLASSES; layout++) {
        Dataset *dataset = open_directory("images", layout);
        assert_int_equal(dataset->images.train_count, 1);
        assert_int_equal(dataset->images.image_count, 2);
        assert_string_equal(dataset->images.file_paths[0], "0.png");
        dataset_close(dataset);
    }
}

TEST(training_copy_of_a_spare_test_image_is_excluded_from_the_pool) {
    write_class_directories("images/train", 6, 0, 8);
    write_class_directories("images/val", 2, 100, 8);
    write_class_directories("images/test", 2, 4, 8);
    Dataset *dataset = open_directory("images", LAYOUT_CLASSES);
    Subset subset = subset_split_dataset(dataset, &(SubsetRule){});
    assert_int_equal(subset.pool_count, 4);
    assert_int_equal(subset.test_count, 2);
    subset_deinit(&subset);
    dataset_close(dataset);
}

TEST(defective_pixel_does_not_change_the_bit_depth) {
    uint16_t *samples = create_noise_samples(0, 16, 4095);
    samples[7] = UINT16_MAX;
    write_gray_png("images/0.png", samples, 16, 16);
    Dataset *dataset = open_directory("images", LAYOUT_FLAT);
    assert_int_equal(read_first_sample(dataset, "0.png"), 255);
    dataset_close(dataset);
}

TEST(copies_count_once_and_never_span_a_split) {
    write_class_directories("images", 20, 0, 8);
    for (int index = 0; index < 20; index++) {
        char class_name = "ab"[index % 2];
        copy_file(FORMAT("images/%c/%03d.png", class_name, index),
                  FORMAT("images/%c/copy%03d.png", class_name, index));
    }
    copy_file("images/a/000.png", "images/b/conflict.png");
    Dataset *dataset = open_directory("images", LAYOUT_CLASSES);
    Subset subset = subset_split_dataset(dataset, &(SubsetRule){.test_fraction = 0.2});
    assert_int_equal(subset.pool_count, 15);
    assert_int_equal(subset.test_count, 4);
    for (int row = 0; row < subset.pool_count; row++) {
        assert_null(strstr(dataset->images.file_paths[subset.pool_ids[row]], "/co"));
    }
    assert_int_equal(dataset_get_original_id(dataset, 0), NO_IMAGE);
    subset_deinit(&subset);
    dataset_close(dataset);
}

TEST(training_copy_of_a_test_image_is_excluded_from_the_pool) {
    write_class_directories("images/train", 6, 0, 8);
    write_class_directories("images/test", 2, 4, 8);
    Dataset *dataset = open_directory("images", LAYOUT_CLASSES);
    Subset subset = subset_split_dataset(dataset, &(SubsetRule){});
    assert_int_equal(subset.pool_count, 4);
    assert_int_equal(subset.test_count, 2);
    assert_int_equal(
        subset_find_pool_row(&subset, image_set_find_file(&dataset->images, "train/a/004.png")),
        -1);
    subset_deinit(&subset);
    dataset_close(dataset);
}

TEST(identity_ignores_container_and_metadata) {
    write_noise_png("images/0.png", 1, 8);
    const uint16_t *samples = create_noise_samples(1, 8, 255);
    StringBuffer pgm = {};
    string_buffer_append_format(&pgm, "P5 8 8 255\n");
    for (int index = 0; index < 64; index++) {
        string_buffer_append(&pgm, &(char){(char)samples[index]}, 1);
    }
    write_bytes("images/1.pgm", allocation_list_add(&scratch, pgm.data), pgm.length);
    write_color_jpeg("images/2.jpg", 0, 1);
    write_color_jpeg("images/4.jpg", 0, 2);
    StringBuffer jpeg;
    ASSERT_SUCCESS(file_read("images/2.jpg", 1 << 20, &jpeg, &error));
    StringBuffer commented = {};
    string_buffer_append(&commented, "\xff\xd8\xff\xfe\x00\x05tag", 9);
    string_buffer_append(&commented, (char *)allocation_list_add(&scratch, jpeg.data) + 2,
                         jpeg.length - 2);
    write_bytes("images/3.jpg", allocation_list_add(&scratch, commented.data), commented.length);

    Dataset *dataset = open_directory("images", LAYOUT_FLAT);
    assert_memory_equal(dataset->original_ids, ((int[]){0, 0, 2, 2, 4}), 5 * sizeof(int));
    dataset_close(dataset);
}

TEST(sixteen_bit_files_keep_contrast_and_relative_brightness) {
    for (int bit_depth = 8; bit_depth <= 16; bit_depth += 2) {
        int white = (1 << bit_depth) - 1;
        write_gray_png(FORMAT("%d/bright.png", bit_depth), create_noise_samples(0, 8, white), 8,
                       16);
        write_gray_png(FORMAT("%d/dark.png", bit_depth), create_noise_samples(1, 8, white / 8), 8,
                       16);
        Dataset *dataset = open_directory(FORMAT("%d", bit_depth), LAYOUT_FLAT);
        assert_int_equal(read_first_sample(dataset, "bright.png"), 255);
        assert_int_equal(read_first_sample(dataset, "dark.png"), 31);
        dataset_close(dataset);
    }
    write_gray_png("12/saturated.png", create_noise_samples(2, 8, 65535), 8, 16);
    Dataset *dataset = open_directory("12", LAYOUT_FLAT);
    assert_int_equal(read_first_sample(dataset, "bright.png"), 255);
    assert_int_equal(read_first_sample(dataset, "saturated.png"), 255);
    dataset_close(dataset);
}

TEST(file_changed_after_the_scan_is_refused) {
    write_noise_png("images/0.png", 0, 8);
    Dataset *dataset = open_directory("images", LAYOUT_FLAT);
    write_noise_png("images/0.png", 1, 8);
    Image image;
    assert_false(image_set_load_image(&dataset->images, 0, 0, &image, &error));
    EXPECT_CONTAINS(error.message, "0.png: it changed");
    dataset_close(dataset);
}

// Writes three training images and two test images.
static void write_split_directories(const char *training_directory, const char *test_directory) {
    for (int index = 0; index < 5; index++) {
        const char *split_directory = index < 3 ? training_directory : test_directory;
        const char *class_name = index % 2 ? "dog" : "cat";
        write_color_jpeg(FORMAT("%s/%s/%d.jpg", split_directory, class_name, index), 0, index);
    }
}

TEST(splits_with_usual_names_are_recognized) {
    static const char *const NAMES[][2] = {
        {"train", "validation"}, {"Train", "Test"}, {"training", "valid"}};
    for (int index = 0; index < COUNT_OF(NAMES); index++) {
        write_split_directories(FORMAT("%d/%s", index, NAMES[index][0]),
                                FORMAT("%d/%s", index, NAMES[index][1]));
        Dataset *dataset = open_directory(FORMAT("%d", index), LAYOUT_CLASSES);
        assert_int_equal(dataset->images.train_count, 3);
        assert_string_equal(dataset->class_names[1], "dog");
        dataset_close(dataset);
    }
}

TEST(training_split_beside_unknown_split_name_is_refused) {
    write_split_directories("images/train", "images/unseen");
    assert_null(dataset_open_directory("images", LAYOUT_CLASSES, &error));
    EXPECT_CONTAINS(error.message, "looks like a split");
}

TEST(test_split_in_one_unknown_directory_is_unlabeled) {
    write_class_directories("images/train", 4, 0, 8);
    write_noise_png("images/val/images/0.png", 10, 8);
    Dataset *dataset = open_directory("images", LAYOUT_CLASSES);
    assert_memory_equal(dataset->labels, ((int[]){0, 0, 1, 1, NO_LABEL}), 5 * sizeof(int));
    dataset_close(dataset);
}

TEST(unknown_test_class_is_refused_only_where_labels_are_required) {
    write_class_directories("images/train", 2, 0, 8);
    write_noise_png("images/test/a/0.png", 10, 8);
    write_noise_png("images/test/unknown/0.png", 11, 8);
    assert_null(dataset_open_directory("images", LAYOUT_CLASSES, &error));
    EXPECT_CONTAINS(error.message, "\"unknown\", which has no training images");
    Dataset *dataset = open_directory("images", LAYOUT_OPTIONAL_CLASSES);
    assert_memory_equal(dataset->labels, ((int[]){0, 1, 0, NO_LABEL}), 4 * sizeof(int));
    dataset_close(dataset);
}

TEST(unpaired_splits_have_no_classes_where_labels_are_optional) {
    write_split_directories("images/train", "images/unseen");
    Dataset *dataset = open_directory("images", LAYOUT_OPTIONAL_CLASSES);
    assert_int_equal(dataset->class_count, 0);
    assert_int_equal(dataset->images.image_count, 5);
    assert_int_equal(dataset->labels[0], NO_LABEL);
    dataset_close(dataset);
}

static void append_warning(void *user_data, LogLevel level, const char *message) {
    if (level == LOG_WARNING) {
        string_buffer_append_format(user_data, "%s\n", message);
    }
}

TEST(nested_directory_links_give_a_bounded_number_of_paths) {
    constexpr int depth = 12;
    write_text(FORMAT("level%d/file", depth), "");
    for (int level = 0; level < depth; level++) {
        ASSERT_SUCCESS(file_create_directory(FORMAT("level%d", level), &error));
        const char *target = FORMAT("../level%d", level + 1);
        assert_int_equal(symlink(target, FORMAT("level%d/a", level)), 0);
        assert_int_equal(symlink(target, FORMAT("level%d/b", level)), 0);
    }
    Scan scan;
    ASSERT_SUCCESS(scan_list_files("level0", (const char *[]){""}, 1, &scratch, &scan, &error));
    // Four visits to each of the last two links.
    assert_int_equal(scan.file_count, 8);
    assert_string_equal(scan.files[0].path, "a/a/a/a/a/a/a/a/a/a/a/a/file");
}

TEST(ids_and_labels_skip_files_that_are_no_valid_images) {
    static const char *const IMAGE_PATHS[] = {"train/a b/2.png", "train/a/10.JPEG", "train/a/9.jpg",
                                              "train/b/1.jpg", "test/b/x"};
    static const char *const OTHER_PATHS[] = {"train/a/.DS_Store", "train/a/._9.jpg",
                                              "train/b/Thumbs.db", "train/notes.txt",
                                              "train/b/new.heic"};
    for (int index = 0; index < COUNT_OF(IMAGE_PATHS); index++) {
        write_color_jpeg(FORMAT("images/%s", IMAGE_PATHS[index]), 0, index);
    }
    for (int index = 0; index < COUNT_OF(OTHER_PATHS); index++) {
        write_text(FORMAT("images/%s", OTHER_PATHS[index]), "not an image at all");
    }
    write_bytes("images/train/a/5.jpg", read_text("images/train/a/9.jpg"), 500);
    write_text("images/train/a/empty.png", "");
    assert_int_equal(symlink("..", "images/train/a/loop"), 0);
    // Files that have just changed are not cached.
    usleep(30'000);
    // The second pass reads the cache.
    for (int pass = 0; pass < 2; pass++) {
        StringBuffer warnings = {};
        test_context.on_log = append_warning;
        test_context.user_data = &warnings;
        Dataset *dataset = open_directory("images", LAYOUT_CLASSES);
        test_context.on_log = nullptr;
        const char *log = allocation_list_add(&scratch, warnings.data);
        EXPECT(log, "pass %d logged no warning", pass);
        EXPECT_CONTAINS(log, "left out train/a/5.jpg");
        EXPECT_CONTAINS(log, "left out 3 broken");
        assert_int_equal(dataset->images.image_count, 5);
        assert_int_equal(dataset->images.train_count, 4);
        for (int id = 0; id < COUNT_OF(IMAGE_PATHS); id++) {
            assert_string_equal(dataset->images.file_paths[id], IMAGE_PATHS[id]);
        }
        assert_memory_equal(dataset->labels, ((int[]){1, 0, 0, 2, 2}), 5 * sizeof(int));
        dataset_close(dataset);
    }
}

static bool is_always_canceled(void *) {
    return true;
}

TEST(scan_in_canceled_context_fails) {
    write_noise_png("images/0.png", 0, 8);
    test_context.is_canceled = is_always_canceled;
    assert_null(dataset_open_directory("images", LAYOUT_FLAT, &error));
    assert_int_equal(error.code, ERROR_CANCELED);
}

RUN_CASES(CASE(split_directories_are_never_classes),
          CASE(splits_inside_class_directories_are_recognized),
          CASE(classes_named_with_split_keywords_stay_classes),
          CASE(unlabeled_layout_holds_out_every_test_split_and_keeps_unsorted_images),
          CASE(test_directory_without_training_split_is_held_out),
          CASE(training_copy_of_a_spare_test_image_is_excluded_from_the_pool),
          CASE(defective_pixel_does_not_change_the_bit_depth),
          CASE(copies_count_once_and_never_span_a_split),
          CASE(training_copy_of_a_test_image_is_excluded_from_the_pool),
          CASE(identity_ignores_container_and_metadata),
          CASE(sixteen_bit_files_keep_contrast_and_relative_brightness),
          CASE(file_changed_after_the_scan_is_refused),
          CASE(splits_with_usual_names_are_recognized),
          CASE(training_split_beside_unknown_split_name_is_refused),
          CASE(nested_directory_links_give_a_bounded_number_of_paths),
          CASE(ids_and_labels_skip_files_that_are_no_valid_images),
          CASE(test_split_in_one_unknown_directory_is_unlabeled),
          CASE(unknown_test_class_is_refused_only_where_labels_are_required),
          CASE(unpaired_splits_have_no_classes_where_labels_are_optional),
          CASE(scan_in_canceled_context_fails))
