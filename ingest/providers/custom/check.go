package custom

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/theory/jsonpath"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/provider"
)

// ignore is the status of an event that is to change nothing.
const ignore = "ignore"

// kind is what a section is about.
type kind struct {
	name string
	// required and optional are its keys, beside commonKeys.
	required, optional []string
	statuses           []string
	read               func(*fields, *section) input.Reading
}

var commonKeys = []string{"types", "when", "id", "status", "statuses", "amount", "amount_unit", "decimals", "round_amounts", "currency"}

var (
	charges = kind{
		name: "charge", required: []string{"id", "status"}, statuses: words(domain.Charge.Statuses()), read: (*fields).charge,
		optional: strings.Fields(`amount_optional received refunded fee tax order_ref customer_id subscription_id recurring
			payment_may_follow paid_at sales_tax subtotal customer_ref metadata`),
	}
	refunds = kind{
		name: "refund", required: []string{"id", "charge_id", "amount"}, optional: []string{"created_at", "id_optional"},
		statuses: []string{"succeeded", "failed"}, read: (*fields).refund,
	}
	disputes = kind{
		name: "dispute", required: []string{"id", "charge_id", "amount", "status"}, statuses: words(domain.DisputeStatuses()),
		optional: []string{"withheld_only_if_lost", "reason", "respond_by"}, read: (*fields).dispute,
	}
	subscriptions = kind{
		name: "subscription", required: []string{"id"}, statuses: words(domain.Subscription.Statuses()), read: (*fields).subscription,
		optional: strings.Fields(`order_ref customer_id customer_ref metadata price quantity period_end trial_end cancel_at started_at
			paid_until renewal failed_payment`),
	}
	payouts = kind{
		name: "payout", required: []string{"id", "status", "amount"}, statuses: words(domain.Payout.Statuses()),
		optional: []string{"amount_optional", "order_ref", "arrives_at", "bank_reference"}, read: (*fields).payout,
	}
)

func words[T ~string](list []T) (texts []string) {
	for _, word := range list {
		texts = append(texts, string(word))
	}
	return texts
}

// placed is a section with its kind, and its key in the configuration.
type placed struct {
	*section
	kind *kind
	key  string
}

func (c *config) sections() (all []placed) {
	add := func(k *kind, list []section) {
		for i := range list {
			key := "custom." + k.name
			if len(list) > 1 {
				key += fmt.Sprintf("[%d]", i)
			}
			all = append(all, placed{&list[i], k, key})
		}
	}
	add(&charges, c.Charge)
	add(&refunds, c.Refund)
	add(&disputes, c.Dispute)
	add(&subscriptions, c.Subscription)
	add(&payouts, c.Payout)
	return all
}

// problems gathers every mistake, so that one run shows them all.
type problems []error

func (p *problems) require(holds bool, key, format string, args ...any) {
	if !holds {
		*p = append(*p, errors.New(key+" "+fmt.Sprintf(format, args...)))
	}
}

func (p *problems) oneOf(key string, value provider.Word, allowed ...string) {
	p.require(slices.Contains(allowed, string(value)), key, "is %.40q, and must be one of: %s", value, strings.Join(allowed, ", "))
}

// mapping is a checked config, ready to read with.
type mapping struct {
	*config
	sections []placed
	paths    map[string]*jsonpath.Path
}

type compiler struct {
	mapping
	problems
}

func compile(given *config) (*mapping, error) {
	c := &compiler{mapping: mapping{given, given.sections(), map[string]*jsonpath.Path{}}}
	c.parse("custom.event_id", c.EventID...)
	c.parse("custom.type", c.Type...)
	c.parse("custom.time", c.Time...)
	c.parse("custom.environment", c.Environment...)
	c.checkValues("custom.environments", c.Environments, "live", "test")
	c.require(len(c.Environments) == 0 || len(c.Environment) > 0, "custom.environments", "needs custom.environment")
	c.require(len(c.sections) > 0, "custom", "needs a section charge, refund, dispute, subscription or payout")
	for _, s := range c.sections {
		c.checkKeys(s)
		c.checkConditions(s)
		c.checkMoney(s)
		c.checkValues(s.key+".statuses", s.Statuses, append(slices.Clone(s.kind.statuses), ignore)...)
		c.require(len(s.Statuses) == 0 || slices.ContainsFunc(s.Status, isPath), s.key+".statuses", "needs a path in status")
		c.require(len(s.ID) == 0 || !slices.Equal(s.ID, c.EventID), "custom.event_id",
			"is the same as %s.id, so all but an object's first event would be dropped as repeats: leave it out", s.key)
		c.require(s.kind != &subscriptions || len(slices.Concat(s.Status, s.Renewal, s.FailedPayment)) > 0, s.key,
			"needs a status, a renewal or a failed_payment")
	}
	return &c.mapping, errors.Join(c.problems...)
}

