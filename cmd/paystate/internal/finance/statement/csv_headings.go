package statement

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// vocabulary ranks words and phrases, in the form that simple gives them. A lower rank is a better fit.
type vocabulary map[string]int

func words(list string) vocabulary {
	v := vocabulary{}
	for i, phrase := range strings.Split(list, ",") {
		v[simple(phrase)] = i + 1
	}
	return v
}

func (v vocabulary) has(text string) bool { return len(text) < 100 && v[simple(text)] > 0 }

var spelledOut = strings.NewReplacer("ß", "ss", "ø", "o", "æ", "a", "ł", "l", "ae", "a", "oe", "o", "ue", "u")

// simple keeps only letters and digits, in lower case and without accents. So Währung, WAEHRUNG and Wahrung are the same.
func simple(text string) string {
	return spelledOut.Replace(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFD.String(text)))
}

// The headings of columns. Booking dates come before other dates.
var (
	dateHeadings = words(`booking date, date booked, booked date, booked on, book date, booked, posting date, posted date, post date,
		date posted, posted, completed date, date completed, entry date, accounting date, buchungstag, buchungsdatum, buchung, gebucht am,
		date de comptabilisation, date comptable, date comptabilisation, boekdatum, boekingsdatum, fecha contable, fecha de contabilización,
		data contabile, data registrazione, data de lançamento, data lançamento, data księgowania, bokföringsdag, bokföringsdatum, bokfört,
		bogføringsdato, bogført, bokført dato, bokføringsdato, kirjauspäivä, datum zaúčtování,
		date, datum, fecha, data, dato, päivämäärä, transaction date, trans date, txn date, date of transaction, payment date, date time, day,
		date opération, date d'opération, date de l'opération, date op, transactiedatum, uitvoeringsdatum, fecha operación,
		fecha de operación, fecha de la operación, f. operación, data operazione, data movimento, data do movimento, data mov, data operação,
		data operacji, data transakcji, transaktionsdatum, transaktionsdag, umsatztag, abschlussdatum,
		value date, effective date, settlement date, wertstellung, wertstellungsdatum, valutadatum, valutatag, wert, date de valeur,
		date valeur, rentedatum, fecha valor, fecha de valor, f. valor, data valuta, data valor, data waluty, rentedato, arvopäivä, valuta`)
	amountHeadings = words(`amount, transaction amount, signed amount, booked amount, betrag, umsatz, buchungsbetrag, montant,
		montant de l'opération, bedrag, transactiebedrag, importe, monto, cantidad, importo, ammontare, montante, valor, quantia, kwota,
		kwota operacji, kwota transakcji, belopp, beløb, beløp, määrä, summa, částka, objem, összeg, suma, net amount, net, amt, value, sum`)
	debitHeadings = words(`debit, debits, debit amount, amount debit, debited, withdrawal, withdrawals, withdrawal amount, withdrawal amt,
		money out, paid out, out, outflow, outgoing, payments, spent, dr, soll, sollbetrag, betrag soll, belastung, belastungen, lastschrift,
		ausgang, ausgänge, ausgaben, abgang, auszahlung, montant débit, sortie, sorties, af, debet, bedrag af, debe, cargo, cargos, débito,
		débitos, addebito, addebiti, uscite, uscita, dare, saída, saídas, obciążenia, obciążenie, uttag, ut, ut fra konto, hævet`)
	creditHeadings = words(`credit, credits, credit amount, amount credit, credited, deposit, deposits, deposit amount, deposit amt,
		money in, paid in, in, inflow, incoming, receipts, received, cr, haben, habenbetrag, betrag haben, gutschrift, gutschriften, eingang,
		eingänge, einnahmen, zugang, einzahlung, montant crédit, entrée, entrées, bij, bedrag bij, haber, abono, abonos, ingreso, ingresos,
		crédito, créditos, accredito, accrediti, entrate, entrata, avere, entrada, entradas, uznania, uznanie, insättning, inn,
		inn på konto, indsat`)
	currencyHeadings = words(`currency, currency code, ccy, cur, curr, account currency, transaction currency, währung, whg, devise, monnaie,
		munt, muntsoort, moneda, divisa, moeda, waluta, valuutta, měna, valuta`)
	directionHeadings = words(`debit/credit, credit/debit, d/c, c/d, dr/cr, cr/dr, debit or credit, credit or debit, credit debit indicator,
		debit credit indicator, direction, sign, soll/haben, s/h, soll/haben-kennzeichen, af bij, bij af, debet/credit, credit/debet, sens,
		segno, debe/haber, dare/avere`)
	statusHeadings  = words(`status, state, transaction status, info, buchungsstatus, statut, état, estado, stato, situação`)
	balanceHeadings = words(`balance, running balance, running bal, closing balance, account balance, available balance, saldo, kontostand,
		saldo nach buchung, solde, saldo na mutatie, saldo na trn, saldo po operacji, saldo disponible, saldo contabile`)
	// textHeadings are never taken for a column of directions, whatever they hold.
	textHeadings = words(`description, text, memo, reference, name, payee, verwendungszweck, libellé, omschrijving, concepto, descrizione`)
)

