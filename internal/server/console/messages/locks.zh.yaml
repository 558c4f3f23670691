nav.locks: 分布式锁
locks.lead.sql: 当前被持有的锁，保存在数据库中。持有者停止续期后，锁会自动过期。
locks.lead.redis: 当前被持有的锁，保存在 Redis 中。持有者停止续期后，锁会自动过期。
locks.name: 锁
locks.owner: 持有者
locks.count: 持有次数
locks.fence: 防护序号
locks.acquired: 获取时间
locks.expires: 过期时间
locks.empty: 当前没有被持有的锁
locks.empty.advice: 程序通过 POST /v1/locks/NAME/acquire 或 Go 库获取锁后，会显示在这里。

warning.redis: Redis 不可用
warning.redis.advice: 任务和锁不受影响。恢复之前，用到 Redis 的功能会变慢或失败。
warning.redis_locks: Redis 不可用，而锁保存在其中
warning.redis_locks.advice: 恢复之前无法获取、续期或释放锁。任务照常运行。
