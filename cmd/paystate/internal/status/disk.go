package status

import (
	"strings"

	"github.com/paystate/paystate/internal/disk"
	"github.com/paystate/paystate/internal/limits"
)

// DiskStatus is the filesystem under data_dir, which holds the view and an embedded server's streams.
type DiskStatus struct {
	FreeBytes  uint64 `json:"free_bytes"`
	TotalBytes uint64 `json:"total_bytes" doc:"0 if it cannot be measured."`
}

func (m *Monitor) diskStatus(s *Status) {
	space, err := disk.Of(string(m.node.Config().DataDir))
	if err != nil {
		s.problem("The disk cannot be measured: %s", err)
		return
	}
	s.judgeDisk(space)
	r := Report{s}
	r.Gauge("disk_free_bytes", "Free space on the filesystem under data_dir.", float64(space.Free), nil)
	r.Gauge("disk_bytes", "The size of that filesystem.", float64(space.Total), nil)

	server := m.node.Store.EmbeddedServer()
	if server == nil {
		return
	}
	corrected := server.Corrected()
	r.counter("corrected_bits_total", "Flipped bits that were put right in the embedded server's files.", corrected, nil)
	if corrected > 0 {
		s.warn("%s corrected in the store's files: check the disk and the memory", count(corrected, "flipped bit was", "flipped bits were"))
	}
	aside, err := server.KeptAside()
	if err != nil {
		s.warn("The damaged bytes that were kept aside cannot be listed: %s", err)
	} else if len(aside) > 0 {
		s.warn("Damaged bytes were cut out of the store. Run paystate mend, and then delete %s", strings.Join(aside[:min(3, len(aside))], ", "))
	}
}

func (s *Status) judgeDisk(space disk.Space) {
	s.Disk = DiskStatus{FreeBytes: space.Free, TotalBytes: space.Total}
	switch {
	case space.Free < max(2*limits.DiskReserve, min(space.Total/10, limits.DiskProblem)):
		s.problem("Space is nearly gone: %s", space)
	case space.Free < max(3*limits.DiskReserve, min(space.Total/5, limits.DiskWarning)):
		s.warn("Space is running low: %s", space)
	}
}
