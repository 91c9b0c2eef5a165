package postgres

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Topic returns the name under which the schema's triggers announce changes to one row.
func Topic(noun string, id int64) string { return noun + " " + strconv.FormatInt(id, 10) }

// Notifier wakes goroutines that wait for a change in the database. Notifications can get lost, so subscribers must also poll.
type Notifier struct {
	mutex   sync.Mutex
	waiting map[string]map[chan struct{}]struct{}
}

// NewNotifier returns a Notifier. It wakes nobody until Listen runs.
func NewNotifier() *Notifier {
	return &Notifier{waiting: map[string]map[chan struct{}]struct{}{}}
}

// Subscribe returns a channel that receives after any of the topics is announced, and a function that unsubscribes.
func (n *Notifier) Subscribe(topics ...string) (<-chan struct{}, func()) {
	wake := make(chan struct{}, 1)
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, topic := range topics {
		if n.waiting[topic] == nil {
			n.waiting[topic] = map[chan struct{}]struct{}{}
		}
		n.waiting[topic][wake] = struct{}{}
	}
	return wake, func() {
		n.mutex.Lock()
		defer n.mutex.Unlock()
		for _, topic := range topics {
			if delete(n.waiting[topic], wake); len(n.waiting[topic]) == 0 {
				delete(n.waiting, topic)
			}
		}
	}
}

// Listen relays the database's announcements, over a connection of its own, until ctx ends.
func (n *Notifier) Listen(ctx context.Context, pool *pgxpool.Pool, log *slog.Logger) {
	for {
		err := n.relay(ctx, pool.Config().ConnConfig)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			log.Warn("lost the database's notifications; reconnecting", "error", err)
		}
	}
}

func (n *Notifier) relay(ctx context.Context, config *pgx.ConnConfig) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN vaglio"); err != nil {
		return err
	}
	n.wakeAll()
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		n.mutex.Lock()
		for topic := range strings.SplitSeq(notification.Payload, ",") {
			wake(n.waiting[topic])
		}
		n.mutex.Unlock()
	}
}

// wakeAll wakes every subscriber, since notifications may have been missed while there was no connection.
func (n *Notifier) wakeAll() {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, subscribers := range n.waiting {
		wake(subscribers)
	}
}

func wake(subscribers map[chan struct{}]struct{}) {
	for subscriber := range subscribers {
		select {
		case subscriber <- struct{}{}:
		default:
		}
	}
}
