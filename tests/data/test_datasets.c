// The in-memory data sets, their subsets and their batches.
#include <stdio.h>
#include <zlib.h>

#include "data/datasets/batch.h"
#include "data/datasets/registry.h"
#include "data/datasets/subset.h"
#include "tests/support/dataset_fixtures.h"

static Dataset *open_dataset(const char *name, const char *data_directory) {
    Dataset *dataset = dataset_open(dataset_find_kind(name), data_directory, &error);
    ASSERT_SUCCESS(dataset);
    return dataset;
}

static Image load_image(const Dataset *dataset, int id) {
    Image image;
    ASSERT_SUCCESS(image_set_load_image(&dataset->images, id, 0, &image, &error));
    allocation_list_add(&scratch, image.owned_pixels);
    return image;
}

TEST(cifar10_records_are_planar_and_in_file_order) {
    write_cifar10_dataset(3);
    Dataset *dataset = open_dataset("cifar10", ".");
    assert_int_equal(dataset->images.image_count, 18);
    assert_int_equal(dataset->images.train_count, 15);
    assert_int_equal(dataset->class_count, 10);
    assert_int_equal(dataset->labels[4], 3);
    assert_int_equal(dataset->labels[17], 8);
    Image image = load_image(dataset, 4);
    assert_int_equal(image_get_sample(&image, 2, 5, 1), (1 + 1024 + 2 * 32 + 5 + 2) % 256);
    dataset_close(dataset);
}

TEST(cifar100_records_use_the_fine_label) {
    uint8_t record[3074] = {19, 99, 42};
    write_bytes("cifar-100-binary/train.bin", record, sizeof record);
    write_bytes("cifar-100-binary/test.bin", record, sizeof record);
    Dataset *dataset = open_dataset("cifar100", ".");
    assert_string_equal(dataset->class_names[dataset->labels[1]], "worm");
    Image image = load_image(dataset, 0);
    assert_int_equal(image_get_sample(&image, 0, 0, 0), 42);
    dataset_close(dataset);
}

TEST(idx_file_compressed_under_another_name_gives_the_same_images) {
    static constexpr char UNCOMPRESSED_PATH[] = "mnist/train-images-idx3-ubyte";
    write_mnist_dataset(20, 5);
    Dataset *uncompressed = open_dataset("mnist", ".");
    gzFile file = gzopen("mnist/train-images.idx3-ubyte.gz", "wb");
    gzwrite(file, read_text(UNCOMPRESSED_PATH), 16 + 20 * 64);
    gzclose(file);
    assert_int_equal(remove(UNCOMPRESSED_PATH), 0);
    Dataset *compressed = open_dataset("mnist", ".");
    assert_true(hash_equals(image_set_hash_image(&uncompressed->images, 19),
                            image_set_hash_image(&compressed->images, 19)));
    dataset_close(uncompressed);
    dataset_close(compressed);
}

