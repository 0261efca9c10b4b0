package main

import "github.com/paystate/paystate/cmd/paystate/internal/newfile"

var writeNewFile = newfile.Write
