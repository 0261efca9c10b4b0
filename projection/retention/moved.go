package retention

// Keeper is Remover.
type Keeper = Remover
