// Flags of several commands. `Request` is the command's request struct, which must have the member
// that the macro names.
#pragma once

#include "tools/cli/flag.h"

#define FLAG_SEED(Request)                                                                         \
    {.name = "seed",                                                                               \
     .value_name = "N",                                                                            \
     .help = "the random seed",                                                                    \
     .field = FLAG_FIELD(Request, seed),                                                           \
     .default_value = "1",                                                                         \
     .min = 0,                                                                                     \
     .max = INT_MAX}

#define FLAG_DATA(Request)                                                                         \
    {.name = "data",                                                                               \
     .value_name = "DIR",                                                                          \
     .help = "the directory of the data sets (default: $ALBA_DATA, else the cache)",               \
     .field = FLAG_FIELD(Request, data_directory)}

#define FLAG_DATASET(Request)                                                                      \
    {.name = "dataset",                                                                            \
     .value_name = "D",                                                                            \
     .help = "cifar10, cifar100, mnist, fashion-mnist, imagenet50, tiny-imagenet, or an image "    \
             "directory",                                                                          \
     .field = FLAG_FIELD(Request, dataset),                                                        \
     .is_required = true}

#define FLAG_SET(Request, help_text)                                                               \
    {.name = "set",                                                                                \
     .value_name = "KEY=VALUE",                                                                    \
     .help = help_text,                                                                            \
     .field = FLAG_FIELD(Request, assignments)}

#define FLAG_EMBEDDER(Request)                                                                     \
    {.name = "model",                                                                              \
     .value_name = "M",                                                                            \
     .help = "the location of the model's embedder, if it has moved",                              \
     .field = FLAG_FIELD(Request, embedding_model)}

#define FLAG_LABELS(Request)                                                                       \
    {.name = "labels",                                                                             \
     .value_name = "FILE...",                                                                      \
     .help = "the labels of all rounds: CSV or JSON tables, or Label Studio exports",              \
     .field = FLAG_FIELD(Request, label_paths),                                                    \
     .accepts_multiple_values = true}

#define FLAG_CLASSES(Request)                                                                      \
    {.name = "classes",                                                                            \
     .value_name = "A,B,...",                                                                      \
     .help = "the class names (default: those in the labels)",                                     \
     .field = FLAG_FIELD(Request, class_list)}

#define FLAG_FILE_COLUMN(Request)                                                                  \
    {.name = "file-column",                                                                        \
     .value_name = "NAME",                                                                         \
     .help = "the column of the labels that names the images (default: inferred)",                 \
     .field = FLAG_FIELD(Request, column_names.file)}

#define FLAG_LABEL_COLUMN(Request)                                                                 \
    {.name = "label-column",                                                                       \
     .value_name = "NAME",                                                                         \
     .help = "the column with the classes, or one-hot columns as A,B,... (default: inferred)",     \
     .field = FLAG_FIELD(Request, column_names.label)}
