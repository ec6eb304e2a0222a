package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/loci/loci/internal/jobs"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

const (
	deliveryTimeout = 15 * time.Second
	failedLife      = 7 * 24 * time.Hour
)

// Prune deletes a tenant's deliveries that failed long before now, and that nobody has had sent again.
func Prune(ctx context.Context, s *store.Store, tenant string, now time.Time) error {
	return s.PruneFailedJobs(ctx, tenant, jobKind, now.Add(-failedLife))
}

// Serve has this process send deliveries; call it before the queue is used. They
// may go to private addresses if allowPrivate says so or, when that is nil, if the server listens on loopback.
func (e *Engine) Serve(listening net.Addr, allowPrivate *bool) {
	tcp, ok := listening.(*net.TCPAddr)
	e.allowPrivate = *cmp.Or(allowPrivate, new(ok && tcp.IP.IsLoopback()))
	// The check is on the address being dialled, so no answer from DNS gets round it. A proxy would, so there is none.
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return checkAddress(to.Addr(), e.allowPrivate)
	}}
	e.client = &http.Client{
		Timeout:       deliveryTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     &http.Transport{DialContext: dialer.DialContext, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 64 << 10, MaxIdleConnsPerHost: 8},
	}
	e.queue.Register(jobs.Kind{Name: jobKind, Handle: e.deliver, Join: 32, Workers: 128, Share: 8})
}

// deliver sends a lease's notices in order. Progress is stored only when one fails, which spares a commit for each.
func (e *Engine) deliver(ctx context.Context, lease *jobs.Lease) error {
	held := lease.Jobs()
	for i, job := range held {
		var b batch
		if err := json.Unmarshal(job.Payload, &b); err != nil {
			return jobs.Permanent(err)
		}
		for first := b.Sent; b.Sent < len(b.Notices); b.Sent++ {
			cause := e.send(ctx, lease.Tenant(), job, b)
			if cause == nil {
				continue
			}
			if i == 0 && b.Sent == first {
				return cause
			}
			return errors.Join(cause, saveProgress(ctx, lease, held[:i], job, b))
		}
	}
	return nil
}

// saveProgress is made even when the worker is told to stop, so that a restart sends nothing twice.
func saveProgress(ctx context.Context, lease *jobs.Lease, done []*store.Job, current *store.Job, b batch) error {
	payload, err := json.Marshal(b)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deliveryTimeout)
	defer cancel()
	return lease.Commit(ctx, func(tx *store.Tx) error {
		if err := lease.Finish(tx, done...); err != nil {
			return err
		}
		return lease.Save(tx, current, payload)
	})
}

// send delivers a batch's next notice, unless its subject or its webhook is gone.
func (e *Engine) send(ctx context.Context, tenant string, job *store.Job, b batch) error {
	n := b.Notices[b.Sent]
	var h store.Webhook
	delivery := wire.Delivery{Type: n.Type, At: b.At}
	err := e.store.Read(ctx, tenant, func(tx *store.Tx) (err error) {
		if h, err = tx.Webhook(b.Webhook); err == nil {
			delivery.Details, err = details(tx, n)
		}
		return err
	})
	if errors.Is(err, memory.ErrNotFound) || err == nil && !wants(h, n) {
		return nil
	}
	if err != nil {
		return err
	}
	body, err := wire.Marshal(delivery)
	if err != nil {
		return err
	}
	if err := e.post(ctx, h, fmt.Sprintf("%s-%d", job.ID, b.Sent), body); err != nil {
		return fmt.Errorf("webhook %s: %w", h.ID, err)
	}
	return nil
}

func details(tx *store.Tx, n notice) (wire.DeliveryDetails, error) {
	d := wire.DeliveryDetails{ID: n.ID, Event: strings.ToUpper(strings.TrimPrefix(n.Type, "memory_"))}
	switch n.Type {
	case memoryDelete:
		d.MemoryID = n.ID
	case memoryAdd, memoryUpdate, memoryCategorize:
		r, err := tx.Find(memory.Scope{}, n.ID)
		if err != nil {
			return d, err
		}
		if r.Withheld { // it still says what a deleted or edited fact did
			return d, store.NoMemory(n.ID)
		}
		d.MemoryID, d.Data.Text, d.Owner, d.MemoryType = r.ID, r.Text, r.Owner, r.Type
		d.Categories, d.Metadata, d.ReplacedBy = r.Categories, r.Metadata, r.ReplacedBy
	default:
		event, err := tx.Event(memory.Scope{}, n.ID)
		d.EventID, d.Owner, d.Status, d.Outcome, d.Error, d.Results = event.ID, event.Owner, event.Status, event.Outcome, event.Error, event.Results
		return d, err
	}
	return d, nil
}

// post signs and sends one delivery, as Standard Webhooks describes. Its id stays the same over retries.
func (e *Engine) post(ctx context.Context, h store.Webhook, id string, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL, bytes.NewReader(body))
	if err != nil {
		return jobs.Permanent(errors.New("its url is not valid"))
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, h.Secret)
	mac.Write([]byte(id + "." + now + "."))
	mac.Write(body)
	req.Header = http.Header{
		"Content-Type": {"application/json"}, "User-Agent": {"loci"},
		"Webhook-Id": {id}, "Webhook-Timestamp": {now}, "Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}
	resp, err := e.client.Do(req)
	if err != nil {
		return withoutAddress(err)
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10) // only so that the connection can be used again
	switch status := resp.StatusCode; {
	case status/100 == 2:
		return nil
	case status/100 == 3:
		return jobs.Permanent(fmt.Errorf("it answered %d, and redirects are not followed: give its final url", status))
	case status == http.StatusGone:
		return jobs.Permanent(errors.New("it answered 410"))
	default:
		return fmt.Errorf("it answered %d", status)
	}
}

// withoutAddress says why a connection failed. The address is the admin's secret, and a job's error is not.
func withoutAddress(err error) error {
	for _, refusal := range []error{errNever, errPrivate} {
		if errors.Is(err, refusal) {
			return jobs.Permanent(refusal)
		}
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("its host's name could not be looked up")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its TLS certificate is not trusted")
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call
	}
	if os.IsTimeout(err) {
		return fmt.Errorf("it did not answer within %v", deliveryTimeout)
	}
	return errors.New("the connection broke, or the answer was not HTTP")
}
