package pawl

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/pawl/pawl/internal/slice"
)

// registry is what a program has told its client about queues.
type registry struct {
	mu          sync.RWMutex
	hooks       map[string]Hooks
	settleHooks bool
	workers     map[string]*worker
	// declarations store queues' settings. Each is cheap once it has succeeded.
	declarations []func(context.Context) error
	// launch starts a worker, and is set while the client runs.
	launch func(*worker)
}

func (r *registry) setHooks(queue string, hooks Hooks) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hooks == nil {
		r.hooks = map[string]Hooks{}
	}
	r.hooks[queue] = hooks
	r.settleHooks = r.settleHooks || hooks.OnSettle != nil
}

func (r *registry) hooksOf(queue string) Hooks {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.hooks[queue]
}

func (r *registry) hasSettleHooks() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.settleHooks
}

func (r *registry) addDeclaration(declare func(context.Context) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.declarations = append(r.declarations, declare)
}

func (r *registry) declareAll(ctx context.Context) error {
	r.mu.RLock()
	declarations := slices.Clone(r.declarations)
	r.mu.RUnlock()
	return errors.Join(slice.Map(declarations, func(declare func(context.Context) error) error { return declare(ctx) })...)
}

func (r *registry) addWorker(w *worker) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.workers[w.queue] != nil {
		panic(fmt.Sprintf("pawl: queue %s already has a handler", w.queue))
	}
	if r.workers == nil {
		r.workers = map[string]*worker{}
	}
	r.workers[w.queue] = w
	if r.launch != nil {
		r.launch(w)
	}
}

func (r *registry) allWorkers() []*worker {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.SortedFunc(maps.Values(r.workers), compareWorkers)
}

// startWorkers launches each worker, present and future, until stopWorkers.
func (r *registry) startWorkers(launch func(*worker)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.launch != nil {
		return errors.New("the client is already running")
	}
	r.launch = launch
	for _, w := range r.workers {
		launch(w)
	}
	return nil
}

func (r *registry) isRunning() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.launch != nil
}

func (r *registry) stopWorkers() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.launch = nil
}
