/* From an image's file to a model's input. Pixels are UINT8 [height, width, 3], in RGB order. */
#ifndef NNS_OPS_IMAGES_H
#define NNS_OPS_IMAGES_H

#include "images/image_file.h"
#include "ir/operator.h"

/* Enough for a phone's 64 megapixels. */
#define NNS_DEFAULT_MAX_PIXELS (1 << 26)

/* (file) gives INT64 [height, width], which ends a segment: the next is planned for that size. */
extern const nns_op_type nns_op_measure_image;

typedef struct nns_measure_image_attributes {
    int64_t max_pixels;
} nns_measure_image_attributes;

/* (file, its measure) gives pixels. */
extern const nns_op_type nns_op_decode_image;

/* (pixels) */
extern const nns_op_type nns_op_resize_image;

typedef enum nns_image_filter {
    NNS_FILTER_BILINEAR,
    NNS_FILTER_NEAREST,
    NNS_FILTER_BICUBIC,
    NNS_FILTER_LANCZOS,
    NNS_FILTER_BOX,
} nns_image_filter;

typedef enum nns_image_fit {
    NNS_FIT_EXACTLY,
    NNS_FIT_LETTERBOX,    /* within `size`, and centred */
    NNS_FIT_SHORTER_SIDE, /* which becomes `size.height` */
    NNS_FIT_HEIGHT,       /* `size.width` is the most, to which a longer line is squeezed */
} nns_image_fit;

/* Every number but the colour's is from 1 to NNS_MAX_IMAGE_SIDE. */
typedef struct nns_resize_image_attributes {
    nns_image_fit fit;
    nns_image_filter filter;
    nns_image_size size;
    int64_t width_multiple; /* for NNS_FIT_HEIGHT: a margin on the right rounds the width up */
    uint8_t fill[NNS_RGB];  /* of margins */
} nns_resize_image_attributes;

/* (pixels) */
extern const nns_op_type nns_op_crop_image;

typedef struct nns_crop_image_attributes {
    nns_image_size size;
    bool is_centred;
    int64_t top, left; /* 0 if it is */
} nns_crop_image_attributes;

/* (pixels) gives FP32 (pixel / 255 - mean) / std, as a batch of one. */
extern const nns_op_type nns_op_normalize_image;

typedef enum nns_image_channels {
    NNS_CHANNELS_RGB,
    NNS_CHANNELS_BGR,
    NNS_CHANNELS_GREY,
} nns_image_channels;

typedef struct nns_normalize_image_attributes {
    float mean[NNS_RGB], std[NNS_RGB]; /* by the result's channels */
    nns_image_channels channels;
    bool channels_last;
} nns_normalize_image_attributes;

int nns_normalized_channels(const nns_normalize_image_attributes *how);
nns_shape nns_normalized_shape(const nns_normalize_image_attributes *how, nns_image_size size);

#endif
