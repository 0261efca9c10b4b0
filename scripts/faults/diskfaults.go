package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/scripts/internal/rig"
)

const diskSize = 1 << 30

// mountDisks gives every process a filesystem of its own, or none any if mounts are not possible.
func (s *site) mountDisks() error {
	dirs := map[*rig.Process]string{}
	for _, n := range s.Nodes {
		dirs[&n.Process] = n.DataDir()
	}
	for _, server := range s.Servers {
		dirs[&server.Process] = server.StoreDir()
	}
	s.disks = map[*rig.Process]*rig.Disk{}
	for p, dir := range dirs {
		d, err := rig.NewDisk(dir, diskSize)
		if err != nil {
			return err
		}
		s.disks[p] = d
	}
	return nil
}

func (t *trial) cutPowerOf(ctx context.Context, processes ...*rig.Process) error {
	var disks []*rig.Disk
	for _, p := range processes {
		disks = append(disks, t.disks[p])
	}
	t.hold(ctx, briefly)
	if err := rig.CutPower(processes, disks); err != nil {
		return err
	}
	var err error
	for _, p := range processes {
		err = errors.Join(err, p.Launch())
	}
	return err
}

func (t *trial) cutAllPower(ctx context.Context) error { return t.cutPowerOf(ctx, t.processes()...) }

func (t *trial) cutServerPower(ctx context.Context) error {
	return t.cutPowerOf(ctx, &t.Servers[t.random.IntN(len(t.Servers))].Process)
}

// fillDisk takes every free byte from under the running node. One time in four the node is also killed, and starts on the full disk.
func (t *trial) fillDisk(ctx context.Context) error {
	n := t.Nodes[0]
	d := t.disks[&n.Process]
	if err := d.Fill(0); err != nil {
		return err
	}
	if err := t.awaitRefusals(ctx, "the disk under"); err != nil {
		return err
	}
	if t.random.IntN(4) > 0 {
		return d.Empty()
	}
	n.Kill()
	if err := n.Launch(); err != nil {
		return err
	}
	t.hold(ctx, briefly)
	if err := d.Empty(); err != nil {
		return err
	}
	// It may rightly refuse to start, and a supervisor would try again.
	if err := n.AwaitReady(ctx); n.Running() {
		return err
	}
	return n.Launch()
}

// flipBit changes any one bit of a stored message while the node is down, and waits for the node to find it.
func (t *trial) flipBit(ctx context.Context) error {
	const found = "a flipped bit was found and corrected"
	n := t.Nodes[0]
	n.Kill()
	before := strings.Count(n.Log(), found)
	blocks, err := filepath.Glob(filepath.Join(n.DataDir(), "nats/jetstream/paystate/streams/paystate_*/msgs/*.blk"))
	flipped := false
	for _, i := range t.random.Perm(len(blocks)) {
		if err == nil && !flipped {
			flipped, err = t.flipIn(blocks[i])
		}
	}
	if err = errors.Join(err, n.Start(ctx)); err == nil && strings.Count(n.Log(), found) == before {
		return fmt.Errorf("the log does not say %q", found)
	}
	return err
}

// flipIn picks among the records that have headers, as every event and fact has, and are small enough to be corrected.
func (t *trial) flipIn(path string) (flipped bool, err error) {
	const hasHeaders = 1 << 31
	content, err := os.ReadFile(path)
	var records [][]byte
	for rest := content; len(rest) > 4; {
		word := binary.LittleEndian.Uint32(rest)
		length := int(word &^ hasHeaders)
		if length == 0 || length > len(rest) {
			break
		}
		if word&hasHeaders != 0 && length <= limits.CorrectedRecord {
			records = append(records, rest[:length])
		}
		rest = rest[length:]
	}
	if len(records) == 0 {
		return false, err
	}
	record := records[t.random.IntN(len(records))]
	record[t.random.IntN(len(record))] ^= 1 << t.random.IntN(8)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return false, err
	}
	_, err = file.Write(content)
	return true, errors.Join(err, file.Sync(), file.Close())
}
