#include "server/ops/slots.h"

struct slot {
    uint64_t handle;
    void *item;
};

static size_t place_count(const struct slots *slots) {
    return slots->places.length / sizeof(struct slot);
}

static struct slot *place_of(const struct slots *slots, uint64_t handle) {
    return (struct slot *)slots->places.bytes + handle % MAX_SLOTS;
}

void *slots_mirror(struct slots *slots, uint64_t handle, void *item) {
    while (place_count(slots) <= handle % MAX_SLOTS)
        *(struct slot *)buffer_extend(&slots->places, sizeof(struct slot)) = (struct slot){0};
    void *old_item = place_of(slots, handle)->item;
    *place_of(slots, handle) = (struct slot){handle, item};
    return old_item;
}

uint64_t slots_add(struct slots *slots, void *item) {
    uint32_t slot = (uint32_t)place_count(slots);
    if (slots->vacancies.length) {
        slots->vacancies.length -= sizeof slot;
        memcpy(&slot, slots->vacancies.bytes + slots->vacancies.length, sizeof slot);
    }
    uint64_t handle = ++slots->last_serial << HANDLE_SLOT_BITS | slot;
    slots_mirror(slots, handle, item);
    return handle;
}

void slots_remove(struct slots *slots, uint64_t handle) {
    slots_mirror(slots, handle, NULL);
    *(uint32_t *)buffer_extend(&slots->vacancies, sizeof(uint32_t)) = handle % MAX_SLOTS;
}

void *slots_find(const struct slots *slots, uint64_t handle) {
    if (handle % MAX_SLOTS >= place_count(slots)) return NULL;
    return place_of(slots, handle)->handle == handle ? place_of(slots, handle)->item : NULL;
}

void *slots_next(const struct slots *slots, size_t *position) {
    while (*position < place_count(slots)) {
        void *item = place_of(slots, (*position)++)->item;
        if (item) return item;
    }
    return NULL;
}

void slots_free(struct slots *slots) {
    buffer_free(&slots->places);
    buffer_free(&slots->vacancies);
}
