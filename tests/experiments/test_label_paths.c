// Which image an id, a path or a URL in a label file denotes.
#include <stdio.h>
#include <unistd.h>

#include "tests/experiments/label_helpers.h"

// Writes a distinct image for each of `paths`, which is separated by "|".
static void write_images(const char *paths) {
    char *remainder = FORMAT("%s", paths);
    for (int index = 0; remainder; index++) {
        write_color_jpeg(strsep(&remainder, "|"), index % 3, index);
    }
}

// The records of earlier calls are removed, so that only the paths decide.
static const char *describe_rows(const char *label_path, const char *rows) {
    file_remove_tree(FORMAT("%s/labels", context_get_current()->cache_directory));
    write_text(label_path, FORMAT("file,label\n%s", rows));
    return describe_labels("photos", label_path, nullptr, DESCRIBE_BY_FILE);
}

TEST(id_matches_the_only_image_with_that_stem) {
    write_images("photos/cat.0.jpg|photos/7.JPEG|photos/sub/7.jpg|photos/x.jpg|photos/x.png");
    assert_string_equal(describe_rows("l.csv", "cat.0,cat\n7,dog\nphotos\\sub\\7,fox\n"),
                        "7.JPEG=dog cat.0.jpg=cat sub/7.jpg=fox ");
    EXPECT_CONTAINS(describe_rows("l.csv", "x,cat\n"), "\"x\" could be several images");
    EXPECT_CONTAINS(describe_rows("l.csv", "cat,cat\n7.png,dog\n"), "none of the 2");
}

TEST(label_of_an_id_follows_its_renamed_image) {
    write_images("photos/1.jpg|photos/2.jpg");
    assert_string_equal(describe_rows("l.csv", "1,cat\n2,dog\n"), "1.jpg=cat 2.jpg=dog ");
    assert_int_equal(rename("photos/1.jpg", "photos/3.jpg"), 0);
    assert_int_equal(rename("photos/2.jpg", "photos/1.jpg"), 0);
    assert_string_equal(describe_labels("photos", "l.csv", nullptr, DESCRIBE_BY_FILE),
                        "1.jpg=dog 3.jpg=cat ");
}

TEST(bare_name_is_found_in_subdirectories_without_top_level_images) {
    write_images("photos/a/1.jpg|photos/b/2.jpg|photos/a/3.jpg|photos/b/3.jpg");
    assert_string_equal(describe_rows("l.csv", "1,cat\n2.jpg,dog\nc/1.jpg,fox\n"),
                        "a/1.jpg=cat b/2.jpg=dog ");
    EXPECT_CONTAINS(describe_rows("l.csv", "3,cat\n"), "could be several images");
    write_color_jpeg("photos/0.jpg", 0, 9);
    assert_string_equal(describe_rows("l.csv", "0.jpg,cat\n2.jpg,dog\n"), "0.jpg=cat ");
}

TEST(paths_may_be_relative_to_the_label_file) {
    write_images("photos/1.jpg|photos/a/1.jpg|photos/a/2.jpg|photos/b/2.jpg|photos/b/3.jpg");
    assert_string_equal(describe_rows("photos/a/metadata.csv", "1.jpg,cat\n3.jpg,dog\n"),
                        "a/1.jpg=cat ");
    assert_string_equal(describe_rows("photos/a/l.csv", "./1.jpg,cat\n2,dog\n"),
                        "a/1.jpg=cat a/2.jpg=dog ");
    assert_string_equal(describe_rows("photos/a/l.csv", "1.jpg,cat\nb/2.jpg,dog\n"),
                        "1.jpg=cat b/2.jpg=dog ");
    EXPECT_CONTAINS(describe_rows("photos/a/l.csv", "1.jpg,cat\n"), "could be several images");

    write_text("blobs/0123", "{\"file_name\": \"2.jpg\", \"label\": \"dog\"}\n");
    assert_int_equal(symlink("../../blobs/0123", "photos/b/metadata.jsonl"), 0);
    assert_string_equal(
        describe_labels("photos", "photos/b/metadata.jsonl", nullptr, DESCRIBE_BY_FILE),
        "b/2.jpg=dog ");
    EXPECT_CONTAINS(
        describe_labels("photos/a", "photos/b/metadata.jsonl", nullptr, DESCRIBE_BY_FILE),
        "none of the 1");
}

TEST(urls_match_by_their_path) {
    static const char *const formats[] = {
        "s3://bucket/photos/%s/a b+.jpg",
        "gs://photos/%s/a%%20b%%2B.jpg",
        "azure-blob://container/2024/renamed/%s/a b+.jpg",
        "https://host.invalid/v0/photos%%2F%s%%2Fa%%20b+.jpg?signature=a/b.jpg#top",
        "file:///C:/Users/me/photos/%s/a%%20b+.jpg",
        "/data/local-files/?d=Users%%5Cme%%5Cphotos%%5C%s%%5Ca%%20b%%2B.jpg",
        "http://host.invalid:8080/data/local-files/?d=Users\\me\\renamed\\%s\\a b+.jpg",
    };
    write_images("photos/x/a b+.jpg|photos/y/a b+.jpg");
    for (int index = 0; index < COUNT_OF(formats); index++) {
        const char *rows =
            FORMAT("%s,cat\n%s,dog\n", FORMAT(formats[index], "x"), FORMAT(formats[index], "y"));
        assert_string_equal(describe_rows("l.csv", rows), "x/a b+.jpg=cat y/a b+.jpg=dog ");
    }
}

TEST(urls_of_other_directories_with_equal_names_are_not_matched) {
    write_images("photos/1.jpg|photos/2.jpg|sibling/1.jpg");
    assert_string_equal(describe_rows("l.csv", "s3://b/photos/1.jpg,cat\ns3://b/other/2.jpg,dog\n"),
                        "1.jpg=cat ");
    assert_string_equal(describe_rows("l.csv", "/data/local-files/?d=me\\photos\\1.jpg,cat\n"
                                               "/data/local-files/?d=me\\other\\2.jpg,dog\n"),
                        "1.jpg=cat ");
    EXPECT_CONTAINS(describe_rows("l.csv", "s3://b/sibling/1.jpg,cat\n"), "none of the 1");
    EXPECT_CONTAINS(describe_rows("l.csv", "s3://b/2023/1.jpg,cat\ns3://b/2024/1.jpg,cat\n"),
                    "could be several images");
}

RUN_CASES(CASE(id_matches_the_only_image_with_that_stem),
          CASE(label_of_an_id_follows_its_renamed_image),
          CASE(bare_name_is_found_in_subdirectories_without_top_level_images),
          CASE(paths_may_be_relative_to_the_label_file), CASE(urls_match_by_their_path),
          CASE(urls_of_other_directories_with_equal_names_are_not_matched))
