package channels

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"embed"
	"fmt"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/schema"
)

var (
	//go:embed migrations
	migrations embed.FS
	tables     = schema.Define("pay_certificates", migrations)
)

type shelfRow struct{ account, certificates query.Raw }

var shelfRows = query.NewTable("pawl_pay_certificates", "account, certificates", func(r *shelfRow) []any {
	return []any{&r.account, &r.certificates}
})

// shelf is a pay.Shelf in the database.
type shelf struct{ store *db.Store }

func digest(account string) query.Raw {
	sum := sha256.Sum256([]byte(account))
	return query.Raw(sum[:])
}

func (s shelf) Load(ctx context.Context, account string) ([]*x509.Certificate, error) {
	der, err := query.Value[query.Raw](ctx, s.store, "SELECT certificates FROM pawl_pay_certificates WHERE account = ?", digest(account))
	if err != nil {
		return nil, fmt.Errorf("read the provider's certificates: %w", err)
	}
	return x509.ParseCertificates([]byte(der))
}

func (s shelf) Save(ctx context.Context, account string, certificates []*x509.Certificate) error {
	row := shelfRow{account: digest(account)}
	for _, certificate := range certificates {
		row.certificates += query.Raw(certificate.Raw)
	}
	err := s.store.Tx(ctx, func(tx *db.Tx) error {
		return shelfRows.Upsert(ctx, tx, []shelfRow{row}, 1, "certificates = new.certificates")
	})
	if err != nil {
		return fmt.Errorf("store the provider's certificates: %w", err)
	}
	return nil
}
