package fold

import "github.com/paystate/paystate/domain"

func lesser(a, b domain.Amount) domain.Amount {
	if b.Cmp(a) < 0 {
		return b
	}
	return a
}

func greater(a, b domain.Amount) domain.Amount {
	if b.Cmp(a) > 0 {
		return b
	}
	return a
}

// excess is how far a is above b, or 0.
func excess(a, b domain.Amount) domain.Amount {
	if a.Cmp(b) <= 0 {
		return domain.Amount{}
	}
	return a.Sub(b)
}

func orZero(a *domain.Amount) domain.Amount {
	if a == nil {
		return domain.Amount{}
	}
	return *a
}
