package publish_test

import (
	"context"
	"errors"
	"io"
	"net"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/queue/job"
	"vaglio/internal/service/review"
	"vaglio/internal/service/scan"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
	"vaglio/internal/worker/publish"
)

var errCut = errors.New("the test cut the connection")

// sabotage sends, or does not send, a statement's bytes over the real connection.
type sabotage func(conn net.Conn, statement []byte) error

// refuse has the server answer with an error. The connection lives on.
func refuse(conn net.Conn, _ []byte) error {
	failing, _ := (&pgproto3.Query{String: "SELECT 1/0"}).Encode(nil)
	_, err := conn.Write(failing)
	return err
}

// cut breaks the connection before the statement arrives.
func cut(conn net.Conn, _ []byte) error { return errors.Join(errCut, conn.Close()) }

// loseReply lets the server do the statement, and throws its answer away.
func loseReply(conn net.Conn, statement []byte) error {
	_, _ = conn.Write(statement)
	_ = conn.(*net.UnixConn).CloseWrite()
	_, _ = io.Copy(io.Discard, conn) // Until the server leaves; the driver may be reading too.
	return cut(conn, nil)
}

// wire is a driver hook that names each statement of a pool and may sabotage it.
type wire struct {
	// choose returns nil to let the statement through.
	choose func(statement string) sabotage
	down   atomic.Bool
}

// use gives a worker a pool behind the hook. Its heartbeats keep their own.
func (h *wire) use(g *rig) func(*job.Worker, *publish.Publisher) {
	config := g.Pool.Config()
	dial := config.ConnConfig.DialFunc
	config.MaxConns, config.ConnConfig.Tracer = 3, h
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return &hookedConn{Conn: conn, wire: h}, err
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	check(g.t, err)
	g.t.Cleanup(pool.Close)
	return func(w *job.Worker, p *publish.Publisher) {
		w.Pool, p.Queries, p.Review = pool, db.New(pool), review.New(pool, evidence.NewCache(), g.MaxReason)
	}
}

var (
	statementName = regexp.MustCompile(`^(?:-- name: )?(\w+)`)
	copyCommand   = regexp.MustCompile(`(?is)^Q.*?copy "?(\w+)"? .*from stdin`)
	publishFrame  = regexp.MustCompile(`(?m)^vaglio/internal/worker/publish\.\(\*\w+\)\.(\w+)`)
)

// offer names a statement after the step that sends it, such as "bind: commit".
func (h *wire) offer(conn *hookedConn, name string) {
	if step := publishFrame.FindSubmatch(debug.Stack()); step != nil {
		name = string(step[1]) + ": " + name
	}
	conn.next.Store(new(h.choose(name)))
}

func (h *wire) arm(ctx context.Context, conn *pgx.Conn, name string) context.Context {
	h.offer(conn.PgConn().Conn().(*hookedConn), name)
	return ctx
}

func (h *wire) TraceQueryStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	name := statementName.FindStringSubmatch(strings.TrimSpace(data.SQL))[1]
	if name == "JobClaim" && !(slices.Contains(data.Args, any(scan.JobKind)) && slices.Contains(data.Args, any(true))) {
		return ctx
	}
	return h.arm(ctx, conn, name)
}

func (h *wire) TraceBatchStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	return h.arm(ctx, conn, statementName.FindStringSubmatch(data.Batch.QueuedQueries[0].SQL)[1])
}

func (*wire) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData)     {}
func (*wire) TraceBatchQuery(context.Context, *pgx.Conn, pgx.TraceBatchQueryData) {}
func (*wire) TraceBatchEnd(context.Context, *pgx.Conn, pgx.TraceBatchEndData)     {}

type hookedConn struct {
	net.Conn
	wire *wire
	next atomic.Pointer[sabotage]
	// orphaned leaves the server's end open when the driver closes its own.
	orphaned atomic.Bool
}

// errOrphan is returned by a sabotage that keeps the connection for itself.
var errOrphan = errors.New("the test took the connection away")

func (c *hookedConn) Write(message []byte) (int, error) {
	const bind, query = 'B', 'Q' // What comes before these only prepares the statement.
	switch {
	case c.orphaned.Load():
		return 0, errOrphan
	case c.wire.down.Load():
		return 0, cut(c.Conn, nil)
	case message[0] == bind || message[0] == query:
		if table := copyCommand.FindSubmatch(message); table != nil { // The driver does not trace every COPY.
			c.wire.offer(c, "COPY "+string(table[1]))
		}
		if next := c.next.Swap(nil); next != nil && *next != nil {
			err := (*next)(c.Conn, message)
			c.orphaned.Store(errors.Is(err, errOrphan))
			return len(message), err
		}
	}
	return c.Conn.Write(message)
}

func (c *hookedConn) Read(p []byte) (int, error) {
	if c.orphaned.Load() {
		return 0, errOrphan
	}
	return c.Conn.Read(p)
}

func (c *hookedConn) Close() error {
	if c.orphaned.Load() {
		return nil
	}
	return c.Conn.Close()
}
