# shellcheck shell=bash
# Runs ahead of a page's shell examples. Any command that fails ends the page.
set -eo pipefail
export ZCACHE_TIMEOUT=30s

finish() {
    [ -z "$1" ] || { kill "$1" && wait "$1"; }
}
trap 'finish "$server"' EXIT

# Takes the place of the server before it, and returns once it serves.
zcached() {
    finish "$server"
    setpriv --pdeathsig KILL "$PROGRAMS/zcached" --port "$PORT" --http-port "$HTTP_PORT" \
        --cluster-size 1 --cluster "manual-$$-$RANDOM" "$@" >&2 &
    server=$!
    until (exec 3<>"/dev/tcp/127.0.0.1/$HTTP_PORT") 2>/dev/null; do
        kill -0 "$server"
        sleep 0.02
    done
}

# An example that listens until Ctrl-C must print a line while `$1` is done again and again.
hear_one_line() {
    local cause=$1
    shift
    setpriv --pdeathsig KILL "$@" >heard &
    local listener=$!
    : >>heard
    until grep -q Ada heard; do
        kill -0 "$listener"
        eval "$cause" >/dev/null
        sleep 0.02
    done
    finish "$listener" || true
    rm heard
}

zcache() {
    if [ "$1" = watch ]; then
        hear_one_line 'zcache set user:Ada Ada' "$PROGRAMS/zcache" "$@"
    else
        "$PROGRAMS/zcache" "$@"
    fi
}

redis-cli() {
    if [[ $* == *subscribe* ]]; then
        hear_one_line "redis-cli -p $PORT publish news.people Ada" redis-cli "$@"
    else
        command redis-cli -e "$@"
    fi
}

curl() {
    command curl --silent --show-error --fail --noproxy '*' "$@"
}

# What the pages take for granted.
furnish() {
    printf 'sku,stock\ntea,3\ncake,40\n' >products.csv
    echo '[{"sku": "tea", "stock": 3}]' >products.json
    printf 'sku;price;zip;name\ntea;1,50;01234;Th\xe9\n' >prices.csv
    printf '\x89PNG\r\n' >logo.png
    echo sesame >password
    echo barley >readonly-password
    echo user:secret >zookeeper-auth
    command redis-cli -p "$PORT" >/dev/null <<'END'
ZC.CACHE CREATE customers
SELECT customers
MSET c1 '{"region": "South", "balance": 150}' c2 '{"region": "South", "balance": 201}'
MSET c3 '{"region": "North", "balance": 300}' note text logo bytes
END
}
