package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/paystate/paystate/internal/disk"
)

// ErrNoMounts means that this machine or user cannot mount a filesystem from a file.
var ErrNoMounts = errors.New("loop mounts are not possible here")

// Disk is an ext4 filesystem in an image file, which can be filled and can lose its power.
type Disk struct {
	Dir     string
	image   string
	mounted bool
}

func command(name string, args ...string) error {
	output, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, output)
	}
	return nil
}

// NewDisk mounts an empty filesystem on dir, whose image lies beside it. It must be closed.
func NewDisk(dir string, size int64) (*Disk, error) {
	d := &Disk{Dir: dir, image: dir + ".img"}
	err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(d.image, nil, 0o600), os.Truncate(d.image, size))
	if err != nil {
		return nil, err
	}
	// With no blocks reserved for root, it is as full for root as for anybody.
	err = command("mkfs.ext4", "-q", "-m0", "-b4096", "-N8192", "-Elazy_itable_init=0", d.image)
	if err == nil {
		err = d.mount()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoMounts, errors.Join(err, os.Remove(d.image)))
	}
	return d, nil
}

// mount puts off the filesystem's own commits, so that little but what was synced reaches the image.
func (d *Disk) mount() error {
	err := command("mount", "-o", "loop,commit=600", d.image, d.Dir)
	d.mounted = err == nil
	return err
}

// Close unmounts the disk, once the processes that use it have gone. The image stays.
func (d *Disk) Close() error {
	if !d.mounted {
		return nil
	}
	err := command("umount", d.Dir)
	d.mounted = err != nil
	return err
}

func (d *Disk) filler() string { return filepath.Join(d.Dir, "filler") }

// Fill takes all the free space but so many bytes, until Empty is called.
func (d *Disk) Fill(leave uint64) error {
	if err := d.Empty(); err != nil {
		return err
	}
	// Other writers take and free space meanwhile, so an attempt can fail or fall short. It keeps what it got.
	var failure error
	for attempt := range 50 {
		space, err := disk.Of(d.Dir)
		if err != nil || space.Free <= leave || attempt > 0 && space.Free <= leave+1<<20 {
			return err
		}
		if err := os.MkdirAll(d.filler(), 0o700); err != nil {
			return err
		}
		failure = command("fallocate", "-l", strconv.FormatUint(space.Free-leave, 10), filepath.Join(d.filler(), strconv.Itoa(attempt)))
	}
	return errors.Join(fmt.Errorf("%s does not fill up", d.Dir), failure)
}

// Empty gives back what Fill took.
func (d *Disk) Empty() error { return os.RemoveAll(d.filler()) }

// CutPower stops the processes, copies the disks' images as they are at that moment, kills the processes, and puts the
// copies in the disks' place. What the kernel had not yet written to an image is gone.
func CutPower(processes []*Process, disks []*Disk) (err error) {
	for _, p := range processes {
		p.Pause()
	}
	for _, d := range disks {
		err = errors.Join(err, d.copyImage())
	}
	for _, p := range processes {
		p.Kill()
	}
	for i := 0; err == nil && i < len(disks); i++ {
		err = disks[i].mountCopy()
	}
	return err
}

// copyImage repeats a copy during which the kernel wrote, since no real disk would hold that mixture of two moments.
func (d *Disk) copyImage() error {
	for range 100 {
		before, err := os.Stat(d.image)
		if err != nil {
			return err
		}
		time.Sleep(20 * time.Millisecond) // longer than the steps in which a file's time moves
		if err := command("cp", "--sparse=always", d.image, d.image+".cut"); err != nil {
			return err
		}
		after, err := os.Stat(d.image)
		if err != nil || after.ModTime().Equal(before.ModTime()) {
			return err
		}
	}
	return fmt.Errorf("%s does not come to rest", d.image)
}

func (d *Disk) mountCopy() error {
	if err := d.Close(); err != nil {
		return err
	}
	if err := os.Rename(d.image+".cut", d.image); err != nil {
		return err
	}
	return d.mount()
}
