package embedded

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/internal/blocks"
)

// restartEvery bounds how often a server whose writes fail is restarted.
const restartEvery = time.Second

func (s *Server) asideDir() string { return filepath.Join(s.options.Dir, "damaged") }

// KeptAside names the files that hold bytes which were cut out of a stream.
func (s *Server) KeptAside() ([]string, error) {
	return entriesOf(s.asideDir())
}

// entriesOf gives paths, and none for a directory that does not exist.
func entriesOf(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths, err
}

// Corrected counts the flipped bits that have been put right since Start.
func (s *Server) Corrected() int64 { return s.corrected.Load() }

// checkFiles runs while no server has the files open.
func (s *Server) checkFiles(thorough bool) error {
	if server.VERSION != blocks.ServerVersion {
		s.options.Log.Warn("this build has a NATS server whose files paystate does not know, so they are not checked for damage",
			"server", server.VERSION, "known", blocks.ServerVersion)
		return nil
	}
	dirs, err := entriesOf(filepath.Join(s.options.Dir, "jetstream", ownAccount, "streams"))
	if err != nil {
		return err
	}
	last := s.running.Load()
	for _, dir := range dirs {
		stream := blocks.Stream{Dir: dir, Aside: s.asideDir(), HoldsTail: filepath.Base(dir) == s.options.Namespace.Events(), Log: s.options.Log}
		// The index that a server leaves after a failed write can count that write.
		if last != nil && last.log.writeFailure.Load() != nil {
			if err := stream.DropIndex(); err != nil {
				return err
			}
		}
		corrected, err := stream.Salvage(thorough)
		s.corrected.Add(int64(corrected))
		if err = errors.Join(err, stream.Scrub(), stream.SyncTail(), stream.DropDamagedConsumers()); err != nil {
			return err
		}
	}
	return nil
}

// restart stops the server, checks every byte of its files, and starts it again. Its clients reconnect by themselves.
func (s *Server) restart() error {
	s.restarting.Lock()
	defer s.restarting.Unlock()
	if s.stopped {
		return errors.New("the embedded server has been stopped")
	}
	s.shutDown()
	err := s.start(true)
	if err != nil {
		s.shutDown()
		s.running.Load().log.writeFailure.Store(new(err.Error()))
	}
	return err
}

// restartAfterFailures is needed because a stream whose write has failed refuses all others until the server is restarted.
func (s *Server) restartAfterFailures(ctx context.Context) {
	for wait.Sleep(ctx, restartEvery) == nil {
		failure := s.running.Load().log.writeFailure.Load()
		if failure == nil || s.checkDisk() != nil {
			continue
		}
		s.options.Log.Warn("the embedded server is restarted after a failed write", "cause", *failure)
		if err := s.restart(); err != nil {
			s.options.Log.Error("the embedded server did not start again, and will be tried again", "error", err)
		}
	}
}
