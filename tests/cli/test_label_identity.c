// Which image a label belongs to, after images have been renamed, replaced or copied.
#include <stdio.h>
#include <unistd.h>

#include "tests/experiments/label_helpers.h"
#include "tests/support/program.h"

#define QUERY "query photos --set embedding=pixels "

constexpr int IMAGE_COUNT = 20;
static const char *const COLORS[] = {"red", "green", "blue"};

// The file number n holds the image (n - shift) mod IMAGE_COUNT, whose color is its index mod 3.
static int shift;

static const char *get_color(int file_number) {
    return COLORS[(file_number - shift + IMAGE_COUNT) % IMAGE_COUNT % 3];
}

static void write_images(int new_shift) {
    shift = new_shift;
    for (int index = 0; index < IMAGE_COUNT; index++) {
        write_color_jpeg(FORMAT("photos/%02d.jpg", (index + shift) % IMAGE_COUNT), index % 3,
                         index);
    }
}

static const char *format_rows(int first_number, int count) {
    const char *rows = "";
    for (int number = first_number; number < first_number + count; number++) {
        rows = FORMAT("%s%02d.jpg,%s\n", rows, number, get_color(number));
    }
    return rows;
}

static void write_rows(const char *path, const char *rows) {
    write_text(path, FORMAT("file,label\n%s", rows));
}

// Runs a round, fills in its picks.csv, and returns the rows.
static const char *run_and_label_round(const char *directory, const char *flags) {
    const Json *result = track_json(json_parse_trusted(
        RUN_EXPECT_SUCCESS(QUERY "--json --out %s %s", directory, flags).output));
    const char *rows = "";
    JSON_EACH (file_name, json_get(result, "picks")) {
        rows = FORMAT("%s%s", rows,
                      format_rows((int)strtol(json_as_string(file_name), nullptr, 10), 1));
    }
    write_rows(FORMAT("%s/picks.csv", directory), rows);
    return rows;
}

static const char *sort_rows(const char *rows) {
    const char *sorted = "";
    for (int number = 0; number < IMAGE_COUNT; number++) {
        const char *row = strstr(rows, FORMAT("%02d.jpg", number));
        sorted = row ? FORMAT("%s%.*s\n", sorted, (int)strcspn(row, "\n"), row) : sorted;
    }
    return sorted;
}

static const char *read_labels(const char *paths) {
    return describe_labels("photos", paths, nullptr, DESCRIBE_BY_FILE);
}

static void assert_correct_labels(const char *paths, int expected_count) {
    const char *actual = read_labels(paths);
    int correct_count = 0;
    for (int number = 0; number < IMAGE_COUNT; number++) {
        correct_count +=
            count_occurrences(actual, FORMAT("%02d.jpg=%s ", number, get_color(number)));
    }
    EXPECT(correct_count == expected_count && count_occurrences(actual, "=") == expected_count,
           "expected %d correct labels from %s: %s", expected_count, paths, actual);
}

static void assert_rejected(const char *paths, const char *expected_message) {
    const char *message = read_labels(paths);
    EXPECT_CONTAINS(message, expected_message);
}

TEST(picks_csv_follows_renumbered_images_without_the_cache) {
    write_images(0);
    const char *rows = run_and_label_round("round", "--budget 12");
    write_images(1);
    file_remove_tree("cache");
    assert_correct_labels("round/picks.csv", 12);
    file_remove_tree("cache");
    write_rows("round/picks.csv", sort_rows(rows));
    assert_correct_labels("round/picks.csv", 12);
}

TEST(copies_of_picks_csv_follow_renumbered_images) {
    write_images(0);
    const char *first_rows = run_and_label_round("round1", "--budget 8");
    const char *second_rows = run_and_label_round("round2", "--budget 4 --labels round1/picks.csv");
    write_rows("copy.csv", second_rows);
    write_rows("sorted.csv", sort_rows(first_rows));
    write_rows("joined.csv", FORMAT("%s%s", first_rows, second_rows));
    write_images(1);
    assert_correct_labels("copy.csv", 4);
    assert_correct_labels("sorted.csv", 8);
    assert_correct_labels("joined.csv", 12);
}

TEST(copy_of_picks_csv_follows_images_of_a_moved_directory) {
    write_images(0);
    write_rows("copy.csv", run_and_label_round("round", "--budget 8"));
    write_images(1);
    assert_int_equal(rename("photos", "moved"), 0);
    const char *actual = describe_labels("moved", "copy.csv", nullptr, DESCRIBE_BY_FILE);
    assert_int_equal(rename("moved", "photos"), 0);
    assert_string_equal(actual, read_labels("round/picks.csv"));
}

