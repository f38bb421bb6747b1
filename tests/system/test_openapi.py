"""The OpenAPI document promises what the server does, and the server does nothing else."""

import re
from fnmatch import fnmatch

import jsonschema
from harness import ROOT, wait_until

ROUTES = ROOT / "server/http/routes.c"
CACHE = "/v1/caches/{cache}"
ENTRY = CACHE + "/entries/{key}"
PARAMETERS = {"cache": "c", "key": "k", "name": "p", "file": "style.css"}

# Method, path, expected status, and then perhaps a body and headers.
TOUR = [
    ("PUT", CACHE, 201, {"policy": "generational", "max_memory": "8m"}),
    ("PUT", CACHE, 204),
    ("PATCH", CACHE, 204, {"max_entries": 10, "params": {"base": 1}}),
    ("PUT", ENTRY, 201, b"{}", {"If-None-Match": "*"}),
    ("PUT", ENTRY + "?ttl=1h", 204, b'{"n": 1}'),
    ("GET", ENTRY, 200),
    ("GET", ENTRY, 304, None, {"If-None-Match": "*"}),
    *((method, ENTRY, 412, None, {"If-Match": '"x"'}) for method in ("GET", "PUT", "DELETE")),
    ("POST", CACHE + "/batch", 200, {"commands": [["MGET", "k", {"base64": "/w=="}], ["GET"]]}),
    ("POST", "/v1/query", 200, {"sql": "SELECT n FROM c WHERE n = ?", "arguments": [1]}),
    ("POST", "/v1/query", 404, {"cursor": "spent"}),
    ("PUT", "/v1/processors/{name}", 204, b"return function() return 1 end"),
    ("POST", CACHE + "/process/{name}", 200, {"keys": ["k"], "arguments": [1]}),
    ("GET", CACHE + "/hotkeys?count=1", 200),
    *(("GET", path, 200) for path in ("/v1/caches", CACHE, CACHE + "/query-stats")),
    *(("GET", path, 200) for path in ("/v1/processors", "/v1/processors/{name}")),
    *(("GET", path, 200) for path in ("/v1/status", "/healthz", "/readyz", "/openapi.json")),
    *(("GET", path, 200) for path in ("/", "/console/{file}", "/metrics", "/v1/stats")),
    *(("DELETE", CACHE + tail, 204) for tail in ("/hotkeys", "/query-stats", "/entries/{key}")),
    ("POST", CACHE + "/clear", 204),
    ("DELETE", "/v1/processors/{name}", 204),
    ("DELETE", CACHE, 204),
    *((method, path, 404) for method in ("GET", "DELETE") for path in (ENTRY, CACHE)),
]


def operations_of(document):
    return {
        (method.upper(), path): operation
        for path, item in document["paths"].items()
        for method, operation in item.items()
        if method != "parameters"
    }


def test_the_document_has_exactly_the_routes_and_says_which_need_the_password(lab):
    node = lab.node(password="secret")
    operations = operations_of(node.http("GET", "/openapi.json").json())
    table = ROUTES.read_text().replace('CACHE "', f'"{CACHE}').replace("CACHE,", f'"{CACHE}",')
    assert set(re.findall(r'\{"([A-Z]+)", "(.*?)"', table)) == set(operations)

    for (method, path), operation in operations.items():
        url = path.format(**PARAMETERS)
        allowed = set(node.http("TRACE", url).headers["Allow"].split(", ")) - {"HEAD"}
        assert allowed == {known for known, its_path in operations if its_path == path}
        status = node.http(method, url, None, {"Authorization": None}).status
        assert status == (200 if operation.get("security") == [] else 401), (method, path)


def test_hashes_and_a_clusters_figures_have_the_documented_shape(cluster):
    node = cluster.followers()[0]
    document = node.http("GET", "/openapi.json").json()
    node.call("CONFIG", "SET", "slowlog-log-slower-than", 0)
    node.call("HSET", "text", "field", b"\xff")
    node.call("HSET", "binary", b"\xff", "value")
    stats = wait_until(
        lambda: (answer := node.http("GET", "/v1/stats").json())["cluster"] and answer, "figures"
    )
    assert stats["cluster"]["followers"] and stats["cluster"]["slow"]
    jsonschema.validate(stats, document | {"$ref": "#/components/schemas/Stats"})
    for key in ("text", "binary"):
        fields = node.http("GET", ENTRY.format(cache="default", key=key)).json()
        jsonschema.validate(fields, document | {"$ref": "#/components/schemas/Hash"})


def test_every_documented_success_happens_in_the_documented_shape(node):
    document = node.http("GET", "/openapi.json").json()
    operations = operations_of(document)
    resolver = jsonschema.RefResolver.from_schema(document)

    def validate(value, content):
        schema = content["application/json"]["schema"]
        jsonschema.Draft202012Validator(schema, resolver).validate(value)

    unseen = {
        (*key, status)
        for key, operation in operations.items()
        for status in operation["responses"]
        if status < "400"
    }
    for method, target, status, *rest in TOUR:
        path, _, option = target.partition("?")
        operation = operations[method, path]
        options = [parameter["name"] for parameter in operation.get("parameters", [])]
        assert not option or option.partition("=")[0] in options
        if rest and isinstance(rest[0], dict):
            validate(rest[0], operation["requestBody"]["content"])

        response = node.http(method, target.format(**PARAMETERS), *rest)
        assert response.status == status, (method, target, response.body)
        promise = operation["responses"][str(status)]
        promise = resolver.resolve(promise["$ref"])[1] if "$ref" in promise else promise
        assert all(name in response.headers for name in promise.get("headers", ()))
        assert bool(response.body) == ("content" in promise)
        if response.body:
            media_type = response.headers.get_content_type()
            assert any(fnmatch(media_type, promised) for promised in promise["content"])
            if media_type == "application/json":
                validate(response.json(), promise["content"])
        unseen.discard((method, path, str(status)))
    assert not unseen
