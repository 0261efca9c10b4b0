// Package rig runs real paystate and nats-server processes on loopback, for the scripts and the end-to-end tests.
package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// Binaries are the programs that a rig runs.
type Binaries struct{ Paystate, NATS string }

// Build compiles both programs into dir. The working directory must be inside the module.
func Build(dir string) (Binaries, error) {
	b := Binaries{filepath.Join(dir, "paystate"), filepath.Join(dir, "nats-server")}
	command := exec.Command("go", "build", "-o", dir+string(filepath.Separator),
		"github.com/paystate/paystate/cmd/paystate", "github.com/nats-io/nats-server/v2")
	if output, err := command.CombinedOutput(); err != nil {
		return b, fmt.Errorf("go build: %w: %s", err, output)
	}
	return b, nil
}

// Process is a program that can be started again and again. Its output is appended to LogFile.
type Process struct {
	Command []string
	Env     []string
	LogFile string
	// Shielded keeps the terminal's Ctrl-C from the process, so that its owner decides what stops first.
	Shielded bool

	mu      sync.Mutex
	running *exec.Cmd
	exited  chan struct{}
}

// Launch starts the process, and does not wait for it to be ready.
func (p *Process) Launch() error {
	if p.Running() {
		return fmt.Errorf("%s is already running", p.Command[0])
	}
	log, err := os.OpenFile(p.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command, exited := exec.Command(p.Command[0], p.Command[1:]...), make(chan struct{})
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), p.Env...), log, log
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: p.Shielded}
	if err := command.Start(); err != nil {
		return err
	}
	go func() {
		_ = command.Wait() // Wait reads the exit status
		close(exited)
	}()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running, p.exited = command, exited
	return nil
}

func (p *Process) current() (*exec.Cmd, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.running, p.exited
}

// Running reports whether the process was started and has not exited.
func (p *Process) Running() bool {
	command, exited := p.current()
	select {
	case <-exited:
		return false
	default:
		return command != nil
	}
}

// PID is the id of the process last started.
func (p *Process) PID() int {
	command, _ := p.current()
	return command.Process.Pid
}

// Signal does nothing to a process that is not running.
func (p *Process) Signal(signal syscall.Signal) {
	if command, _ := p.current(); command != nil {
		_ = command.Process.Signal(signal) // fails only if it has exited
	}
}

// Pause is SIGSTOP, and returns once that has taken effect. The kernel hands the signal to one thread, and the others
// run on for as long as that one is in a sync or waits for a core.
func (p *Process) Pause() {
	p.Signal(syscall.SIGSTOP)
	for deadline := time.Now().Add(10 * time.Second); p.Running() && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.PID())) // the pattern is sound
		for _, thread := range threads {
			if status, _ := os.ReadFile(thread); bytes.Contains(status, []byte("State:\tT")) {
				return
			}
		}
	}
}

// Wait gives the exit status, which is -1 after a signal.
func (p *Process) Wait(limit time.Duration) (int, error) {
	command, exited := p.current()
	if command == nil {
		return 0, nil
	}
	select {
	case <-exited:
		return command.ProcessState.ExitCode(), nil
	case <-time.After(limit):
		return 0, fmt.Errorf("%s did not exit within %s", p.Command[0], limit)
	}
}

// Kill is SIGKILL. It returns once the process has gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	_, _ = p.Wait(time.Minute) // nothing outlasts SIGKILL
}

// Stop is SIGTERM, and fails unless the process exits with 0.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	status, err := p.Wait(time.Minute)
	if err != nil {
		p.Kill()
	} else if status != 0 {
		err = fmt.Errorf("%s exited with %d: %s", p.Command[0], status, p.LogTail())
	}
	return err
}

// Log is all that the process has printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.LogFile) // there is none before the first start
	return string(text)
}

// LogTail is the end of Log.
func (p *Process) LogTail() string {
	log := p.Log()
	return log[max(0, len(log)-3000):]
}

// givenPorts keeps each port's UDP twin bound until this process ends. That reserves the number against other packages'
// tests too, since a port is often given long before it is listened on.
var givenPorts sync.Map

// FreeAddress picks a loopback port below the range of outgoing connections, so that a restart finds it free.
func FreeAddress() string {
	for {
		address := fmt.Sprintf("127.0.0.1:%d", 10000+rand.N(10000))
		twin, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		givenPorts.Store(address, twin)
		if listener, err := net.Listen("tcp", address); err == nil {
			listener.Close()
			return address
		}
	}
}

// ErrGiveUp ends Until at once, if a probe's error wraps it.
var ErrGiveUp = errors.New("given up")

// Until calls probe until it returns nil. After the limit, it returns the probe's last error.
func Until(ctx context.Context, limit time.Duration, probe func() error) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(20 * time.Millisecond) {
		err := probe()
		if err == nil || errors.Is(err, ErrGiveUp) {
			return err
		}
		if time.Now().After(deadline) || ctx.Err() != nil {
			return fmt.Errorf("not within %s: %w", limit, errors.Join(err, ctx.Err()))
		}
	}
}
