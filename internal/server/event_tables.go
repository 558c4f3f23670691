package server

import (
	"context"
	"fmt"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/config"
)

// openEventTables gives their sinks to the topics that name a table.
func (n *node) openEventTables(ctx context.Context, topics []event.Topic) (err error) {
	for i, topic := range topics {
		table, database, found := n.config.TableOf(topic.Name)
		if !found {
			continue
		}
		if table.Store, err = n.tableStore(ctx, database); err == nil {
			topics[i].Sink, err = event.ToTable(ctx, n.engine.Store(), table)
		}
		if err != nil {
			return fmt.Errorf("topic %s: %w", topic.Name, err)
		}
	}
	return nil
}

func eventTableChecks(cfg *config.Config) (all []check) {
	for _, topic := range cfg.Events.TopicNames() {
		table, database, found := cfg.TableOf(topic)
		if !found {
			continue
		}
		all = append(all, check{"table of topic " + topic, func(ctx context.Context) (string, error) {
			return checkTable(ctx, cfg, database, func(store *db.Store) (string, error) {
				own, detail := store, table.Name+" has the columns, and takes inserts"
				if table.Store = store; cfg.IsElsewhere(database) {
					own, detail = nil, detail+"; it is in another database, so a crash can repeat rows unless a column is mapped to key"
				}
				return detail, table.Verify(ctx, own)
			})
		}})
	}
	return all
}