TEST(rounds_before_and_after_a_renumbering_combine) {
    write_images(0);
    const char *first_rows = run_and_label_round("round1", "--budget 10");
    write_rows("labels.csv", first_rows);
    assert_correct_labels("labels.csv", 10);
    write_images(3);
    const char *second_rows = run_and_label_round("round2", "--budget 10 --labels labels.csv");
    assert_correct_labels("round1/picks.csv round2/picks.csv", 20);
    write_rows("labels.csv", FORMAT("%s%s", first_rows, second_rows));
    assert_correct_labels("labels.csv", 20);
    write_rows("labels.csv", second_rows);
    assert_correct_labels("labels.csv", 10);
}

TEST(imported_file_follows_each_renumbering) {
    write_images(0);
    const char *rows = format_rows(0, 12);
    write_rows("labels.csv", rows);
    assert_correct_labels("labels.csv", 12);
    for (int new_shift = 1; new_shift < 5; new_shift++) {
        write_images(new_shift);
        assert_correct_labels("labels.csv", 12);
    }
    write_rows("elsewhere.csv", rows);
    assert_correct_labels("elsewhere.csv", 12);
    write_rows("labels.csv", FORMAT("%s%s", rows, format_rows(18, 2)));
    assert_correct_labels("labels.csv", 14);
}

TEST(rewritten_file_means_the_present_names) {
    for (int first_number = 0; first_number < 2; first_number++) {
        file_remove_tree("cache");
        write_images(0);
        write_rows("labels.csv", format_rows(0, 12));
        assert_correct_labels("labels.csv", 12);
        write_images(1);
        write_rows("labels.csv", format_rows(first_number, 12));
        assert_correct_labels("labels.csv", 12);
        assert_correct_labels("labels.csv", 12);
        write_images(5);
        assert_correct_labels("labels.csv", 12);
    }
}

TEST(picks_csv_rewritten_with_the_new_names_means_those_names) {
    write_images(0);
    const char *rows = run_and_label_round("round", "--budget 20");
    write_images(1);
    const char *new_rows = "";
    for (; *rows; rows = strchr(rows, '\n') + 1) {
        int number = ((int)strtol(rows, nullptr, 10) + 1) % IMAGE_COUNT;
        new_rows = FORMAT("%s%s", new_rows, format_rows(number, 1));
    }
    write_rows("round/picks.csv", new_rows);
    assert_correct_labels("round/picks.csv", 20);
    assert_correct_labels("round/picks.csv", 20);
}

TEST(file_edited_across_a_renumbering_is_rejected_until_its_rows_are_marked) {
    write_images(0);
    const char *rows = format_rows(0, 8);
    write_rows("labels.csv", rows);
    assert_correct_labels("labels.csv", 8);
    write_images(1);
    write_rows("labels.csv", FORMAT("%s%s", rows, format_rows(15, 1)));
    assert_rejected("labels.csv", "\"15.jpg\" could mean");
    write_text("labels.csv",
               FORMAT("file,label,content_hash\n%s15.jpg,%s,current\n", rows, get_color(15)));
    assert_correct_labels("labels.csv", 9);
}

TEST(replaced_image_is_unlabeled_until_its_row_is_marked) {
    write_images(0);
    write_rows("labels.csv", format_rows(0, 3));
    assert_correct_labels("labels.csv", 3);
    write_color_jpeg("photos/00.jpg", 0, 100);
    for (int repetition = 0; repetition < 2; repetition++) {
        assert_string_equal(read_labels("labels.csv"), "01.jpg=green 02.jpg=blue ");
    }
    const char *log =
        RUN_EXPECT_SUCCESS(QUERY "--budget 1 --labels labels.csv --out round").error_output;
    EXPECT_CONTAINS(log, "\"00.jpg\" has changed");
    EXPECT_CONTAINS(log, "\"content_hash\" to \"current\"");
    write_text("labels.csv",
               FORMAT("file,label,content_hash\n00.jpg,red,current\n%s", format_rows(1, 2)));
    assert_correct_labels("labels.csv", 3);
}

