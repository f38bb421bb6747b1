/* A cache in front of SQLite. However many copies of this run at once, one reads a missing row.
 *
 *     cc read_through.c $(pkg-config --cflags --libs zcache sqlite3) -o read_through
 *     ./read_through 127.0.0.1:7420 shop.db set tea 4.50
 *     ./read_through 127.0.0.1:7420 shop.db get tea
 */
#include <stdio.h>
#include <stdlib.h>

#include <sqlite3.h>
#include <zcache.h>

enum { TTL_MS = 60000, REFRESH_AHEAD_MS = 5000, NOT_FOUND_MS = 10000, BUSY_MS = 2000 };

static int complain(const char *reason) {
    fprintf(stderr, "read_through: %s\n", reason);
    return EXIT_FAILURE;
}

static int load_prices(void *database, const zc_bytes *names, size_t count, zc_load *load) {
    sqlite3_stmt *select;
    int code =
        sqlite3_prepare_v2(database, "SELECT price FROM prices WHERE name = ?", -1, &select, NULL);
    for (size_t i = 0; i < count && code == SQLITE_OK; i++) {
        fprintf(stderr, "reading the database\n");
        sqlite3_bind_text(select, 1, names[i].data, (int)names[i].length, SQLITE_STATIC);
        if (sqlite3_step(select) == SQLITE_ROW)
            zc_load_found(load, i, zc_text((const char *)sqlite3_column_text(select, 0)), TTL_MS);
        code = sqlite3_reset(select); /* gives the step's error, if it had one */
    }
    if (code != SQLITE_OK) complain(sqlite3_errmsg(database));
    sqlite3_finalize(select);
    return code;
}

static int get_price(zc_client *client, sqlite3 *database, const char *name) {
    zc_loader loader = {.size = sizeof loader,
                        .load = load_prices,
                        .context = database,
                        .refresh_ahead_ms = REFRESH_AHEAD_MS,
                        .not_found_ms = NOT_FOUND_MS};
    zc_result price;
    zc_status status = zc_get_or_load(client, zc_text(name), &loader, &price);
    if (status == ZC_OK) puts(price.bytes.data);
    zc_results_free(&price, 1);
    if (status == ZC_OK) return EXIT_SUCCESS;
    return complain(status == ZC_NOT_FOUND ? "there is no such product" : zc_error());
}

/* The database first. The delete then also overtakes any load that has read the old row. */
static int set_price(zc_client *client, sqlite3 *database, const char *name, const char *price) {
    char *sql = sqlite3_mprintf("REPLACE INTO prices VALUES (%Q, %Q)", name, price);
    int code = sql ? sqlite3_exec(database, sql, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(sql);
    if (code != SQLITE_OK) return complain(sqlite3_errstr(code));
    zc_status status = zc_delete(client, zc_text(name));
    return status == ZC_OK || status == ZC_NOT_FOUND ? EXIT_SUCCESS : complain(zc_error());
}

static int open_database(const char *path, sqlite3 **database) {
    const char *schema =
        "CREATE TABLE IF NOT EXISTS prices (name TEXT PRIMARY KEY, price TEXT NOT NULL)";
    int code = sqlite3_open(path, database);
    if (code == SQLITE_OK) code = sqlite3_busy_timeout(*database, BUSY_MS);
    return code == SQLITE_OK ? sqlite3_exec(*database, schema, NULL, NULL, NULL) : code;
}

int main(int argc, char **argv) {
    int gets = argc == 5 && strcmp(argv[3], "get") == 0;
    int sets = argc == 6 && strcmp(argv[3], "set") == 0;
    if (!gets && !sets) return complain("give NODES DATABASE, then get NAME or set NAME PRICE");

    zc_options options = {
        .size = sizeof options, .nodes = argv[1], .password = getenv("ZCACHE_PASSWORD")};
    zc_client *client = NULL;
    sqlite3 *database = NULL;
    int result;
    if (open_database(argv[2], &database) != SQLITE_OK)
        result = complain(sqlite3_errmsg(database));
    else if (zc_open(&options, &client) != ZC_OK)
        result = complain(zc_error());
    else if (gets)
        result = get_price(client, database, argv[4]);
    else
        result = set_price(client, database, argv[4], argv[5]);
    zc_close(client);
    sqlite3_close(database);
    return result;
}
