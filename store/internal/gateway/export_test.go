package gateway

const MaxConsumers = maxConsumers

var (
	VetNames    = vetNames
	VetAck      = gateway{journal: "paystate_journal"}.vetAck
	VetCreation = gateway{facts: "p.facts."}.vetCreation
)
