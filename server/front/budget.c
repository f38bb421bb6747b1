#include "server/front/budget.h"

void budget_init(struct budget *budget, size_t wanted_bytes, size_t affordable_bytes) {
    size_t max_bytes = wanted_bytes ? MIN(wanted_bytes, affordable_bytes) : affordable_bytes;
    *budget = (struct budget){.max_bytes = max_bytes, .affordable_bytes = affordable_bytes};
    list_init(&budget->large);
    list_init(&budget->line);
}

void share_init(struct share *share) {
    *share = (struct share){0};
    list_init(&share->in_large);
    list_init(&share->in_line);
}

void budget_charge(struct budget *budget, struct share *share, size_t bytes) {
    bool was_large = share->bytes >= LARGE_SHARE_BYTES, large = bytes >= LARGE_SHARE_BYTES;
    budget->bytes += bytes - share->bytes;
    share->bytes = bytes;
    if (large && !was_large) list_append(&budget->large, &share->in_large);
    if (was_large && !large) list_remove(&share->in_large);
}

bool budget_admit(struct budget *budget, struct share *share) {
    if (!budget_is_spent(budget) || budget->favoured == share) return true;
    if (!share->held_back) list_append(&budget->line, &share->in_line);
    share->held_back = true;
    return false;
}

void budget_withdraw(struct budget *budget, struct share *share) {
    list_remove(&share->in_large);
    list_remove(&share->in_line);
    if (budget->favoured == share) budget->favoured = NULL;
}

struct share *budget_release(struct budget *budget) {
    struct share *first = LIST_FRONT(&budget->line, struct share, in_line);
    if (!first || (budget_is_spent(budget) && budget->favoured)) return NULL;
    if (!budget->favoured) budget->favoured = first;
    list_remove(&first->in_line);
    first->held_back = false;
    return first;
}

static size_t largest_share_bytes(const struct budget *budget) {
    size_t largest = 0;
    LIST_EACH (share, &budget->large, struct share, in_large) largest = MAX(largest, share->bytes);
    return largest;
}

bool budget_is_far_past(const struct budget *budget, size_t bound_bytes) {
    return budget->bytes / 2 > bound_bytes &&
           (budget->bytes - largest_share_bytes(budget)) / 2 > bound_bytes;
}

static bool holds_only(const struct list *list, const struct list *member) {
    return list_is_empty(list) || (list->next == member && member->next == list);
}

/* One largest command or reply may be over a small bound by itself. */
static bool hinders_nobody(const struct budget *budget, const struct share *share) {
    return holds_only(&budget->large, &share->in_large) &&
           holds_only(&budget->line, &share->in_line);
}

struct share *budget_victim(const struct budget *budget, struct instant now) {
    if (!budget_is_spent(budget)) return NULL;
    /* What cannot be put off takes the total this far: replies of writes, and small users. */
    bool desperate = budget_is_far_past(budget, budget->max_bytes);
    struct share *victim = NULL;
    LIST_EACH (share, &budget->large, struct share, in_large) {
        uint64_t patience_us = desperate && share != budget->favoured ? 0 : CROWDED_STALL_US;
        bool stalled = share->stalled_since_boot_us &&
                       now.boot_us >= share->stalled_since_boot_us + patience_us;
        if (stalled && (!victim || share->bytes > victim->bytes)) victim = share;
    }
    return victim && !hinders_nobody(budget, victim) ? victim : NULL;
}
