// Which columns of a table hold the image and the label, in the layouts of other programs.
#include "tests/experiments/label_helpers.h"

constexpr char EXPECTED_LABELS[] = "a.jpg=cat b.jpg=dog c.jpg=cat ";

static void write_images(void) {
    for (int index = 0; index < 12; index++) {
        write_color_jpeg(FORMAT("photos/%c.jpg", 'a' + index), index % 3, index);
    }
}

static const char *describe_columns(const char *content, const char *file_column,
                                    const char *label_column) {
    write_text("labels", replace_apostrophes(content));
    LabelRequest request = {.column_names = {.file = file_column, .label = label_column}};
    return describe_requested_labels("photos", "labels", request, DESCRIBE_BY_FILE);
}

static void expect_inferred_labels(const char *const *contents, int content_count) {
    write_images();
    for (int index = 0; index < content_count; index++) {
        const char *actual = describe_columns(contents[index], nullptr, nullptr);
        EXPECT(string_equals(actual, EXPECTED_LABELS), "%s\ngives: %s", contents[index], actual);
    }
}

TEST(kaggle_tables_give_their_labels) {
    static const char *const contents[] = {
        "id,breed\na,cat\nb,dog\nc,cat\n",
        "Labels,\n\nImageId;Category\na;cat\nb;dog\nc;cat\n",
        "sample,label\na,cat\nb,dog\nc,cat\n",
        "Image,Id\na.jpg,cat\nb.jpg,dog\nc.jpg,cat\n",
        "id,image_id,age,target\n1,a,30,cat\n2,b,30,dog\n3,c,40,cat\n",
        "subject,classname,img\np1,cat,a.jpg\np1,dog,b.jpg\np2,cat,c.jpg\n",
        "Exported,today\nid\tspecies\tphoto\n1\tcat\ta.jpg\n2\tdog\tb.jpg\n3\tcat\tc.jpg\n",
        "Exported,today\nspecies,photo\ncat,a.jpg\ndog,b.jpg\nspecies,photo\ncat,c.jpg\n",
    };
    expect_inferred_labels(contents, COUNT_OF(contents));
}

TEST(one_hot_columns_give_their_names) {
    static const char *const contents[] = {
        "filename, cat, dog, Unlabeled\na.jpg, 1, 0, 0\nb.jpg, 0, 1, 0\nc.jpg, 1, 0, 0\n"
        "d.jpg, 0, 0, 1\ne.jpg, 0, 0, 0\n",
        "sample,cat,dog\na,1,0\nb,0,1\nc,1,0\n",
        "image,cat,dog,path\na,1.0,0.0,0.0\nb,0.0,1.0,0.0\nc,1.0,0.0,0.0\n",
        "id;cat;dog;notes\na;1;\nb;;1\nc;1;\nd;NA;NA\n",
        ",file,age,label_cat,label_dog\n0,a.jpg,3,True,False\n1,b.jpg,4,False,True\n"
        "2,c.jpg,5,True,False\n",
        "[{'file': 'a.jpg', 'cat': true}, {'file': 'b.jpg', 'dog': 1}, {'file': 'c', 'cat': 1}]",
    };
    expect_inferred_labels(contents, COUNT_OF(contents));
    assert_string_equal(describe_columns("file,label,checked\na,1,0\nb,0,1\n", nullptr, nullptr),
                        "a.jpg=1 b.jpg=0 ");
    EXPECT_CONTAINS(describe_columns("file,cat,dog\na,1,0\nb,1,1\n", nullptr, nullptr),
                    "row 3 has several labels for one image, \"cat\" and \"dog\"");
    EXPECT_CONTAINS(describe_columns("file,cat,dog\na,1,0\nb,0.3,0.7\n", nullptr, "cat,dog"),
                    "row 3: the one-hot column \"cat\" has the value \"0.3\"");
    EXPECT_CONTAINS(
        describe_columns("file,cat,dog\na,1,0\nb,0,1\nc,1,0\nd,0,1\nTotal,2,2\n", nullptr, nullptr),
        "row 6: the one-hot column");
}

