#include "server/query/progress.h"

static bool admit(struct progress *progress, size_t bytes) {
    size_t own_bytes = progress->kept.held_bytes + bytes;
    if (own_bytes > progress_max_bytes(progress))
        return query_fail(&progress->error,
                          "the query needs more than its %zu MiB of memory to group or sort; "
                          "narrow it with WHERE, select less, or give ORDER BY a LIMIT",
                          progress_max_bytes(progress) / MIB);
    return own_bytes <= SMALL_QUERY_BYTES ||
           *progress->kept_by_all_bytes + bytes <= progress->max_for_all_bytes ||
           query_fail(&progress->error,
                      "the queries under way need more than their %zu MiB of memory to group or "
                      "sort; run fewer at once",
                      progress->max_for_all_bytes / MIB);
}

void *progress_allocate(struct progress *progress, size_t bytes) {
    progress->work += 1 + bytes / COMPARED_BYTES_PER_WORK;
    if (!admit(progress, bytes)) return NULL;
    size_t held_bytes = progress->kept.held_bytes;
    void *room = arena_allocate(&progress->kept, bytes);
    *progress->kept_by_all_bytes += progress->kept.held_bytes - held_bytes;
    return room;
}

void progress_free(struct progress *progress) {
    *progress->kept_by_all_bytes -= progress->kept.held_bytes;
    arena_free(&progress->kept);
}
