// The distributions of the augmentations, and thumbnails.
#include "data/codecs/data_url.h"
#include "data/image/preprocessing.h"
#include "tests/support/support.h"

constexpr int SAMPLE_COUNT = 4000;

TEST(random_crop_stays_inside_the_image_and_covers_the_area_range) {
    Image image = {.height = 200, .width = 200};
    Preprocessing preprocessing = {.image_size = 32, .augmentation = STRONG_AUGMENTATION};
    Rng rng = rng_create(1);
    double min_area_fraction = 1;
    double max_area_fraction = 0;
    for (int sample = 0; sample < SAMPLE_COUNT; sample++) {
        Box box = sample_train_transform(&preprocessing, &image, &rng).source;
        assert_in_range(box.top, 0, image.height - box.height);
        assert_in_range(box.left, 0, image.width - box.width);
        assert_true(fabs(log((double)box.width / box.height)) < log(4.0 / 3) + 0.02);
        double area_fraction = (double)(box.height * box.width) / (image.height * image.width);
        min_area_fraction = fmin(min_area_fraction, area_fraction);
        max_area_fraction = fmax(max_area_fraction, area_fraction);
    }
    EXPECT_NEAR(min_area_fraction, 0.2, 0.01);
    EXPECT_NEAR(max_area_fraction, 1, 0.03);
}

TEST(strong_augmentation_applies_jitter_and_grayscale_at_their_probabilities) {
    static const uint8_t COLOR[] = {150, 100, 50};
    Image image = {
        .pixels = COLOR, .height = 1, .width = 1, .channel_count = 3, .channel_stride = 1};
    Preprocessing preprocessing = {
        .image_size = 1,
        .channel_count = 3,
        .resize_size = 1,
        .stddev = {1, 1, 1},
        .augmentation = STRONG_AUGMENTATION,
    };
    float original[3];
    preprocessing_apply(&preprocessing, &image, nullptr, original);
    Rng rng = rng_create(1);
    int grayscale_count = 0;
    int unchanged_count = 0;
    for (int sample = 0; sample < SAMPLE_COUNT; sample++) {
        float pixel[3];
        preprocessing_apply(&preprocessing, &image, &rng, pixel);
        grayscale_count += pixel[0] == pixel[1] && pixel[1] == pixel[2];
        unchanged_count += pixel[0] == original[0] && pixel[2] == original[2];
    }
    EXPECT_NEAR((double)grayscale_count / SAMPLE_COUNT, 0.2, 0.025);
    EXPECT_NEAR((double)unchanged_count / SAMPLE_COUNT, (1 - 0.8) * (1 - 0.2), 0.025);
}

TEST(data_url_of_thumbnail_is_a_base64_jpeg) {
    Image image = image_from_pixels(ALLOCATE(uint8_t, 40 * 20 * 3), 20, 40, 3);
    Image thumbnail = image_create_thumbnail(&image, 10);
    const char *url = allocation_list_add(&scratch, image_encode_data_url(&thumbnail));
    assert_int_equal(thumbnail.height, 5);
    assert_int_equal(thumbnail.width, 10);
    image_deinit(&thumbnail);
    // "/9j/" encodes the JPEG signature.
    assert_true(string_starts_with(url, "data:image/jpeg;base64,/9j/"));
    assert_int_equal(strlen(strchr(url, ',') + 1) % 4, 0);
}

RUN_CASES(CASE(random_crop_stays_inside_the_image_and_covers_the_area_range),
          CASE(strong_augmentation_applies_jitter_and_grayscale_at_their_probabilities),
          CASE(data_url_of_thumbnail_is_a_base64_jpeg))
