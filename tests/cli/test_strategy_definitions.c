// The coverage strategies against their definitions, on an embedding of real images.
#include "core/formats/npy.h"
#include "tests/al/reference_scores.h"
#include "tests/support/program.h"

TEST(coverage_strategies_on_mnist_maximize_their_scores) {
    const char *data_directory = getenv("FULL_DATA");
    if (!data_directory || !file_is_directory(FORMAT("%s/mnist", data_directory))) {
        skip();
    }
    RUN_EXPECT_SUCCESS("embed --dataset mnist --data %s --model gradients --split test --out E.npy",
                       data_directory);
    StringBuffer contents = {};
    ASSERT_SUCCESS(file_read("E.npy", 1 << 30, &contents, &error));
    ByteView file = {.data = allocation_list_add(&scratch, contents.data), .size = contents.length};
    Array array;
    ASSERT_SUCCESS(npy_parse(file, &array, &error));
    Matrix points = {.data = array.data, .row_count = 800, .column_count = (int)array.shape[1]};
    expect_coverage_selections(create_reference(points, 6));
}

RUN_CASES(CASE(coverage_strategies_on_mnist_maximize_their_scores))
