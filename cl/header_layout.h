/* What the header kernels and their host exchange. */
#ifndef CL_HEADER_LAYOUT_H
#define CL_HEADER_LAYOUT_H

#include "cl/arena_layout.h"
#include "hashcore/header/work.h"
#include "hashcore/primitives/scrypt.h"
#include "hashcore/target.h"

/* scrypt's scratchpads come from the arena in places of this many. */
#define SCRYPT_PADS_IN_PLACE 32
#define SCRYPT_PLACE_BYTES ((u32)sizeof(struct scrypt_block) * SCRYPT_BLOCKS * SCRYPT_PADS_IN_PLACE)

struct header_order {
    u64 target;
    u32 header[HEADER_WORDS]; /* its bytes as they are */
};

struct share_order {
    u64 target;
    u64 work; /* a byte offset among the uploaded works */
    struct header_share share;
};

#endif
