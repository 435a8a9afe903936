// Which classes the values of a label file stand for.
#include "experiments/labeling/typos.h"
#include "tests/experiments/label_helpers.h"

constexpr int IMAGE_COUNT = 24;

static void write_images(void) {
    for (int index = 0; index < IMAGE_COUNT; index++) {
        write_color_jpeg(FORMAT("photos/%02d.jpg", index), index % 3, index);
    }
}

// `values` are the labels of the first images, separated by "|".
static const char *describe_label_values(const char *values, const char *class_list) {
    const char *csv = "file,label\n";
    char *remainder = FORMAT("%s", values);
    for (int index = 0; remainder; index++) {
        csv = FORMAT("%s%02d.jpg,\"%s\"\n", csv, index, strsep(&remainder, "|"));
    }
    write_text("labels", csv);
    return describe_labels("photos", "labels", class_list, DESCRIBE_BY_ROW);
}

static void assert_contains(const char *actual, const char *expected) {
    EXPECT_CONTAINS(actual, expected);
}

TEST(numbers_with_a_zero_fraction_are_integers) {
    write_images();
    assert_string_equal(
        describe_label_values("0|1|0.0|1.00|1,0|1.000000000000000000e+00|-1.0", nullptr),
        "0=0 1=1 2=0 3=1 4=1 5=1 6=-1 ");
    assert_string_equal(describe_label_values("2|2E+00|2.0e0", nullptr), "0=2 1=2 2=2 ");
    assert_string_equal(describe_label_values("0.0|1.0", "1,0"), "0=0 1=1 ");
}

TEST(other_numbers_keep_their_spelling) {
    write_images();
    assert_string_equal(describe_label_values("007|7|1.10|1.1|2.0|1e3|11|1,000", nullptr),
                        "0=007 1=7 2=1.10 3=1.1 4=2.0 5=1e3 6=11 7=1,000 ");
    write_text("first.csv", "file,label\n00.jpg,007\n");
    write_text("second.csv", "file,label\n01.jpg,7\n");
    assert_contains(describe_labels("photos", "first.csv second.csv", nullptr, DESCRIBE_BY_ROW),
                    "is the same number as");
}

TEST(missing_value_markers_are_no_class_unless_listed) {
    write_images();
    const char *values = "cat|NA|nan|NaN|#N/A|null|NULL|None|<NA>|n/a|\\N|#REF!|dog";
    assert_string_equal(describe_label_values(values, nullptr), "0=cat 12=dog ");
    assert_string_equal(describe_label_values(values, "cat,dog"), "0=cat 12=dog ");
    assert_string_equal(describe_label_values("EU|NA|nan", "EU,NA"), "0=EU 1=NA ");
    assert_string_equal(describe_label_file("file,label\n00.jpg,cat\n00.jpg,NA\n"), "0=cat ");
}

TEST(markers_that_are_plausible_classes_need_the_class_list) {
    write_images();
    assert_contains(describe_label_values("crack|none", nullptr), "\"none\" could be a class");
    assert_contains(describe_label_values("Mild|Severe|None", nullptr),
                    "\"None\" could be a class");
    assert_string_equal(describe_label_values("crack|none", "crack,none"), "0=crack 1=none ");
    assert_string_equal(describe_label_values("crack|none", "crack,dent"), "0=crack ");
    assert_string_equal(describe_label_values("+|-", nullptr), "0=+ 1=- ");
}

TEST(likely_typos_are_refused_with_both_spellings) {
    static const char *const pairs[][2] = {
        {"sparrow", "sparrow."},
        {"sparrow", "sparrows"},
        {"sparrow", "sparow"},
        {"sparrow", "sparrwo"},
        {"sparrow", "sparro"},
        {"sparrow", "sparraw"},
        {"heron", "hern"},
        {"cat", "cats"},
        {"dog", "dgo"},
        {"dog", "dogg"},
        {"golf ball", "golf_ball"},
        {"fox", "foxes"},
        {"puppy", "puppies"},
        {"caf\u00e9", "cafe"},
        {"cat", "cat?"},
        {"cat", "**cat**"},
        {"cat", "<b>cat</b>&nbsp;"},
        {"cat", "'cat'"},
    };
    write_images();
    for (int index = 0; index < COUNT_OF(pairs); index++) {
        const char *name = pairs[index][0];
        const char *typo = pairs[index][1];
        const char *values = FORMAT("%s|%s|%s|%s|%s|%s", name, name, name, name, typo, typo);
        assert_contains(describe_label_values(values, nullptr),
                        FORMAT("\"%s\" looks like a misspelling of \"%s\"", typo, name));
        assert_contains(describe_label_values(values, FORMAT("%s,%s", name, typo)),
                        FORMAT("5=%s ", typo));
    }
}