TEST(pandas_and_r_exports_give_their_labels) {
    static const char *const contents[] = {
        ",Unnamed: 0,filename,species\n0,0,a.jpg,cat\n1,1,b.jpg,dog\n2,2,c.jpg,cat\n",
        ",0\na.jpg,cat\nb.jpg,dog\nc.jpg,cat\n",
        ",label\na,cat\nb,dog\nc,cat\n",
        "'';'file.name';'label'\n'1';'a.jpg';'cat'\n'2';'b.jpg';'dog'\n'3';'c.jpg';'cat'\n"
        "'4';'d.jpg';NA\n",
        "'id' 'breed'\n'1' 'a' 'cat'\n'2' 'b' 'dog'\n'3' 'c' 'cat'\n",
        "file label\na.jpg cat\nb.jpg dog\nc.jpg cat\n",
        "label\tfile\n1\tcat\ta.jpg\n2\tdog\tb.jpg\n3\tcat\tc.jpg\n",
        "{'file': {'0': 'a.jpg', '1': 'b.jpg', '5': 'c.jpg'},\n"
        " 'label': {'0': 'cat', '1': 'dog', '5': 'cat'}}",
        "[{'file': 'a.jpg', 'label': 'cat', 'id': 1, 'annotator': 'x'}, {'file': 'b.jpg', 'label': "
        "'dog'}, {'file': 'c.jpg', 'label': 'cat'}, {'file': 'd.jpg', 'label': null}]",
        "{'file_name': 'a.jpg', 'label': 'cat'}\r\r\n{'label': 'dog', 'file_name': 'b.jpg'}\r\n"
        "{'file_name': 'c.jpg', 'label': ['cat'], 'text': 'asleep'}",
    };
    expect_inferred_labels(contents, COUNT_OF(contents));
    assert_string_equal(describe_columns("{'file_name': 'b.jpg', 'label': 3}\n", nullptr, nullptr),
                        "b.jpg=3 ");
}

TEST(malformed_json_is_rejected_with_its_location) {
    static const char *const cases[][2] = {
        {"{'file': 'a', 'label': 1}\n\n{'file': 'b',}\n", "on line 3"},
        {"{'file': 'a', 'label': 1}\n['b', 2]\n", "record 2 is not a JSON object"},
        {"{'columns': ['file', 'label'], 'data': [['a', 1]]}", "orient=\"records\""},
        {"{'file': {'0': 'a', '1': 'b'}, 'label': {'1': 1, '0': 2}}", "the row \"1\" is \"0\""},
    };
    write_images();
    for (int index = 0; index < COUNT_OF(cases); index++) {
        EXPECT_CONTAINS(describe_columns(cases[index][0], nullptr, nullptr), cases[index][1]);
    }
    write_text("labels.json", "// exported today\n[]");
    EXPECT_CONTAINS(describe_labels("photos", "labels.json", nullptr, DESCRIBE_BY_FILE),
                    "a comment");
}

TEST(ambiguous_columns_are_listed_and_settled_by_name) {
    static const struct {
        const char *content;
        const char *message;
        LabelColumnNames names;
    } cases[] = {
        {.content = "file,site,species\na,x,cat\nb,x,dog\nc,y,cat\n",
         .message = "\"file\", \"site\", \"species\" with " PARAMETER_NAME("label-column"),
         .names = {.label = "Species"}},
        {.content = "file,class,category\na,x,cat\nb,x,dog\nc,y,cat\n",
         .message = "holds the labels",
         .names = {.label = "category"}},
        {.content = "left,right,label\nd.jpg,a.jpg,cat\ne.jpg,b.jpg,dog\nf.jpg,c.jpg,cat\n",
         .message = "\"left\", \"right\", \"label\" with " PARAMETER_NAME("file-column"),
         .names = {.file = "right"}},
        {.content = "species;sample;site\ncat;a;x\ndog;b;x\ncat;c;y\n",
         .message = "holds the file names",
         .names = {.file = "sample", .label = "species"}},
        {.content = "file,site,cat,dog,dark\na,x,1,0,1\nb,x,0,1,1\nc,y,1,0,0\n",
         .message = "holds the labels",
         .names = {.label = "cat,dog"}},
        {.content = "file,cat,dog,target\na,1,0,0\nb,0,1,0\nc,1,0,0\nd,0,0,1\n",
         .message = "holds the labels",
         .names = {.label = "cat,dog"}},
        {.content = "file,site,pet_cat,pet_dog\na,x,1,0\nb,x,0,1\nc,y,1,0\n",
         .message = "holds the labels",
         .names = {.label = "pet"}},
        {.content = "annotation_id,id,light,pet,url\n1,1,dim,cat,a.jpg\n2,2,dim,dog,b.jpg\n"
                    "3,3,dim,cat,c.jpg\n",
         .message = "either \"light\" or \"pet\"",
         .names = {.label = "pet"}},
    };
    write_images();
    for (int index = 0; index < COUNT_OF(cases); index++) {
        const char *content = cases[index].content;
        EXPECT_CONTAINS(describe_columns(content, nullptr, nullptr), cases[index].message);
        assert_string_equal(
            describe_columns(content, cases[index].names.file, cases[index].names.label),
            EXPECTED_LABELS);
    }
}

