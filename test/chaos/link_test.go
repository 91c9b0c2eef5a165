package chaos

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// trapPatience is how long a fault waits for its moment before it is tried again later.
const trapPatience = 20 * time.Second

// link carries one process's connections to PostgreSQL, and can hold, delay or cut them.
type link struct {
	listener net.Listener
	socket   string
	// stalled is locked while nothing may reach PostgreSQL. What was sent meanwhile arrives late.
	stalled sync.RWMutex
	trap    atomic.Pointer[trap]
	open    sync.Map
	seen    [moments]atomic.Int64
}

type trap struct {
	moment moment
	passes atomic.Int64
	caught chan *connection
}

// connection is one session. Once caught, it stands still with one message unsent.
type connection struct {
	client, server net.Conn
	toServer       *bufio.Writer
	session
	muted            atomic.Bool
	swallowed, freed chan struct{}
}

func newLink(socket string) (*link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &link{listener: listener, socket: socket}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(client)
		}
	}()
	return l, nil
}

func (l *link) carry(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("unix", l.socket)
	if err != nil {
		return
	}
	defer server.Close()
	c := &connection{client: client, server: server, toServer: bufio.NewWriterSize(server, 1<<17), swallowed: make(chan struct{}), freed: make(chan struct{})}
	l.open.Store(c, nil)
	defer l.open.Delete(c)
	go c.relayReplies()

	fromClient, wasCaught := bufio.NewReader(client), false
	// Only the first message has no type.
	for typeBytes := 0; ; typeBytes = 1 {
		header, err := fromClient.Peek(typeBytes + 4)
		if err != nil {
			return
		}
		message := make([]byte, typeBytes+int(binary.BigEndian.Uint32(header[typeBytes:])))
		if _, err := io.ReadFull(fromClient, message); err != nil {
			return
		}
		if !wasCaught {
			l.stalled.RLock()
			l.stalled.RUnlock() //nolint:staticcheck // Passing through is the point.
		}
		_, _ = c.toServer.Write(message)
		wasCaught = wasCaught && fromClient.Buffered() > 0
		if set := l.springs(c.observe(message)); set != nil {
			set.caught <- c
			<-c.freed
			wasCaught = true
		}
		if fromClient.Buffered() == 0 && c.toServer.Flush() != nil {
			return
		}
	}
}

func (c *connection) relayReplies() {
	defer close(c.swallowed)
	for buffer := make([]byte, 32<<10); ; {
		n, err := c.server.Read(buffer)
		if c.muted.Load() {
			return
		} else if err != nil {
			_ = c.client.Close()
			return
		}
		_, _ = c.client.Write(buffer[:n]) // What a dead client had sent still arrives.
	}
}

// catch returns the next connection to reach the moment, or nil. Resume or cut it.
func (l *link) catch(at moment) *connection { return l.collect(l.setTrap(at, 0), patience()) }

// setTrap lets the moment pass that many times.
func (l *link) setTrap(at moment, passes int) *trap {
	set := &trap{moment: at, caught: make(chan *connection, 1)}
	set.passes.Store(int64(passes))
	l.trap.Store(set)
	return set
}

func patience() (spent func() bool) {
	began := time.Now()
	return func() bool { return time.Since(began) > trapPatience }
}

// collect waits for what the trap catches, and returns nil if it gives up first.
func (l *link) collect(set *trap, giveUp func() bool) *connection {
	for {
		select {
		case c := <-set.caught:
			return c
		case <-time.After(50 * time.Millisecond):
			if giveUp() && l.trap.CompareAndSwap(set, nil) {
				return nil
			}
		}
	}
}

// springs counts the message, and returns the trap that it sets off, if any.
func (l *link) springs(reached []moment) *trap {
	for _, at := range reached {
		l.seen[at].Add(1)
	}
	set := l.trap.Load()
	if set != nil && slices.Contains(reached, set.moment) && set.passes.Add(-1) < 0 && l.trap.CompareAndSwap(set, nil) {
		return set
	}
	return nil
}

// deliver sends the held message and nothing after it.
func (c *connection) deliver() { _ = c.toServer.Flush() }

// loseReply sends the held message and returns once PostgreSQL has answered, which the client never hears.
func (c *connection) loseReply() {
	c.muted.Store(true)
	c.deliver()
	<-c.swallowed
}

func (c *connection) resume() { c.freed <- struct{}{} }

func (c *connection) cut() {
	c.hangUp()
	c.resume()
}

func (c *connection) hangUp() { _, _ = c.server.Close(), c.client.Close() }

func (l *link) cutAll() {
	for c := range l.open.Range {
		c.(*connection).hangUp()
	}
}
