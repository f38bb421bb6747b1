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

/* The text may be the very bytes that it replaces. */
static inline void fill(char *place, struct slice text) {
    if (UNLIKELY(text.length >= 64 * KIB))
        fill_past_cache(place, text);
    else if (text.length)
        memmove(place, text.bytes, text.length);
}
