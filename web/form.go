package web

import (
	"errors"
	"net/http"
	"time"

	"vaglio/internal/model/fault"
)

// Limits for every form except uploads.
const (
	maxFormBytes = 1 << 20
	formPatience = time.Minute
)

var errFormTooLarge = fault.PayloadTooLarge.New("A form holds at most 1 MiB of text.")

// parseForms puts the fields of a POST in r.PostForm. It leaves a multipart body unread, for the upload's handler.
func (s *server) parseForms(next http.Handler) http.Handler {
	return s.handle(func(w http.ResponseWriter, r *http.Request) error {
		if r.Method == http.MethodPost {
			if err := parseForm(w, r); err != nil {
				return err
			}
		}
		next.ServeHTTP(w, r)
		return nil
	})
}

func parseForm(w http.ResponseWriter, r *http.Request) error {
	unlimited := r.Body
	r.Body = http.MaxBytesReader(w, unlimited, maxFormBytes)
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(formPatience))
	err := r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errFormTooLarge
	} else if err != nil {
		return fault.InvalidRequest.New("The form could not be read. Reload the page and send it again.")
	}
	_ = control.SetReadDeadline(time.Time{})
	r.Body = unlimited
	return nil
}
