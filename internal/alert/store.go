package alert

import "github.com/pawl/pawl/internal/query"

type alertRow struct {
	at, quietUntil                       int64
	kind                                 string
	subject, english, chinese, path, key query.Raw
}

var newInboxRows = query.NewTable("pawl_alert_inbox", "at, kind, subject, english, chinese, path, alert_key, quiet_until", func(r *alertRow) []any {
	return []any{&r.at, &r.kind, &r.subject, &r.english, &r.chinese, &r.path, &r.key, &r.quietUntil}
})
