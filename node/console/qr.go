package console

import (
	"strings"

	"github.com/skip2/go-qrcode"

	"idrelay/node/internal/ops"
)

// drawQR gives a ticket's modules, row by row. Tickets ignore case, and capitals make a smaller code.
func drawQR(c *ops.Call, r struct{ Ticket string }) (map[string][][]bool, error) {
	code, err := qrcode.New(strings.ToUpper(r.Ticket), qrcode.Low)
	if err != nil {
		return nil, err
	}
	return map[string][][]bool{"rows": code.Bitmap()}, nil
}
