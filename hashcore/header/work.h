/* Bitcoin-style work, split so that a job goes to a device once and a share is a few bytes. Host
 * and device share these layouts. Words are big-endian, as SHA-256 reads them. */
#ifndef HASHCORE_HEADER_WORK_H
#define HASHCORE_HEADER_WORK_H

#include "hashcore/dialect.h"

#define HEADER_BYTES 80
#define HEADER_WORDS 20
#define EXTRANONCE_MAX 24
#define EXTRANONCE_WORDS 7 /* that many bytes, starting anywhere in a word */
#define COINBASE_MAX 65536
#define BRANCHES_MAX 32

enum header_pow {
    POW_SHA256D,
    POW_SCRYPT,
    POW_SKEIN,
    POW_SKEIN2,
    POW_WHIRLPOOLX,
    POW_LYRA2RE,
    POW_LYRA2REV2,
};

/* What all shares of a job have in common. It never changes. In memory it is followed by the padded
 * blocks of the coinbase's tail, with zeros for the extranonce, and then by the branches. */
struct header_work {
    u64 serial;      /* unique in this process, so that a device can tell whether it has this one */
    u32 size;        /* in bytes, with all that follows */
    u32 midstate[8]; /* after the coinbase's whole blocks before the extranonce */
    u32 extranonce_offset, extranonce_size; /* in the tail */
    u32 tail_blocks, branch_count;
    u32 previous_block[8], bits;
};

struct header_share {
    u32 extranonce[EXTRANONCE_WORDS]; /* lined up with the tail's words */
    u32 version, time, nonce;
};

#ifndef __OPENCL_C_VERSION__
#include <stddef.h>

/* Bytes are in the order in which they are hashed. */
struct header_parts {
    const u8 *coinbase; /* whole, with zeros for the extranonce */
    u32 coinbase_size, extranonce_offset, extranonce_size;
    const u8 *branches; /* 32 bytes each */
    u32 branch_count;
    const u8 *previous_block;
    u32 bits;
};

/* To be freed with free(). NULL if a part is past the limits above, or memory has run out. */
struct header_work *header_work_new(const struct header_parts *parts);

/* `extranonce` has the size that the work has room for. */
struct header_share header_share_make(const struct header_work *work, const u8 *extranonce,
                                      u32 version, u32 time, u32 nonce);
#endif

#endif
