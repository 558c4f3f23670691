package alert

import "github.com/pawl/pawl/db"

// Service raises and sends alerts. A nil *Service raises nothing.
type Service struct {
	store *db.Store
}

// Enabled reports whether alerts go anywhere, so that a caller can skip the work of looking for trouble.
func (s *Service) Enabled() bool { return s != nil && s.store != nil }
