package input

import "github.com/paystate/paystate/domain"

// BankCommand is one step of a bank statement's import.
type BankCommand struct{}

func (*BankCommand) fits(kind domain.Kind) bool {
	return kind == domain.Statement || kind == domain.BankLine
}

func (*BankCommand) check() error { return nil }
