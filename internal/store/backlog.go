package store

import "context"

// WaitingJobs counts a tenant's unfinished jobs, and stops counting at most.
func (s *Store) WaitingJobs(ctx context.Context, tenant string, most int) (count int, err error) {
	err = s.peek(ctx, tenant, func(tx *Tx) error {
		_, err := tx.query(`SELECT COUNT(*) FROM (SELECT 1 FROM jobs WHERE tenant = ? AND failed = 0 LIMIT ?) AS waiting`, tenant, most).one(&count)
		return err
	})
	return count, err
}
