#include "client/cli/data/hash_json.h"

#include <stdlib.h>

#include "proto/json/binary.h"

void json_hash(struct json_writer *json, const zc_result *hash) {
    struct slice *words = must_allocate_zeroed(hash->item_count + 1, sizeof *words);
    for (size_t i = 0; i < hash->item_count; i++) words[i] = slice_of_bytes(hash->items[i].bytes);
    binary_write_hash(json, words, hash->item_count);
    free(words);
}
