// Reading CSV files and Label Studio exports.
#include "tests/experiments/label_helpers.h"

TEST(csv_with_spreadsheet_artifacts_gives_the_same_labels) {
    static const char *const contents[] = {
        "file,label\n=sum.jpg,cat\nplain.jpg,dog\nsub/plain.jpg,cat\n-minus.jpg,\n",
        "\xef\xbb\xbf"
        "File;LABEL\r\n'=sum.jpg;cat\r\n\r\nplain.jpg;dog\r\n;\r\nsub\\plain.jpg;Cat",
        "sep=\t\nMy labels, round 1\n\nnote\t Label \tfile\nx\t cat\xc2\xa0\t\"=sum.jpg\"\n\tdog\t "
        "./plain.jpg \n\tcat\tC:\\me\\photos\\sub\\plain.jpg\n",
        "file,label,note\nphotos/=sum.jpg,cat,\"two lines,\nwith, "
        "commas.\"\n../photos/plain.jpg,dog\n/mnt/photos/sub/plain.jpg,cat\n",
        "file,label\r=sum.jpg,cat\rplain.jpg,dog\rgone.jpg,bird\rfile,label\rsub/"
        "plain.jpg,cat\rplain.jpg,DOG\r",
    };
    write_images_with_special_names();
    for (int i = 0; i < COUNT_OF(contents); i++) {
        assert_string_equal(describe_label_file(contents[i]), "1=cat 3=dog 5=cat ");
    }
    assert_string_equal(describe_label_file("file,label\nplain.jpg,\xc3\xa9\n=sum.jpg,E\xcc\x81\n"),
                        "1=\xc3\xa9 3=\xc3\xa9 ");
}

TEST(label_file_when_ambiguous_is_rejected_with_location) {
    static const char *const cases[][2] = {
        {"file,label\r\nplain.jpg,cat\r\n\r\nplain.jpg,dog\r\n",
         "plain.jpg is \"cat\" in labels, row 2, but \"dog\" in labels, row 4"},
        {"plain.jpg,cat\n", "no header row"},
        {"plain,0\n=sum,1\n-minus,0\n", "no header row"},
        {"file,label,label\nplain.jpg,cat,dog\n", "twice"},
        {"file,label\nplain.jpg,cat,dog\n", "more cells"},
        {"file,label\nplain.jpg,\"cat\nsub/plain.jpg,dog\n", "never closed"},
        {"file,label,note\nplain.jpg,cat,\"odd\n=sum.jpg,dog,\n-minus.jpg,cat,\"big\"\n",
         "a stray quote"},
        {"file,label\nremoved/photos/plain.jpg,cat\n", "none of the 1 labelled files"},
        {"file,label\nplain.jpg,caf\xe9\n", "CSV UTF-8"},
        {"file,label\nother.jpg,cat\n", "none of the 1 labelled files"},
        {"[{\"image\": \"/data/upload/1/0a1b2c3d-plain.jpg\", \"choice\": \"cat\"}]",
         "could be several images"},
    };
    write_images_with_special_names();
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *message = describe_label_file(cases[i][0]);
        EXPECT_CONTAINS(message, cases[i][1]);
    }
}

TEST(label_studio_export_in_each_format_gives_the_same_labels) {
    static const char *const contents[] = {
        "[{\"data\": {\"image\": \"x\", \"item_id\": \"=sum.jpg\"}, \"annotations\": "
        "[{\"was_cancelled\": true, \"result\": [{\"value\": {\"choices\": [\"dog\"]}}]}, "
        "{\"result\": []},"
        "{\"result\": [{\"value\": {\"choices\": [\"cat\"]}}]}]}, {\"data\": {\"item_id\": "
        "\"plain.jpg\"}, \"annotations\": [], \"predictions\": [{\"result\": [{\"value\": "
        "{\"choices\": [\"cat\"]}}]}]},"
        "{\"data\": {\"image\": \"/data/local-files/?d=sub/caf%C3%A9%20%2B%23%2520.jpg\"}, "
        "\"annotations\": [{\"result\": [{\"value\": {\"choices\": [\"dog\"]}}]}]}]",
        "[{\"image\": \"x\", \"item_id\": \"=sum.jpg\", \"choice\": \"cat\"}, {\"image\": "
        "\"/data/upload/1/0a1b2c3d-caf%C3%A9_20.jpg\", \"choice\": \"dog\"}, {\"item_id\": "
        "\"plain.jpg\"}]",
        "[{\"item_id\": \"=sum.jpg\", \"id\": 1, \"animal\": \"cat\"}, {\"image\": "
        "\"/data/local-files/?d=other/caf%C3%A9%20%2B%23%2520.jpg\", \"animal\": \"dog\"}]",
        "[{\"item_id\": \"plain.jpg\", \"source\": \"cam\"}, {\"item_id\": \"=sum.jpg\", "
        "\"choice\": \"cat\"}, {\"item_id\": \"sub/caf\xc3\xa9 +#%20.jpg\", \"choice\": \"dog\"}]",
        "annotation_id,choice,id,image,item_id\n1,cat,1,x,=sum.jpg\n2,dog,2,/data/local-files/"
        "?d=photos/sub/caf%C3%A9%20%2B%23%2520.jpg,\n,,3,y,plain.jpg\n",
    };
    write_images_with_special_names();
    for (int i = 0; i < COUNT_OF(contents); i++) {
        assert_string_equal(describe_label_file(contents[i]), "1=cat 4=dog ");
    }
}

