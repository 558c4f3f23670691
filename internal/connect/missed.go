package connect

import (
	"context"
	"fmt"

	"github.com/pawl/pawl/internal/system"
)

// Missed makes one dead letter, with no body, for messages that the broker no longer
// has, however often it is told. Word each reason the same every time.
func (in *Inbox) Missed(ctx context.Context, position, reason string) error {
	m := Message{Position: position}
	if err := in.reject(system.Allow(ctx), arrival{m, in.keyOf(m)}, reason); err != nil {
		return fmt.Errorf("record that %s is missing: %w", position, err)
	}
	return nil
}
