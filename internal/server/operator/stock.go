package operator

// What operators do to stock. The target is a pool.
const (
	ImportItems   Action = "import items"
	RemoveItems   Action = "remove items"
	RevealItems   Action = "reveal items"
	ConfigurePool Action = "configure pool"
)
