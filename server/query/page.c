#include "server/query/page.h"

#include "proto/json/json.h"

void page_begin(struct result_page *page, const struct slice *column_names, size_t column_count) {
    page_free(page);
    struct json_writer *json = page->json = json_writer_new(&page->text);
    page->column_count = column_count;
    json_begin_object(json);
    json_begin_array(json_key(json, "columns"));
    for (size_t i = 0; i < column_count; i++) json_string(json, column_names[i]);
    json_end_array(json);
    json_begin_array(json_key(json, "rows"));
}

void page_add_row(struct result_page *page, const struct value *values) {
    json_begin_array(page->json);
    for (size_t i = 0; i < page->column_count; i++) value_write_json(&values[i], page->json);
    json_end_array(page->json);
}

struct slice page_end(struct result_page *page, uint64_t skipped, const char *cursor) {
    struct json_writer *json = page->json;
    json_end_array(json);
    json_unsigned(json_key(json, "skipped"), skipped);
    json_bool(json_key(json, "more"), cursor != NULL);
    if (cursor) json_text(json_key(json, "cursor"), cursor);
    json_end_object(json);
    json_writer_free(json);
    page->json = NULL;
    return buffer_slice(&page->text);
}

void page_free(struct result_page *page) {
    json_writer_free(page->json);
    buffer_free(&page->text);
    *page = (struct result_page){0};
}
