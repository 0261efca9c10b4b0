package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// speed is deliveries a second, and the CPU time that each took outside the load generator.
type speed struct {
	rate float64
	cpu  time.Duration
}

func (s speed) String() string { return fmt.Sprintf("%.0f/s (%d µs)", s.rate, s.cpu.Microseconds()) }

func medianSpeed(speeds []speed) speed {
	rates, times := make([]float64, len(speeds)), make([]time.Duration, len(speeds))
	for i, s := range speeds {
		rates[i], times[i] = s.rate, s.cpu
	}
	return speed{median(rates), median(times)}
}

func speedOf(deliveries int, work func() error) (speed, error) {
	syscall.Sync() // or this run would pay for the writes of the one before
	before, err := othersCPU()
	if err != nil {
		return speed{}, err
	}
	began := time.Now()
	err = work()
	rate := float64(deliveries) / time.Since(began).Seconds()
	after, cpuErr := othersCPU()
	return speed{rate, (after - before) / time.Duration(deliveries)}, errors.Join(err, cpuErr)
}

// othersCPU is the whole machine's CPU time less this process's, so it counts PostgreSQL's many processes and the
// kernel's work for syncs alike. It needs Linux, and a machine that does nothing else.
func othersCPU() (time.Duration, error) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile("/proc/stat")
	if err != nil {
		return 0, err
	}
	var user, nice, system, idle, ioWait, irq, softIRQ int64
	_, err = fmt.Sscanf(string(stat), "cpu %d %d %d %d %d %d %d", &user, &nice, &system, &idle, &ioWait, &irq, &softIRQ)
	var own syscall.Rusage
	err = errors.Join(err, syscall.Getrusage(syscall.RUSAGE_SELF, &own))
	return time.Duration(user+nice+system+irq+softIRQ)*tick - time.Duration(own.Utime.Nano()+own.Stime.Nano()), err
}
