package page

import (
	"context"

	"idrelay/node"
)

// maxArrivals is how many of a burst a page is told about.
const maxArrivals = 3

// An arrival is a new message from someone else, for a notification.
type arrival struct {
	Group node.ID `json:"group"`
	excerpt
}

// arrivals holds how far a page has been told about each group.
type arrivals map[*node.Group]uint64

func (told *arrivals) since(ctx context.Context, groups []*node.Group) (news []arrival) {
	before := *told
	*told = arrivals{}
	for _, g := range groups {
		end := g.Cursor()
		(*told)[g] = end
		if after, known := before[g]; known && after < end {
			for e, err := range g.Read(ctx, node.Query{After: after, UpTo: end, Unread: true, Last: maxArrivals}) {
				if err == nil {
					news = append(news, arrival{g.ID(), excerptOf(g, e, 0)})
				}
			}
		}
	}
	return news
}
