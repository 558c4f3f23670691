package server

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/article/site"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/server/metrics"
)

func (n *node) openArticles(ctx context.Context, measures *metrics.Metrics) (*article.Service, error) {
	service, err := article.Open(ctx, n.config.WeChat, article.Options{
		Engine: n.engine, Log: n.Log, Timezone: n.config.Timezone, Database: string(n.config.Database), PublicURL: n.config.Public.URL,
	})
	if err != nil {
		return nil, err
	}
	n.undo = append(n.undo, service.Close)
	measures.WatchArticles(service)
	return service, nil
}

func articleChecks(cfg *config.Config) (all []check) {
	for _, code := range slices.Sorted(maps.Keys(cfg.WeChat.Accounts)) {
		all = append(all, check{"wechat account " + code, func(ctx context.Context) (string, error) {
			switch err := article.Probe(ctx, cfg.WeChat, code); {
			case errors.Is(err, article.ErrNoCredentials):
				return err.Error(), nil
			case err != nil:
				return "", errors.New(article.Plainly(err))
			}
			return "WeChat accepts its credentials and this address", nil
		}})
		if target := cfg.WeChat.Accounts[code].ForwardTo; target != "" {
			all = append(all, check{"forward_to of " + code, func(ctx context.Context) (string, error) { return checkHost(ctx, target) }})
		}
	}
	for _, code := range slices.Sorted(maps.Keys(cfg.WeChat.Sites)) {
		all = append(all, check{"site " + code, func(ctx context.Context) (string, error) {
			one := cfg.WeChat.Sites[code]
			if one.Table == nil {
				return site.Probe(ctx, one, nil)
			}
			return checkTable(ctx, cfg, config.Database(one.Table.Database), func(cms *db.Store) (string, error) { return site.Probe(ctx, one, cms) })
		}})
	}
	return all
}
