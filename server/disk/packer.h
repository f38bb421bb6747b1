/* Turns a dataset that goes on changing into a snapshot's blocks, a slice at a time.
 *
 * The store walks a cache from its coldest entry, and a load wants the hottest first. So each slice
 * points back to the one before, and the last block says where each cache's chain ends. */
#pragma once

#include "server/data/dataset.h"
#include "server/disk/blocks.h"

/* A zeroed one is at rest. */
struct packer {
    struct dataset *dataset;
    struct block_writer output; /* the owner takes the bytes, and moves the offset on */
    uint64_t entries;
    uint64_t contents_offset; /* 0 until all is packed */

    struct buffer chains; /* one for each cache that there was at the start */
    size_t finished_chains;
    const struct cache *walked;
    struct columns slice;
};

void packer_start(struct packer *packer, struct dataset *dataset, const Disk__Head *head);
void packer_pack_more(struct packer *packer);
void packer_stop(struct packer *packer);
