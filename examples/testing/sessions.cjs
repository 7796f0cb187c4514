// The code under test: it takes any ioredis client.
exports.signIn = (redis, user) => redis.set(`session:${user}`, "1", "EX", 3600);
exports.isSignedIn = async (redis, user) => (await redis.exists(`session:${user}`)) === 1;
