/* Picks a detector's results among its boxes, class by class. */
#ifndef NNS_OPS_DETECTIONS_H
#define NNS_OPS_DETECTIONS_H

#include "ir/operator.h"

/* (boxes [images, count, 4] as left, top, right and bottom; scores [images, classes, count]) */
extern const nns_op_type nns_op_detections;

enum {
    NNS_DETECTIONS_ROWS,      /* [bound, 6]: class, score and box. Rows past the total hold -1. */
    NNS_DETECTIONS_INDEXES,   /* [bound, 1], INT32: among the boxes of all images */
    NNS_DETECTIONS_PER_IMAGE, /* [images], INT32 */
    NNS_DETECTIONS_TOTAL,     /* [1], INT64 */
    NNS_DETECTIONS_WORK,
    NNS_DETECTIONS_OUTPUTS,
};

#define NNS_DETECTION_COLUMNS 6

/* What overlapping a better box does. Dropping leaves an image's rows by class, decay by score. */
typedef enum nns_suppression {
    NNS_SUPPRESS_DROP,
    NNS_SUPPRESS_LINEAR_DECAY,
    NNS_SUPPRESS_GAUSSIAN_DECAY,
} nns_suppression;

typedef struct nns_detections_attributes {
    nns_suppression suppression;
    int64_t background;     /* a class to pass over */
    int64_t most_per_class; /* before suppression; either is unlimited if negative */
    int64_t most_per_image;
    double score_floor; /* a box must score above it */
    bool in_pixels;     /* so a box includes its far edges */

    double overlap_limit; /* for dropping: the most intersection over union that a box survives */
    double tightening;    /* scales a limit above 0.5 after each survivor, if it is below 1 */

    double decayed_floor; /* for decay */
    double sigma;
} nns_detections_attributes;

#endif
