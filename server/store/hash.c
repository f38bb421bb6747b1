/* A small hash is one byte that counts its pairs, and then the pairs, oldest first. */
#include "server/store/hash.h"

size_t hash_count(struct slice hash) {
    return (uint8_t)hash.bytes[0];
}

bool hash_next(struct slice hash, size_t *place, struct pair *pair) {
    struct slice rest = slice_after(hash, MAX(*place, 1));
    if (!pairs_take(&rest, pair)) return false;
    *place = hash.length - rest.length;
    return true;
}

bool hash_find(struct slice hash, struct slice field, struct slice *value) {
    struct pair pair;
    for (size_t place = 0; hash_next(hash, &place, &pair);) {
        *value = pair.value;
        if (slice_equals(pair.field, field)) return true;
    }
    return false;
}
