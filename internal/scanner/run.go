package scanner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/safetext"
	"vaglio/internal/redact"
	"vaglio/internal/scanner/protocol"
)

// run is one request on its way to a result.
type run struct {
	scanner *Scanner
	// identity has no result digest; the status has that.
	identity   protocol.Identity
	request    protocol.Request
	ctx        context.Context
	cancel     context.CancelFunc
	working    sync.WaitGroup
	generation chan protocol.Generation

	mutex     sync.Mutex
	status    protocol.Status
	changed   chan struct{}
	result    *result
	expiry    *time.Timer
	expiresAt time.Time
}

func newRun(s *Scanner, identity protocol.Identity, request protocol.Request) *run {
	r := &run{
		scanner: s, identity: identity, request: request, generation: make(chan protocol.Generation, 1), changed: make(chan struct{}),
		status: protocol.Status{Identity: identity, Version: 1, State: protocol.AwaitingInput, Stage: "starting"},
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.expiry = time.AfterFunc(s.options.SpoolTime, func() { s.drop(r) })
	return r
}

func (r *run) update(change func(*protocol.Status)) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	change(&r.status)
	r.status.Version++
	close(r.changed)
	r.changed = make(chan struct{})
}

func (r *run) enter(state protocol.State, stage string) {
	r.update(func(s *protocol.Status) { s.State, s.Stage = state, stage })
}

// follow keeps the time limit from ending work that a worker still waits for.
func (r *run) follow() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.status.Identity.Result == "" && r.status.State != protocol.Failed && r.ctx.Err() == nil {
		r.expiry.Reset(protocol.PollTime + r.scanner.options.SpoolTime)
	}
}

// await returns the status once its version is past after, or ctx or the run ends.
func (r *run) await(ctx context.Context, after int) protocol.Status {
	r.mutex.Lock()
	status, changed := r.status, r.changed
	r.mutex.Unlock()
	if status.Version > after {
		return status
	}
	select {
	case <-changed:
	case <-ctx.Done():
	case <-r.ctx.Done():
	}
	return r.await(ctx, -1)
}

// receive starts the work and returns when it has no more use for the input. interrupt must unblock a read.
func (r *run) receive(input io.Reader, interrupt func()) error {
	taken := false
	r.update(func(s *protocol.Status) {
		if taken = s.State == protocol.AwaitingInput && r.ctx.Err() == nil; taken {
			s.State, s.Stage = protocol.Receiving, "reading"
			r.working.Add(1)
		}
	})
	if !taken {
		return fault.RunConflict.New("The run already has its input.")
	}
	consumed := make(chan struct{})
	go func() {
		defer r.working.Done()
		release := sync.OnceFunc(func() { close(consumed) })
		defer release()
		r.conclude(r.guarded(input, release))
	}()
	select {
	case <-consumed:
	case <-r.ctx.Done():
		interrupt()
		<-consumed
	}
	return nil
}

// guarded keeps one input's panic from costing the other runs their results.
func (r *run) guarded(input io.Reader, consumed func()) (sealed *result, err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("panic: %v\n%s", reason, debug.Stack())
		}
	}()
	return r.examine(input, consumed)
}

func (r *run) conclude(sealed *result, err error) {
	failure, coded := errors.AsType[*fault.Error](err)
	if err != nil && !coded {
		if r.ctx.Err() == nil {
			r.scanner.options.Log.Warn("run failed", "run", r.identity.Run, "error", err)
		}
		failure = fault.Unavailable.New("The scanner could not finish the run. Its log has the cause.")
	}
	r.update(func(s *protocol.Status) {
		if err != nil {
			s.State, s.Error = protocol.Failed, &fault.Error{Code: failure.Code, Detail: safetext.Clean(redact.New(nil).Text(failure.Detail))}
			return
		}
		r.result, r.expiresAt = sealed, time.Now().Add(r.scanner.options.SpoolTime)
		r.expiry.Reset(r.scanner.options.SpoolTime)
		s.State, s.Identity.Result, s.Progress.Findings = protocol.Sealed, sealed.manifest.Digest, sealed.manifest.Findings
	})
}

// sealed returns the result if id names exactly it.
func (r *run) sealed(id protocol.Identity) (*result, time.Time, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch {
	case id != r.status.Identity || id.Result == "":
		return nil, time.Time{}, errOtherRequest()
	case r.result == nil:
		return nil, time.Time{}, errNoRun()
	}
	return r.result, r.expiresAt, nil
}

// acknowledge drops the result that id names. Doing so again succeeds.
func (r *run) acknowledge(id protocol.Identity) (err error) {
	r.update(func(s *protocol.Status) {
		if id != s.Identity || id.Result == "" {
			err = errOtherRequest()
			return
		}
		r.release()
		s.State = protocol.Acknowledged
		r.expiry.Reset(min(acknowledgedFor, r.scanner.options.SpoolTime))
	})
	return err
}

// stop ends the work and removes the result.
func (r *run) stop() {
	r.mutex.Lock()
	r.cancel()
	r.mutex.Unlock()
	r.working.Wait()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.expiry.Stop()
	r.release()
}

func (r *run) release() {
	if r.result != nil {
		r.result.file.remove()
		r.result = nil
	}
}
