package terminal

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"
)

// logProgressEvery spaces the lines that go to a file or a pipe.
const logProgressEvery = 5 * time.Second

// Progress shows how far a job's stages, which may run side by side, have come.
type Progress struct {
	out       io.Writer
	live      bool // out is a terminal, so one line is written over and over
	stages    []stage
	printedAt time.Time
}

type stage struct{ name, state string }

// NewProgress writes to out.
func NewProgress(out io.Writer) *Progress {
	file, isFile := out.(*os.File)
	return &Progress{out: out, live: isFile && term.IsTerminal(int(file.Fd()))}
}

// Step reports a stage that has a known end, or none if total is 0.
func (p *Progress) Step(name string, done, total uint64) {
	if total == 0 {
		p.stages = nil
		p.Say(name, "...")
		return
	}
	p.Say(name, fmt.Sprintf("%d%%", done*100/total))
}

// Say reports a stage in words.
func (p *Progress) Say(name, state string) {
	i := slices.IndexFunc(p.stages, func(s stage) bool { return s.name == name })
	if i < 0 {
		i, p.stages = len(p.stages), append(p.stages, stage{name: name})
	}
	p.stages[i].state = state
	parts := make([]string, len(p.stages))
	for i, s := range p.stages {
		parts[i] = s.name + " " + s.state
	}
	switch line := Text(strings.Join(parts, ", ")); {
	case p.live:
		fmt.Fprint(p.out, "\r\x1b[K", line)
	case time.Since(p.printedAt) >= logProgressEvery:
		p.printedAt = time.Now()
		fmt.Fprintln(p.out, line)
	}
}

// Clear makes room for other output.
func (p *Progress) Clear() {
	if p.live {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}
