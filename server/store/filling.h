/* Copies a key or a value into its place in the store. */
#pragma once

#include "proto/base/common.h"
#include "proto/base/slice.h"

#ifdef __SSE2__
#include <emmintrin.h>

/* Ordinary stores first read each line that they overwrite, which nearly doubles the time. */
static inline void fill_past_cache(char *blob_bytes, struct slice text) {
    size_t whole = text.length - text.length % sizeof(__m128i);
    for (size_t at = 0; at < whole; at += sizeof(__m128i))
        _mm_stream_si128((void *)(blob_bytes + at),
                         _mm_loadu_si128((const void *)(text.bytes + at)));
    _mm_sfence();
    memmove(blob_bytes + whole, text.bytes + whole, text.length - whole);
}
#else
/* Arm's cores notice long runs of stores by themselves. */
static inline void fill_past_cache(char *blob_bytes, struct slice text) {
    memmove(blob_bytes, text.bytes, text.length);
}
#endif

/* For more than 2 KiB glibc uses `rep movsb`, which on AMD's cores is several times slower if both
 * sides lie at about the same offset in their pages, as two slots of one size often do. */
static inline void fill_in_pieces(char *place, struct slice text) {
    for (size_t at = 0; at < text.length; at += 2 * KIB)
        memmove(place + at, text.bytes + at, MIN(text.length - at, 2 * KIB));
}

/* The text may be the very bytes that it replaces. */
static inline void fill(char *place, struct slice text) {
    if (UNLIKELY(text.length >= 64 * KIB))
        fill_past_cache(place, text);
    else
        fill_in_pieces(place, text);
}
