package main

import (
	"bytes"
	"testing"
)

func TestTheImageDependsOnTheProgramAlone(t *testing.T) {
	first := image([]byte("program"), "v1.0.0", "amd64")
	if !bytes.Equal(first, image([]byte("program"), "v1.0.0", "amd64")) {
		t.Error("two builds differ")
	}
	if bytes.Equal(first, image([]byte("another"), "v1.0.0", "amd64")) {
		t.Error("two programs give one image")
	}
}

func TestAScriptIsRefused(t *testing.T) {
	if _, err := staticArchitecture([]byte("#!/bin/sh\necho this is no program\n")); err == nil {
		t.Error("it was taken")
	}
}