// The words in cells.
var (
	debitWords  = words(`d, dr, db, dbit, debit, debet, débito, s, soll, af, out, withdrawal, belastung, ausgang, debe, cargo, dare, addebito`)
	creditWords = words(`c, cr, crdt, credit, crédito, h, haben, bij, in, deposit, gutschrift, eingang, haber, abono, avere, accredito`)
	unbooked    = words(`pending, processing, scheduled, authorised, authorized, hold, on hold, unposted, not booked, uncleared, declined,
		failed, reverted, rejected, canceled, cancelled, pdng, vorgemerkt, umsatz vorgemerkt, offen, ausstehend, abgelehnt, en attente,
		en cours, à venir, refusé, annulé, in behandeling, gereserveerd, pendiente, rechazado, in attesa, non contabilizzato,
		da contabilizzare, pendente, oczekująca, blokada, reserverat, reservert, venter`)
	summaryWords = words(`total, totals, subtotal, grand total, sum, balance, opening balance, closing balance, beginning balance,
		ending balance, starting balance, balance brought forward, balance carried forward, summe, gesamt, gesamtsumme, saldo, kontostand,
		anfangssaldo, endsaldo, schlusssaldo, alter kontostand, neuer kontostand, solde, solde initial, solde final, ancien solde,
		nouveau solde, totaal, beginsaldo, eindsaldo, totale, saldo iniziale, saldo finale, saldo inicial, saldo final, saldo anterior, razem`)
)

// none is the place of a column that the file lacks.
const none = -1

// columns are the places of a CSV's columns.
type columns struct {
	headings                                                  []string
	date, amount, debit, credit, currency, direction, balance int
	statuses                                                  []int
	// named is the currency in the heading of the amounts, as in "Amount (EUR)".
	named string
}

// columnsOf reads a row as headings, and reports whether it has a date and amounts.
func columnsOf(row []string) (columns, bool) {
	names, currencies := make([]string, len(row)), make([]string, len(row))
	for i, cell := range row {
		names[i], currencies[i] = splitHeading(cell)
	}
	best := func(v vocabulary) int {
		found := none
		for i, name := range names {
			if v[name] > 0 && (found == none || v[name] < v[names[found]]) {
				found = i
			}
		}
		return found
	}
	c := columns{
		headings: row, date: best(dateHeadings), amount: best(amountHeadings), debit: best(debitHeadings), credit: best(creditHeadings),
		currency: none, direction: best(directionHeadings), balance: best(balanceHeadings),
	}
	if c.debit != none && c.credit != none {
		c.amount = none
	} else {
		c.debit, c.credit = none, none
	}
	figure := max(c.amount, c.debit, c.credit)
	if c.date == none || figure == none {
		return c, false
	}
	c.named = currencies[figure]
	for i, name := range names {
		// A balance may have a currency column of its own, so the one right after the amount is preferred.
		if currencyHeadings[name] > 0 && i != c.date && (c.currency == none || i == figure+1 || names[c.currency] == "valuta") {
			c.currency = i
		}
		if statusHeadings[name] > 0 {
			c.statuses = append(c.statuses, i)
		}
	}
	return c, true
}

// splitHeading takes a currency, and any remark in brackets, off a heading such as "Betrag in EUR" or "Date (UTC)".
func splitHeading(heading string) (name, currency string) {
	if len(heading) > 200 {
		return "", ""
	}
	if whole := simple(heading); debitHeadings[whole]+creditHeadings[whole] > 0 { // such as "Amount (Debit)"
		return whole, ""
	}
	name, remark := heading, ""
	if at := strings.IndexAny(heading, "(["); at > 0 {
		name, remark = heading[:at], heading[at:]
	}
	split := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("_()[]/,", r) })
	}
	for _, word := range split(remark) {
		if found := currencyOf(word); found != "" {
			currency = found
		}
	}
	parts := split(name)
	if last := len(parts) - 1; last > 0 && (currencyOf(parts[last]) != "" || parts[last] == "$") {
		currency, parts = currencyOf(parts[last]), parts[:last]
		joiner := last > 1 && slices.Contains([]string{"in", "en", "em"}, strings.ToLower(parts[last-1]))
		if whole := simple(strings.Join(parts, "")); joiner && creditHeadings[whole] == 0 { // "Paid in GBP" keeps its "in"
			parts = parts[:last-1]
		}
	}
	return simple(strings.Join(parts, "")), currency
}

// currencySigns are those that name one currency. A dollar, a yen or a krona does not.
var currencySigns = map[string]string{
	"€": "EUR", "EURO": "EUR", "EUROS": "EUR", "£": "GBP", "US$": "USD", "R$": "BRL", "ZŁ": "PLN", "₹": "INR", "KČ": "CZK",
	"CA$": "CAD", "A$": "AUD", "AU$": "AUD", "NZ$": "NZD",
}

func currencyOf(word string) string {
	if word = code(word); isCurrency(word) {
		return word
	}
	return currencySigns[word]
}
