// The names of the classes of a labeling project. A label is an index into them.
#pragma once

typedef struct {
    const char *const *names;
    int class_count;
} ClassList;
