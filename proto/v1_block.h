/* Bitcoin-style blocks: making a template, and a whole block from it. */
#ifndef PROTO_V1_BLOCK_H
#define PROTO_V1_BLOCK_H

#include "hashcore/failure.h"
#include "proto/fields.h"
#include "proto/v1_job.h"

#include <jansson.h>

#define V1_GENERATED_BRANCHES 12

/* A well-formed template that pays no one. `noise` is a hash for the previous block and one for
 * each branch, and `bits` must stand for a target. */
void v1_template_generate(struct block_template *block, u64 height, u32 time, u32 bits,
                          const u8 *noise);

/* After either of these, `block` must be freed even on failure. */

/* From the result of getblocktemplate, with the reward going to the script `payee`. */
bool v1_template_build(struct block_template *block, const json_t *result, struct span payee,
                       struct failure *failure);

/* From the parts of mining.notify by name, as docs/sources.md lists them. */
bool v1_template_read(struct block_template *block, const json_t *object, struct failure *failure);

void v1_solve(struct solved_block *solved, const struct block_template *block,
              const u8 reserved[V1_RESERVED_BYTES], u32 version, u32 time, u32 nonce);

/* Between the order in which a hash is computed and the one in which it is printed. */
void v1_reverse(u8 hash[HASH_BYTES]);

#endif
