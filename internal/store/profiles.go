package store

import (
	"time"

	"github.com/loci/loci/internal/record"
)

// ProfileSettings say whether and how a tenant's profiles are built.
type ProfileSettings struct {
	Enabled      bool
	Schema       []byte // JSON, or empty
	Instructions []byte
}

// ProfileSettings returns the tenant's, which are zero until set.
func (tx *Tx) ProfileSettings() (s ProfileSettings, err error) {
	_, err = tx.query(`SELECT enabled, shape, instructions FROM profile_settings WHERE tenant = ?`, tx.tenant).one(&s.Enabled, &s.Schema, &s.Instructions)
	return s, err
}

// PutProfileSettings replaces the tenant's.
func (tx *Tx) PutProfileSettings(s ProfileSettings) error {
	_, err := tx.exec(`INSERT INTO profile_settings (tenant, enabled, shape, instructions) VALUES (?, ?, ?, ?)
		ON CONFLICT (tenant) DO UPDATE SET enabled = excluded.enabled, shape = excluded.shape, instructions = excluded.instructions`,
		tx.tenant, s.Enabled, append([]byte{}, s.Schema...), append([]byte{}, s.Instructions...))
	return err
}

// ProfileTask is one user's share of a request for profiles.
type ProfileTask struct {
	Part, Request, Job string
	Operation, Status  string
}

// PutProfileTask stores a new task, and deletes the partition's tasks from before the given time.
func (p *Partition) PutProfileTask(t ProfileTask, pruneBefore time.Time) error {
	if _, err := p.tx.exec(`DELETE FROM profile_tasks WHERE tenant = ? AND part = ? AND created_at < ?`, p.tx.tenant, p.name, record.Micros(pruneBefore)); err != nil {
		return err
	}
	_, err := p.tx.exec(`INSERT INTO profile_tasks (tenant, part, request, job, operation, status, created_at) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		p.tx.tenant, p.name, t.Request, t.Job, t.Operation, t.Status, record.Micros(record.Now()))
	return err
}

// SetProfileTask changes the status of the task that a job does, if it does one.
func (p *Partition) SetProfileTask(job, status string) error {
	_, err := p.tx.exec(`UPDATE profile_tasks SET status = ? WHERE tenant = ? AND part = ? AND job = ?`, status, p.tx.tenant, p.name, job)
	return err
}

// ProfileTasks returns the tasks of a request, by partition.
func (tx *Tx) ProfileTasks(request string) (tasks []ProfileTask, err error) {
	t := ProfileTask{Request: request}
	err = tx.query(`SELECT part, job, operation, status FROM profile_tasks WHERE tenant = ? AND request = ? ORDER BY part || ''`, tx.tenant, request).each(func() error {
		tasks = append(tasks, t)
		return nil
	}, &t.Part, &t.Job, &t.Operation, &t.Status)
	return tasks, err
}

// HasProfileTaskSince reports whether a task of an operation was made after the given time.
func (tx *Tx) HasProfileTaskSince(operation string, since time.Time) (bool, error) {
	return tx.query(`SELECT 1 FROM profile_tasks WHERE tenant = ? AND operation = ? AND created_at > ? LIMIT 1`, tx.tenant, operation, record.Micros(since)).one(new(int))
}

// RecentUsers returns the users with memories that changed last, newest first.
func (tx *Tx) RecentUsers(limit int) ([]string, error) {
	return column[string](tx.query(`SELECT user_id FROM owners WHERE tenant = ? AND user_id <> '' AND memories > 0
		GROUP BY user_id ORDER BY MAX(updated_at) DESC, user_id LIMIT ?`, tx.tenant, limit))
}
