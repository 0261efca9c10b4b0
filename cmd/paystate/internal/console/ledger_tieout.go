package console

func showTieOut(v *visit) error {
	return showReport(v, "tie-out", heading{Title: "Tie-out", Section: "/tie-out"}, "provider", v.node.Finance.TieOut)
}
