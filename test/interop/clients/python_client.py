"""Uses the server at REDIS_URL through redis-py, whose parsers are strict about the shape of replies."""
import asyncio
import os
import unittest

import redis
import redis.asyncio

URL = os.environ["REDIS_URL"]
WAIT_SECONDS = 30


class ClientTest(unittest.TestCase):
    def setUp(self):
        self.r = redis.from_url(URL, decode_responses=True, client_name="python")
        self.addCleanup(self.r.connection_pool.disconnect)
        self.r.flushall()

    def test_binary_values_dump_and_restore(self):
        r, data = redis.from_url(URL), bytes(range(256)) * 1000
        r.set(b"\xff\0", data, ex=1000)
        r.restore("copy", 0, r.dump(b"\xff\0"))
        self.assertEqual(r.mget(b"\xff\0", "copy", "absent"), [data, data, None])

    def test_collections(self):
        r = self.r
        r.hset("hash", mapping={"name": "Zoë", "visits": 1})
        self.assertEqual(r.hincrbyfloat("hash", "visits", 0.5), 1.5)
        self.assertEqual(r.hgetall("hash"), {"name": "Zoë", "visits": "1.5"})
        r.rpush("list", 3, 1, 2)
        self.assertEqual(r.sort("list", desc=True), ["3", "2", "1"])
        self.assertEqual(r.blpop(["absent", "list"], WAIT_SECONDS), ("list", "3"))
        r.zadd("scores", {"a": 0.1, "b": float("inf")})
        self.assertEqual(r.zrange("scores", 0, -1, withscores=True), [("a", 0.1), ("b", float("inf"))])
        r.geoadd("places", (13.361389, 38.115556, "Palermo", 15.087269, 37.502669, "Catania"))
        nearby = r.geosearch("places", member="Palermo", radius=200, unit="km", sort="ASC", withdist=True)
        self.assertEqual(nearby, [["Palermo", 0.0], ["Catania", 166.2742]])

    def test_scans(self):
        names = {f"name:{i}" for i in range(1000)}
        self.r.mset(dict.fromkeys(names, 1))
        self.r.sadd("set", *names)
        self.assertEqual(set(self.r.scan_iter("name:*", count=100)), names)
        self.assertEqual(set(self.r.sscan_iter("set", count=100)), names)

    def test_transactions(self):
        replies = self.r.pipeline().set("k", "text").incr("k").get("k").execute(raise_on_error=False)
        self.assertEqual([type(reply) for reply in replies], [bool, redis.ResponseError, str])
        with self.r.pipeline() as pipe:
            pipe.watch("k")
            self.r.set("k", "theirs")
            pipe.multi()
            self.assertRaises(redis.WatchError, pipe.set("k", "mine").execute)
        self.assertEqual(self.r.get("k"), "theirs")

    def test_script_is_loaded_again_after_a_flush(self):
        add = self.r.register_script("return redis.call('INCRBY', KEYS[1], cjson.decode(ARGV[1]).by)")
        self.assertEqual(add(["n"], ['{"by": 2}']), 2)
        self.r.script_flush()
        self.assertEqual(add(["n"], ['{"by": 3}']), 5)

    def test_lock(self):
        with self.r.lock("lock", timeout=100) as lock:
            self.assertFalse(self.r.lock("lock").acquire(blocking=False))
            lock.extend(100)
            self.assertGreater(self.r.ttl("lock"), 100)
        self.assertFalse(self.r.exists("lock"))

    def test_publish_and_subscribe(self):
        with self.r.pubsub() as subscriber:
            subscriber.psubscribe("news.*")
            self.assertEqual(subscriber.get_message(timeout=WAIT_SECONDS)["type"], "psubscribe")
            self.assertEqual(self.r.publish("news.tech", "é"), 1)
            expected = {"type": "pmessage", "pattern": "news.*", "channel": "news.tech", "data": "é"}
            self.assertEqual(subscriber.get_message(timeout=WAIT_SECONDS), expected)

    def test_consumer_group(self):
        r = self.r
        r.xgroup_create("events", "mailers", mkstream=True)
        entry = (r.xadd("events", {"to": "ada"}), {"to": "ada"})
        self.assertEqual(r.xreadgroup("mailers", "one", {"events": ">"}), [["events", [entry]]])
        self.assertEqual(r.xautoclaim("events", "mailers", "two", 0)[1], [entry])
        self.assertEqual(r.xpending("events", "mailers")["consumers"], [{"name": "two", "pending": 1}])
        self.assertEqual(r.xinfo_stream("events")["last-entry"], entry)
        self.assertEqual(r.xack("events", "mailers", entry[0]), 1)

    def test_reports_parse(self):
        r = self.r
        r.config_set("slowlog-log-slower-than", 0)
        r.set("k", "v")
        self.assertEqual(r.slowlog_get(1)[0]["command"], b"SET k v")
        self.assertEqual(r.info()["db0"]["keys"], 1)
        self.assertGreater(r.info("commandstats")["cmdstat_set"]["calls"], 0)
        self.assertEqual(r.client_info()["name"], "python")
        self.assertIn("python", [client["name"] for client in r.client_list()])
        self.assertEqual(r.command()["get"]["arity"], 2)
        self.assertEqual(r.memory_stats()["keys.count"], 1)
        self.assertTrue(r.acl_getuser("default")["enabled"])

    def test_monitor(self):
        with self.r.monitor() as monitor:
            self.r.echo('a "b"')
            commands = (seen["command"] for seen in monitor.listen())
            self.assertEqual(next(text for text in commands if text.startswith("ECHO")), 'ECHO a "b"')

    def test_asyncio(self):
        async def hand_over():
            r = redis.asyncio.from_url(URL)
            popped, _ = await asyncio.gather(r.brpop("jobs", WAIT_SECONDS), r.lpush("jobs", "one"))
            await r.connection_pool.disconnect()
            return popped

        self.assertEqual(asyncio.run(hand_over()), (b"jobs", b"one"))


unittest.main()
