nav.locks: Locks
locks.lead.sql: The locks that are held now, kept in the database. One that its owner stops renewing expires by itself.
locks.lead.redis: The locks that are held now, kept in Redis. One that its owner stops renewing expires by itself.
locks.name: Lock
locks.owner: Owner
locks.count: Holds
locks.fence: Fence
locks.acquired: Acquired
locks.expires: Expires
locks.empty: No lock is held
locks.empty.advice: A lock appears here while a program holds it, through POST /v1/locks/NAME/acquire or the Go library.

warning.redis: Redis is unavailable
warning.redis.advice: Jobs and locks do not need it. What does use it is slower, or fails, until it is back.
warning.redis_locks: Redis is unavailable, and the locks are kept there
warning.redis_locks.advice: No lock can be taken, renewed or released until it is back. Jobs go on.
