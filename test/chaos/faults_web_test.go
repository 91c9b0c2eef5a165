package chaos

import (
	"io"
	"math/rand/v2"
	"time"

	"vaglio/test/harness"
)

func killWebAt(at moment) strike {
	return func(w *world, n *node, random *rand.Rand) bool {
		struck := cutAt(at, func(c *connection) {
			if random.IntN(3) > 0 {
				c.loseReply()
			}
			n.kill()
		})(w, n, random)
		if struck {
			n.restart()
		}
		return struck
	}
}

// killWebInUpload leaves part of an upload in the database, which no scan will ever own.
func killWebInUpload(w *world, n *node, _ *rand.Rand) bool {
	began, client := time.Now(), harness.Client{URL: n.address(), Token: w.token}
	rest, never := io.Pipe()
	defer never.Close()
	go func() {
		_, _ = client.Submit(lastingProjects[0].name, "", io.MultiReader(io.LimitReader(rand.NewChaCha8([32]byte{}), 16<<20), rest))
	}()
	stored := w.await(`SELECT FROM blobs JOIN blob_chunks ON blob_id = id WHERE NOT linked AND touched_at > $1 AND position > 4`, began)
	n.kill()
	n.restart()
	return stored
}
