#include "data/codecs/webp.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include "core/base/memory.h"
#include "data/codecs/raster.h"

DEFINE_CLEANUP(WebPDemuxer, WebPDemuxDelete)

static int read_orientation(const WebPDemuxer *demuxer) {
    [[gnu::cleanup(WebPDemuxReleaseChunkIterator)]] WebPChunkIterator exif = {};
    if (!WebPDemuxGetChunk(demuxer, "EXIF", 1, &exif)) {
        return 1;
    }
    return codec_read_exif_orientation(
        (ByteView){.data = exif.chunk.bytes, .size = exif.chunk.size});
}

// The demuxer has checked that `frame` lies inside the canvas.
static bool decode_frame(const WebPIterator *frame, Raster *canvas) {
    size_t row_bytes = raster_get_row_bytes(canvas);
    size_t offset =
        frame->y_offset * row_bytes + frame->x_offset * raster_get_channel_count(canvas);
    auto decode_into = canvas->has_alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
    return decode_into(frame->fragment.bytes, frame->fragment.size,
                       (uint8_t *)canvas->samples + offset, row_bytes * canvas->height - offset,
                       (int)row_bytes) != nullptr;
}

static bool decode_webp(ByteView file, DecodeOptions options, Image *image, ImageInfo *info,
                        Error *error) {
    OWNED(WebPDemuxer) *demuxer = WebPDemux(&(WebPData){.bytes = file.data, .size = file.size});
    [[gnu::cleanup(WebPDemuxReleaseIterator)]] WebPIterator frame = {};
    if (!demuxer || !WebPDemuxGetFrame(demuxer, 1, &frame)) {
        return error_set_invalid_input(error, "it is truncated or damaged");
    }
    [[gnu::cleanup(raster_deinit)]] Raster canvas = {
        .height = (int)WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_HEIGHT),
        .width = (int)WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_WIDTH),
        .color_count = 3,
        .has_alpha = frame.has_alpha,
        .sample_bytes = 1,
    };
    if (!raster_allocate_samples(&canvas, error)) {
        return false;
    }
    // An animation's frame may cover only a part of the canvas.
    if (frame.height < canvas.height || frame.width < canvas.width) {
        memset(canvas.samples, UINT8_MAX, raster_get_row_bytes(&canvas) * canvas.height);
    }
    if (!decode_frame(&frame, &canvas)) {
        return error_set_invalid_input(error, "its image data is damaged");
    }
    *image = raster_convert_to_image(&canvas, options, info);
    image_apply_orientation(image, read_orientation(demuxer));
    return true;
}

static bool matches_webp_signature(const char *signature) {
    return memcmp(signature, "RIFF", 4) == 0 && memcmp(signature + 8, "WEBP", 4) == 0;
}

const ImageCodec WEBP_CODEC = {
    .matches_signature = matches_webp_signature,
    .decode = decode_webp,
};
