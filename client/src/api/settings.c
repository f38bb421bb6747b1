#include "client/src/api/settings.h"

#include "client/src/api/failure.h"
#include "election/zookeeper.h"

enum { DEFAULT_STALENESS_MS = 1000 };

#define DEFAULT_MAX_QUEUED_BYTES (64 * MIB)

static zc_status check_option(const char *name, const char *text, const char *complaint) {
    return complaint ? fail_with(ZC_INVALID, "%s: \"%.200s\" %s", name, text, complaint) : ZC_OK;
}

static zc_status settle_near_options(zc_options *options) {
    uint64_t staleness_ms = MIN(options->near_max_staleness_ms, LONGEST_TIMEOUT_MS);
    options->near_max_staleness_ms = staleness_ms ? staleness_ms : DEFAULT_STALENESS_MS;
    if ((unsigned)options->near_strategy > ZC_NEAR_BY_TTL)
        return fail_with(ZC_INVALID, "near_strategy is no zc_near_strategy");
    const char *const *prefixes = options->near_prefixes;
    if (prefixes && options->near_strategy != ZC_NEAR_BY_PREFIX)
        return fail_with(ZC_INVALID, "near_prefixes needs the near_strategy ZC_NEAR_BY_PREFIX");
    for (size_t i = 0; prefixes && prefixes[i]; i++)
        if (i == MAX_PREFIXES || strlen(prefixes[i]) > MAX_PREFIX_BYTES)
            return fail_with(ZC_INVALID, "near_prefixes has at most %d prefixes, of %d bytes each",
                             MAX_PREFIXES, MAX_PREFIX_BYTES);
    return ZC_OK;
}

zc_status settings_settle(const zc_options *given, zc_options *options) {
    *options = (zc_options){0};
    if (given) {
        if (fail_unless_sized(given, offsetof(zc_options, tls), sizeof *given, "zc_options") !=
            ZC_OK)
            return ZC_INVALID;
        memcpy(options, given, MIN(given->size, sizeof *options));
        options->size = sizeof *options;
    }

    if (options->cluster && !*options->cluster) options->cluster = NULL;
    if (!options->nodes && !options->zookeeper) options->nodes = "127.0.0.1";
    if (!options->cluster && options->zookeeper) options->cluster = "default";
    if (!options->max_queued_bytes) options->max_queued_bytes = DEFAULT_MAX_QUEUED_BYTES;
    if (settle_near_options(options) != ZC_OK) return ZC_INVALID;

    if (options->zookeeper_auth && !*options->zookeeper_auth) options->zookeeper_auth = NULL;
    const char *complaint = zookeeper_check_auth(options->zookeeper_auth);
    if (complaint) return fail_with(ZC_INVALID, "%s", complaint);

    const char *servers = options->zookeeper, *cluster = options->cluster;
    if (servers && check_option("zookeeper", servers, zookeeper_check_servers(servers)) != ZC_OK)
        return ZC_INVALID;
    return cluster ? check_option("cluster", cluster, zookeeper_check_cluster(cluster)) : ZC_OK;
}

zc_status settings_parse_nodes(const zc_options *options, struct address nodes[MAX_NODES],
                               size_t *count) {
    *count = 0;
    if (!options->nodes) return ZC_OK;
    return check_option(
        "nodes", options->nodes,
        address_parse_list(slice_of(options->nodes), DEFAULT_PORT, nodes, MAX_NODES, count));
}

zc_status settings_load_tls(const zc_options *options, struct tls_credentials **tls) {
    struct tls_settings settings = {options->tls_cert, options->tls_key, options->tls_ca,
                                    .name = options->tls_name};
    if (!options->tls && !settings.cert && !settings.key && !settings.ca && !settings.name)
        return ZC_OK;
    /* The program may have put this off, as the CLI does. */
    if (gnutls_global_init() != GNUTLS_E_SUCCESS) return fail_for_resources();
    struct tls_failure failure;
    *tls = tls_credentials_load(&settings, &failure);
    return *tls ? ZC_OK : fail_with(ZC_INVALID, "%s", failure.text);
}
