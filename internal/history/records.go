package history

import (
	"context"
	"iter"
)

// Records yields what [Store.Timeline] gives, page after page. An error is the
// last thing yielded.
func (s *Store) Records(ctx context.Context, session Session) iter.Seq2[TimelineRecord, error] {
	return func(yield func(TimelineRecord, error) bool) {
		for cursor, more := "", true; more; {
			page, err := s.Timeline(ctx, session, cursor, exportPage)
			if err != nil {
				yield(TimelineRecord{}, err)
				return
			}
			for _, r := range page.Records {
				if !yield(r, nil) {
					return
				}
			}
			cursor, more = page.Next, page.Next != ""
		}
	}
}
