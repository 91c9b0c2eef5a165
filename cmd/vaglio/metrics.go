package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"

	"vaglio/internal/service/metrics"
	"vaglio/web"
)

type metricsFlags struct {
	MetricsListen string `placeholder:"ADDR" help:"Also serve /metrics, /healthz and /readyz here, to anyone who can connect."`
}

// serve opens the listener, if there is to be one. It answers until stop, so also while the process winds up.
func (f metricsFlags) serve(log *slog.Logger, measured *metrics.Metrics, ready func(context.Context) error) (stop func(), err error) {
	if f.MetricsListen == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", f.MetricsListen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --metrics-listen", err)
	}
	log.Info("serving metrics", "url", fmt.Sprintf("http://%s/metrics", listener.Addr()))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", measured.Handler())
	routes.HandleFunc("GET /healthz", web.Health)
	routes.Handle("GET /readyz", web.Readiness(ready))
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		if err := serveHTTP(ctx, listener, routes, log, 0); err != nil {
			log.Error("the metrics listener failed", "error", err)
		}
	}()
	return stop, nil
}
