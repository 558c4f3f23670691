package redis

import (
	"context"
	"crypto/rand"
	_ "embed" // for the scripts
	"encoding/json"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/pawl/pawl/lock"
)

var (
	//go:embed scripts/lock_read.lua
	lockRead string
	//go:embed scripts/lock_change.lua
	lockChange string
	//go:embed scripts/lock_holders.lua
	lockHolders string

	changeLock = goredis.NewScript(lockRead + lockChange)
	// lockOutcomes are in the order of the script's.
	lockOutcomes = []error{nil, lock.ErrHeld, lock.ErrLost, lock.ErrTooDeep}
)

// Names are spread over lockShards hash tags. The names of one share its last
// fence and its list, so neither a fence nor a listing needs a key for each name
// ever used, or a scan. Nodes that disagreed on the number would not share locks.
const lockShards = 64

// Locks returns a store for [lock.WithStore]. Its calls return [ErrUnavailable]
// while Redis is down. A Redis that loses data frees the locks that were in it.
func (c *Client) Locks() lock.Store { return lockStore{c} }

type lockStore struct{ *Client }

// shard begins the keys of one shard. The tag comes before any name, so braces in a name are only text.
func (s lockStore) shard(n uint32) string {
	return s.prefix + "lock:{" + strconv.FormatUint(uint64(n), 10) + "}:"
}

func (s lockStore) shardOf(name string) string {
	return s.shard(crc32.ChecksumIEEE([]byte(name)) % lockShards)
}

func (s lockStore) Acquire(ctx context.Context, name, owner, token string, ttl time.Duration) (lock.Grant, error) {
	return s.change(ctx, "acquire", name, token, ttl, owner)
}

func (s lockStore) Renew(ctx context.Context, name, token string, ttl time.Duration) (lock.Grant, error) {
	return s.change(ctx, "renew", name, token, ttl, "")
}

func (s lockStore) Release(ctx context.Context, name, token string) (int, error) {
	grant, err := s.change(ctx, "release", name, token, 0, rand.Text())
	return grant.Count, err
}

// change runs the script. caller is the owner in an acquire, and names this one call in a release.
func (s lockStore) change(ctx context.Context, action, name, token string, ttl time.Duration, caller string) (lock.Grant, error) {
	shard := s.shardOf(name)
	keys := []string{shard + "held:" + name, shard + "released:" + token, shard + "fence", shard + "names", shard + "ends"}
	millis := (ttl + time.Millisecond - 1).Milliseconds()
	var answer []int64
	err := s.do(ctx, func(ctx context.Context, client goredis.UniversalClient) (err error) {
		answer, err = changeLock.Run(ctx, client, keys, action, name, token, millis, caller, lock.MaxCount).Int64Slice()
		return err
	})
	if err == nil {
		err = lockOutcomes[answer[0]]
	}
	if err != nil {
		return lock.Grant{}, err
	}
	return lock.Grant{Token: token, Count: int(answer[1]), Fence: answer[2], ExpiresAt: time.UnixMilli(answer[3]).UTC()}, nil
}

type heldLock struct {
	Name  string `json:"name"`
	Owner string `json:"owner"`
	Count int    `json:"count"`
	Fence int64  `json:"fence,string"`
	Since int64  `json:"since,string"`
	Ends  int64  `json:"ends,string"`
}

func (s lockStore) Holders(ctx context.Context, names []string) (held []lock.Info, err error) {
	keys, args := map[string][]string{}, map[string][]any{}
	for _, name := range names {
		shard := s.shardOf(name)
		keys[shard], args[shard] = append(keys[shard], shard+"held:"+name), append(args[shard], name)
	}
	var answers []*goredis.Cmd
	err = s.pipelined(ctx, func(ctx context.Context, pipe goredis.Pipeliner) {
		for shard := range keys {
			// In a pipeline, a script that the server lacks could not be sent after its digest.
			answers = append(answers, pipe.Eval(ctx, lockRead+lockHolders, keys[shard], args[shard]...))
		}
	})
	if err != nil {
		return nil, err
	}
	for _, answer := range answers {
		text, _ := answer.Text() // anything else is not JSON either
		var locks []heldLock
		if err := json.Unmarshal([]byte(text), &locks); err != nil {
			return nil, err
		}
		for _, l := range locks {
			held = append(held, lock.Info{
				Name: l.Name, Owner: l.Owner, Fence: l.Fence, Count: l.Count,
				AcquiredAt: time.UnixMilli(l.Since).UTC(), ExpiresAt: time.UnixMilli(l.Ends).UTC(),
			})
		}
	}
	return held, nil
}

func (s lockStore) List(ctx context.Context, after string, limit int) (held []lock.Info, err error) {
	for len(held) < limit { // some of the names may have expired
		names, err := s.namesAfter(ctx, after, max(limit, 100))
		if err != nil {
			return nil, err
		}
		if len(names) == 0 {
			break
		}
		more, err := s.Holders(ctx, names)
		if err != nil {
			return nil, err
		}
		held, after = append(held, more...), names[len(names)-1]
	}
	slices.SortFunc(held, func(a, b lock.Info) int { return strings.Compare(a.Name, b.Name) })
	return held[:min(len(held), limit)], nil
}

// namesAfter merges the shards' lists.
func (s lockStore) namesAfter(ctx context.Context, after string, limit int) (names []string, err error) {
	var lists []*goredis.StringSliceCmd
	err = s.pipelined(ctx, func(ctx context.Context, pipe goredis.Pipeliner) {
		for n := range uint32(lockShards) {
			lists = append(lists, pipe.ZRangeArgs(ctx, goredis.ZRangeArgs{
				Key: s.shard(n) + "names", ByLex: true, Start: "(" + after, Stop: "+", Count: int64(limit),
			}))
		}
	})
	for _, list := range lists {
		names = append(names, list.Val()...)
	}
	slices.Sort(names)
	return names[:min(len(names), limit)], err
}

func (s lockStore) pipelined(ctx context.Context, fill func(context.Context, goredis.Pipeliner)) error {
	return s.do(ctx, func(ctx context.Context, client goredis.UniversalClient) error {
		pipe := client.Pipeline()
		fill(ctx, pipe)
		_, err := pipe.Exec(ctx)
		return err
	})
}
