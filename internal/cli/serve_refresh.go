package cli

import "time"

// firstLoadWait is how long serve holds back its first answers for the load that it starts with. Files settle within it.
const firstLoadWait = 3 * time.Second

// startRefresh starts the scheduler.
func (s *server) startRefresh() error {
	if _, err := s.StartRefresh(s.aborting, s.log); err != nil {
		return err
	}
	loaded := make(chan struct{})
	s.parts.Go(func() error { return s.Schedule(s.stopping, s.aborting, s.log, func() { close(loaded) }) })
	select {
	case <-loaded:
	case <-s.stopping.Done():
	case <-time.After(firstLoadWait):
		s.log.Info("the first load goes on")
	}
	return nil
}
