#include "server/store/shelf.h"

#include "server/store/array.h"
#include "server/store/pool.h"

void *shelf_add(struct shelf *shelf, size_t number, size_t bytes) {
    while (shelf->length <= number) {
        shelf->blocks = array_make_room(shelf->blocks, shelf->length, sizeof(void *));
        shelf->blocks[shelf->length++] = NULL;
    }
    return shelf->blocks[number] = must_allocate_zeroed(1, bytes);
}

void shelf_remove(struct shelf *shelf, size_t number) {
    if (number >= shelf->length) return;
    free(shelf->blocks[number]);
    shelf->blocks[number] = NULL;
}

bool shelf_drain(struct shelf *shelf, size_t count) {
    for (; count > 0 && shelf->length > 0; count--) free(shelf->blocks[--shelf->length]);
    if (shelf->length > 0) return true;
    free(shelf->blocks);
    shelf->blocks = NULL;
    return false;
}

void shelf_discard(struct shelf *shelf, struct pool *pool) {
    if (!shelf_drain(shelf, 1)) return;
    pool->discarded = array_make_room(pool->discarded, pool->discarded_count, sizeof *shelf);
    pool->discarded[pool->discarded_count++] = *shelf;
    *shelf = (struct shelf){0};
}
