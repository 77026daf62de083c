package autostart

import (
	"context"
	"os"

	"github.com/kardianos/service"
)

// Attend calls run. If the service manager started this process, it answers that, and ends run's context when told to stop.
func Attend(ctx context.Context, run func(context.Context) error) error {
	if service.Interactive() {
		return run(ctx)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// A process that holds one service need not know its name.
	managed, err := service.New(&program{run: func() error { return run(ctx) }, stop: stop, done: make(chan struct{})}, &service.Config{Name: "idrelay"})
	if err != nil {
		return err
	}
	return managed.Run()
}

type program struct {
	run  func() error
	stop func()
	done chan struct{}
}

func (p *program) Start(s service.Service) error {
	go func() {
		defer close(p.done)
		if err := p.run(); err != nil {
			if events, failure := s.SystemLogger(nil); failure == nil {
				_ = events.Error(err)
			}
			os.Exit(1) // which the manager takes for a failure, and starts the node again
		}
	}()
	return nil
}

func (p *program) Stop(service.Service) error {
	p.stop()
	<-p.done
	return nil
}

// Owner returns nobody. To run as a user, a service would need that user's password.
func Owner(string) string { return "" }
