// Package domain holds what paystate tells your services: facts, and the orders, customers, charges and ledger entries in them.
//
// The rules that produce facts are in the package fold. What those rules take in is in the package input.
package domain
