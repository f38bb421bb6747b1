"""Django's cache and sessions in database 1 at HOST PORT. Before 4.0 it needs django-redis."""

import sys
import time

import django
from django.conf import settings

HAS_OWN_BACKEND = django.VERSION >= (4,)
BACKEND = "django.core.cache.backends.redis" if HAS_OWN_BACKEND else "django_redis.cache"
LOCATION = f"redis://{sys.argv[1]}:{sys.argv[2]}/1"


def use_cache(cache):
    cache.set("cart", {"items": [1, 2], "note": b"\x00\xff"})
    assert cache.get("cart") == {"items": [1, 2], "note": b"\x00\xff"}
    assert not cache.add("cart", "other")
    assert cache.get_or_set("motto", "less") == "less"

    cache.set_many({"a": 1, "b": "two", "c": None}, timeout=60)
    assert cache.get_many(["a", "b", "absent"]) == {"a": 1, "b": "two"}
    assert (cache.incr("a", 41), cache.decr("a")) == (42, 41)
    try:
        cache.incr("absent")
    except ValueError:
        pass
    else:
        raise AssertionError("incr made a key")

    assert cache.touch("a", None) and cache.touch("b", 1) and not cache.touch("absent", 1)
    deadline = time.monotonic() + 20
    while cache.has_key("b"):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert cache.get("a") == 41
    cache.delete_many(["a", "c"])
    assert cache.get_many(["a", "c", "motto"]) == {"motto": "less"}
    cache.clear()
    assert cache.get("cart") is None


def use_sessions(store):
    session = store()
    session["user"] = "ada"
    session.create()
    first_key = session.session_key
    assert store(first_key)["user"] == "ada"
    session.cycle_key()
    assert "user" not in store(first_key)
    assert store(session.session_key)["user"] == "ada"


def main():
    settings.configure(
        SECRET_KEY="test",
        CACHES={"default": {"BACKEND": f"{BACKEND}.RedisCache", "LOCATION": LOCATION}},
    )
    from django.contrib.sessions.backends.cache import SessionStore
    from django.core.cache import cache

    use_cache(cache)
    use_sessions(SessionStore)


main()
