# Checks the direction of includes. Every folder may include itself and proto/base; the table says
# what else, as a pattern for the whole path. docs/architecture.md draws the layers.
BEGIN {
    wire = "proto/[^/]*"
    json = "proto/json/.*"
    may["proto/base"] = ""
    may["proto/json"] = ""
    may["proto/tls"] = "proto/frame.h"
    may["proto"] = ""
    may["election"] = "proto/election.pb-c.h|zookeeper/.*"
    may["server/store"] = ""
    may["server/script"] = json
    may["server/query"] = json "|server/store/.*"
    may["server/data"] = json "|server/query/.*|proto/definition.pb-c.h|server/store/.*|server/script/(rule|script).h"
    may["server/ops"] = wire "|" json "|server/(store|query|data)/.*|server/script/.*"
    may["server/disk"] = wire "|server/(store|data)/.*"
    may["server/cluster"] = wire "|" json "|server/(store|data|ops|disk)/.*|election/(election|identity).h"
    may["server/front"] = wire "|" json "|server/ops/.*|server/cluster/(partition|call).h"
    may["server/http"] = wire "|" json "|server/(store|data|ops|front)/.*|server/cluster/(partition|call).h"
    may["server/io"] = "(proto|server|election)/.*|uv.h"
    may["client/include"] = ""
    library = wire "|client/include/.*|client/src/operations/.*"
    may["client/src/operations"] = library
    may["client/src/near"] = library "|client/src/engine/(dispatch|link).h"
    may["client/src/engine"] = library "|client/src/near/near.h"
    may["client/src/io"] = library "|client/src/engine/.*|proto/tls/.*|election/.*|uv.h"
    may["client/src/api"] = library "|client/src/.*|proto/tls/.*|election/.*"
    may["client/cli"] = json "|client/include/.*|client/src/operations/statement.h"
    may["client/examples"] = "client/include/.*"
}

function complain(text) {
    printf "%s:%d: %s\n", FILENAME, FNR, text
    failed = 1
}

FNR == 1 {
    folder = FILENAME
    sub(/\/[^\/]*$/, "", folder)
    # The subjects inside the CLI, or inside one of the server's layers, may all use each other.
    if (folder ~ /^(server\/.*|client\/cli)\//) sub(/\/[^\/]*$/, "", folder)
    own = folder (folder ~ /^(server|client\/cli)/ ? "/.*" : "/[^/]*")
    if (folder !~ /^tests/ && !(folder in may)) complain("add this folder to tests/tools/includes.awk")
}

/^#include ("|<uv\.h|<zookeeper\/)/ {
    path = substr($2, 2, length($2) - 2)
    if (path == "zcache.h") path = "client/include/zcache.h"
    if (folder ~ /^tests/)
        allowed = folder !~ /^tests\/sim/ || path !~ /^server\/io\//
    else
        allowed = path ~ ("^(" own "|proto/base/.*" (may[folder] ? "|" may[folder] : "") ")$")
    if (!allowed) complain(folder " may not include " path)
}

END { exit failed }