// Turns the tasks of a round into a JSON-MIN export with correct annotations.
static void write_export(const char *directory, bool keeps_hashes) {
    Json *rows = track_json(json_create_array());
    const char *tasks = read_text(FORMAT("%s/label-studio-tasks.json", directory));
    JSON_EACH (task, track_json(json_parse_trusted(tasks))) {
        Json *row = json_copy(json_get(task, "data"));
        int number = (int)strtol(json_get_string(row, "item_id"), nullptr, 10);
        json_add_string(row, "choice", get_color(number));
        if (!keeps_hashes) {
            json_remove(row, "content_hash");
        }
        json_append(rows, row);
    }
    ASSERT_SUCCESS(json_write("export.json", rows, &error));
}

TEST(export_follows_renumbered_images_without_the_cache) {
    write_images(0);
    run_and_label_round("round", "--budget 6");
    write_export("round", true);
    file_remove_tree("cache");
    write_images(1);
    assert_correct_labels("export.json", 6);
}

TEST(labels_of_a_sibling_directory_match_nothing) {
    write_images(0);
    write_rows("copy.csv", run_and_label_round("round", "--budget 6"));
    for (int number = 0; number < IMAGE_COUNT; number++) {
        write_color_jpeg(FORMAT("sibling/%02d.jpg", number), 0, 100 + number);
        write_color_jpeg(FORMAT("other/photos/%02d.jpg", number), 0, 100 + number);
    }
    static const char *const paths[] = {"round/picks.csv", "copy.csv", "export.json"};
    for (int index = 0; index < 2 * COUNT_OF(paths); index++) {
        write_export("round", index % 2);
        const char *message =
            describe_labels("sibling", paths[index / 2], nullptr, DESCRIBE_BY_ROW);
        EXPECT_CONTAINS(message, "none of the 6 labelled");
    }
    write_rows("absolute.csv",
               FORMAT("%s,red\n", (char *)allocation_list_add(
                                      &scratch, realpath("other/photos/00.jpg", nullptr))));
    assert_rejected("absolute.csv", "none of the 1 labelled");
    write_text("mixed.csv", "image,choice\n/data/local-files/?d=photos/00.jpg,red\n"
                            "/data/local-files/?d=remote/01.jpg,red\n"
                            "/data/local-files/?d=photos/removed/02.jpg,red\n");
    assert_string_equal(read_labels("mixed.csv"), "00.jpg=red ");
}

TEST(copies_of_an_image_share_one_label) {
    for (int index = 0; index < 8; index++) {
        write_color_jpeg(FORMAT("photos/%c%d.jpg", 'a' + index / 4, index % 4), index % 2,
                         index % 4);
    }
    write_rows("labels.csv", "b0.jpg,red\na1.jpg,green\nb1.jpg,green\nb2.jpg,?\n");
    assert_string_equal(read_labels("labels.csv"), "a0.jpg=red a1.jpg=green ");
    RUN_EXPECT_USAGE_ERROR("only 1 images", QUERY "--budget 2 --labels labels.csv --out round");
    RUN_EXPECT_SUCCESS(QUERY "--budget 1 --labels labels.csv --out round");
    assert_string_equal(read_text("round/picks.csv"), "file,label\na3.jpg,\n");
    write_rows("labels.csv", "a0.jpg,red\nb0.jpg,green\n");
    assert_rejected("labels.csv", "a0.jpg is \"red\" in labels.csv, row 2, but its copy b0.jpg");
}

TEST(damaged_manifest_is_rejected) {
    write_images(0);
    run_and_label_round("round", "--budget 4");
    assert_int_equal(truncate("round/picks.manifest.json", 60), 0);
    assert_rejected("round/picks.csv", "is damaged");
}

RUN_CASES(CASE(picks_csv_follows_renumbered_images_without_the_cache),
          CASE(copies_of_picks_csv_follow_renumbered_images),
          CASE(copy_of_picks_csv_follows_images_of_a_moved_directory),
          CASE(rounds_before_and_after_a_renumbering_combine),
          CASE(imported_file_follows_each_renumbering),
          CASE(rewritten_file_means_the_present_names),
          CASE(picks_csv_rewritten_with_the_new_names_means_those_names),
          CASE(file_edited_across_a_renumbering_is_rejected_until_its_rows_are_marked),
          CASE(replaced_image_is_unlabeled_until_its_row_is_marked),
          CASE(export_follows_renumbered_images_without_the_cache),
          CASE(labels_of_a_sibling_directory_match_nothing),
          CASE(copies_of_an_image_share_one_label), CASE(damaged_manifest_is_rejected))
