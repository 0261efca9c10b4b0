package vault

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/store/backup"
)

// A name says all that choosing and pruning need, so neither opens a file:
//
//	NAMESPACE-TIME-MARK-HISTORY.zip          a full backup; formats 1 and 2 have only NAMESPACE-TIME-EVENTS.zip
//	NAMESPACE-HISTORY/TO-FROM-TIME.seg       a segment; TO is padded, so that a listing can start after a full backup
const (
	timeLayout = "20060102T150405.000Z"

	timePattern    = `(\d{8}T\d{6}\.\d{3}Z)`
	markPattern    = `(\d+(?:\.\d+\.\d+)?)`
	historyPattern = `([0-9a-z]{26})_([0-9a-z]{1,27})`
	// behindMark is on a segment that was written while older events were still being caught up with.
	behindMark = "-behind"
)

var (
	backupName  = regexp.MustCompile(`^` + timePattern + `-` + markPattern + `(?:-` + historyPattern + `)?\.zip$`)
	folderName  = regexp.MustCompile(`^` + historyPattern + `/$`)
	segmentName = regexp.MustCompile(`^` + markPattern + `-` + markPattern + `-` + timePattern + `(` + behindMark + `)?\.seg$`)
)

// Backup is one full backup in a vault.
type Backup struct {
	Address string    `json:"address"`
	Store   string    `json:"store"`
	TakenAt time.Time `json:"taken_at"`
	Events  uint64    `json:"events"`
	Bytes   int64     `json:"bytes"`

	name    string
	history backup.HistoryID
	mark    backup.Mark
}

// segmentFile is one segment in a vault.
type segmentFile struct {
	name      string
	from, to  backup.Mark
	writtenAt time.Time
	behind    bool
}

func (v *Vault) prefix() string { return string(v.namespace) + "-" }

func (v *Vault) nameOfBackup(s backup.Summary) string {
	return fmt.Sprintf("%s%s-%s-%s.zip", v.prefix(), s.TakenAt.UTC().Format(timeLayout), s.Mark, s.History)
}

func (v *Vault) folderOf(h backup.HistoryID) string { return v.prefix() + h.String() + "/" }

// segmentsFrom sorts just before the segments that end at the event, or later.
func (v *Vault) segmentsFrom(h backup.HistoryID, event uint64) string {
	return fmt.Sprintf("%s%012d", v.folderOf(h), event)
}

func (v *Vault) nameOfSegment(s *backup.Segment, at time.Time, behind bool) string {
	name := fmt.Sprintf("%s.%d.%d-%s-%s", v.segmentsFrom(s.History, s.To.Events), s.To.Archive, s.To.Identity, s.From, at.UTC().Format(timeLayout))
	if behind {
		name += behindMark
	}
	return name + ".seg"
}

func match(pattern *regexp.Regexp, prefix, name string) []string {
	if rest, has := strings.CutPrefix(name, prefix); has {
		return pattern.FindStringSubmatch(rest)
	}
	return nil
}

func (v *Vault) parseBackup(name string, size int64) (_ Backup, ours bool) {
	parts := match(backupName, v.prefix(), name)
	if parts == nil {
		return Backup{}, false
	}
	takenAt, timeErr := time.Parse(timeLayout, parts[1])
	mark, markErr := parseMark(parts[2])
	history := backup.HistoryID{Store: parts[3], Branch: parts[4]}
	return Backup{
		Address: v.place.address(name), Store: history.String(), TakenAt: takenAt, Events: mark.Events, Bytes: size,
		name: name, history: history, mark: mark,
	}, timeErr == nil && markErr == nil
}

func (v *Vault) parseFolder(name string) (_ backup.HistoryID, ours bool) {
	parts := match(folderName, v.prefix(), name)
	if parts == nil {
		return backup.HistoryID{}, false
	}
	return backup.HistoryID{Store: parts[1], Branch: parts[2]}, true
}

func (v *Vault) parseSegment(h backup.HistoryID, name string) (_ segmentFile, ours bool) {
	parts := match(segmentName, v.folderOf(h), name)
	if parts == nil {
		return segmentFile{}, false
	}
	to, toErr := parseMark(parts[1])
	from, fromErr := parseMark(parts[2])
	at, timeErr := time.Parse(timeLayout, parts[3])
	return segmentFile{name: name, from: from, to: to, writtenAt: at, behind: parts[4] != ""}, errors.Join(toErr, fromErr, timeErr) == nil
}

func parseMark(text string) (m backup.Mark, err error) {
	fields := []*uint64{&m.Events, &m.Archive, &m.Identity}
	for i, number := range strings.Split(text, ".") {
		if *fields[i], err = strconv.ParseUint(number, 10, 63); err != nil {
			return m, err
		}
	}
	return m, nil
}
