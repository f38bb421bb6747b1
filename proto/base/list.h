/* An intrusive, circular, doubly linked list. The head is a node that belongs to no item. */
#pragma once

#include <stdbool.h>

#include "proto/base/common.h"

struct list {
    struct list *next, *previous;
};

static inline void list_init(struct list *head) {
    head->next = head->previous = head;
}

static inline bool list_is_empty(const struct list *head) {
    return head->next == head;
}

static inline void list_append(struct list *head, struct list *node) {
    *node = (struct list){.next = head, .previous = head->previous};
    head->previous->next = node;
    head->previous = node;
}

/* Leaves the node empty, so that removing it again is harmless. */
static inline void list_remove(struct list *node) {
    node->previous->next = node->next;
    node->next->previous = node->previous;
    list_init(node);
}

/* The item at `node`, or NULL where the list ends. */
#define LIST_ITEM(head, node, type, member) \
    ((node) == (head) ? NULL : CONTAINER_OF(node, type, member))

#define LIST_FRONT(head, type, member) LIST_ITEM(head, (head)->next, type, member)

/* The body may remove `item`, but no other. */
#define LIST_EACH(item, head, type, member)                                           \
    for (type *item = LIST_FRONT(head, type, member), *item##_next;                   \
         item && (item##_next = LIST_ITEM(head, item->member.next, type, member), 1); \
         item = item##_next)
