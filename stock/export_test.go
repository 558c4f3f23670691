package stock

import "context"

func (s *Stock) FoldTallies(ctx context.Context) error { return s.foldTallies(ctx) }
