package sandbox

import (
	"context"
	"os"
	"sync"

	"github.com/pirig/pirig/internal/backend"
)

// openedBackends has a function for each specification, so that a process looks up "latest" and Node once.
var openedBackends sync.Map

// SelectBackend is [backend.Open] with a cache.
func SelectBackend(spec string) (backend.Backend, error) {
	open, _ := openedBackends.LoadOrStore(spec, sync.OnceValues(func() (backend.Backend, error) {
		return backend.Open(context.Background(), spec, os.Stderr)
	}))
	return open.(func() (backend.Backend, error))()
}