TEST(published_datasets_have_their_known_counts_and_labels) {
    static const struct {
        const char *name;
        int train_count;
        int first_label;
        int first_class_size;
    } EXPECTED[] = {
        {.name = "cifar10", .train_count = 50'000, .first_label = 6, .first_class_size = 5000},
        {.name = "mnist", .train_count = 60'000, .first_label = 5, .first_class_size = 5923},
    };
    const char *data_directory = getenv("FULL_DATA");
    for (int index = 0; index < COUNT_OF(EXPECTED); index++) {
        const DatasetKind *kind = dataset_find_kind(EXPECTED[index].name);
        if (!data_directory ||
            !file_is_directory(FORMAT("%s/%s", data_directory, kind->directory))) {
            skip();
        }
        Dataset *dataset = open_dataset(kind->name, data_directory);
        int first_class_size = 0;
        for (int id = 0; id < dataset->images.train_count; id++) {
            first_class_size += dataset->labels[id] == 0;
        }
        assert_int_equal(dataset->images.train_count, EXPECTED[index].train_count);
        assert_int_equal(dataset->images.image_count, EXPECTED[index].train_count + 10'000);
        assert_int_equal(dataset->labels[0], EXPECTED[index].first_label);
        assert_int_equal(first_class_size, EXPECTED[index].first_class_size);
        dataset_close(dataset);
    }
}

TEST(subset_has_the_requested_class_counts_and_depends_on_the_seed) {
    constexpr int POOL_COUNT = 45;
    static const uint64_t SEEDS[] = {1, 1, 2};
    write_mnist_dataset(300, 100);
    Dataset *dataset = open_dataset("mnist", ".");
    int expected_counts[10] = {9, 0, 1, 2, 3, 4, 5, 6, 7, 8};
    SubsetRule rule = {.pool_includes_test = true, .class_counts = expected_counts};
    Subset subsets[COUNT_OF(SEEDS)];
    for (int index = 0; index < COUNT_OF(SEEDS); index++) {
        ASSERT_SUCCESS(subset_draw(dataset, &rule, SEEDS[index], &subsets[index], &error));
    }
    int actual_counts[10] = {};
    for (int row = 0; row < subsets[0].pool_count; row++) {
        actual_counts[dataset->labels[subsets[0].pool_ids[row]]]++;
    }
    assert_memory_equal(actual_counts, expected_counts, sizeof expected_counts);
    assert_int_equal(subsets[0].test_count, 0);
    assert_true(subsets[0].pool_ids[POOL_COUNT - 1] >= dataset->images.train_count);
    assert_memory_equal(subsets[0].pool_ids, subsets[1].pool_ids, POOL_COUNT * sizeof(int));
    assert_memory_not_equal(subsets[0].pool_ids, subsets[2].pool_ids, POOL_COUNT * sizeof(int));
    for (int index = 0; index < COUNT_OF(SEEDS); index++) {
        subset_deinit(&subsets[index]);
    }
    dataset_close(dataset);
}

TEST(subset_with_too_large_class_count_fails) {
    write_mnist_dataset(300, 100);
    Dataset *dataset = open_dataset("mnist", ".");
    SubsetRule rule = {.class_counts = (int[10]){200}};
    Subset subset;
    assert_false(subset_draw(dataset, &rule, 1, &subset, &error));
    assert_int_equal(error.code, ERROR_INVALID_INPUT);
    dataset_close(dataset);
}

constexpr int CIFAR_SIZE = 32;
constexpr int MAX_SHIFT = 4;
constexpr int SHIFT_COUNT = 2 * MAX_SHIFT + 1;
// A transform's index is (flip * SHIFT_COUNT + x shift) * SHIFT_COUNT + y shift, counted from 0.
constexpr int TRANSFORM_COUNT = 2 * SHIFT_COUNT * SHIFT_COUNT;
constexpr int IDENTITY_TRANSFORM_INDEX = MAX_SHIFT * SHIFT_COUNT + MAX_SHIFT;

static bool matches_transform(const Image *image, const DatasetKind *kind, int transform_index,
                              const float *actual) {
    int y_shift = transform_index % SHIFT_COUNT - MAX_SHIFT;
    int x_shift = transform_index / SHIFT_COUNT % SHIFT_COUNT - MAX_SHIFT;
    bool is_flipped = transform_index >= SHIFT_COUNT * SHIFT_COUNT;
    for (int i = 0; i < CIFAR_SIZE * CIFAR_SIZE * 3; i++) {
        int channel = i % 3;
        int column = i / 3 % CIFAR_SIZE;
        int y = i / 3 / CIFAR_SIZE + y_shift;
        int x = (is_flipped ? CIFAR_SIZE - 1 - column : column) + x_shift;
        bool is_inside = y >= 0 && y < CIFAR_SIZE && x >= 0 && x < CIFAR_SIZE;
        float sample = is_inside ? (float)image_get_sample(image, y, x, channel) : 0;
        float expected = (sample / 255 - kind->mean[channel]) / kind->stddev[channel];
        if (!(fabsf(actual[i] - expected) < 1e-5)) {
            return false;
        }
    }
    return true;
}

// Loads the first image, and returns the index of the transform that was applied to it.
static int identify_transform(const Dataset *dataset, const Rng *augmentation_stream) {
    BatchLoader loader = {
        .images = &dataset->images,
        .preprocessing = preprocessing_get_default(&dataset->images, CIFAR_SIZE),
    };
    int id = 0;
    float actual[CIFAR_SIZE * CIFAR_SIZE * 3];
    ASSERT_SUCCESS(batch_loader_fill(&loader, &id, 1, augmentation_stream, actual, &error));
    Image image = load_image(dataset, id);
    for (int index = 0; index < TRANSFORM_COUNT; index++) {
        if (matches_transform(&image, dataset->images.kind, index, actual)) {
            return index;
        }
    }
    fail_test(__FILE__, __LINE__, "the input is no shift and flip of the image");
}

TEST(cifar_augmentation_is_a_uniform_shift_over_black_and_a_flip) {
    constexpr int SAMPLE_COUNT = 1500;
    write_cifar10_dataset(1);
    Dataset *dataset = open_dataset("cifar10", ".");
    assert_int_equal(identify_transform(dataset, nullptr), IDENTITY_TRANSFORM_INDEX);
    int transform_counts[TRANSFORM_COUNT] = {};
    for (int seed = 0; seed < SAMPLE_COUNT; seed++) {
        Rng stream = rng_create(seed);
        transform_counts[identify_transform(dataset, &stream)]++;
    }
    for (int index = 0; index < TRANSFORM_COUNT; index++) {
        assert_in_range(transform_counts[index], 1, 25);
    }
    dataset_close(dataset);
}

TEST(mnist_augmentation_has_no_flip) {
    write_mnist_dataset(1, 1);
    Dataset *dataset = open_dataset("mnist", ".");
    assert_false(preprocessing_get_default(&dataset->images, 8).allow_horizontal_flip);
    dataset_close(dataset);
}

RUN_CASES(CASE(cifar10_records_are_planar_and_in_file_order),
          CASE(cifar100_records_use_the_fine_label),
          CASE(idx_file_compressed_under_another_name_gives_the_same_images),
          CASE(published_datasets_have_their_known_counts_and_labels),
          CASE(subset_has_the_requested_class_counts_and_depends_on_the_seed),
          CASE(subset_with_too_large_class_count_fails),
          CASE(cifar_augmentation_is_a_uniform_shift_over_black_and_a_flip),
          CASE(mnist_augmentation_has_no_flip))
