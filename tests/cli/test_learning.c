// Training must improve a model, which comparing a build with itself cannot show.
#include "tests/support/dataset_fixtures.h"
#include "tests/support/images.h"
#include "tests/support/program.h"

// Chance is 0.1; the measured accuracy is 0.58.
TEST(resnet_on_generated_digits_exceeds_accuracy_floor) {
    constexpr double min_accuracy = 0.4;
    write_mnist_dataset(300, 200);
    ProcessResult result = RUN_EXPECT_SUCCESS(
        "train --dataset mnist --set precision=f32 --seed 1 --json "
        "--set learner.epochs=15 --set learner.batch=50 --set learner.learning_rate=0.01");
    double accuracy = json_get_double(track_json(json_parse_trusted(result.output)), "accuracy");
    EXPECT(accuracy >= min_accuracy, "accuracy is %.3f, below %.3f", accuracy, min_accuracy);
}

static double train_small_resnet(const char *setting) {
    ProcessResult result = RUN_EXPECT_SUCCESS(
        "train --dataset mnist --set precision=f32 --set %s --seed 1 --json --set learner.size=14 "
        "--set learner.epochs=1 --set learner.batch=50 --set learner.learning_rate=0.01",
        setting);
    return json_get_double(track_json(json_parse_trusted(result.output)), "loss");
}

TEST(resnet_in_int16_and_on_onednn_follows_the_loss_of_native_f32) {
    write_mnist_dataset(100, 20);
    double expected_loss = train_small_resnet("backend=native");
    assert_true(expected_loss > 1);
    EXPECT_NEAR(train_small_resnet("backend=onednn"), expected_loss, 5e-3);
    EXPECT_NEAR(train_small_resnet("precision=int16"), expected_loss, 5e-2);
    RUN_EXPECT_USAGE_ERROR("cannot compute int16",
                           "train --dataset mnist --set backend=onednn --set precision=int16");
}

// Stripes of random direction and frequency, which crops and color jitter preserve. The generated
// digits are mostly noise, so two crops of one digit have too little in common.
static void write_stripe_images(int image_count) {
    constexpr int image_size = 16;
    Rng rng = rng_create(1);
    for (int image_index = 0; image_index < image_count; image_index++) {
        double angle = rng_next_int(&rng, 180) * M_PI / 180;
        double frequency = 0.6 + 0.01 * rng_next_int(&rng, 100);
        uint16_t samples[image_size * image_size];
        for (int row = 0; row < image_size; row++) {
            for (int column = 0; column < image_size; column++) {
                double phase = frequency * (row * sin(angle) + column * cos(angle));
                samples[row * image_size + column] = (uint16_t)(128 + 120 * sin(phase));
            }
        }
        write_gray_png(FORMAT("images/%03d.png", image_index), samples, image_size, 8);
    }
}

TEST(simclr_on_stripe_images_decreases_loss) {
    constexpr int epoch_count = 6;
    constexpr double max_loss_ratio = 0.9;
    write_stripe_images(128);
    ProcessResult result =
        RUN_EXPECT_SUCCESS("pretrain --dataset images --out simclr.safetensors --seed 1 --json "
                           "--set embedding.epochs=%d --set embedding.batch=32 "
                           "--set embedding.size=16 --set embedding.monitor=1",
                           epoch_count);
    const Json *curve = json_get(track_json(json_parse_trusted(result.output)), "curve");
    assert_int_equal(json_get_length(curve), epoch_count);
    double first_loss = json_get_double(json_get_item(curve, 0), "loss");
    double last_loss = json_get_double(json_get_item(curve, epoch_count - 1), "loss");
    EXPECT(last_loss < max_loss_ratio * first_loss, "the loss went from %.3f to %.3f", first_loss,
           last_loss);
}

RUN_CASES(CASE(resnet_on_generated_digits_exceeds_accuracy_floor),
          CASE(resnet_in_int16_and_on_onednn_follows_the_loss_of_native_f32),
          CASE(simclr_on_stripe_images_decreases_loss))
