#include "server/store/mapping.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/base/memory.h"

static size_t system_page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Advice may be refused, as by an old kernel. That costs speed or memory, never data. */
static void advise_whole_pages(char *bytes, size_t length, int advice) {
    size_t page_bytes = system_page_bytes();
    size_t skipped = -(uintptr_t)bytes % page_bytes;
    if (length < skipped + page_bytes) return;
    (void)madvise(bytes + skipped, (length - skipped) / page_bytes * page_bytes, advice);
}

char *mapping_open(size_t length, bool use_huge_pages) {
    length = roundup(length, system_page_bytes());
    char *padded = mmap(NULL, length + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (padded == MAP_FAILED) out_of_memory(length);

    /* The highest aligned start adjoins the previous mapping, so the kernel merges the two. */
    size_t after = (uintptr_t)padded % HUGE_PAGE_BYTES;
    size_t before = HUGE_PAGE_BYTES - after;
    char *bytes = padded + before;
    mapping_close(padded, before);
    if (after) mapping_close(bytes + length, after);
    advise_whole_pages(bytes, length, use_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return bytes;
}

void mapping_close(char *bytes, size_t length) {
    /* Unmapping fails when it would split a mapping and the process has too many. */
    if (munmap(bytes, length) != 0) mapping_release(bytes, length);
}

char *mapping_resize(char *bytes, size_t old_length, size_t length) {
    if (mremap(bytes, old_length, length, 0) != MAP_FAILED) return bytes;
    char *aligned = mapping_open(length, true);
    if (mremap(bytes, old_length, length, MREMAP_MAYMOVE | MREMAP_FIXED, aligned) != MAP_FAILED)
        return aligned;
    mapping_close(aligned, length);
    return NULL;
}

void mapping_populate(char *bytes, size_t length) {
    advise_whole_pages(bytes, length, MADV_POPULATE_WRITE);
}

void mapping_allow_huge_pages(char *bytes, size_t length) {
    advise_whole_pages(bytes, length, MADV_HUGEPAGE);
}

void mapping_release(char *bytes, size_t length) {
    advise_whole_pages(bytes, length, MADV_DONTNEED);
}
