package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/database/inbox"
	"github.com/bulkhead/bulkhead/internal/source/database/spool"
)

var errNotStored = errors.New("the log left out a large value that did not change, and the warehouse does not have it as text")

// finish gives a job its place in the queue and, unless it was read whole, the changes up to there.
func (f *follower) finish(ctx context.Context, j *job, file *spool.File) error {
	feed := f.feeds[j.Table]
	if feed.queue == nil {
		return errRestless
	}
	j.now = mark{Format: markFormat, Definition: j.definition, Point: feed.cut, Follower: f.name}
	j.unit.Told = f.told(j)
	if !j.fromInbox || feed.cut == j.was.Point {
		return nil
	}
	start := file.Size()
	net, err := feed.queue.Net(j.was.Point, feed.cut, len(j.identity) > 0)
	if err == nil {
		err = j.patch(ctx, net, file)
	}
	switch {
	case err == nil:
		j.unit.Replaces = net.Replaces
		return j.offer(source.Patched, file, start)
	case errors.Is(err, inbox.ErrDamaged):
		f.box.Drop(j.Table.Name)
	case errors.Is(err, inbox.ErrTooMany), errors.Is(err, errNotStored):
		f.box.Reset(j.Table.Name)
	default:
		return err
	}
	j.why = err.Error()
	if err := f.box.Save(); err != nil {
		return err
	}
	return errRestless
}

// patch writes the last version of each changed row.
func (j *job) patch(ctx context.Context, net *inbox.Net, to io.Writer) error {
	waiting := map[int64]int32{} // changes, by the stored row that has the rest of their cells
	err := net.Each(func(index int32, c *inbox.Change) error {
		line := c.Line
		if c.Partial {
			row, whole, origin, err := net.Complete(index)
			if !whole {
				waiting[origin] = index
				return err
			}
			line = row.Line()
		}
		_, err := to.Write(line)
		return err
	})
	if err != nil || len(waiting) == 0 {
		return err
	}
	return j.recall(ctx, net, waiting, to)
}

func (j *job) recall(ctx context.Context, net *inbox.Net, waiting map[int64]int32, to io.Writer) error {
	storedAs := make([]int, len(j.columns))
	for field := range storedAs {
		storedAs[field] = j.layout.StoredAs(field)
	}
	err := j.Recall(ctx, j.unit.Name, slices.Collect(maps.Keys(waiting)), func(origin int64, cells [][]byte) error {
		index, ok := waiting[origin]
		if !ok {
			return nil
		}
		delete(waiting, origin)
		row, _, _, err := net.Complete(index)
		if err != nil {
			return err
		}
		for field, column := range storedAs {
			switch {
			case !row.Lacks(field):
			case column < 0:
				return fmt.Errorf("%w; declare %q as text to spare such reads", errNotStored, j.columns[field].Name)
			default:
				row.Set(field, cells[column])
			}
		}
		_, err = to.Write(row.Line())
		return err
	})
	if err == nil && len(waiting) > 0 {
		return errNotStored
	}
	return err
}
