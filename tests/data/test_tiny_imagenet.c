// Tiny ImageNet's layout and its download, on generated files.
#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>

#include "data/codecs/jpeg.h"
#include "data/datasets/digest.h"
#include "data/datasets/registry.h"
#include "data/remote/fetch.h"
#include "tests/support/http_server.h"

#define ROOT "tiny-imagenet-200/"
#define ANNOTATIONS_PATH ROOT "val/val_annotations.txt"

static constexpr int IMAGE_SIZE = 64;

static ByteView create_jpeg(uint8_t value, int channel_count) {
    size_t sample_count = (size_t)IMAGE_SIZE * IMAGE_SIZE * channel_count;
    uint8_t *pixels = memset(NEW(uint8_t, sample_count), value, sample_count);
    [[gnu::cleanup(image_deinit)]] Image image =
        image_from_pixels(pixels, IMAGE_SIZE, IMAGE_SIZE, channel_count);
    StringBuffer jpeg = image_encode_jpeg(&image);
    return (ByteView){.data = allocation_list_add(&scratch, jpeg.data), .size = jpeg.length};
}

static void add_file(struct archive *writer, const char *path, ByteView content) {
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, path);
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, (la_int64_t)content.size);
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data, content.size);
    archive_entry_free(entry);
}

static ByteView create_archive(void) {
    constexpr size_t CAPACITY_BYTES = 1 << 16;
    char *bytes = ALLOCATE(char, CAPACITY_BYTES);
    size_t size_bytes;
    struct archive *writer = archive_write_new();
    archive_write_set_format_zip(writer);
    archive_write_open_memory(writer, bytes, CAPACITY_BYTES, &size_bytes);
    add_file(writer, ROOT "../escaped", byte_view_from_string("text"));
    add_file(writer, ROOT "wnids.txt", byte_view_from_string("n02\nn01\n"));
    add_file(writer, ROOT "train/n01/n01_boxes.txt",
             byte_view_from_string("n01_0.JPEG\t0\t0\t9\t9\n"));
    add_file(writer, ROOT "train/n01/images/n01_0.JPEG", create_jpeg(20, 1));
    add_file(writer, ROOT "train/n02/images/n02_0.JPEG", create_jpeg(60, 3));
    add_file(writer, ROOT "val/images/val_0.JPEG", create_jpeg(100, 3));
    add_file(writer, ROOT "val/images/val_1.JPEG", create_jpeg(140, 1));
    add_file(writer, ROOT "test/images/test_0.JPEG", create_jpeg(180, 3));
    add_file(writer, ANNOTATIONS_PATH,
             byte_view_from_string("val_1.JPEG\tn01\t0\t0\t9\t9\nval_0.JPEG\tn02\t0\t0\t9\t9\n"));
    archive_write_free(writer);
    return (ByteView){.data = bytes, .size = size_bytes};
}

static void download_dataset(void) {
    MockResponse response = {.head = "200 OK", .body = create_archive()};
    MockServer server = start_mock_server(&response, 1);
    Digest md5 = digest_compute(DIGEST_MD5, response.body);
    DatasetKind kind = *dataset_find_kind("tiny-imagenet");
    kind.download_source = (DownloadSource){.base_url = server.url,
                                            .files = {{.name = "images.zip", .md5 = md5.digits}}};
    ASSERT_SUCCESS(dataset_download(&kind, nullptr, ".", &error));
    expect_all_responses_sent(server);
}

static Dataset *open_dataset(void) {
    return dataset_open(dataset_find_kind("tiny-imagenet"), ".", &error);
}

static void expect_open_failure(const char *expected_message) {
    assert_null(open_dataset());
    EXPECT_CONTAINS(error.message, expected_message);
}

TEST(downloaded_dataset_has_sorted_classes_and_annotated_test_images) {
    static constexpr int EXPECTED_LABELS[] = {0, 1, 1, 0};
    download_dataset();
    assert_false(file_exists("escaped"));
    OWNED(Dataset) *dataset = open_dataset();
    ASSERT_SUCCESS(dataset);
    assert_int_equal(dataset->class_count, 2);
    assert_string_equal(dataset->class_names[0], "n01");
    assert_int_equal(dataset->images.train_count, 2);
    assert_int_equal(dataset->images.image_count, COUNT_OF(EXPECTED_LABELS));
    assert_int_equal(dataset->images.image_size, IMAGE_SIZE);
    assert_int_equal(dataset->images.channel_count, 3);
    assert_memory_equal(dataset->labels, EXPECTED_LABELS, sizeof EXPECTED_LABELS);
}

TEST(inconsistent_dataset_is_refused_and_downloaded_again) {
    download_dataset();
    write_text(ANNOTATIONS_PATH, "val_0.JPEG\tn02\n");
    expect_open_failure("no line for val/images/val_1.JPEG");
    write_text(ANNOTATIONS_PATH, "val_0.JPEG\tn03\n");
    expect_open_failure("\"n03\", which is not in wnids.txt");
    write_text(ANNOTATIONS_PATH, "val_2.JPEG\tn01\n");
    expect_open_failure("val_2.JPEG is missing");
    assert_int_equal(remove(ROOT "train/n02/images/n02_0.JPEG"), 0);
    expect_open_failure("no image of the class n02");
    download_dataset();
    file_create_marker(FORMAT(ROOT "%s", DATASET_INCOMPLETE_MARKER));
    expect_open_failure("was interrupted");
    download_dataset();
}

RUN_CASES(CASE(downloaded_dataset_has_sorted_classes_and_annotated_test_images),
          CASE(inconsistent_dataset_is_refused_and_downloaded_again))
