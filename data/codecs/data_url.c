#include "data/codecs/data_url.h"

#include <openssl/evp.h>

#include "core/base/memory.h"
#include "data/codecs/jpeg.h"

char *image_encode_data_url(const Image *image) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer jpeg = image_encode_jpeg(image);
    AUTO_FREE char *base64 = NEW(char, 4 * CEIL_DIV(jpeg.length, 3) + 1);
    EVP_EncodeBlock((unsigned char *)base64, (const unsigned char *)jpeg.data, (int)jpeg.length);
    return string_format("data:image/jpeg;base64,%s", base64);
}