TEST(column_of_distinct_values_is_not_taken_for_classes) {
    write_images();
    const char *content = "file_name,text\n";
    for (int index = 0; index < 12; index++) {
        content = FORMAT("%s%c.jpg,caption %d\n", content, 'a' + index, index);
    }
    EXPECT_CONTAINS(describe_columns(content, nullptr, nullptr), "holds the labels");
}

TEST(named_columns_must_be_in_one_of_the_files) {
    write_images();
    write_text("picks.csv", "file,label\na.jpg,cat\n");
    write_text("checked.csv", "file,label,corrected\nb.jpg,cat,dog\nc.jpg,dog,cat\n");
    LabelRequest request = {.column_names = {.label = "corrected"}};
    assert_string_equal(
        describe_requested_labels("photos", "picks.csv checked.csv", request, DESCRIBE_BY_FILE),
        EXPECTED_LABELS);
    EXPECT_CONTAINS(describe_columns("file,label\na,cat\n", nullptr, "lable"),
                    "is \"lable\", but the columns of labels are \"file\", \"label\"");
    EXPECT_CONTAINS(describe_columns("file,label\na,cat\n", "photo", nullptr),
                    PARAMETER_NAME("file-column") " is \"photo\"");
}

TEST(label_studio_keys_and_controls_may_have_other_names) {
    write_images();
    const char *two_controls =
        "[{'data': {'site': 'x', 'photo': 'b.jpg'}, 'annotations': [{'result': ["
        "{'from_name': 'light', 'value': {'choices': ['dim']}},"
        "{'from_name': 'pet', 'value': {'choices': [['animal', 'dog']]}}]}]}]";
    EXPECT_CONTAINS(describe_columns(two_controls, nullptr, nullptr),
                    "either \"light\" or \"pet\"");
    assert_string_equal(describe_columns(two_controls, nullptr, "pet"), "b.jpg=animal/dog ");
    const char *two_images = "[{'data': {'left': 'a.jpg', 'right': 'b.jpg'}, 'annotations': "
                             "[{'result': [{'value': {'choices': ['dog']}}]}]}]";
    EXPECT_CONTAINS(describe_columns(two_images, nullptr, nullptr), "\"left\", \"right\"");
    assert_string_equal(describe_columns(two_images, "right", nullptr), "b.jpg=dog ");
    assert_string_equal(describe_columns("[{'url': 'b.jpg', 'label': 'cat', 'id': 1, 'pet': 'dog', "
                                         "'annotator': 1, 'annotation_id': 1}]",
                                         nullptr, nullptr),
                        "b.jpg=dog ");
}

static void record_log(void *user_data, LogLevel, const char *message) {
    *(const char **)user_data = FORMAT("%s", message);
}

TEST(annotation_with_only_another_control_is_logged) {
    write_images();
    static const char *last_message = "";
    test_context.on_log = record_log;
    test_context.user_data = &last_message;
    const char *content = "[{'data': {'image': 'a.jpg'}, 'annotations': [{'result': [{'from_name': "
                          "'choice', 'value': {'choices': ['cat']}}]}]},"
                          " {'data': {'image': 'b.jpg'}, 'annotations': [{'result': [{'from_name': "
                          "'pet', 'value': {'choices': ['dog']}}]}]}]";
    assert_string_equal(describe_columns(content, nullptr, nullptr), "a.jpg=cat ");
    EXPECT_CONTAINS(last_message, "left out 1 annotation with a choice in the control \"pet\"");
}

RUN_CASES(CASE(annotation_with_only_another_control_is_logged),
          CASE(kaggle_tables_give_their_labels), CASE(one_hot_columns_give_their_names),
          CASE(pandas_and_r_exports_give_their_labels),
          CASE(malformed_json_is_rejected_with_its_location),
          CASE(ambiguous_columns_are_listed_and_settled_by_name),
          CASE(column_of_distinct_values_is_not_taken_for_classes),
          CASE(named_columns_must_be_in_one_of_the_files),
          CASE(label_studio_keys_and_controls_may_have_other_names))
