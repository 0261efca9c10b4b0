// Package tuning holds the numbers that trade speed against memory and delay. No result depends on them, so tests
// replace each set with its tiny variant before anything runs, and thereby reach the code for full caches and cut batches.
package tuning