// The shapes that Label Studio 1.23 gives, for imported tasks and for uploaded files.
TEST(label_studio_export_from_version_1_23_gives_the_same_labels) {
    static const char *const contents[] = {
        "\"annotation_id\",\"annotator\",\"choice\",\"id\",\"image\",\"item_id\",\"lead_time\"\r\n"
        "3,\"1\",\"cat\",2,\"/data/local-files/?d=photos/a%2C.jpg\",\"a, \"\"b\"\" & "
        "<c>.jpg\",\"\"\r\n"
        "2,\"1\",\"\",2,\"/data/local-files/?d=photos/a%2C.jpg\",\"a, \"\"b\"\" & "
        "<c>.jpg\",\"\"\r\n"
        "6,\"1\",\"=dog\",5,\"/data/local-files/?d=photos/%3Dsum.jpg\",\"=sum.jpg\",\"\"\r\n",
        "\"annotation_id\"\t\"choice\"\t\"id\"\t\"image\"\r\n"
        "10\t\"cat\"\t8\t\"/data/upload/2/e147ecd3-a_22b22__c.jpg\"\r\n"
        "12\t\"=dog\"\t9\t\"/data/upload/2/a67815eb-sum.jpg\"\r\n",
        "[\n{\"image\": \"\\/data\\/upload\\/2\\/e147ecd3-a_22b22__c.jpg\", \"id\": 2, \"choice\": "
        "\"cat\", \"lead_time\": null},\n"
        "{\"image\": \"\\/data\\/local-files\\/?d=photos\\/%3Dsum.jpg\", \"id\": 3, \"choice\": "
        "\"=dog\"},\n"
        "{\"image\": \"\\/data\\/upload\\/2\\/191fc2b9--minus.jpg\", \"id\": 4, \"annotator\": 1, "
        "\"created_at\": \"2020-01-01T00:00:00Z\"}]",
        "[{\"id\":1,\"annotations\":[{\"result\":[{\"from_name\":\"choice\",\"type\":\"choices\","
        "\"value\":{\"choices\":[\"cat\"]}}],\"was_cancelled\":false,\"prediction\":{}}],"
        "\"drafts\":[],\"predictions\":[1],\"data\":{\"image\":\"\\/data\\/upload\\/2\\/"
        "e147ecd3-a_22b22__c.jpg\"}},"
        "{\"id\":2,\"annotations\":[{\"result\":[{\"value\":{\"choices\":[\"=dog\"]}}]}],\"data\":{"
        "\"image\":\"x\",\"item_id\":\"=sum.jpg\"}}]",
    };
    write_images_with_special_names();
    for (int i = 0; i < COUNT_OF(contents); i++) {
        assert_string_equal(describe_label_file(contents[i]), "1==dog 2=cat ");
    }
}

TEST(label_file_with_decomposed_names_and_skips_gives_the_classes) {
    write_images_with_special_names();
    assert_string_equal(
        describe_label_file("file,label\nsub/cafe\xcc\x81 +#%20.jpg,golf  ball\nplain.jpg,?\n"
                            "plain.jpg,golf ball\nplain.jpg,?\n=sum.jpg,golf ball\n-minus.jpg,?\n"),
        "1=golf ball 3=golf ball 4=golf ball ");
}

RUN_CASES(CASE(csv_with_spreadsheet_artifacts_gives_the_same_labels),
          CASE(label_file_when_ambiguous_is_rejected_with_location),
          CASE(label_studio_export_in_each_format_gives_the_same_labels),
          CASE(label_studio_export_from_version_1_23_gives_the_same_labels),
          CASE(label_file_with_decomposed_names_and_skips_gives_the_classes))