TEST(ordinary_class_sets_are_accepted_at_any_counts) {
    static const char *const sets[] = {
        "cat|car|cow|cart|coat",
        "class1|class2|class10|class11",
        "grade_a|grade_b|grade_c",
        "gradeA|gradeB|gradeS",
        "male|female",
        "normal|abnormal",
        "typical|atypical",
        "horse|house|mouse|moose",
        "type i|type ii|type iii",
        "A+|A-|A|B",
        "c|c++|c#",
        "xs|s|xl|xxl|xxxl",
        "shirt|skirt|t-shirt",
        "bear|pear|deer|boar|beer",
        "plane|plant|planet|plate",
        "1|-1|1.1|11|1-1",
        "monkey|donkey",
        "ripe|unripe",
    };
    write_images();
    for (int index = 0; index < COUNT_OF(sets); index++) {
        char *remainder = FORMAT("%s", sets[index]);
        for (const char *name = strsep(&remainder, "|"); name; name = strsep(&remainder, "|")) {
            const char *values = FORMAT("%s|%s|%s|%s|%s", name, name, name, name, sets[index]);
            const char *actual = describe_label_values(values, nullptr);
            EXPECT(string_starts_with(actual, FORMAT("0=%s ", name)), "%s", actual);
        }
    }
}

static bool have_common_key(const TypoCandidate *first, const TypoCandidate *second) {
    Hash first_keys[TYPO_MAX_KEY_COUNT];
    Hash second_keys[TYPO_MAX_KEY_COUNT];
    int first_count = typo_compute_keys(first, first_keys);
    int second_count = typo_compute_keys(second, second_keys);
    for (int index = 0; index < first_count * second_count; index++) {
        if (hash_equals(first_keys[index / second_count], second_keys[index % second_count])) {
            return true;
        }
    }
    return false;
}

// Each pair is a random name, and that name with a short random span in place of another.
TEST(every_likely_typo_shares_a_blocking_key) {
    static const char *const spans[] = {"", "s", "es", "ies", "y", "e", "se", "h", "d", "_"};
    Rng rng = rng_create(1);
    int typo_count = 0;
    for (int trial = 0; trial < 5000; trial++) {
        char stem[80] = {};
        int length = 1 + rng_next_int(&rng, 70);
        for (int index = 0; index < length; index++) {
            stem[index] = "ehos"[rng_next_int(&rng, 4)];
        }
        int offset = trial % 2 ? length : rng_next_int(&rng, length);
        TypoCandidate names[2];
        for (int index = 0; index < 2; index++) {
            const char *span = spans[rng_next_int(&rng, COUNT_OF(spans))];
            const char *name = FORMAT("%.*s%s%s", offset, stem, span, stem + offset);
            names[index] = typo_create_candidate(name, 1 + 9 * index, &scratch);
        }
        if (typo_is_likely(&names[0], &names[1])) {
            typo_count++;
            EXPECT(have_common_key(&names[0], &names[1]), "trial %d has no common key", trial);
        }
    }
    assert_true(typo_count > 1000);
}

TEST(lists_and_booleans_beside_their_items_are_refused) {
    write_images();
    assert_contains(describe_label_values("cat|cat;sparrow", nullptr), "as a list of labels");
    assert_contains(describe_label_values("True|1", nullptr), "is the same number as");
    assert_contains(describe_label_values("0|FALSE", nullptr), "is the same number as");
}