func isPath(text string) bool { return strings.HasPrefix(text, "$") }

func (c *compiler) parse(key string, texts ...string) {
	for _, text := range texts {
		parsed, err := jsonpath.Parse(text)
		switch {
		case !isPath(text):
			c.require(false, key, "is %.80q, and must be a path that begins with $, such as $.data.id", text)
		case err != nil:
			c.require(false, key, "is %.80q, which is no RFC 9535 path: %.120q", text, err)
		}
		c.paths[text] = parsed
	}
}

func (c *compiler) checkKeys(s placed) {
	allowed := slices.Concat(commonKeys, s.kind.required, s.kind.optional)
	for field, value := range reflect.ValueOf(*s.section).Fields() {
		name := field.Tag.Get("yaml")
		key := s.key + "." + name
		paths, isPaths := reflect.TypeAssert[pathList](value)
		if value.IsZero() || isPaths && len(paths) == 0 {
			c.require(!slices.Contains(s.kind.required, name), key, "is required")
			continue
		}
		c.require(slices.Contains(allowed, name), key, "is no key of a %s", s.kind.name)
		for _, text := range paths {
			switch {
			case name == "status" && !isPath(text):
				c.require(slices.Contains(s.kind.statuses, strings.ToLower(text)), key,
					"is %.80q, and must be a path that begins with $, or one of: %s", text, strings.Join(s.kind.statuses, ", "))
			case name == "currency" && !isPath(text):
				c.require(input.CheckCurrency(text) == nil && !strings.Contains(text, "."), key,
					"is %.80q, and must be a path that begins with $, or a code in upper case", text)
			default:
				c.parse(key, text)
			}
		}
	}
}

func (c *compiler) checkConditions(s placed) {
	c.require(len(c.sections) == 1 || len(s.Types) > 0 || len(s.When) > 0, s.key,
		"needs types or when, to say which events it reads, since there are other sections")
	c.require(len(s.Types) == 0 || len(c.Type) > 0, s.key+".types", "needs custom.type")
	for _, pattern := range s.Types {
		_, err := path.Match(pattern, "")
		c.require(err == nil && pattern != "", s.key+".types", "has %.80q, which is no name, nor a pattern such as charge.*", pattern)
	}
	for _, text := range slices.Sorted(maps.Keys(s.When)) {
		c.parse(s.key+".when", text)
		c.require(len(s.When[text]) > 0, s.key+".when", "gives %.80q no value", text)
	}
}

func (c *compiler) checkMoney(s placed) {
	if s.hasMoney() {
		c.require(s.AmountUnit == "minor" || s.AmountUnit == "major", s.key+".amount_unit",
			"must be minor, if 1050 means 10.50, or else major")
	}
	c.require(s.Decimals == nil || s.AmountUnit == "minor" && *s.Decimals >= 0 && *s.Decimals <= 18, s.key+".decimals",
		"must be from 0 to 18, and needs amount_unit: minor")
	c.require(!s.RoundAmounts || s.AmountUnit == "minor", s.key+".round_amounts", "needs amount_unit: minor")
	c.require(len(s.Fee)+len(s.Tax)+len(s.SalesTax) == 0 || len(s.Amount) > 0, s.key, "needs an amount beside a fee or a tax")
}

func (c *compiler) checkValues(key string, values wordTable, allowed ...string) {
	seen := map[string]bool{}
	for _, theirs := range slices.Sorted(maps.Keys(values)) {
		c.oneOf(fmt.Sprintf("%s[%.40q]", key, theirs), values[theirs], allowed...)
		c.require(!seen[normal(theirs)], key, "has %.40q twice, as letter case does not count", theirs)
		seen[normal(theirs)] = true
	}
}

func normal(word string) string { return strings.ToLower(strings.TrimSpace(word)) }
