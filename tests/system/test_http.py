"""The HTTP routes, through a real node."""


def test_a_node_says_that_it_lives_and_is_ready(node):
    assert node.http("GET", "/healthz").body == b"ok\n"
    assert node.http("GET", "/readyz").body == b"ready\n"
    assert node.http("GET", "/v1/status").json()["leader"] == node.id
    assert node.http("GET", "/nothing").refusal == (404, "no_such_route")
