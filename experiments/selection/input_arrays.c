#include "experiments/selection/input_arrays.h"

#include <math.h>

#include "data/datasets/dataset.h"

// Half-precision probabilities miss a sum of 1 by up to a percent.
constexpr double PROBABILITY_SUM_TOLERANCE = 0.02;

static bool set_row_count(ValidatedArrays *validated, const char *name, int64_t row_count,
                          Error *error) {
    if (validated->row_count_source && row_count != validated->row_count) {
        return error_set_invalid_input(error, "%s has %lld rows, and %s has %d", name,
                                       (long long)row_count, validated->row_count_source,
                                       validated->row_count);
    }
    validated->row_count_source = name;
    validated->row_count = (int)row_count;
    return true;
}

static bool read_embeddings(ValidatedArrays *validated, const InputArrays *arrays, Error *error) {
    NamedArray input = arrays->embeddings;
    if (!feature_matrix_init(&validated->features, input.array, input.name, arrays->embeddings_file,
                             error)) {
        return false;
    }
    return set_row_count(validated, input.name, validated->features.matrix.row_count, error);
}

static bool check_distribution(const float *probabilities, int class_count, const char *name,
                               int64_t row_index, Error *error) {
    double sum = 0;
    bool has_negative_value = false;
    for (int i = 0; i < class_count; i++) {
        sum += probabilities[i];
        has_negative_value |= probabilities[i] < 0;
    }
    if (!isfinite(sum)) {
        return error_set_invalid_input(error, "%s: row %lld holds a NaN or an infinity", name,
                                       (long long)row_index);
    }
    if (has_negative_value || fabs(sum - 1) > PROBABILITY_SUM_TOLERANCE) {
        return error_set_invalid_input(
            error,
            "%s: row %lld %s, so these look like logits or scores, not probabilities; "
            "apply a softmax first",
            name, (long long)row_index,
            has_negative_value ? "has a negative value" : "does not add up to 1");
    }
    return true;
}

static bool read_probabilities(ValidatedArrays *validated, NamedArray input, Error *error) {
    const Array *array = input.array;
    int64_t element_count = array_get_element_count(array);
    if ((array->rank != 2 && array->rank != 3) || element_count == 0 ||
        array->shape[array->rank - 1] > DATASET_MAX_CLASS_COUNT) {
        return error_set_invalid_input(
            error,
            "%s is %s; probabilities are n x classes or passes x n x classes, with "
            "at most %d classes",
            input.name, array_format_shape(array).text, DATASET_MAX_CLASS_COUNT);
    }
    int class_count = (int)array->shape[array->rank - 1];
    int64_t row_count = array->shape[array->rank - 2];
    if (validated->class_count > 0 && validated->class_count != class_count) {
        return error_set_invalid_input(
            error, "%s has %d classes, and " PARAMETER_NAME("classes") " says %d", input.name,
            class_count, validated->class_count);
    }
    validated->class_count = class_count;
    if (!set_row_count(validated, input.name, row_count, error)) {
        return false;
    }
    AUTO_FREE float *row = NEW(float, class_count);
    for (int64_t i = 0; i < element_count / class_count; i++) {
        array_to_floats(array, i * class_count, class_count, row);
        if (!check_distribution(row, class_count, input.name, i % row_count, error)) {
            return false;
        }
    }
    return true;
}

static bool read_labels(ValidatedArrays *validated, NamedArray input, Error *error) {
    const Array *array = input.array;
    if (array->rank == 0 || array_get_element_count(array) != array->shape[0]) {
        return error_set_invalid_input(error,
                                       "%s is %s; labels are n integers, with -1 for unlabelled",
                                       input.name, array_format_shape(array).text);
    }
    if (!set_row_count(validated, input.name, array->shape[0], error)) {
        return false;
    }
    validated->labeled_indices = NEW(int, validated->row_count);
    validated->labels = NEW(int, validated->row_count);
    int max_label =
        (validated->class_count > 0 ? validated->class_count : DATASET_MAX_CLASS_COUNT) - 1;
    for (int row = 0; row < validated->row_count; row++) {
        double label = array_get_element(array, row);
        if (label != floor(label) || label < NO_LABEL || label > max_label) {
            return error_set_invalid_input(
                error,
                "%s: row %d has the label %g; labels run from 0 to %d, with -1 for unlabelled",
                input.name, row, label, max_label);
        }
        if (label != NO_LABEL) {
            validated->labeled_indices[validated->labeled_count] = row;
            validated->labels[validated->labeled_count] = (int)label;
            validated->labeled_count++;
        }
    }
    return true;
}

static bool read_arrays(ValidatedArrays *validated, const InputArrays *arrays, Error *error) {
    if (validated->class_count > DATASET_MAX_CLASS_COUNT) {
        return error_set_invalid_input(error,
                                       PARAMETER_NAME("classes") " is %d, and the limit is %d",
                                       validated->class_count, DATASET_MAX_CLASS_COUNT);
    }
    if (!arrays->embeddings.array && !arrays->probabilities.array && !arrays->labels.array) {
        return error_set_invalid_input(
            error, "give %s, %s or %s, so that there is a pool to select from",
            PARAMETER_NAME("embeddings"), PARAMETER_NAME("probs"), PARAMETER_NAME("labels"));
    }
    if (arrays->embeddings.array && !read_embeddings(validated, arrays, error)) {
        return false;
    }
    if (arrays->probabilities.array &&
        !read_probabilities(validated, arrays->probabilities, error)) {
        return false;
    }
    if (arrays->labels.array && !read_labels(validated, arrays->labels, error)) {
        return false;
    }
    return true;
}

bool validated_arrays_init(ValidatedArrays *validated, const InputArrays *arrays, int class_count,
                           Error *error) {
    *validated = (ValidatedArrays){.class_count = class_count};
    if (!read_arrays(validated, arrays, error)) {
        validated_arrays_deinit(validated);
        return false;
    }
    return true;
}

void validated_arrays_deinit(ValidatedArrays *validated) {
    feature_matrix_deinit(&validated->features);
    free(validated->labeled_indices);
    free(validated->labels);
    *validated = (ValidatedArrays){};
}