TEST(case_separates_classes_only_with_evidence) {
    write_images();
    assert_string_equal(describe_label_values("cat|Cat|cat", nullptr), "0=cat 1=cat 2=cat ");
    assert_contains(describe_label_values("A|a|b", nullptr), "differs only in case");
    assert_string_equal(describe_label_values("A|a|B", "A,a,b"), "0=A 1=a 2=b ");
    assert_contains(describe_label_values("Ab|AB", "Ab,ab"),
                    "could be several of " PARAMETER_NAME("classes"));
    write_color_jpeg("sorted/Polish/0.jpg", 0, 0);
    write_color_jpeg("sorted/polish/1.jpg", 1, 1);
    write_text("labels", "file,label\nPolish/0.jpg,Polish\npolish/1.jpg,polish\n");
    assert_string_equal(describe_labels("sorted", "labels", nullptr, DESCRIBE_BY_ROW),
                        "0=Polish 1=polish ");
}

static const char *describe_json_file(const char *content) {
    return describe_label_file(replace_apostrophes(content));
}

TEST(annotations_override_imported_data_in_every_export_format) {
    static const char *const exports[] = {
        "annotation_id,choice,image,label\n1,cat,00.jpg,dog\n2,,01.jpg,dog\n,,02.jpg,dog\n",
        "label\timage\tchoice\ndog\t00.jpg\tcat\ndog\t01.jpg\t\n",
        "animal,annotation_id,image,label\ncat,1,00.jpg,dog\n,,01.jpg,dog\n",
        "[{'image': '00.jpg', 'label': 'dog', 'choice': 'cat'}, {'image': '01.jpg', 'label': "
        "'dog'}]",
        "[{'image': '00.jpg', 'label': 'dog', 'id': 1, 'animal': 'cat', 'annotator': 1},"
        " {'image': '01.jpg', 'label': 'dog', 'id': 2, 'annotator': 1}]",
        "[{'data': {'image': '00.jpg', 'label': 'dog'}, 'annotations': [{'result': [{'value': "
        "{'choices': ['cat']}}]}]}, {'data': {'image': '01.jpg', 'label': 'dog'}, 'annotations': "
        "[{'result': []}]}]",
    };
    write_images();
    for (int index = 0; index < COUNT_OF(exports); index++) {
        assert_string_equal(describe_json_file(exports[index]), "0=cat ");
    }
    assert_string_equal(
        describe_json_file("[{'image': '00.jpg', 'label': 'dog', 'id': 1, 'annotator': 1}]"), "");
    assert_contains(describe_label_file("animal,annotation_id,image,label\ncat,1,00.jpg,dog\n"
                                        "dog,2,01.jpg,dog\n"),
                    "either \"label\" or \"animal\"");
}

TEST(structured_values_give_their_class_or_are_refused) {
    write_images();
    assert_string_equal(
        describe_json_file("[{'data': {'image': '00.jpg'}, 'annotations': [{'result': "
                           "[{'value': {'taxonomy': [['animal', 'cat']]}}]}]}]"),
        "0=animal/cat ");
    assert_string_equal(
        describe_json_file("[{'image': '00.jpg', 'choice': [{'taxonomy': [['a', 'b']]}]},"
                           " {'image': '01.jpg', 'choice': 3}]"),
        "0=a/b 1=3 ");
    assert_string_equal(
        describe_label_values("[{'taxonomy': [['a', 'b']]}]|['cat']|[]|[other]", nullptr),
        "0=a/b 1=cat 3=[other] ");
    assert_contains(describe_label_values("cat|cat\tdog", nullptr), "control character 0x09");
    assert_contains(describe_label_values("['cat', 'dog']", nullptr), "several labels");
    assert_contains(describe_label_values("[{'x': 1, 'rectanglelabels': ['cat']}]", nullptr),
                    "neither a choice nor");
}

RUN_CASES(CASE(numbers_with_a_zero_fraction_are_integers), CASE(other_numbers_keep_their_spelling),
          CASE(missing_value_markers_are_no_class_unless_listed),
          CASE(markers_that_are_plausible_classes_need_the_class_list),
          CASE(likely_typos_are_refused_with_both_spellings),
          CASE(ordinary_class_sets_are_accepted_at_any_counts),
          CASE(every_likely_typo_shares_a_blocking_key),
          CASE(lists_and_booleans_beside_their_items_are_refused),
          CASE(case_separates_classes_only_with_evidence),
          CASE(annotations_override_imported_data_in_every_export_format),
          CASE(structured_values_give_their_class_or_are_refused))
