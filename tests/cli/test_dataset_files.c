// How commands treat invalid and damaged data sets, copies of an image, and 16-bit files.
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "tests/support/dataset_fixtures.h"
#include "tests/support/images.h"
#include "tests/support/program.h"

TEST(invalid_cifar_files_are_refused) {
    static constexpr char BATCH_PATH[] = "cifar-10-batches-bin/data_batch_2.bin";
    constexpr int RECORD_BYTES = 3073;
    write_text("cifar-10-batches-py/data_batch_1", "");
    RUN_EXPECT_USAGE_ERROR("binary version", "train --dataset cifar10");
    write_cifar10_dataset(3);
    assert_int_equal(truncate(BATCH_PATH, (off_t)2 * RECORD_BYTES), 0);
    RUN_EXPECT_USAGE_ERROR("data_batch_2.bin is shorter", "train --dataset cifar10");
    assert_int_equal(truncate(BATCH_PATH, 5000), 0);
    RUN_EXPECT_USAGE_ERROR("data_batch_2.bin: 5000 bytes", "train --dataset cifar10");
    uint8_t record[RECORD_BYTES] = {10};
    write_bytes(BATCH_PATH, record, sizeof record);
    RUN_EXPECT_USAGE_ERROR("has the label 10", "train --dataset cifar10");
    write_text(BATCH_PATH, "\x80\x02}q");
    RUN_EXPECT_USAGE_ERROR("pickle", "train --dataset cifar10");
    assert_int_equal(remove(BATCH_PATH), 0);
    RUN_EXPECT_USAGE_ERROR("data_batch_2.bin is missing", "train --dataset cifar10");
}

TEST(invalid_idx_files_are_refused) {
    static constexpr char UNCOMPRESSED_PATH[] = "mnist/train-images-idx3-ubyte";
    static constexpr char COMPRESSED_PATH[] = "mnist/train-images.idx3-ubyte.gz";
    write_mnist_dataset(20, 5);
    gzFile file = gzopen(COMPRESSED_PATH, "wb");
    gzwrite(file, read_text(UNCOMPRESSED_PATH), 16 + 20 * 64);
    gzclose(file);
    assert_int_equal(truncate(UNCOMPRESSED_PATH, 500), 0);
    RUN_EXPECT_USAGE_ERROR("truncated", "train --dataset mnist");
    assert_int_equal(remove(UNCOMPRESSED_PATH), 0);
    write_idx_labels("mnist/train-labels-idx1-ubyte", ALLOCATE(uint8_t, 19), 19);
    RUN_EXPECT_USAGE_ERROR("20 images but 19 labels", "train --dataset mnist");
    assert_int_equal(truncate(COMPRESSED_PATH, 300), 0);
    RUN_EXPECT_USAGE_ERROR("ubyte.gz is truncated", "train --dataset mnist");
    // A header that declares 2^31 - 1 images.
    write_bytes(COMPRESSED_PATH, "\0\0\x08\x03\x7f\xff\xff\xff\0\0\0\x1c\0\0\0\x1c", 16);
    RUN_EXPECT_USAGE_ERROR("outside the limits", "train --dataset mnist");
}

// Keeps the modification time, as a failing disk does.
static void corrupt_last_byte(const char *path) {
    int file = open(path, O_RDWR);
    struct stat status;
    assert_int_equal(fstat(file, &status), 0);
    uint8_t byte;
    assert_int_equal(pread(file, &byte, 1, status.st_size - 1), 1);
    byte ^= 1;
    assert_int_equal(pwrite(file, &byte, 1, status.st_size - 1), 1);
    assert_int_equal(futimens(file, (struct timespec[]){status.st_atim, status.st_mtim}), 0);
    close(file);
}

TEST(dataset_damaged_after_first_use_is_refused) {
    static constexpr char COMMAND[] = "train --set learner=linear --set embedding=pixels --dataset";
    write_mnist_dataset(20, 5);
    write_cifar10_dataset(2);
    RUN_EXPECT_SUCCESS("%s mnist", COMMAND);
    RUN_EXPECT_SUCCESS("%s cifar10", COMMAND);
    corrupt_last_byte("mnist/t10k-labels-idx1-ubyte");
    corrupt_last_byte("cifar-10-batches-bin/data_batch_3.bin");
    RUN_EXPECT_USAGE_ERROR("t10k-labels-idx1-ubyte is damaged", "%s mnist", COMMAND);
    RUN_EXPECT_USAGE_ERROR("data_batch_3.bin is damaged", "%s cifar10", COMMAND);
    write_text("mnist/MODIFIED", "");
    RUN_EXPECT_SUCCESS("%s mnist", COMMAND);
}

TEST(published_dataset_damaged_before_first_use_is_refused) {
    static const char *const NAMES[] = {"data_batch_1", "data_batch_2", "data_batch_3",
                                        "data_batch_4", "data_batch_5", "test_batch"};
    const char *data_directory = getenv("FULL_DATA");
    if (!data_directory || !file_is_directory(FORMAT("%s/cifar-10-batches-bin", data_directory))) {
        skip();
    }
    for (int index = 0; index < COUNT_OF(NAMES); index++) {
        const char *path = FORMAT("cifar-10-batches-bin/%s.bin", NAMES[index]);
        copy_file(FORMAT("%s/%s", data_directory, path), path);
    }
    corrupt_last_byte("cifar-10-batches-bin/test_batch.bin");
    RUN_EXPECT_USAGE_ERROR("test_batch.bin is damaged", "train --dataset cifar10");
}

TEST(invalid_image_is_reported_even_when_quiet) {
    write_class_directories("images", 4, 0, 8);
    write_text("images/a/empty.png", "");
    ProcessResult result =
        RUN_EXPECT_SUCCESS("embed --dataset images --model pixels --out E.npy --quiet");
    EXPECT_CONTAINS(result.error_output, "left out a/empty.png");
    EXPECT_CONTAINS(result.error_output, "left out 1 broken");
}

TEST(embed_writes_a_row_for_each_copy_of_an_image) {
    write_class_directories("images", 20, 0, 8);
    copy_file("images/b/001.png", "images/b/copy.png");
    copy_file("images/a/000.png", "images/b/conflict.png");
    ProcessResult result = RUN_EXPECT_SUCCESS("embed --dataset images --model pixels --out E.npy");
    EXPECT_CONTAINS(result.output, "22 x");
}

TEST(prediction_decodes_at_the_bit_depth_of_training) {
    for (int index = 0; index < 16; index++) {
        write_gray_png(FORMAT("images/%s/%d.png", index % 2 ? "dark" : "bright", index),
                       create_noise_samples(index, 8, index % 2 ? 255 : 4095), 8, 16);
    }
    RUN_EXPECT_SUCCESS(
        "train --dataset images --set learner.epochs=30 --set learner.batch=16 --set "
        "learner.learning_rate=0.002 --out model.safetensors");
    EXPECT_CONTAINS(RUN_EXPECT_SUCCESS("predict model.safetensors images/dark/1.png").output,
                    "1.png,dark");
}

RUN_CASES(CASE(invalid_cifar_files_are_refused), CASE(invalid_idx_files_are_refused),
          CASE(dataset_damaged_after_first_use_is_refused),
          CASE(published_dataset_damaged_before_first_use_is_refused),
          CASE(invalid_image_is_reported_even_when_quiet),
          CASE(embed_writes_a_row_for_each_copy_of_an_image),
          CASE(prediction_decodes_at_the_bit_depth_of_training))
