package ops

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// Do calls an operation with no HTTP around it. Each result or line of progress is one Write. It is not for a RawOutput.
func (m *Mux) Do(ctx context.Context, name string, args json.RawMessage, input io.Reader, results io.Writer) error {
	op, ok := m.ops[Prefix+name]
	if !ok || op.Output == RawOutput {
		return fmt.Errorf("%w: %.80q", errNoOperation, name)
	}
	return m.run(&Call{Context: ctx, Env: m.Env, Input: bufio.NewReader(input), encoder: json.NewEncoder(results), reported: time.Now()}, op, args)
}
