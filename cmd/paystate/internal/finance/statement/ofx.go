package statement

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ofxTags gives each tag in upper case, with the text that follows it. OFX 1 leaves such tags unclosed, and so do some
// files that claim to be XML, so no XML parser reads them.
func ofxTags(text string) iter.Seq2[string, string] {
	return func(yield func(tag, value string) bool) {
		for {
			_, rest, _ := strings.Cut(text, "<")
			if comment, is := strings.CutPrefix(rest, "!--"); is {
				_, text, _ = strings.Cut(comment, "-->")
				continue
			}
			tag, rest, whole := strings.Cut(rest, ">")
			if !whole {
				return
			}
			var value string
			if quoted, is := strings.CutPrefix(strings.TrimSpace(rest[:min(len(rest), 64)]), "<![CDATA["); is && quoted != "" {
				_, rest, _ = strings.Cut(rest, "<![CDATA[")
				value, text, _ = strings.Cut(rest, "]]>")
			} else {
				end := ofxValueEnd(rest)
				value, text = html.UnescapeString(rest[:end]), rest[end:]
			}
			if !yield(code(tag), strings.TrimSpace(value)) {
				return
			}
		}
	}
}

// ofxValueEnd finds the next tag. Banks leave the < in text such as "fee < 5" unescaped.
func ofxValueEnd(text string) int {
	for at := 0; ; at++ {
		next := strings.IndexByte(text[at:], '<')
		if at += next; next < 0 || at+1 == len(text) {
			return len(text)
		}
		if c := text[at+1] | 0x20; c >= 'a' && c <= 'z' || text[at+1] == '/' || text[at+1] == '!' {
			return at
		}
	}
}

// ofxFields are the values of a statement or a transaction, by tag.
type ofxFields map[string]string

func (f *File) readOFX(text string, o Options) error {
	var head, current ofxFields
	var transactions []ofxFields
	var found, ended, inOriginal bool
	for tag, value := range ofxTags(text) {
		switch tag {
		case "STMTRS", "CCSTMTRS":
			head, current, transactions, found = ofxFields{}, nil, nil, true
		case "/STMTRS", "/CCSTMTRS":
			if err := f.addOFX(head, transactions, tag == "/STMTRS", o); err != nil {
				return err
			}
			head, current, transactions = nil, nil, nil
		case "STMTTRN":
			current = ofxFields{}
			transactions = append(transactions, current)
		case "/STMTTRN", "/BANKTRANLIST":
			current = nil
		case "ORIGCURRENCY", "/ORIGCURRENCY": // the amount has already been converted from it
			inOriginal = tag == "ORIGCURRENCY"
		case "/OFX":
			ended = true
		default:
			if into := current; !inOriginal && value != "" && head != nil {
				if into == nil {
					into = head
				}
				into[tag] = cmp.Or(into[tag], value)
			}
		}
	}
	switch {
	case !ended || head != nil:
		return errors.New("the OFX file is cut short: it does not end with </OFX>")
	case !found:
		return errors.New("the OFX file holds no statement of a bank account or a card")
	}
	return nil
}

// addOFX takes a statement's lines. A credit card's covers no days, since no payout goes there.
func (f *File) addOFX(head ofxFields, transactions []ofxFields, ofBankAccount bool, o Options) error {
	first, corrected := len(f.Lines), map[string]bool{}
	for _, t := range transactions {
		corrected[t["CORRECTFITID"]] = t["CORRECTFITID"] != ""
	}
	for i, t := range transactions {
		replaced := corrected[t["FITID"]] && t["CORRECTFITID"] != t["FITID"]
		if replaced || code(t["CORRECTACTION"]) == "DELETE" || code(t["TRNTYPE"]) == "HOLD" {
			continue
		}
		date, ok := ofxDay(t["DTPOSTED"])
		amount, err := plainAmount(t["TRNAMT"])
		if !ok {
			err = fmt.Errorf("DTPOSTED is %.40q, which is not a day in the form YYYYMMDD", t["DTPOSTED"])
		}
		if err == nil {
			words := []string{t["NAME"], t["EXTDNAME"], t["MEMO"], t["REFNUM"], t["FITID"]}
			err = f.add(Line{
				Date: date, Amount: amount, Currency: code(cmp.Or(t["CURSYM"], head["CURDEF"], o.Currency)),
				Text: strings.Join(slices.Compact(words), " "), Account: head["ACCTID"],
			})
		}
		if err != nil {
			return fmt.Errorf("transaction %d: %w", i+1, err)
		}
	}
	span := Span{Currency: code(cmp.Or(head["CURDEF"], o.Currency)), Account: head["ACCTID"]}
	span.First, _ = ofxDay(head["DTSTART"])
	if last, ok := ofxDay(head["DTEND"]); ok {
		span.Last = last
		if strings.HasPrefix(head["DTEND"][8:], "000000") {
			span.Last = last.AddDate(0, 0, -1)
		}
	}
	if ofBankAccount {
		f.cover(span, f.Lines[first:])
	}
	return nil
}

// ofxDay reads the date at the start of a time such as 20261130120000.000[-5:EST].
func ofxDay(text string) (time.Time, bool) {
	n, err := strconv.Atoi(text[:min(len(text), 8)])
	if t, ok := day(n/10000, n/100%100, n%100); ok && err == nil {
		return t, true
	}
	return time.Time{}, false
}
