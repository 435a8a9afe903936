#include "experiments/labeling/thumbnails.h"

#include "core/base/exception.h"

// Keeps a page of photographs at tens of megabytes.
static int choose_image_size(int image_count) {
    if (image_count <= 100) {
        return 1280;
    }
    return image_count <= 500 ? 640 : 320;
}

[[gnu::noinline]] static char *create_url_or_throw(const ImageSet *images, int id, int image_size) {
    Error error;
    char *url = image_set_create_thumbnail_url(images, id, image_size, &error);
    if (!url) {
        exception_throw(&error);
    }
    return url;
}

const char **thumbnails_create_urls(const ImageSet *images, const int *image_ids, int image_count,
                                    AllocationList *allocations, Error *error) {
    int image_size = choose_image_size(image_count);
    char **urls = ALLOCATION_LIST_NEW(allocations, char *, image_count);
    Exception exception = {};
#pragma omp parallel for schedule(dynamic)
    for (int index = 0; index < image_count; index++) {
        CATCH_EXCEPTION(&exception,
                        urls[index] = create_url_or_throw(images, image_ids[index], image_size));
    }
    for (int index = 0; index < image_count; index++) {
        allocation_list_add(allocations, urls[index]);
    }
    if (exception.error.code == ERROR_OUT_OF_MEMORY) {
        exception_rethrow(&exception);
    }
    if (exception.is_thrown) {
        *error = exception.error;
        return nullptr;
    }
    return (const char **)urls;
}
