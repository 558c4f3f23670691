package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/server/metrics"
)

func (n *node) openAlerts(ctx context.Context, measures *metrics.Metrics) (err error) {
	n.alerts, err = alert.Open(ctx, alert.Options{
		Engine: n.engine, Log: n.Log, Timezone: n.config.Timezone,
		Destinations: n.config.Alerts, Rules: n.config.Alerting, Address: addressForOthers(n.listening, n.tls),
	})
	if err != nil {
		return err
	}
	n.undo = append(n.undo, n.alerts.Close)
	measures.WatchAlerts(n.alerts)
	return nil
}

// addressForOthers guesses how someone elsewhere reaches the main port, which alone has the console.
func addressForOthers(listen string, secure *tls.Config) string {
	scheme := "http://"
	host, port, _ := net.SplitHostPort(listen)
	if config.OnEveryInterface(listen) {
		name, _ := os.Hostname()
		host = cmp.Or(name, "localhost")
	}
	if secure != nil {
		scheme = "https://"
		leaf := secure.Certificates[0].Leaf
		named := slices.IndexFunc(leaf.DNSNames, func(name string) bool { return !strings.HasPrefix(name, "*") })
		if named >= 0 && leaf.VerifyHostname(host) != nil {
			host = leaf.DNSNames[named]
		}
	}
	return scheme + net.JoinHostPort(host, port)
}

// alertOfArticles raises each of the WeChat sync's warnings when it begins, and weekly while it recurs.
func (n *node) alertOfArticles(articles *article.Service) {
	if len(n.config.WeChat.Accounts) == 0 {
		return
	}
	n.alerts.Poll(func(ctx context.Context) (alerts []alert.Alert, err error) {
		warnings, err := articles.Warnings(ctx, "")
		for _, w := range warnings {
			// An empty list is how it is for an account that only mass-sends.
			if w.Kind != article.WarnEmptyList && n.engine.Store().Now().Sub(w.Last) < time.Hour {
				alerts = append(alerts, alert.Alert{
					Kind: alert.WeChat, Subject: w.Account, Text: w.Message, Path: "/console/wechat",
					Key: fmt.Sprint(w.Account, " ", w.Kind, " ", w.First.Unix()/(24*60*60)), Quiet: 7 * 24 * time.Hour,
				})
			}
		}
		return alerts, err
	})
}

func alertChecks(cfg *config.Config) (all []check) {
	for _, e := range cfg.Alerts.Endpoints() {
		all = append(all, check{"alerts to " + e.Name, func(ctx context.Context) (string, error) {
			detail, err := checkHost(ctx, e.URL)
			return detail + "; `pawl alerts test` sends it a message", err
		}})
	}
	if len(all) == 0 {
		return nil
	}
	return append(all, check{"links in alerts", func(context.Context) (string, error) {
		if cfg.Alerting.ConsoleURL != "" {
			return "they lead to " + cfg.Alerting.ConsoleURL, nil
		}
		var secure *tls.Config
		if cfg.TLS != nil {
			certificate, err := cfg.TLS.Load()
			if err != nil {
				return "", err
			}
			secure = &tls.Config{Certificates: []tls.Certificate{certificate}}
		}
		return "they lead to " + addressForOthers(cfg.Listen, secure) + "; set alerting.console_url if readers cannot open that", nil
	}})
}
